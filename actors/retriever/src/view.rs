//! The files that a search may see: those of one commit, or of a folder on disk.

use anyhow::Result;
use git2::{ObjectType, Oid, Repository};
use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 128;

/// One version of one file.
pub(crate) type Key = u64;

pub(crate) struct File {
    pub(crate) path: String,
    blob: Option<Oid>,
}

pub(crate) struct View {
    source: Source,
    pub(crate) files: HashMap<Key, File>,
}

enum Source {
    Folder(PathBuf),
    Git { git: Repository, tree: Option<Oid> },
}

/// FNV-1a. Keys are stored, so the hash must not change with the compiler.
pub(crate) fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

fn is_skipped(name: &str) -> bool {
    matches!(name, ".git" | ".small" | ".small-cache" | ".smallcode")
}

impl View {
    /// All that is not ignored.
    pub(crate) fn of_folder(root: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(root);
        walk.hidden(false).require_git(false).parents(false);
        walk.filter_entry(|entry| !is_skipped(&entry.file_name().to_string_lossy()));
        // What cannot be read cannot be searched.
        let files = walk.build().flatten().filter_map(|entry| {
            let found = entry.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
            let path = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
            let stamp = [found.size() as i64, found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec()];
            Some((hash(path.bytes().chain(stamp.into_iter().flat_map(i64::to_le_bytes))), File { path, blob: None }))
        });
        Self { files: files.collect(), source: Source::Folder(root.into()) }
    }

    /// Empty until it is moved to a commit.
    pub(crate) fn of_repository(root: &Path) -> Result<Self> {
        Ok(Self { source: Source::Git { git: Repository::open(root)?, tree: None }, files: HashMap::new() })
    }

    /// Returns the files that came into view. It costs what differs, not what there is.
    pub(crate) fn move_to(&mut self, commit: &str) -> Result<Vec<Key>> {
        let Source::Git { git, tree } = &mut self.source else { return Ok(Vec::new()) };
        let wanted = git.find_commit(commit.parse()?)?.tree_id();
        // After a failure half way, the next move starts from nothing.
        let from = tree.take();
        if from.is_none() {
            self.files.clear();
        }
        let mut added = Vec::new();
        compare(git, "", [from, Some(wanted)], &mut |path, blob, is_new| {
            let key = hash(path.bytes().chain(blob.as_bytes().iter().copied()));
            if is_new {
                self.files.insert(key, File { path, blob: Some(blob) });
                added.push(key);
            } else {
                self.files.remove(&key);
            }
        })?;
        *tree = Some(wanted);
        Ok(added)
    }

    /// Empty for a file that is binary, huge, minified or gone.
    pub(crate) fn text(&self, file: &File) -> String {
        let bytes = match &self.source {
            Source::Folder(root) => std::fs::read(root.join(&file.path)).ok(),
            Source::Git { git, .. } => file.blob.and_then(|blob| {
                let (size, _) = git.odb().ok()?.read_header(blob).ok()?;
                (size as u64 <= MAX_FILE_BYTES).then(|| Some(git.find_blob(blob).ok()?.content().to_vec()))?
            }),
        };
        let is_minified = file.path.contains(".min.") || file.path.ends_with(".map");
        let bytes = bytes.filter(|bytes| !is_minified && !bytes.contains(&0)).unwrap_or_default();
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    pub(crate) fn by_path(&self) -> Vec<&File> {
        let mut files: Vec<_> = self.files.values().collect();
        files.sort_unstable_by_key(|file| &file.path);
        files
    }
}

/// Reports each blob that only one of two trees holds, and whether that is the second.
fn compare(
    git: &Repository,
    folder: &str,
    trees: [Option<Oid>; 2],
    report: &mut dyn FnMut(String, Oid, bool),
) -> Result<()> {
    if trees[0] == trees[1] || folder.matches('/').count() > MAX_DEPTH {
        return Ok(());
    }
    let mut entries: BTreeMap<(String, bool), [Option<Oid>; 2]> = BTreeMap::new();
    for (side, tree) in trees.into_iter().enumerate() {
        for entry in tree.map(|tree| git.find_tree(tree)).transpose()?.iter().flatten() {
            let is_tree = entry.kind() == Some(ObjectType::Tree);
            let is_plain_file = entry.filemode() & 0o170_000 == 0o100_000;
            if let Ok(name) = str::from_utf8(entry.name_bytes())
                && (is_tree || is_plain_file)
                && !is_skipped(name)
            {
                entries.entry((name.into(), is_tree)).or_default()[side] = Some(entry.id());
            }
        }
    }
    for ((name, is_tree), ids) in entries.into_iter().filter(|(_, ids)| ids[0] != ids[1]) {
        if is_tree {
            compare(git, &format!("{folder}{name}/"), ids, report)?;
            continue;
        }
        for (id, is_new) in ids.into_iter().zip([false, true]) {
            id.into_iter().for_each(|id| report(format!("{folder}{name}"), id, is_new));
        }
    }
    Ok(())
}
