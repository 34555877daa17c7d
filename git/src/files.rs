//! File operations that hold up in a folder where a model's commands have run.

use smallcode_protocol::layout::{file_aside, if_found};
use std::os::unix::fs::PermissionsExt;
use std::{fs, io, io::Write, path::Path};

/// A test may have left the folder unreadable.
pub(crate) fn list(folder: &Path) -> io::Result<fs::ReadDir> {
    fs::read_dir(folder).or_else(|_| open_up(folder).and_then(|()| fs::read_dir(folder)))
}

fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755))
}

/// Removes a file, a link or a whole folder, read-only ones too.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match if_found(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            open_up(path)?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
        Some(_) => fs::remove_file(path).or_else(|_| {
            path.parent().map(open_up).transpose()?;
            fs::remove_file(path)
        }),
    }
}

/// The user's git reads these files, and must never find one half written.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut aside = file_aside(path.parent().unwrap_or(path))?;
    aside.write_all(bytes)?;
    aside.persist(path)?;
    Ok(())
}
