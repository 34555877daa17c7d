//! A submodule's folder in a worktree, which is filled from the user's checkout of it.

use crate::files;
use crate::program::{git_command, output_of};
use anyhow::{Context, Result};
use std::os::unix::ffi::OsStrExt;
use std::{ffi::OsStr, fs, path::PathBuf};

/// One submodule of one worktree. One that the user never initialised stays empty.
pub(crate) struct Submodule {
    pub(crate) folder: PathBuf,
    /// The user's checkout of it.
    pub(crate) source: PathBuf,
    pub(crate) index: PathBuf,
}

impl Submodule {
    fn git(&self) -> Option<tokio::process::Command> {
        let source = git2::Repository::open(&self.source).ok()?;
        let mut command = git_command(&self.folder);
        command.env("GIT_DIR", source.path()).env("GIT_WORK_TREE", &self.folder).env("GIT_INDEX_FILE", &self.index);
        Some(command)
    }

    pub(crate) fn fill(&self, commit: git2::Oid) -> Result<()> {
        if self.folder.is_symlink() {
            files::remove(&self.folder)?;
        }
        fs::create_dir_all(&self.folder)?;
        let Some(mut git) = self.git() else { return Ok(()) };
        output_of(git.args(["read-tree", "-u", "--reset", &commit.to_string()]))
            .map(drop)
            .with_context(|| format!("cannot fill the submodule {}; run `git submodule update`", self.source.display()))
    }

    /// The files and folders in it that it does not track, ignored ones too.
    pub(crate) fn strays(&self) -> Result<Vec<PathBuf>> {
        let Some(mut git) = self.git() else {
            return files::list(&self.folder)?.map(|entry| Ok(entry?.file_name().into())).collect();
        };
        let listed = output_of(git.args(["ls-files", "-z", "--others", "--directory"]))?;
        Ok(listed
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty())
            .map(|path| OsStr::from_bytes(path).into())
            .collect())
    }
}
