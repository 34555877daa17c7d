//! Makes a commit of what `git add` would store from a worktree.

use super::linked::{Worktree, mode_of};
use super::scan::Scan;
use crate::database::TreeId;
use crate::program::{GIT_DEADLINE, has_lfs, output_of, output_with};
use crate::tree::Change;
use anyhow::{Context, Result};
use git2::{AttrCheckFlags, AttrValue, Oid, build::TreeUpdateBuilder};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use smallcode_protocol::layout::if_found;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 50 << 20;

impl Worktree {
    /// What the worktree holds, as a commit on `base`, and the files that were left out for their size.
    pub(crate) fn snapshot(&mut self, base: CommitId) -> Result<(CommitId, Vec<PathBuf>)> {
        let Scan {
            touched,
            new,
            missing,
            ..
        } = self.scan()?;
        let at = self.at.unwrap_or(base);
        let mut written = Vec::new();
        let mut too_large = Vec::new();
        for path in touched.into_iter().chain(new) {
            let Some(found) = if_found(fs::symlink_metadata(self.dirs.worktree.join(&path)))?
            else {
                continue;
            };
            if found.len() <= MAX_FILE_BYTES || self.is_in_lfs(&path) {
                written.push(path);
            } else if !self.holds(&path, self.git.entries(at)?.at(&path))? {
                too_large.push(path);
            }
        }
        let has_new_attributes = written.iter().any(|path| path.ends_with(".gitattributes"));
        let tree = match self.is_plain() && !has_new_attributes {
            true => self.store_plain(at, &written, &missing)?,
            false => self.store_by_git(at, &written, &missing)?,
        };
        let is_same = tree == self.git.tree(base)?.id();
        let commit = if is_same {
            base
        } else {
            self.git
                .commit(TreeId(tree), &[base], "Work in progress\n")?
        };
        self.keep(commit)?;
        Ok((commit, too_large))
    }

    /// The files of `commit` that the worktree no longer holds as they are there.
    pub(crate) fn rewritten(&mut self, commit: CommitId) -> Result<Vec<String>> {
        let Scan {
            mut touched,
            new,
            missing,
            ..
        } = self.scan()?;
        let at = self.at.unwrap_or(commit);
        let entries = self.git.entries(commit)?;
        touched.extend(new.into_iter().filter(|path| entries.at(path).is_some()));
        let tree = match self.is_plain() {
            true => self.store_plain(at, &touched, &missing)?,
            false => self.store_by_git(at, &touched, &missing)?,
        };
        if tree == self.git.tree(commit)?.id() {
            return Ok(Vec::new());
        }
        let left = self
            .git
            .commit(TreeId(tree), &[commit], "What a check left\n")?;
        Ok(self
            .git
            .changes(commit, left)?
            .iter()
            .filter(|change| change.existed)
            .map(Change::name)
            .collect())
    }

    fn is_in_lfs(&self, path: &Path) -> bool {
        let filter = self
            .git
            .raw
            .get_attr_bytes(path, "filter", AttrCheckFlags::FILE_THEN_INDEX);
        filter.is_ok_and(|value| AttrValue::from_bytes(value) == AttrValue::String("lfs"))
            && has_lfs()
    }

    fn store_plain(&self, at: CommitId, written: &[PathBuf], missing: &[PathBuf]) -> Result<Oid> {
        let git = &self.git.raw;
        let entries = self.git.entries(at)?;
        let mut tree = self.git.tree(at)?;
        // Removals go first and alone, since a file may have become a folder.
        if !missing.is_empty() {
            let mut update = TreeUpdateBuilder::new();
            missing.iter().for_each(|path| _ = update.remove(path));
            tree = git.find_tree(update.create_updated(git, &tree)?)?;
        }
        let mut update = TreeUpdateBuilder::new();
        for path in written {
            let full = self.dirs.worktree.join(path);
            let Some(found) = if_found(fs::symlink_metadata(&full))? else {
                continue;
            };
            if !self.holds(path, entries.at(path))? {
                let content = match found.is_symlink() {
                    true => {
                        fs::read_link(full).map(|target| target.as_os_str().as_bytes().to_vec())
                    }
                    false => fs::read(full),
                };
                let content = content.with_context(|| format!("cannot read {}", path.display()))?;
                update.upsert(path, git.blob(&content)?, mode_of(&found));
            }
        }
        Ok(update.create_updated(git, &tree)?)
    }

    fn store_by_git(&self, at: CommitId, written: &[PathBuf], missing: &[PathBuf]) -> Result<Oid> {
        if written.is_empty() && missing.is_empty() {
            return Ok(self.git.tree(at)?.id());
        }
        let index = self.spare_index();
        files::remove(&index)?;
        // git replaces an index and never writes into it. A link keeps its time, by which git tells what to read again.
        if fs::hard_link(self.own_index(), &index).is_err() {
            output_of(self.command(&index).args(["read-tree", &at.to_string()]))?;
        }
        for (paths, flags) in [
            (missing, &["--force-remove"][..]),
            (written, &["--add", "--replace", "--remove"]),
        ] {
            if !paths.is_empty() {
                let listed = paths
                    .iter()
                    .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat())
                    .collect();
                let mut command = self.command(&index);
                output_with(
                    command
                        .arg("update-index")
                        .args(flags)
                        .args(["-z", "--stdin"]),
                    listed,
                    GIT_DEADLINE,
                )?;
            }
        }
        let printed = output_of(self.command(&index).arg("write-tree"))?;
        files::remove(&index)?;
        Ok(String::from_utf8_lossy(&printed).trim().parse()?)
    }
}
