//! Other tools may write `.small/` too: noticing that, and waiting for them.

use anyhow::Result;
use smallcode_protocol::layout::if_found;
use std::os::unix::fs::MetadataExt;
use std::{fs, path::Path, time::Duration};

/// Changes whenever anyone writes or replaces the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Version {
    inode: u64,
    pub(crate) size: u64,
    changed: (i64, i64),
}

impl Version {
    pub(crate) fn of(path: &Path) -> Result<Option<Self>> {
        Ok(if_found(fs::metadata(path))?.map(|found| Self {
            inode: found.ino(),
            size: found.len(),
            changed: (found.ctime(), found.ctime_nsec()),
        }))
    }
}

/// Gives another tool, which truncates and writes in place, time to finish before its file is judged.
pub(crate) fn patiently<T>(mut read: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 0..10 {
        if let Ok(value) = read() {
            return Ok(value);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    read()
}
