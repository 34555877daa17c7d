//! The files and the output of a check that no model may see.

use anyhow::{Context, Result, ensure};
use smallcode_git::Repository;
use smallcode_protocol::{fence::Pattern, naming::slug};
use std::path::{Path, PathBuf};
use std::{fs, io::Write};

const MAX_FILES: usize = 10_000;

/// The files in the checkout that the globs cover, from its root. Each glob must cover one.
pub fn hidden_files(root: &Path, globs: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for glob in globs {
        let pattern = Pattern::new(glob).map_err(anyhow::Error::msg)?;
        let folder: PathBuf = glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
        let mut walk = ignore::WalkBuilder::new(root.join(folder));
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
        // What cannot be read is reported as missing.
        let found = walk.build().flatten().filter(|entry| entry.path().is_file());
        let found = found.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        let before = files.len();
        files.extend(found.filter(|path| pattern.covers(&path.to_string_lossy())).take(MAX_FILES + 1));
        ensure!(
            files.len() > before,
            "`hidden.files` names `{glob}`, and the checkout has no such file; mend the path"
        );
        ensure!(
            files.len() <= MAX_FILES,
            "`hidden.files` covers more than the limit of {MAX_FILES} files; narrow `{glob}`"
        );
    }
    Ok(files)
}

/// Copies them into a worktree, never through a link that the commit holds.
pub(crate) fn lay_over(root: &Path, globs: &[String], worktree: &Path) -> Result<()> {
    for path in hidden_files(root, globs)? {
        let target = worktree.join(&path);
        for part in path.ancestors().filter(|part| part.parent().is_some()).collect::<Vec<_>>().into_iter().rev() {
            let place = worktree.join(part);
            if place.is_symlink() || place.is_file() {
                fs::remove_file(place)?;
            }
        }
        fs::create_dir_all(target.parent().unwrap_or(worktree))?;
        fs::copy(root.join(&path), &target).with_context(|| format!("cannot copy {}", path.display()))?;
    }
    Ok(())
}

/// Where a task's hidden check leaves its commands and their output. It lies beside the worktrees, which the sandbox hides.
pub fn hidden_log(repository: &Repository, task: &str) -> Result<PathBuf> {
    Ok(repository.worktree_folder()?.join("hidden").join(format!("{}.txt", slug(task))))
}

pub(crate) fn append_to_log(log: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(log.parent().unwrap_or(log))?;
    Ok(fs::File::options().create(true).append(true).open(log)?.write_all(text.as_bytes())?)
}
