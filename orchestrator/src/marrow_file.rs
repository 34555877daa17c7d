//! Finds and compiles `smallcode.marrow`.

use crate::settings::{Settings, is_tracked};
use crate::trust;
use anyhow::{Context, Result, anyhow, bail};
use smallcode_git::Repository;
use smallcode_marrow::{compile, program::Program};
use smallcode_protocol::{layout::user_config, typed::read_typed};
use std::cell::RefCell;
use std::path::{Path, PathBuf};

const MARROW_FILE: &str = "smallcode.marrow";

pub(crate) fn compile_file(path: &Path, settings: &Settings) -> Result<Program> {
    compile_with(path, &|name| settings.text(name))
}

fn compile_with(path: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Program> {
    let source = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
    let here = std::env::current_dir().unwrap_or_default();
    let file = path
        .strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string();
    let compiled = compile(&file, &source, variable)
        .map_err(|diagnostics| anyhow!("{file} does not compile\n{diagnostics}"))?;
    compiled
        .warnings
        .iter()
        .for_each(|warning| say!("{warning}"));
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
        Some(path) if path == root.join(MARROW_FILE) && is_tracked(root, MARROW_FILE)? => {
            compile_tracked(root, settings)
        }
        Some(path) => compile_file(&path, settings),
        None => Ok(compile("", "", &|_| None)
            .map_err(anyhow::Error::msg)?
            .program),
    }
}

/// A committed file gets only the variables that were set for this program, and starts no server unconfirmed.
fn compile_tracked(root: &Path, settings: &Settings) -> Result<Program> {
    let refused = RefCell::new(Vec::new());
    let variable = |name: &str| {
        let value = settings.text(name)?;
        if name.starts_with("SMALLCODE_") && !name.starts_with("SMALLCODE_NATS_") || name == "HOME"
        {
            return Some(value);
        }
        refused.borrow_mut().push(name.to_owned());
        None
    };
    let program = compile_with(&root.join(MARROW_FILE), &variable);
    if let Some(name) = refused.borrow().first() {
        bail!(
            "{MARROW_FILE} is committed, so it cannot read {name}; have it ask for SMALLCODE_{name}, and set that"
        );
    }
    let program = program?;
    let commands = |program: &Program| {
        program
            .models
            .iter()
            .filter_map(|model| Some(format!("command: {}", model.command.as_ref()?)))
            .collect()
    };
    let commands_in = |text: &str| {
        compile("", text, &variable)
            .map(|compiled| commands(&compiled.program))
            .unwrap_or_default()
    };
    trust::confirm(
        &Repository::discover(root)?,
        MARROW_FILE,
        commands(&program),
        commands_in,
    )?;
    Ok(program)
}
