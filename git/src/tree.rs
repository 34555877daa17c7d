//! The files of a commit, and how two commits differ.

use crate::database::Database;
use anyhow::Result;
use git2::{FileMode, Oid, Tree};
use smallcode_protocol::commit::CommitId;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAX_DIFF_BYTES: usize = 1 << 20;

/// A path that differs between two trees.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub existed: bool,
}

impl Change {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

/// The id of a file's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlobId(Oid);

impl BlobId {
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// A plain file that only one of two commits holds in this version.
#[non_exhaustive]
pub struct FileVersion {
    pub path: PathBuf,
    pub blob: BlobId,
    /// Whether it is the second commit that holds it.
    pub is_new: bool,
}

/// A path's object and mode in a tree.
pub(crate) type Entry = (Oid, i32);

pub(crate) fn entry_at(tree: &Tree, path: &Path) -> Option<Entry> {
    tree.get_path(path).ok().map(|entry| (entry.id(), entry.filemode()))
}

pub(crate) fn is_folder((_, mode): &Entry) -> bool {
    *mode == i32::from(FileMode::Tree)
}

fn is_plain_file((_, mode): &Entry) -> bool {
    mode & 0o170_000 == 0o100_000
}

impl Database {
    /// Visits every file that differs, with its entry before and after. Equal subtrees are skipped, so the cost follows
    /// the change and not the repository.
    pub(crate) fn each_difference(
        &self,
        folder: &Path,
        (old, new): (Option<&Tree>, Option<&Tree>),
        visit: &mut dyn FnMut(PathBuf, Option<Entry>, Option<Entry>),
    ) -> Result<()> {
        let mut names = BTreeMap::<Vec<u8>, [Option<Entry>; 2]>::new();
        for (side, tree) in [old, new].into_iter().enumerate() {
            for entry in tree.into_iter().flatten() {
                names.entry(entry.name_bytes().to_vec()).or_default()[side] = Some((entry.id(), entry.filemode()));
            }
        }
        for (name, [before, after]) in names.into_iter().filter(|(_, [before, after])| before != after) {
            let path = folder.join(OsStr::from_bytes(&name));
            let subtree =
                |side: Option<Entry>| side.filter(is_folder).map(|(id, _)| self.raw.find_tree(id)).transpose();
            let (old, new) = (subtree(before)?, subtree(after)?);
            if old.is_some() || new.is_some() {
                self.each_difference(&path, (old.as_ref(), new.as_ref()), visit)?;
            }
            let [before, after] = [before, after].map(|side| side.filter(|entry| !is_folder(entry)));
            if before != after {
                visit(path, before, after);
            }
        }
        Ok(())
    }

    pub fn changes(&self, from: CommitId, to: CommitId) -> Result<Vec<Change>> {
        let (old, new) = (self.tree(from)?, self.tree(to)?);
        let mut changes = Vec::new();
        self.each_difference(Path::new(""), (Some(&old), Some(&new)), &mut |path, before, _| {
            changes.push(Change { path, existed: before.is_some() });
        })?;
        Ok(changes)
    }

    /// Visits the versions that go and those that come, in that order for each path.
    pub fn each_changed_version(
        &self,
        from: Option<CommitId>,
        to: CommitId,
        visit: &mut dyn FnMut(FileVersion),
    ) -> Result<()> {
        let old = from.map(|from| self.tree(from)).transpose()?;
        let new = self.tree(to)?;
        self.each_difference(Path::new(""), (old.as_ref(), Some(&new)), &mut |path, before, after| {
            for (entry, is_new) in [(before, false), (after, true)] {
                if let Some((id, _)) = entry.filter(is_plain_file) {
                    visit(FileVersion { path: path.clone(), blob: BlobId(id), is_new });
                }
            }
        })
    }

    /// `None` when it is larger than `limit` bytes.
    pub fn blob(&self, BlobId(id): BlobId, limit: usize) -> Result<Option<Vec<u8>>> {
        let (size, _) = self.raw.odb()?.read_header(id)?;
        if size > limit {
            return Ok(None);
        }
        Ok(Some(self.raw.find_blob(id)?.content().to_vec()))
    }

    /// The content of a plain file of up to `limit` bytes, if the commit has one at that path.
    pub fn file(&self, commit: CommitId, path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
        match entry_at(&self.tree(commit)?, path).filter(is_plain_file) {
            Some((id, _)) => self.blob(BlobId(id), limit),
            None => Ok(None),
        }
    }

    /// The names at the top of the commit's tree.
    pub fn top_level(&self, commit: CommitId) -> Result<Vec<PathBuf>> {
        Ok(self.tree(commit)?.iter().map(|entry| OsStr::from_bytes(entry.name_bytes()).into()).collect())
    }

    pub fn has_path(&self, commit: CommitId, path: &Path) -> Result<bool> {
        Ok(entry_at(&self.tree(commit)?, path).is_some())
    }

    /// Whether a new file at this path would stay out of commits.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        Ok(self.raw.is_path_ignored(path)? || path.split('/').any(smallcode_protocol::toolchain::is_litter))
    }

    /// A patch that `git apply` takes, cut off at a mebibyte.
    pub fn diff(&self, from: CommitId, to: CommitId) -> Result<String> {
        let changes = self.changes(from, to)?;
        if changes.is_empty() {
            return Ok(String::new());
        }
        let mut options = git2::DiffOptions::new();
        options.disable_pathspec_match(true);
        for change in changes {
            options.pathspec(change.path);
        }
        let diff = self.raw.diff_tree_to_tree(Some(&self.tree(from)?), Some(&self.tree(to)?), Some(&mut options))?;
        let mut text = Vec::new();
        diff.print(git2::DiffFormat::Patch, |_, _, line| {
            if text.len() < MAX_DIFF_BYTES {
                text.extend(Some(line.origin() as u8).filter(|origin| b"+- ".contains(origin)));
                text.extend(line.content());
            }
            true
        })?;
        let cut = if text.len() >= MAX_DIFF_BYTES { "[the rest of the diff is left out]\n" } else { "" };
        Ok(String::from_utf8_lossy(&text).into_owned() + cut)
    }
}
