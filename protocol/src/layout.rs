//! Where the orchestrator keeps things in a repository.

use crate::{naming::slug, small::Artifact};
use etcetera::base_strategy::{BaseStrategy, Xdg};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::{fs, io, io::Write, path::Path, path::PathBuf};

/// The paths of the orchestrator's files in one repository.
#[derive(Clone, Debug)]
pub struct Layout {
    pub root: PathBuf,
}

impl Layout {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn small(&self) -> PathBuf {
        self.root.join(".small")
    }

    pub fn artifact(&self, artifact: Artifact) -> PathBuf {
        self.small().join(artifact.file_name())
    }

    pub fn cache(&self) -> PathBuf {
        self.root.join(".small-cache")
    }

    /// Creates the cache folder, which ignores itself so that the user's `.gitignore` needs no edit.
    pub fn create_cache(&self) -> io::Result<PathBuf> {
        let cache = self.cache();
        fs::create_dir_all(&cache)?;
        let ignore = cache.join(".gitignore");
        if fs::metadata(&ignore).map_or(true, |found| found.len() == 0) {
            fs::write(ignore, "*\n")?;
        }
        Ok(cache)
    }

    /// A task's transcripts, check output and best diff.
    pub fn logs(&self, task: &str) -> PathBuf {
        self.cache().join("logs").join("tasks").join(slug(task))
    }

    pub fn transcript(&self, task: &str, attempt: u32) -> PathBuf {
        self.logs(task).join(format!("attempt-{attempt}.jsonl"))
    }

    pub fn best_diff(&self, task: &str) -> PathBuf {
        self.logs(task).join("best.diff")
    }

    pub fn memory(&self) -> PathBuf {
        self.root.join(".smallcode").join("memory")
    }

    pub fn skills(&self) -> PathBuf {
        self.root.join(".smallcode").join("skills")
    }

    /// Replaces a file so that a crash leaves the old or the new one, never a mixture.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut aside = file_aside(&self.create_cache()?)?;
        aside.write_all(bytes)?;
        aside.as_file().sync_all()?;
        let folder = path.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder)?;
        aside.persist(path)?;
        fs::File::open(folder)?.sync_all()
    }
}

/// Where a command runs.
#[derive(Clone, Debug)]
pub struct WorkDirs {
    pub worktree: PathBuf,
    /// A private, writable folder beside it.
    pub scratch: PathBuf,
}

impl WorkDirs {
    /// The folder for temporary files: where the link beside the worktree leads, or else in `scratch`.
    pub fn temporary(&self) -> PathBuf {
        fs::read_link(self.temporary_link()).unwrap_or_else(|_| self.scratch.join("tmp"))
    }

    /// Where commands keep what they write outside the worktree: their home folders, and their layers over caches.
    pub fn private(&self) -> PathBuf {
        self.scratch.with_file_name("private")
    }

    /// What commands find at `/tmp`.
    pub fn private_tmp(&self) -> PathBuf {
        self.private().join("tmp")
    }

    /// The layers of checks over the checkout's dependencies.
    pub fn borrowed_layers(&self) -> PathBuf {
        self.private().join("borrowed")
    }

    /// A way to the user's git folder that does not lead through their checkout, which commands cannot see.
    pub fn git_link(&self) -> PathBuf {
        self.scratch.with_file_name("git")
    }

    /// It lies where no sandboxed command can write.
    pub fn temporary_link(&self) -> PathBuf {
        self.scratch.with_file_name("tmp")
    }
}

/// The user's folder for temporary folders whose paths must be short.
pub fn short_temporary_root() -> PathBuf {
    format!("/tmp/smallcode-{}", rustix::process::geteuid().as_raw()).into()
}

/// The bytes that the user may still write to the disk that holds the folder.
pub fn free_space(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder)
        .ok()
        .filter(|disk| disk.f_blocks > 0)?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The bytes that a file or folder takes. What cannot be read counts as nothing, and links are not followed.
pub fn disk_usage(path: &Path) -> u64 {
    let mut bytes = 0;
    let mut unread = vec![path.to_owned()];
    while let Some(path) = unread.pop() {
        let Ok(found) = path.symlink_metadata() else {
            continue;
        };
        bytes += found.blocks() * 512;
        if found.is_dir() {
            unread.extend(
                path.read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
    }
    bytes
}

/// A file to fill and then rename into place. It gets the permissions that any new file would.
pub fn file_aside(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)
}

pub fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// `$XDG_CACHE_HOME`, or `~/.cache`.
pub fn user_cache() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.cache_dir()).filter(|folder| folder.is_absolute())
}

/// The folder of the user's own `smallcode.marrow` and skills.
pub fn user_config() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir().join("smallcode")).filter(|folder| folder.is_absolute())
}

/// The folder in which the user's decisions are noted.
pub fn user_state() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.state_dir()?.join("smallcode")).filter(|folder| folder.is_absolute())
}

/// Treats a missing file as `None`, and every other failure as one.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}
