//! A submodule's folder in a worktree, which is filled from the user's checkout of it.

use crate::database::{Database, commit_id};
use crate::program::{git_command, output_of};
use anyhow::{Context, Result};
use git2::{FileMode, Oid};
use smallcode_protocol::files;
use smallcode_protocol::naming::slug;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs, process::Command};

/// One submodule of one worktree, at any depth. One that the user never initialised stays empty.
pub(crate) struct Submodule<'a> {
    /// From the worktree's root.
    path: PathBuf,
    commit: Oid,
    worktree: &'a Path,
    checkout: &'a Path,
    admin: &'a Path,
}

impl<'a> Submodule<'a> {
    pub(crate) fn new(
        path: &Path,
        commit: Oid,
        worktree: &'a Path,
        checkout: &'a Path,
        admin: &'a Path,
    ) -> Self {
        Self {
            path: path.into(),
            commit,
            worktree,
            checkout,
            admin,
        }
    }

    fn source(&self) -> Option<git2::Repository> {
        git2::Repository::open(self.checkout.join(&self.path)).ok()
    }

    fn unfillable(&self) -> String {
        format!(
            "cannot fill the submodule {}; run `git submodule update --recursive`",
            self.path.display()
        )
    }

    /// Adds it to the list, and after it those that it has itself.
    pub(crate) fn with_nested(self, all: &mut Vec<Self>) -> Result<()> {
        let mut nested = Vec::new();
        if let Some(git) = self.source().map(|raw| Database { raw }) {
            let tree = git
                .tree(commit_id(self.commit))
                .with_context(|| self.unfillable())?;
            if tree.get_name(".gitmodules").is_some() {
                git.each_difference(&self.path, (None, Some(&tree)), &mut |path, _, entry| {
                    let link = entry.filter(|(_, mode)| *mode == i32::from(FileMode::Commit));
                    nested.extend(link.map(|(commit, _)| Self {
                        path,
                        commit,
                        ..self
                    }));
                })?;
            }
        }
        all.push(self);
        nested
            .into_iter()
            .try_for_each(|inner| inner.with_nested(all))
    }

    fn git(&self) -> Option<Command> {
        let folder = self.worktree.join(&self.path);
        let index = self
            .admin
            .join(format!("index-{}", slug(&self.path.to_string_lossy())));
        let mut command = git_command(&folder);
        command
            .env("GIT_DIR", self.source()?.path())
            .env("GIT_WORK_TREE", &folder)
            .env("GIT_INDEX_FILE", index);
        command.args([
            "-c",
            "submodule.recurse=false",
            "-c",
            "core.sparseCheckout=false",
        ]);
        Some(command)
    }

    pub(crate) fn fill(&self) -> Result<()> {
        let folder = self.worktree.join(&self.path);
        if folder.is_symlink() || folder.is_file() {
            files::remove(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let Some(mut git) = self.git() else {
            return Ok(());
        };
        let filled = output_of(git.args(["read-tree", "-u", "--reset", &self.commit.to_string()]));
        filled.map(drop).with_context(|| self.unfillable())
    }

    /// The files and folders in it that it does not track, ignored ones too, from the worktree's root.
    pub(crate) fn strays(&self) -> Result<Vec<PathBuf>> {
        let Some(mut git) = self.git() else {
            let entries = files::list(&self.worktree.join(&self.path))?;
            return entries
                .map(|entry| Ok(self.path.join(entry?.file_name())))
                .collect();
        };
        let listed = output_of(git.args(["ls-files", "-z", "--others", "--directory"]))?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty());
        Ok(paths
            .map(|path| self.path.join(OsStr::from_bytes(path)))
            .collect())
    }
}
