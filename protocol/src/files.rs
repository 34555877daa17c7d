//! File operations that hold up in a folder where a model's commands have run.

use crate::layout::{file_aside, if_found};
use std::os::unix::fs::PermissionsExt;
use std::{fs, io, io::Write, path::Path};

const OWNER: u32 = 0o700;

/// A command may have left the folder closed to its owner.
pub fn list(folder: &Path) -> io::Result<fs::ReadDir> {
    open_up(folder)?;
    fs::read_dir(folder)
}

pub fn open_up(folder: &Path) -> io::Result<()> {
    let mode = fs::metadata(folder)?.permissions().mode();
    if mode & OWNER == OWNER {
        Ok(())
    } else {
        fs::set_permissions(folder, fs::Permissions::from_mode(mode | OWNER))
    }
}

/// Removes a file, a link or a whole folder, read-only ones too.
pub fn remove(path: &Path) -> io::Result<()> {
    match if_found(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if found.is_dir() => empty(path).and_then(|()| fs::remove_dir(path)),
        Some(_) => fs::remove_file(path),
    }
}

/// Deep folders are moved to the top first, since they may nest beyond the longest path.
pub fn empty(top: &Path) -> io::Result<()> {
    let mut spare_names = (0u64..)
        .map(|number| top.join(number.to_string()))
        .filter(|path| path.symlink_metadata().is_err());
    let mut pending = vec![top.to_path_buf()];
    while let Some(folder) = pending.pop() {
        for entry in list(&folder)? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                if_found(fs::remove_file(entry.path()))?;
            } else if folder == top {
                pending.push(entry.path());
            } else {
                let lifted = spare_names.next().unwrap_or_default();
                open_up(&entry.path())?;
                fs::rename(entry.path(), &lifted)?;
                pending.push(lifted);
            }
        }
        if folder != top {
            fs::remove_dir(folder)?;
        }
    }
    Ok(())
}

/// The user's git reads these files, and must never find one half written.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut aside = file_aside(path.parent().unwrap_or(path))?;
    aside.write_all(bytes)?;
    aside.persist(path)?;
    Ok(())
}
