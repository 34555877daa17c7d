//! The `.git` that commands in a worktree see. It is a repository of its own that borrows the user's objects, refs and
//! harmless settings, so that a command may write hooks or damage an index, and the user's git never notices.

use crate::repository::Repository;
use anyhow::Result;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use smallcode_protocol::layout::{WorkDirs, if_found};
use std::os::unix::{ffi::OsStrExt, fs::symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

const BORROWED: [&str; 6] = [
    "refs/heads",
    "refs/tags",
    "refs/remotes",
    "packed-refs",
    "shallow",
    "info",
];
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
        let mut config =
            b"[core]\nrepositoryformatversion = 0\nbare = false\n[gc]\nauto = 0\n".to_vec();
        for (name, value) in repository.config()?.harmless() {
            let (Some((section, _)), Some((start, key))) =
                (name.split_once('.'), name.rsplit_once('.'))
            else {
                continue;
            };
            let subsection = start
                .split_once('.')
                .map(|(_, name)| [&b" "[..], &quoted(name.as_bytes())].concat());
            config.extend(
                [
                    b"[",
                    section.as_bytes(),
                    &subsection.unwrap_or_default(),
                    b"]\n",
                    key.as_bytes(),
                    b" = ",
                    &quoted(value.as_bytes()),
                    b"\n",
                ]
                .concat(),
            );
        }
        // They are filled already, and `git submodule update` would try to clone over them.
        for (name, _) in repository.config()?.each("submodule", "url") {
            config.extend(
                [
                    b"[submodule ",
                    &quoted(name.as_bytes())[..],
                    b"]\nupdate = none\n",
                ]
                .concat(),
            );
        }
        let mut state = Vec::<PathBuf>::new();
        for entry in fs::read_dir(&repository.own)?.chain(fs::read_dir(&repository.common)?) {
            let name = entry
                .as_ref()
                .map(fs::DirEntry::file_name)
                .unwrap_or_default();
            let text = name.to_string_lossy();
            let is_gits = text.starts_with(|c: char| !c.is_lowercase())
                || GITS_OWN.iter().any(|own| text.starts_with(own));
            if !is_gits && !state.iter().any(|known| known.ends_with(&name)) {
                state.push(entry?.path());
            }
        }
        Ok(Self {
            common: repository.common.clone(),
            config,
            state,
        })
    }

    /// The parts of the user's git folder that it leans on.
    fn parts(&self) -> impl Iterator<Item = &Path> {
        let state = self
            .state
            .iter()
            .filter_map(|path| path.strip_prefix(&self.common).ok());
        ["objects", "refs", "packed-refs", "shallow", "info"]
            .into_iter()
            .map(Path::new)
            .chain(state)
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
    pub(super) fn create(&self, dirs: &WorkDirs, head: CommitId, index: &[u8]) -> io::Result<()> {
        let users = dirs.git_link();
        if users.read_link().ok().as_ref() != Some(&self.common) {
            files::remove(&users)?;
            symlink(&self.common, &users)?;
        }
        let folder = dirs.worktree.join(".git");
        files::remove(&folder)?;
        for part in ["", "objects", "objects/info", "refs", "hooks"] {
            fs::create_dir(folder.join(part))?;
        }
        let objects = users.join("objects");
        fs::write(
            folder.join("objects/info/alternates"),
            [objects.as_os_str().as_bytes(), b"\n"].concat(),
        )?;
        fs::write(folder.join("HEAD"), format!("{head}\n"))?;
        fs::write(folder.join("config"), &self.config)?;
        fs::write(folder.join("index"), index)?;
        for part in BORROWED
            .into_iter()
            .filter(|part| self.common.join(part).exists())
        {
            symlink(users.join(part), folder.join(part))?;
        }
        for part in self
            .state
            .iter()
            .filter_map(|path| path.strip_prefix(&self.common).ok())
        {
            symlink(
                users.join(part),
                folder.join(part.file_name().unwrap_or_default()),
            )?;
        }
        Ok(())
    }
}

/// What a command must be able to read, for git to work in a worktree.
pub struct GitAccess {
    pub folder: PathBuf,
    /// Within that.
    pub parts: Vec<PathBuf>,
    /// Object stores elsewhere, as after `git clone --shared`.
    pub alternates: Vec<PathBuf>,
}

impl Repository {
    pub fn git_access(&self) -> Result<GitAccess> {
        let objects = self.common.join("objects");
        let listed =
            if_found(fs::read_to_string(objects.join("info/alternates")))?.unwrap_or_default();
        let alternates = listed
            .lines()
            .filter_map(|store| objects.join(store).canonicalize().ok())
            .collect();
        let parts = InnerGit::of(self)?.parts().map(Into::into).collect();
        Ok(GitAccess {
            folder: self.common.clone(),
            parts,
            alternates,
        })
    }
}
