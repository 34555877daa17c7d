//! The size of a change.

use crate::database::Database;
use anyhow::Result;
use smallcode_protocol::{commit::CommitId, wording::counted};
use std::fmt;

pub struct Diffstat {
    files: usize,
    added: usize,
    removed: usize,
}

impl Database {
    pub fn diffstat(&self, from: CommitId, to: CommitId) -> Result<Diffstat> {
        let stats = self.raw_diff(from, to, self.changes(from, to)?)?.stats()?;
        Ok(Diffstat {
            files: stats.files_changed(),
            added: stats.insertions(),
            removed: stats.deletions(),
        })
    }

    /// Of all that merging the tip would bring into HEAD.
    pub fn diffstat_to(&self, tip: CommitId) -> Result<Diffstat> {
        let head = self.head()?;
        self.diffstat(self.merge_base(head, tip).unwrap_or(head), tip)
    }
}

impl fmt::Display for Diffstat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "+{} −{} in {}",
            self.added,
            self.removed,
            counted(self.files, "file")
        )
    }
}
