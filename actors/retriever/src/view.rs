//! The files that a search may see: those of one commit, or of a folder on disk.

use anyhow::Result;
use smallcode_git::{BlobId, Database, FileVersion, Repository};
use smallcode_protocol::commit::CommitId;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// One version of one file.
pub(crate) type Key = u64;

/// A file in view.
pub(crate) struct File {
    pub(crate) path: String,
    blob: Option<BlobId>,
}

/// The files in view, and where their text is.
pub(crate) struct View {
    source: Source,
    pub(crate) files: HashMap<Key, File>,
}

/// Where the text of files is read.
enum Source {
    Folder(PathBuf),
    Git { git: Database, at: Option<CommitId> },
}

/// FNV-1a. Keys are stored, so the hash must not change with the compiler.
pub(crate) fn hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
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
            let found = entry
                .metadata()
                .ok()
                .filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
            let path = entry.path().strip_prefix(root).ok()?.to_str()?.to_owned();
            let stamp = [
                found.size() as i64,
                found.mtime(),
                found.mtime_nsec(),
                found.ctime(),
                found.ctime_nsec(),
            ];
            Some((
                hash(
                    path.bytes()
                        .chain(stamp.into_iter().flat_map(i64::to_le_bytes)),
                ),
                File { path, blob: None },
            ))
        });
        Self {
            files: files.collect(),
            source: Source::Folder(root.into()),
        }
    }

    /// Empty until it is moved to a commit.
    pub(crate) fn of_repository(root: &Path) -> Result<Self> {
        Ok(Self {
            source: Source::Git {
                git: Repository::discover(root)?.open()?,
                at: None,
            },
            files: HashMap::new(),
        })
    }

    /// Returns the files that came into view. It costs what differs, not what there is.
    pub(crate) fn move_to(&mut self, wanted: CommitId) -> Result<Vec<Key>> {
        let Source::Git { git, at } = &mut self.source else {
            return Ok(Vec::new());
        };

        // After a failure half way, the next move starts from nothing.
        let from = at.take();
        if from.is_none() {
            self.files.clear();
        }
        let mut added = Vec::new();
        git.each_changed_version(
            from,
            wanted,
            &mut |FileVersion {
                      path, blob, is_new, ..
                  }| {
                let Some(path) = path
                    .to_str()
                    .filter(|path| !path.split('/').any(is_skipped))
                    .map(str::to_owned)
                else {
                    return;
                };
                let key = hash(path.bytes().chain(blob.as_bytes().iter().copied()));
                if is_new {
                    self.files.insert(
                        key,
                        File {
                            path,
                            blob: Some(blob),
                        },
                    );
                    added.push(key);
                } else {
                    self.files.remove(&key);
                }
            },
        )?;
        *at = Some(wanted);
        Ok(added)
    }

    /// Empty for a file that is binary, huge, minified or gone.
    pub(crate) fn text(&self, file: &File) -> String {
        let bytes = match &self.source {
            Source::Folder(root) => std::fs::read(root.join(&file.path)).ok(),
            Source::Git { git, .. } => file
                .blob
                .and_then(|blob| git.blob(blob, MAX_FILE_BYTES as usize).ok()?),
        };
        let is_minified = file.path.contains(".min.") || file.path.ends_with(".map");
        let bytes = bytes.unwrap_or_default();
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if is_minified || text.contains('\0') {
            String::new()
        } else {
            text.into_owned()
        }
    }

    pub(crate) fn by_path(&self) -> Vec<&File> {
        let mut files: Vec<_> = self.files.values().collect();
        files.sort_unstable_by_key(|file| &file.path);
        files
    }
}
