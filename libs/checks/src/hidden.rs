//! The files and the output of a check that no model may see.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use smallcode_git::Repository;
use smallcode_protocol::{naming::slug, pattern::Pattern};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io::Write};

const MAX_FILES: usize = 10_000;
const MAX_BUNDLE_BYTES: u64 = 256 << 10;

/// A file of a hidden check, on its way to a node.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HiddenFile {
    path: PathBuf,
    mode: u32,
    base64: String,
}

/// The files in the checkout that the globs cover, from its root. Each glob must cover one.
pub fn hidden_files(root: &Path, globs: &[String]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for glob in globs {
        let pattern = Pattern::new(glob).map_err(anyhow::Error::msg)?;
        let folder: PathBuf = glob
            .split('/')
            .take_while(|part| !part.contains(['*', '?', '[', '{']))
            .collect();
        let mut walk = ignore::WalkBuilder::new(root.join(folder));
        walk.standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git");
        // What cannot be read is reported as missing.
        let found = walk
            .build()
            .flatten()
            .filter(|entry| entry.path().is_file());
        let found =
            found.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()));
        let before = files.len();
        files.extend(
            found
                .filter(|path| pattern.covers(&path.to_string_lossy()))
                .take(MAX_FILES + 1),
        );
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

/// Makes room for a file in a worktree, so that it is never written through a link that the commit holds.
fn clear_way(worktree: &Path, path: &Path) -> Result<PathBuf> {
    let mut place = worktree.to_owned();
    for part in path.components() {
        ensure!(
            matches!(part, Component::Normal(_)),
            "{} leaves the repository",
            path.display()
        );
        place.push(part);
        if place.is_symlink() || place.is_file() {
            fs::remove_file(&place)?;
        }
    }
    fs::create_dir_all(place.parent().unwrap_or(worktree))?;
    Ok(place)
}

/// Copies them into a worktree.
pub(crate) fn lay_over(root: &Path, globs: &[String], worktree: &Path) -> Result<()> {
    for path in hidden_files(root, globs)? {
        let target = clear_way(worktree, &path)?;
        fs::copy(root.join(&path), &target)
            .with_context(|| format!("cannot copy {}", path.display()))?;
    }
    Ok(())
}

/// The files for a node, or `None` if they are too large for a job.
pub(crate) fn bundle(root: &Path, globs: &[String]) -> Result<Option<Vec<HiddenFile>>> {
    let mut files = Vec::new();
    let mut bytes = 0;
    for path in hidden_files(root, globs)? {
        let source = root.join(&path);
        let unreadable = || format!("cannot read {}", source.display());
        let found = source.metadata().with_context(unreadable)?;
        bytes += found.len();
        if bytes > MAX_BUNDLE_BYTES {
            return Ok(None);
        }
        let base64 = BASE64_STANDARD.encode(fs::read(&source).with_context(unreadable)?);
        files.push(HiddenFile {
            path,
            mode: found.permissions().mode(),
            base64,
        });
    }
    Ok(Some(files))
}

pub(crate) fn unbundle(files: &[HiddenFile], worktree: &Path) -> Result<()> {
    for HiddenFile { path, mode, base64 } in files {
        let target = clear_way(worktree, path)?;
        fs::write(&target, BASE64_STANDARD.decode(base64)?)?;
        fs::set_permissions(&target, fs::Permissions::from_mode(mode & 0o777))?;
    }
    Ok(())
}

/// Where a task's hidden check leaves its commands and their output. It lies beside the worktrees, which the sandbox hides.
pub fn hidden_log(repository: &Repository, task: &str) -> Result<PathBuf> {
    Ok(repository
        .worktree_folder()?
        .join("hidden")
        .join(format!("{}.txt", slug(task))))
}

pub(crate) fn append_to_log(log: &Path, text: &str) -> Result<()> {
    fs::create_dir_all(log.parent().unwrap_or(log))?;
    Ok(fs::File::options()
        .create(true)
        .append(true)
        .open(log)?
        .write_all(text.as_bytes())?)
}
