//! Tells the lock that a killed run left on its branch from one that somebody else holds.
//!
//! Git's lock does not say whose it is. So before a move, a note beside it says which commit the lock will hold.

use anyhow::Result;
use smallcode_protocol::{commit::CommitId, layout::if_found, naming::slug};
use std::path::{Path, PathBuf};
use std::{fs, time::Duration};

/// The lock is taken straight after the note is written.
const TAKEN_WITHIN: Duration = Duration::from_secs(2);

pub(crate) struct RefLock {
    pub(crate) path: PathBuf,
    note: PathBuf,
}

impl RefLock {
    /// `common` is the repository's git folder.
    pub(crate) fn new(common: &Path, name: &str) -> Self {
        Self {
            path: common.join(format!("{name}.lock")),
            note: common.join(format!("smallcode-moving-{}", slug(name))),
        }
    }

    /// Runs `write`, which takes the lock to move the ref to `to`.
    pub(crate) fn noted<T>(&self, to: CommitId, write: impl FnOnce() -> T) -> Result<T> {
        if self.is_left_by_us()? {
            fs::remove_file(&self.path)?;
        }
        fs::write(&self.note, format!("{to}\n"))?;
        let written = write();
        fs::remove_file(&self.note)?;
        Ok(written)
    }

    fn is_left_by_us(&self) -> Result<bool> {
        let Some(note) = if_found(fs::metadata(&self.note))? else {
            return Ok(false);
        };
        let Some(lock) = if_found(fs::metadata(&self.path))? else {
            return Ok(false);
        };
        let follows_note = lock
            .modified()?
            .duration_since(note.modified()?)
            .is_ok_and(|gap| gap < TAKEN_WITHIN);
        Ok(follows_note && fs::read(&self.note)?.starts_with(&fs::read(&self.path)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lock_of_an_interrupted_move_is_removed() {
        let ours = CommitId::from([1; 20]);
        for (note, content, is_kept) in [
            (None, String::new(), true),
            (Some(ours), format!("{}\n", CommitId::from([2; 20])), true),
            (Some(ours), format!("{ours}\n"), false),
            (Some(ours), String::new(), false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let lock = RefLock::new(folder.path(), "work");
            note.inspect(|commit| fs::write(&lock.note, format!("{commit}\n")).unwrap());
            fs::write(&lock.path, &content).unwrap();
            assert_eq!(
                lock.noted(ours, || lock.path.exists()).unwrap(),
                is_kept,
                "{note:?} {content}"
            );
            assert!(!lock.note.exists());
        }
    }
}
