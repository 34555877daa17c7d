//! Finds what may have changed in a worktree, with one `stat` per file and 16 bytes of memory for it.

use smallcode_protocol::layout::if_found;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

/// Never committed, even where the project forgot to ignore them.
const LITTER: [&str; 6] = ["node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
const UNKNOWN: u64 = 0;

/// What is known of the tracked files, by the hashes of their paths.
#[derive(Default)]
pub(crate) struct Stamps {
    hasher: RandomState,
    files: HashMap<u64, u64>,
    folders: HashSet<u64>,
}

#[derive(Default)]
pub(crate) struct Scan {
    /// Tracked files that may differ.
    pub(crate) touched: Vec<PathBuf>,
    /// Files that are neither tracked nor ignored.
    pub(crate) new: Vec<PathBuf>,
    /// Parents before their children.
    pub(crate) new_folders: Vec<PathBuf>,
    pub(crate) ignored: Vec<PathBuf>,
    /// The tracked files that are there, if any is not.
    present: Option<HashSet<u64>>,
}

impl Stamps {
    fn key(&self, path: &Path) -> u64 {
        self.hasher.hash_one(path.as_os_str())
    }

    fn of(&self, found: &fs::Metadata) -> u64 {
        self.hasher.hash_one((found.ctime(), found.ctime_nsec(), found.size(), found.ino(), found.mode()))
    }

    pub(crate) fn track(&mut self, path: &Path) {
        self.files.insert(self.key(path), UNKNOWN);
        for folder in path.ancestors().skip(1) {
            if !self.folders.insert(self.key(folder)) {
                break;
            }
        }
    }

    pub(crate) fn forget(&mut self, path: &Path) {
        self.files.remove(&self.key(path));
    }

    /// Notes that the file is as it should be. One written within this tick of the clock could change unseen.
    pub(crate) fn confirm(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let found = fs::symlink_metadata(root.join(path))?;
        let changed = UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
        let tick = Duration::from_millis(if found.ctime_nsec() == 0 { 2000 } else { 20 });
        let settled = SystemTime::now().duration_since(changed).is_ok_and(|age| age > tick);
        self.files.insert(self.key(path), if settled { self.of(&found) } else { UNKNOWN });
        Ok(())
    }

    pub(crate) fn is_missing(&self, scan: &Scan, path: &Path) -> bool {
        let key = self.key(path);
        self.files.contains_key(&key) && scan.present.as_ref().is_some_and(|present| !present.contains(&key))
    }

    /// Never follows a link. Untracked paths in `apart` are neither entered nor reported.
    pub(crate) fn scan(&self, git: &git2::Repository, root: &Path, apart: &BTreeSet<PathBuf>) -> anyhow::Result<Scan> {
        let (mut scan, mut present) = (Scan::default(), Vec::with_capacity(self.files.len()));
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in list(&root.join(&folder))? {
                let (entry, mut path) = (entry?, folder.clone());
                let (name, kind) = (entry.file_name(), entry.file_type()?);
                path.push(&name);
                let (key, is_file) = (self.key(&path), kind.is_file() || kind.is_symlink());
                if let Some(stamp) = self.files.get(&key).filter(|_| is_file) {
                    // A background job may be deleting it.
                    let Some(found) = if_found(entry.metadata())? else { continue };
                    present.push(key);
                    if *stamp != self.of(&found) {
                        scan.touched.push(path);
                    }
                } else if kind.is_dir() && self.folders.contains(&key) {
                    folders.push(path);
                } else if apart.contains(&path) || path == Path::new(".git") {
                } else if name.eq_ignore_ascii_case(".git")
                    || LITTER.iter().any(|litter| name == *litter)
                    || !(is_file || kind.is_dir())
                    || git.is_path_ignored(&path)?
                    || (kind.is_dir()
                        && ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| entry.path().join(tag).exists()))
                {
                    scan.ignored.push(path);
                } else if is_file {
                    scan.new.push(path);
                } else {
                    scan.new_folders.push(path.clone());
                    folders.push(path);
                }
            }
        }
        scan.present = (present.len() < self.files.len()).then(|| present.into_iter().collect());
        Ok(scan)
    }
}

impl Scan {
    pub(crate) fn misses_files(&self) -> bool {
        self.present.is_some()
    }
}

/// A test may have left the folder unreadable.
fn list(folder: &Path) -> io::Result<fs::ReadDir> {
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
