//! One writer at a time. The kernel drops the lock with its holder, so a dead one needs no clean-up.

use anyhow::{Context, Result, bail};
use smallcode_protocol::layout::Layout;
use std::fs::{self, File, TryLockError};
use std::time::Duration;

/// A killed holder takes a moment to go, and a new one a moment to write its pid.
const TRIES: u32 = 10;

/// Keeps a second run out of a workspace for as long as it is held.
pub struct Lock {
    _folder: File,
}

impl Lock {
    pub fn is_held(layout: &Layout) -> Result<bool> {
        Ok(matches!(
            File::open(&layout.root)?.try_lock_shared(),
            Err(TryLockError::WouldBlock)
        ))
    }

    /// The id of the process that holds it, or held it last.
    pub fn holder(layout: &Layout) -> Option<u32> {
        fs::read_to_string(layout.cache().join("pid"))
            .ok()?
            .parse()
            .ok()
    }

    /// For the holder, whose note `git clean` may have removed.
    pub fn sign(layout: &Layout) -> std::io::Result<()> {
        match Self::holder(layout) == Some(std::process::id()) {
            true => Ok(()),
            false => fs::write(
                layout.create_cache()?.join("pid"),
                std::process::id().to_string(),
            ),
        }
    }

    /// Locks the repository's folder itself: `git clean` could delete a lock file from under its holder.
    pub fn acquire(layout: &Layout) -> Result<Self> {
        let folder = File::open(&layout.root)?;

        for _ in 0..TRIES {
            match folder.try_lock() {
                Ok(()) => {
                    Self::sign(layout).context("cannot write to .small-cache/")?;
                    return Ok(Self { _folder: folder });
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(30)),
                Err(TryLockError::Error(error)) => {
                    return Err(error)
                        .context("cannot lock the repository; move it to a local disk");
                }
            }
        }
        let holder = Self::holder(layout).map_or("unknown".into(), |pid| pid.to_string());
        bail!(
            "another smallcode-orch (pid {holder}) is at work here; follow it with `smallcode-orch status`, or end it with `smallcode-orch stop`"
        )
    }
}
