//! Tells a full disk from other failures.

use smallcode_protocol::layout::free_space;
use std::fmt;
use std::path::{Path, PathBuf};

/// With less than this, a disk is full whatever was said.
const NO_ROOM: u64 = 64 << 10;
/// What failed may have removed its own files again, so its words count while less than this is free.
const LITTLE_ROOM: u64 = 4 << 30;

/// The disk that holds a folder has no room. It would fail every task.
#[derive(Debug)]
pub struct DiskFull {
    folder: PathBuf,
    free: u64,
}

impl DiskFull {
    /// Whether a failure that said `words` came from a full disk under one of these folders.
    pub fn behind(words: &str, folders: &[&Path]) -> Option<Self> {
        let words = words.to_lowercase();
        let says_so = ["no space left on device", "enospc"]
            .iter()
            .any(|phrase| words.contains(phrase));
        let limit = match says_so {
            _ if words.contains("disk quota exceeded") => u64::MAX,
            true => LITTLE_ROOM,
            false => NO_ROOM,
        };
        let (free, folder) = folders
            .iter()
            .filter_map(|folder| Some((free_space(folder)?, folder)))
            .min()?;
        (free < limit).then(|| Self {
            folder: folder.into(),
            free,
        })
    }
}

impl fmt::Display for DiskFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "there is no space left for {} ({} MiB free); make room, run `smallcode-orch clean`, or move the worktrees with SMALLCODE_WORKTREES",
            self.folder.display(),
            self.free >> 20
        )
    }
}

impl std::error::Error for DiskFull {}
