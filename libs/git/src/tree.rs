//! The files of a commit, and how two commits differ.

use crate::database::Database;
use anyhow::Result;
use git2::{FileMode, Oid, Tree};
use smallcode_protocol::commit::CommitId;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAX_DIFF_BYTES: usize = 1 << 20;
/// libgit2 matches each file against each listed path, so beyond this a pass over the whole tree is quicker.
pub(crate) const MAX_LISTED_PATHS: usize = 2000;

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
pub struct FileVersion {
    pub path: PathBuf,
    pub blob: BlobId,
    /// Whether it is the second commit that holds it.
    pub is_new: bool,
}

/// A path's object and mode in a tree.
pub(crate) type Entry = (Oid, i32);

pub(crate) fn entry_at(tree: &Tree, path: &Path) -> Option<Entry> {
    tree.get_path(path)
        .ok()
        .map(|entry| (entry.id(), entry.filemode()))
}

/// Looks up many paths in one tree. `entry_at` would read a wide folder again for each.
pub(crate) struct Entries<'a> {
    git: &'a git2::Repository,
    /// `None` for a path that is no folder.
    folders: RefCell<HashMap<PathBuf, Option<Tree<'a>>>>,
}

impl Entries<'_> {
    pub(crate) fn at(&self, path: &Path) -> Option<Entry> {
        let parent = path.parent()?;
        if !self.folders.borrow().contains_key(parent) {
            let tree = self
                .at(parent)
                .filter(is_folder)
                .and_then(|(id, _)| self.git.find_tree(id).ok());
            self.folders.borrow_mut().insert(parent.into(), tree);
        }
        entry_at(
            self.folders.borrow()[parent].as_ref()?,
            path.file_name()?.as_ref(),
        )
    }
}

pub(crate) fn is_folder((_, mode): &Entry) -> bool {
    *mode == i32::from(FileMode::Tree)
}

fn is_plain_file((_, mode): &Entry) -> bool {
    mode & 0o170_000 == 0o100_000
}

