//! One linked worktree: its folders, and its record in the user's `.git`.

use super::conversions::Conversions;
use super::indexes::Indexes;
use super::inner_git::InnerGit;
use super::scan::{Scan, Stamps};
use super::setup::SetupOutputs;
use super::submodule::Submodule;
use super::temporary::Temporary;
use crate::database::Database;
use crate::program::git_command;
use crate::repository::Repository;
use anyhow::{Context, Result};
use git2::{FileMode, ObjectType, Oid};
use parking_lot::Mutex;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files::{self, replace};
use smallcode_protocol::layout::{WorkDirs, if_found};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io::Write, process::Command, time::SystemTime};

/// git's record of the files that it wrote. Under its usual name, the user's `git gc` would read it.
const OWN_INDEX: &str = "own-index";
const SETTINGS: &str = "conversions";
const REFLOG: &str = "logs/HEAD";
/// The user's settings that would make git skip files, run hooks, or refuse what it can store.
const OVERRIDES: [&str; 10] = [
    "core.sparseCheckout=false",
    "index.sparse=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "submodule.recurse=false",
];

/// A linked worktree, and what is known of its files.
pub(crate) struct Worktree {
    pub(crate) git: Database,
    pub(crate) dirs: WorkDirs,
    /// Its folder in the repository's `.git`, which no sandboxed command can write.
    pub(crate) admin: PathBuf,
    checkout: PathBuf,
    /// The commit that `stamps` describe.
    pub(super) at: Option<CommitId>,
    pub(super) stamps: Stamps,
    pub(super) submodules: BTreeMap<PathBuf, Oid>,
    /// What `setup` made.
    pub(crate) made: SetupOutputs,
    always_converts: bool,
    /// The commit's `.gitattributes` files that convert something.
    pub(super) converting: BTreeSet<PathBuf>,
    inner_git: InnerGit,
    temporary: Temporary,
    /// The commit that was last kept from `git gc`.
    kept: Option<CommitId>,
}

/// Where git keeps its record of the worktree in `home`.
pub(super) fn admin_folder(repository: &Repository, home: &Path) -> PathBuf {
    let name = home.file_name().unwrap_or_default().to_string_lossy();
    repository
        .common
        .join("worktrees")
        .join(format!("smallcode-{}-{name}", repository.key()))
}

impl Worktree {
    /// Creates it, or takes over the one that an earlier run left, in whatever state.
    pub(crate) fn open(
        repository: &Repository,
        home: &Path,
        head: CommitId,
        stamps: Stamps,
    ) -> Result<Self> {
        let admin = admin_folder(repository, home);
        let conversions = Conversions::of(repository)?;
        let settings = if_found(fs::read_to_string(admin.join(SETTINGS)))?;
        if !home.join("tree").exists()
            || settings.is_some_and(|settings| settings != conversions.digest)
        {
            files::remove(&admin)?;
            files::remove(&home.join("tree"))?;
        }
        for folder in [
            &home.join("tree"),
            &home.join("scratch"),
            &admin.join("logs"),
        ] {
            fs::create_dir_all(folder).and_then(|()| files::open_up(folder))?;
        }
        let home = home.canonicalize()?;
        let dirs = WorkDirs {
            worktree: home.join("tree"),
            scratch: home.join("scratch"),
        };
        // Without it, `git worktree prune` would take the worktree for gone.
        if dirs.worktree.join(".git").symlink_metadata().is_err() {
            fs::create_dir(dirs.worktree.join(".git"))?;
        }
        // `git worktree add` would make a branch, run hooks and check everything out, and none of it survives a kill.
        let files = [
            ("commondir", b"../..\n".to_vec()),
            ("HEAD", format!("{head}\n").into_bytes()),
            (
                "gitdir",
                [dirs.worktree.join(".git").as_os_str().as_bytes(), b"\n"].concat(),
            ),
            (SETTINGS, conversions.digest.into_bytes()),
        ];
        files
            .iter()
            .try_for_each(|(name, bytes)| replace(&admin.join(name), bytes))?;
        for stale in ["index", "own-index.lock", "spare-index", "spare-index.lock"] {
            files::remove(&admin.join(stale))?;
        }
        let inner_git = InnerGit::of(repository)?;
        inner_git.link_state(&admin)?;
        let git = git2::Repository::open(&admin)?;
        git.set_index(&mut git2::Index::new()?)?;
        Ok(Self {
            git: Database { raw: git },
            temporary: Temporary::link(&dirs)?,
            dirs,
            admin,
            checkout: repository.root.clone(),
            at: None,
            stamps,
            submodules: BTreeMap::new(),
            made: SetupOutputs::default(),
            always_converts: conversions.always,
            converting: BTreeSet::new(),
            inner_git,
            kept: None,
        })
    }

    /// Whether each file on disk is, byte for byte, what git stores.
    pub(super) fn is_plain(&self) -> bool {
        !self.always_converts && self.converting.is_empty()
    }

