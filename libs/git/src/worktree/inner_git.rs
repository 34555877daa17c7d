//! The `.git` that commands in a worktree see. It is a repository of its own that borrows the user's objects, refs and
//! settings, so that a command may write hooks or damage an index, and the user's git never notices.

use crate::files;
use crate::repository::Repository;
use anyhow::Result;
use smallcode_protocol::commit::CommitId;
use std::os::unix::{ffi::OsStrExt, fs::symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

const BORROWED: [&str; 6] = ["refs/heads", "refs/tags", "refs/remotes", "packed-refs", "shallow", "info"];
/// The starts of git's own names in its folder, apart from those in capitals.
const GITS_OWN: [&str; 22] = [
    "branches",
    "commondir",
    "config",
    "description",
    "fsmonitor",
    "gc.",
    "gitdir",
    "hooks",
    "index",
    "info",
    "lfs",
    "locked",
    "logs",
    "modules",
    "objects",
    "packed-refs",
    "rebase-",
    "refs",
    "rr-cache",
    "sequencer",
    "sha",
    "worktrees",
];

/// How to make one.
pub(super) struct InnerGit {
    common: PathBuf,
    config: Vec<u8>,
    /// What filters such as git-crypt keep in the user's git folder.
    state: Vec<PathBuf>,
}

fn quoted(bytes: &[u8]) -> Vec<u8> {
    let escaped = bytes.iter().flat_map(|byte| match byte {
        b'"' | b'\\' => vec![b'\\', *byte],
        b'\n' => b"\\n".to_vec(),
        _ => vec![*byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

impl InnerGit {
    pub(super) fn of(repository: &Repository) -> Result<Self> {
        let users = quoted(repository.common.join("config").as_os_str().as_bytes());
        let own = b"\n[core]\nbare = false\nsparseCheckout = false\nfsmonitor = false\nhooksPath = .git/hooks\n[gc]\nauto = 0\n";
        let mut config = [b"[core]\nrepositoryformatversion = 0\n[include]\npath = ", &users[..], own].concat();
        // They are filled already, and `git submodule update` would try to clone over them.
        for (name, _) in repository.config()?.each("submodule", "url") {
            config.extend([b"[submodule ", &quoted(name.as_bytes())[..], b"]\nupdate = none\n"].concat());
        }
        let mut state = Vec::<PathBuf>::new();
        for entry in fs::read_dir(&repository.own)?.chain(fs::read_dir(&repository.common)?) {
            let name = entry.as_ref().map(fs::DirEntry::file_name).unwrap_or_default();
            let text = name.to_string_lossy();
            let is_gits =
                text.starts_with(|c: char| !c.is_lowercase()) || GITS_OWN.iter().any(|own| text.starts_with(own));
            if !is_gits && !state.iter().any(|known| known.ends_with(&name)) {
                state.push(entry?.path());
            }
        }
        Ok(Self { common: repository.common.clone(), config, state })
    }

    /// Lets filters that run with `folder` as their git folder find what they keep.
    pub(super) fn link_state(&self, folder: &Path) -> io::Result<()> {
        for path in &self.state {
            let link = folder.join(path.file_name().unwrap_or_default());
            files::remove(&link)?;
            symlink(path, link)?;
        }
        Ok(())
    }

    /// Makes it afresh, since a command may have left anything in it.
    pub(super) fn create(&self, worktree: &Path, head: CommitId, index: &[u8]) -> io::Result<()> {
        let folder = worktree.join(".git");
        files::remove(&folder)?;
        for part in ["", "objects", "objects/info", "refs", "hooks"] {
            fs::create_dir(folder.join(part))?;
        }
        let objects = self.common.join("objects");
        fs::write(folder.join("objects/info/alternates"), [objects.as_os_str().as_bytes(), b"\n"].concat())?;
        fs::write(folder.join("HEAD"), format!("{head}\n"))?;
        fs::write(folder.join("config"), &self.config)?;
        fs::write(folder.join("index"), index)?;
        for part in BORROWED.into_iter().filter(|part| self.common.join(part).exists()) {
            symlink(self.common.join(part), folder.join(part))?;
        }
        self.link_state(&folder)
    }
}