impl Database {
    pub(crate) fn entries(&self, commit: CommitId) -> Result<Entries<'_>> {
        let folders = HashMap::from([(PathBuf::new(), Some(self.tree(commit)?))]);
        Ok(Entries {
            git: &self.raw,
            folders: folders.into(),
        })
    }

    /// Visits every file that differs, with its entry before and after. Equal subtrees are skipped, so the cost follows
    /// the change and not the repository.
    pub(crate) fn each_difference(
        &self,
        folder: &Path,
        (old, new): (Option<&Tree>, Option<&Tree>),
        visit: &mut dyn FnMut(PathBuf, Option<Entry>, Option<Entry>),
    ) -> Result<()> {
        let mut names = BTreeMap::<Vec<u8>, [Option<Entry>; 2]>::new();
        let mut olds = old.into_iter().flatten().peekable();
        let mut news = new.into_iter().flatten().peekable();
        // Both are in git's order, so only the entries that differ are kept.
        loop {
            let (before, after) = match (olds.peek(), news.peek()) {
                (None, None) => break,
                (Some(before), Some(after)) if before < after => (olds.next(), None),
                (Some(before), Some(after)) if before > after => (None, news.next()),
                _ => (olds.next(), news.next()),
            };
            let entry = |side: &Option<git2::TreeEntry>| {
                side.as_ref().map(|entry| (entry.id(), entry.filemode()))
            };
            if entry(&before) != entry(&after) {
                for (side, found) in [before, after].iter().enumerate() {
                    if let Some(named) = found {
                        names.entry(named.name_bytes().to_vec()).or_default()[side] = entry(found);
                    }
                }
            }
        }
        for (name, [before, after]) in names {
            let path = folder.join(OsStr::from_bytes(&name));
            let subtree = |side: Option<Entry>| {
                side.filter(is_folder)
                    .map(|(id, _)| self.raw.find_tree(id))
                    .transpose()
            };
            let (old, new) = (subtree(before)?, subtree(after)?);
            if old.is_some() || new.is_some() {
                self.each_difference(&path, (old.as_ref(), new.as_ref()), visit)?;
            }
            let [before, after] =
                [before, after].map(|side| side.filter(|entry| !is_folder(entry)));
            if before != after {
                visit(path, before, after);
            }
        }
        Ok(())
    }

    pub fn changes(&self, from: CommitId, to: CommitId) -> Result<Vec<Change>> {
        let (old, new) = (self.tree(from)?, self.tree(to)?);
        let mut changes = Vec::new();
        self.each_difference(
            Path::new(""),
            (Some(&old), Some(&new)),
            &mut |path, before, _| {
                changes.push(Change {
                    path,
                    existed: before.is_some(),
                });
            },
        )?;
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
        self.each_difference(
            Path::new(""),
            (old.as_ref(), Some(&new)),
            &mut |path, before, after| {
                for (entry, is_new) in [(before, false), (after, true)] {
                    if let Some((id, _)) = entry.filter(is_plain_file) {
                        visit(FileVersion {
                            path: path.clone(),
                            blob: BlobId(id),
                            is_new,
                        });
                    }
                }
            },
        )
    }

    /// Each file of UTF-8 text, of up to `limit` bytes.
    pub fn texts(&self, commit: CommitId, limit: usize) -> Result<BTreeMap<String, String>> {
        self.texts_where(commit, limit, |_| true)
    }

    /// The same, without reading any file whose path is not wanted.
    pub fn texts_where(
        &self,
        commit: CommitId,
        limit: usize,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, String>> {
        let mut files = Vec::new();
        self.each_changed_version(None, commit, &mut |file| files.push(file))?;
        let mut texts = BTreeMap::new();
        for FileVersion { path, blob, .. } in files {
            let Some(path) = path.to_str().filter(|path| is_wanted(path)) else {
                continue;
            };
            let text = self
                .blob(blob, limit)?
                .and_then(|bytes| String::from_utf8(bytes).ok());
            texts.extend(text.map(|text| (path.to_owned(), text)));
        }
        Ok(texts)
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

    pub fn has_path(&self, commit: CommitId, path: &Path) -> Result<bool> {
        Ok(entry_at(&self.tree(commit)?, path).is_some())
    }

    /// Whether a new file at this path would stay out of commits.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        Ok(self.raw.is_path_ignored(path)? || path.split('/').any(smallcode_languages::is_litter))
    }

    /// A patch that `git apply` takes, cut off at a mebibyte.
    pub fn diff(&self, from: CommitId, to: CommitId) -> Result<String> {
        let changes = self.changes(from, to)?;
        if changes.is_empty() {
            return Ok(String::new());
        }
        let diff = self.raw_diff(from, to, changes)?;
        let mut text = Vec::new();
        diff.print(git2::DiffFormat::Patch, |_, _, line| {
            if text.len() < MAX_DIFF_BYTES {
                text.extend(Some(line.origin() as u8).filter(|origin| b"+- ".contains(origin)));
                text.extend(line.content());
            }
            true
        })?;
        let cut = if text.len() >= MAX_DIFF_BYTES {
            "[the rest of the diff is left out]\n"
        } else {
            ""
        };
        Ok(String::from_utf8_lossy(&text).into_owned() + cut)
    }

    /// Naming the paths spares a walk through both trees.
    pub(crate) fn raw_diff(
        &self,
        from: CommitId,
        to: CommitId,
        changes: Vec<Change>,
    ) -> Result<git2::Diff<'_>> {
        let mut options = git2::DiffOptions::new();
        options.disable_pathspec_match(true);
        if changes.len() <= MAX_LISTED_PATHS {
            for change in changes {
                options.pathspec(change.path);
            }
        }
        let (from, to) = (self.tree(from)?, self.tree(to)?);
        Ok(self
            .raw
            .diff_tree_to_tree(Some(&from), Some(&to), Some(&mut options))?)
    }
}
