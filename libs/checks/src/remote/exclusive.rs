//! `exclusive` names, as the kernel's locks, which hold between all of a user's processes on one machine.

use anyhow::{Context, Result};
use smallcode_protocol::{layout::short_temporary_root, naming::digest};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::{collections::BTreeSet, io, time::Duration};

const POLL: Duration = Duration::from_millis(50);

/// The wait ends, since the holders' commands have deadlines.
pub(crate) async fn take_turn(exclusive: &[String]) -> Result<Vec<File>> {
    let mut held = Vec::new();
    for name in BTreeSet::from_iter(exclusive) {
        held.push(
            lock(name)
                .await
                .with_context(|| format!("cannot take a turn for `exclusive: {name}`"))?,
        );
    }
    Ok(held)
}

async fn lock(name: &str) -> io::Result<File> {
    let folder = short_temporary_root().join("exclusive");
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)?;
    let file = File::options()
        .create(true)
        .append(true)
        .open(folder.join(digest(name)))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(POLL).await,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}