    pub(crate) fn scan(&mut self) -> Result<Scan> {
        let commit = self.at.context("the worktree was never filled")?;
        let apart = self
            .made
            .apart
            .iter()
            .chain(self.submodules.keys())
            .cloned()
            .collect();
        self.stamps
            .scan(&self.git, commit, &self.dirs.worktree, &apart)
    }

    /// Makes git, run inside, see `commit` as its HEAD, and empties the temporary folder.
    pub(crate) fn point_head(&mut self, commit: CommitId, indexes: &Mutex<Indexes>) -> Result<()> {
        replace(&self.admin.join("HEAD"), format!("{commit}\n").as_bytes())?;
        let index = match self.is_plain() {
            true => indexes
                .lock()
                .of(&self.git.tree(commit)?, &self.spare_index())?,
            // It knows the files to be unchanged, which spares `git status` the filters.
            false => fs::read(self.own_index())?.into(),
        };
        self.inner_git.create(&self.dirs, commit, &index)?;
        files::open_up(&self.dirs.scratch)?;
        self.temporary.clear()?;
        files::remove(&self.dirs.private_tmp())?;
        self.reset_submodules()
    }

    /// Notes the commit in the worktree's reflog, so that `git gc` leaves it alone until [`forget_kept`](Self::forget_kept).
    pub(super) fn keep(&mut self, commit: CommitId) -> Result<()> {
        if self.kept.replace(commit) != Some(commit) {
            let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
            let line = format!(
                "{} {commit} smallcode-orch <smallcode-orch@localhost> {now} +0000\twork\n",
                Oid::ZERO_SHA1
            );
            fs::File::options()
                .create(true)
                .append(true)
                .open(self.admin.join(REFLOG))?
                .write_all(line.as_bytes())?;
        }
        Ok(())
    }

    pub(super) fn forget_kept(admin: &Path) -> std::io::Result<()> {
        files::remove(&admin.join(REFLOG))
    }

    pub(super) fn own_index(&self) -> PathBuf {
        self.admin.join(OWN_INDEX)
    }

    /// A path for an index that is needed only for a moment.
    pub(super) fn spare_index(&self) -> PathBuf {
        self.admin.join("spare-index")
    }

    /// git on this worktree, whatever has become of its `.git`.
    pub(super) fn command(&self, index: &Path) -> Command {
        let mut command = git_command(&self.dirs.worktree);
        command
            .env("GIT_DIR", &self.admin)
            .env("GIT_WORK_TREE", &self.dirs.worktree)
            .env("GIT_INDEX_FILE", index);
        command.args(OVERRIDES.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    /// Whether a file of a plain worktree is this entry, and its owner may still read and write it.
    pub(super) fn holds(&self, path: &Path, entry: Option<(Oid, i32)>) -> Result<bool> {
        let full = self.dirs.worktree.join(path);
        let found = fs::symlink_metadata(&full)?;
        let Some((id, _)) = entry.filter(|(_, mode)| *mode == i32::from(mode_of(&found))) else {
            return Ok(false);
        };
        if found.is_symlink() {
            return Ok(Oid::hash_object(
                ObjectType::Blob,
                fs::read_link(full)?.as_os_str().as_bytes(),
            )? == id);
        }
        // A huge file is not read to find that it differs.
        let may_match =
            found.len() < 1 << 20 || self.git.raw.odb()?.read_header(id)?.0 as u64 == found.len();
        Ok(may_match && is_usable(&found) && Oid::hash_file(ObjectType::Blob, full)? == id)
    }

    fn all_submodules(&self) -> Result<Vec<Submodule<'_>>> {
        let mut all = Vec::new();
        for (path, commit) in &self.submodules {
            Submodule::new(
                path,
                *commit,
                &self.dirs.worktree,
                &self.checkout,
                &self.admin,
            )
            .with_nested(&mut all)?;
        }
        Ok(all)
    }

    /// Makes each submodule hold its commit, and beside that only what `setup` made.
    pub(crate) fn reset_submodules(&self) -> Result<()> {
        self.all_submodules()?
            .iter()
            .try_for_each(Submodule::fill)?;
        for stray in self.strays_in_submodules()? {
            if !self.made.apart.iter().any(|made| made.starts_with(&stray)) {
                files::remove(&self.dirs.worktree.join(stray))?;
            }
        }
        Ok(())
    }

    /// What lies in submodules' folders, and is not theirs.
    pub(crate) fn strays_in_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut strays = Vec::new();
        for submodule in self.all_submodules()? {
            strays.extend(submodule.strays()?);
        }
        Ok(strays)
    }
}

pub(super) fn is_usable(found: &fs::Metadata) -> bool {
    found.mode() & 0o600 == 0o600
}

pub(super) fn mode_of(found: &fs::Metadata) -> FileMode {
    match found.mode() & 0o100 {
        _ if found.is_symlink() => FileMode::Link,
        0 => FileMode::Blob,
        _ => FileMode::BlobExecutable,
    }
}
