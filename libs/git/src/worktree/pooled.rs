//! One worktree's life in a pool: filling it, its `setup`, and what it holds.

use super::indexes::Indexes;
use super::linked::{Worktree, admin_folder};
use super::scan::{ScanPolicy, Stamps};
use super::setup::{SetupOutputs, SetupRecord};
use super::watch::Watcher;
use crate::repository::Repository;
use crate::space::DiskFull;
use crate::tree::Change;
use anyhow::{Context, Result};
use parking_lot::Mutex;
use smallcode_languages::{is_build_cache, is_manifest};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use smallcode_protocol::layout::{WorkDirs, if_found};
use smallcode_protocol::pattern::Pattern;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// Who works in a worktree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Attempt,
    /// Checks that decide a landing run here, and a model never does.
    Gate,
}

/// What a worktree holds, against the commit that the attempt started from.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub commit: CommitId,
    pub changes: Vec<Change>,
    pub too_large: Vec<PathBuf>,
}

/// What the worktrees of a pool have in common.
pub(super) struct Shared {
    repository: Repository,
    setup: Vec<String>,
    caches: Vec<Pattern>,
    watcher: Arc<Mutex<Watcher>>,
    indexes: Mutex<Indexes>,
}

impl Shared {
    pub(super) fn new(repository: Repository, setup: Vec<String>, caches: Vec<Pattern>) -> Self {
        Self {
            repository,
            setup,
            caches,
            watcher: Arc::default(),
            indexes: Mutex::default(),
        }
    }
}

/// One worktree of a pool. Its folder is made on first use.
pub struct PooledWorktree {
    shared: Arc<Shared>,
    name: String,
    pub(super) purpose: Purpose,
    dirs: OnceLock<WorkDirs>,
    opened: Mutex<Option<(Worktree, SetupRecord)>>,
}

impl PooledWorktree {
    pub(super) fn new(shared: Arc<Shared>, name: String, purpose: Purpose) -> Self {
        Self {
            shared,
            name,
            purpose,
            dirs: OnceLock::new(),
            opened: Mutex::default(),
        }
    }

    /// `None` before its first use.
    pub fn dirs(&self) -> Option<&WorkDirs> {
        self.dirs.get()
    }

    /// Holds `commit`, as its HEAD too.
    pub fn start_at(&self, commit: CommitId) -> Result<()> {
        self.or_afresh(commit, self.fill_and_point(commit))
    }

    /// Holds the files of `commit` again, without what a command left behind.
    pub fn restore(&self, commit: CommitId) -> Result<()> {
        let restored = self.with(commit, |worktree, _| {
            worktree.sync(commit, &|path| self.keeps_ignored(path))?;
            if self.purpose == Purpose::Gate {
                worktree.reset_submodules()?;
            }
            Ok(())
        });
        self.or_afresh(commit, restored)
    }

    fn fill_and_point(&self, commit: CommitId) -> Result<()> {
        self.with(commit, |worktree, _| {
            worktree.sync(commit, &|path| self.keeps_ignored(path))?;
            worktree.point_head(commit, &self.shared.indexes)
        })
    }

    /// Whatever a command has done to a worktree, an empty one can be filled.
    fn or_afresh(&self, commit: CommitId, tried: Result<()>) -> Result<()> {
        let Err(error) =
            tried.or_else(|_| self.discard().and_then(|()| self.fill_and_point(commit)))
        else {
            return Ok(());
        };
        if error.is::<DiskFull>() {
            return Err(error);
        }
        let home = self.home()?;
        Err(error.context(format!(
            "cannot fill the worktree {} (if that is not the cause, try `smallcode-orch clean`)",
            home.display()
        )))
    }

