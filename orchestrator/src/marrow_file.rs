//! Finds and compiles `smallcode.marrow`.

use crate::settings::Settings;
use anyhow::{Context, Result, anyhow};
use smallcode_marrow::{compile, program::Program};
use smallcode_protocol::{layout::user_config, typed::read_typed};
use std::path::{Path, PathBuf};

const MARROW_FILE: &str = "smallcode.marrow";

pub(crate) fn compile_file(path: &Path, settings: &Settings) -> Result<Program> {
    let source = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
    let here = std::env::current_dir().unwrap_or_default();
    let file = path.strip_prefix(here).unwrap_or(path).display().to_string();
    let compiled = compile(&file, &source, &|name| settings.text(name))
        .map_err(|diagnostics| anyhow!("{file} does not compile\n{diagnostics}"))?;
    compiled.warnings.iter().for_each(|warning| say!("{warning}"));
    Ok(compiled.program)
}

fn marrow_file(root: &Path) -> Option<PathBuf> {
    [Some(root.into()), user_config()]
        .into_iter()
        .flatten()
        .map(|folder| folder.join(MARROW_FILE))
        .find(|path| path.exists())
}

/// The built-in declarations, under the user's.
pub(crate) fn program(root: &Path, settings: &Settings) -> Result<Program> {
    match marrow_file(root) {
        Some(path) => compile_file(&path, settings),
        None => Ok(compile("", "", &|_| None).map_err(anyhow::Error::msg)?.program),
    }
}
