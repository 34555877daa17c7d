//! A worktree's temporary folder. It has a short path, since a socket's may have only 107 bytes.

use smallcode_protocol::files;
use smallcode_protocol::layout::{WorkDirs, short_temporary_root};
use smallcode_protocol::naming::digest;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::{fs, io, path::PathBuf};

/// It is removed when dropped.
pub(super) struct Temporary(PathBuf);

/// `None` where `/tmp` cannot be written, or somebody else has taken our folder in it.
fn private_root() -> Option<PathBuf> {
    let root = short_temporary_root();
    // It may be there already.
    _ = fs::DirBuilder::new().mode(0o700).create(&root);
    let found = root.symlink_metadata().ok()?;
    let is_private = found.is_dir()
        && found.uid() == rustix::process::geteuid().as_raw()
        && found.mode() & 0o077 == 0;
    is_private.then_some(root)
}

impl Temporary {
    pub(super) fn link(dirs: &WorkDirs) -> io::Result<Self> {
        files::remove(&dirs.temporary_link())?;
        if let Some(root) = private_root() {
            symlink(
                root.join(&digest(dirs.worktree.as_os_str().as_encoded_bytes())[..10]),
                dirs.temporary_link(),
            )?;
        }
        Ok(Self(dirs.temporary()))
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        files::remove(&self.0)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        // What stays is removed when the worktree is next used.
        _ = self.clear();
    }
}