    /// Throws away all its files, what `setup` made too. Its folders stay, since a shell may be in them.
    pub fn discard(&self) -> Result<()> {
        let mut opened = self.opened.lock();
        *opened = None;
        let home = self.home()?;
        let admin = admin_folder(&self.shared.repository, &home);
        for folder in [
            home.join("tree"),
            home.join("scratch"),
            home.join("private"),
        ] {
            if_found(files::empty(&folder))
                .with_context(|| format!("cannot empty {}", folder.display()))?;
        }
        // The reflog stays, as it keeps work that waits to land.
        for entry in if_found(admin.read_dir())?.into_iter().flatten() {
            let entry = entry?;
            if !["logs", "HEAD", "commondir", "gitdir"]
                .iter()
                .any(|kept| entry.file_name() == *kept)
            {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    fn home(&self) -> Result<PathBuf> {
        Ok(self.shared.repository.worktree_folder()?.join(&self.name))
    }

    /// Whether a failure that said `words` came from a full disk.
    pub fn full_disk(&self, words: &str) -> Option<DiskFull> {
        let repository = &self.shared.repository;
        let temporary = self.dirs().map(WorkDirs::temporary);
        let folders = [
            repository.worktree_folder().ok(),
            Some(repository.common.clone()),
            temporary,
        ];
        DiskFull::behind(
            words,
            &folders
                .iter()
                .flatten()
                .map(PathBuf::as_path)
                .collect::<Vec<_>>(),
        )
    }

    pub fn snapshot(&self, base: CommitId) -> Result<Snapshot> {
        self.with(base, |worktree, _| {
            let (commit, too_large) = worktree.snapshot(base)?;
            Ok(Snapshot {
                commit,
                changes: worktree.git.changes(base, commit)?,
                too_large,
            })
        })
    }

    /// The files of `commit` that have changed since the worktree held that.
    pub fn rewritten(&self, commit: CommitId) -> Result<Vec<String>> {
        self.with(commit, |worktree, _| worktree.rewritten(commit))
    }

    /// Does git work through the worktree's own handle, which is open already.
    pub fn git<T>(&self, work: impl FnOnce(&crate::Database) -> Result<T>) -> Result<T> {
        match &*self.opened.lock() {
            Some((worktree, _)) => work(&worktree.git),
            None => work(&self.shared.repository.open()?),
        }
    }

    /// Whether `setup` must run, as it has not since a manifest, or a path that it names, changed.
    /// If so, the worktree counts as not set up until [`finish_setup`](Self::finish_setup).
    pub fn begin_setup(&self, commit: CommitId) -> Result<bool> {
        self.with(commit, |worktree, record| {
            let earlier = record
                .commit
                .and_then(|earlier| worktree.git.cited(earlier))
                .filter(|_| record.commands == self.shared.setup);
            if let Some(earlier) = earlier
                && !worktree
                    .git
                    .changes(earlier, commit)?
                    .iter()
                    .any(|change| self.is_setup_input(&change.name()))
            {
                record.commit = Some(commit.short());
                return Ok(false);
            }
            record.commands.clear();
            worktree.made = SetupOutputs::default();
            record.save(&worktree.admin)?;
            Ok(true)
        })
    }

    /// Takes all that the worktree holds beyond `commit` for the work of `setup`.
    pub fn finish_setup(&self, commit: CommitId) -> Result<()> {
        self.with(commit, |worktree, record| {
            let scan = worktree.scan()?;
            worktree.made = SetupOutputs {
                apart: scan
                    .new
                    .into_iter()
                    .chain(scan.ignored)
                    .chain(worktree.strays_in_submodules()?)
                    .collect(),
                folders: scan.new_folders.into_iter().collect(),
            };
            *record = SetupRecord {
                commands: self.shared.setup.clone(),
                commit: Some(commit.short()),
                ran_on: Some(commit.short()),
                made: worktree.made.clone(),
            };
            record.save(&worktree.admin)
        })
    }

    /// Removes all that `setup` made, unless it ran on the files of this very commit. Says whether it did.
    pub fn discard_setup(&self, commit: CommitId) -> Result<bool> {
        self.with(commit, |worktree, record| {
            let ran_on = record.ran_on.and_then(|ran_on| worktree.git.cited(ran_on));
            let ran_on = ran_on
                .map(|ran_on| worktree.git.tree_id(ran_on))
                .transpose()?;
            if record.commands.is_empty() || ran_on == Some(worktree.git.tree_id(commit)?) {
                return Ok(false);
            }
            let made = std::mem::take(&mut worktree.made);
            *record = SetupRecord::default();
            record.save(&worktree.admin)?;
            made.apart
                .iter()
                .try_for_each(|path| files::remove(&worktree.dirs.worktree.join(path)))?;
            Ok(true)
        })
    }

    fn is_setup_input(&self, path: &str) -> bool {
        let words = self.shared.setup.iter().flat_map(|command| {
            command.split(|c: char| c.is_whitespace() || "\"'=<>;&|()".contains(c))
        });
        let mut named = words
            .filter(|word| word.contains(char::is_alphanumeric))
            .filter_map(|word| Pattern::new(word).ok());
        is_manifest(path) || named.any(|pattern| pattern.covers(path))
    }

    fn with<T>(
        &self,
        commit: CommitId,
        work: impl FnOnce(&mut Worktree, &mut SetupRecord) -> Result<T>,
    ) -> Result<T> {
        let mut opened = self.opened.lock();
        // Whatever goes wrong below, the next use starts from what is on disk.
        let working = || {
            let (mut worktree, mut record) = opened.take().map_or_else(|| self.open(commit), Ok)?;
            let done = work(&mut worktree, &mut record)?;
            *opened = Some((worktree, record));
            anyhow::Ok(done)
        };
        working().map_err(|error| {
            self.full_disk(&format!("{error:#}"))
                .map_or(error, Into::into)
        })
    }

    fn open(&self, commit: CommitId) -> Result<(Worktree, SetupRecord)> {
        let Shared {
            repository,
            watcher,
            setup,
            ..
        } = &*self.shared;
        // A walk is surer than a watch, so the gate spends more on it.
        let policy = match self.purpose {
            Purpose::Attempt => ScanPolicy {
                watch_from: 256,
                walks_apart: 1000,
            },
            Purpose::Gate => ScanPolicy {
                watch_from: 5000,
                walks_apart: 20,
            },
        };
        let mut worktree = Worktree::open(
            repository,
            &self.home()?,
            commit,
            Stamps::new(watcher.clone(), policy),
        )?;
        if self.dirs.set(worktree.dirs.clone()).is_ok() && setup.is_empty() {
            // The user may have installed other dependencies since the last run. What `setup` wrote there must stay.
            files::remove(&worktree.dirs.borrowed_layers())?;
        }
        let record = SetupRecord::load(&worktree.admin, setup)?;
        worktree.made.clone_from(&record.made);
        Ok((worktree, record))
    }

    fn keeps_ignored(&self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        let leads_to = |cache: &Pattern| {
            cache
                .literal()
                .is_some_and(|deeper| Path::new(deeper).starts_with(path))
        };
        self.purpose == Purpose::Attempt
            || is_build_cache(&name)
            || self
                .shared
                .caches
                .iter()
                .any(|cache| cache.covers(&name) || leads_to(cache))
    }
}

impl Drop for PooledWorktree {
    fn drop(&mut self) {
        // If this fails, discarded work only stays in the repository for as long as any reflog keeps it.
        if let Ok(home) = self.home() {
            _ = Worktree::forget_kept(&admin_folder(&self.shared.repository, &home));
        }
    }
}
