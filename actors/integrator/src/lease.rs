//! A worktree on loan: reused from one attempt to the next, and kept set up.

use crate::files::replace;
use crate::repository::{self, Change};
use crate::scan::{Stamps, Thrift};
use crate::worktree::{Made, Worktree};
use crate::yard::{Yard, locked};
use anyhow::{Context, Result};
use git2::Oid;
use serde::{Deserialize, Serialize};
use smallcode_mailbox::blocking;
use smallcode_protocol::{graph::Graph, layout::if_found};
use smallcode_shell::{Ran, Site};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// Time for the processes of a cancelled attempt to end, before another attempt gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);
/// A walk is surer than a watch, so the gate spends more on it.
const WORKER: Thrift = Thrift { watch_from: 256, walks_apart: 1000 };
const GATE: Thrift = Thrift { watch_from: 5000, walks_apart: 20 };
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "go.mod",
    "go.sum",
    "Gemfile",
    "composer.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
];

pub(crate) struct Plot {
    name: String,
    /// Checks that decide a landing run here, and a model never does.
    pub(crate) is_gate: bool,
    site: OnceLock<Site>,
    worktree: Mutex<Option<(Worktree, SetUp)>>,
}

#[derive(Default, Serialize, Deserialize)]
struct SetUp {
    commands: Vec<String>,
    commit: String,
    made: Made,
}

pub struct Lease {
    pub(crate) yard: Arc<Yard>,
    plot: Arc<Plot>,
    quiet: bool,
}

/// What a worktree holds, against the commit that the attempt started from.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub commit: String,
    pub changes: Vec<Change>,
    pub too_large: Vec<PathBuf>,
}

fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    MANIFESTS.contains(&&*name)
        || name.ends_with(".lock")
        || (name.starts_with("requirements") && name.ends_with(".txt"))
}

impl Plot {
    pub(crate) fn new(name: String, is_gate: bool) -> Self {
        Self { name, is_gate, site: OnceLock::new(), worktree: Mutex::default() }
    }

    fn open(&self, yard: &Yard, commit: Oid) -> Result<(Worktree, SetUp)> {
        let stamps = Stamps::new(yard.watcher.clone(), if self.is_gate { GATE } else { WORKER });
        let mut worktree = Worktree::open(&yard.repository, &yard.repository.yard()?.join(&self.name), commit, stamps)?;
        self.site.get_or_init(|| worktree.site.clone());
        let saved = if_found(std::fs::read(worktree.admin.join("setup.json")))?;
        // A record that cannot be read, or is of other commands, only means that `setup` runs again.
        let saved = saved.and_then(|bytes| serde_json::from_slice::<SetUp>(&bytes).ok());
        let set_up = saved.filter(|saved| saved.commands == yard.graph.setup).unwrap_or_default();
        worktree.made.clone_from(&set_up.made);
        Ok((worktree, set_up))
    }
}

impl Lease {
    pub(crate) fn new(yard: Arc<Yard>, plot: Arc<Plot>) -> Self {
        Self { yard, plot, quiet: false }
    }

    pub fn site(&self) -> Result<Site> {
        self.plot.site.get().cloned().context("the worktree was never filled")
    }
    async fn with<T: Send + 'static>(
        &self,
        commit: &str,
        work: impl FnOnce(&mut Worktree, &mut SetUp, Oid) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (yard, plot, commit) = (self.yard.clone(), self.plot.clone(), commit.parse()?);
        blocking(move || {
            let mut slot = locked(&plot.worktree);
            // Whatever goes wrong below, the next use starts from what is on disk.
            let (mut worktree, mut set_up) = slot.take().map_or_else(|| plot.open(&yard, commit), Ok)?;
            let done = work(&mut worktree, &mut set_up, commit)?;
            *slot = Some((worktree, set_up));
            Ok(done)
        })
        .await
    }

    /// Holds `commit`, as its HEAD too.
    pub async fn start_at(&self, commit: &str) -> Result<()> {
        let (yard, is_gate) = (self.yard.clone(), self.plot.is_gate);
        let is_new = self.plot.site.get().is_none();
        let filling = if is_new { Some(yard.filling.clone().acquire_owned().await?) } else { None };
        self.with(commit, move |worktree, _, commit| {
            let _filling = filling;
            worktree.sync(commit, &|path| !is_gate || yard.is_cache(path))?;
            worktree.point_head(commit, &yard.indexes)
        })
        .await
    }

    /// Holds the files of `commit` again, without what a command left behind.
    pub async fn restore(&self, commit: &str) -> Result<()> {
        let (yard, is_gate) = (self.yard.clone(), self.plot.is_gate);
        self.with(commit, move |worktree, _, commit| worktree.sync(commit, &|path| !is_gate || yard.is_cache(path)))
            .await
    }

    /// Runs `setup` if it has not run here since a manifest changed, and returns the command that failed, if one did.
    pub async fn set_up(&self, commit: &str) -> Result<Option<Ran>> {
        let Graph { setup, timeout, .. } = &*self.yard.graph;
        if setup.is_empty() {
            return Ok(None);
        }
        let commands = setup.clone();
        let due = self.with(commit, move |worktree, set_up, commit| {
            let earlier = repository::cited(&worktree.git, &set_up.commit).filter(|_| set_up.commands == commands);
            let changes = earlier.map(|earlier| repository::changes(&worktree.git, earlier, commit)).transpose()?;
            if changes.is_some_and(|changes| !changes.iter().any(|change| is_manifest(&change.path))) {
                set_up.commit = commit.to_string();
                return Ok(None);
            }
            // What is half set up must not pass for done.
            set_up.commands.clear();
            worktree.made = Made::default();
            save(worktree, set_up)?;
            Ok(Some(worktree.site.clone()))
        });
        let Some(site) = due.await? else { return Ok(None) };
        // Only what appears from here on is `setup`'s.
        self.restore(commit).await?;
        for command in setup {
            let ran = self.yard.runner.run(command, &site, *timeout).await?;
            if !ran.passed() {
                self.restore(commit).await?;
                return Ok(Some(ran));
            }
        }
        let commands = setup.clone();
        self.with(commit, move |worktree, set_up, commit| {
            let scan = worktree.scan()?;
            let (apart, folders) =
                (scan.new.into_iter().chain(scan.ignored).collect(), scan.new_folders.into_iter().collect());
            worktree.made = Made { apart, folders };
            *set_up = SetUp { commands, commit: commit.to_string(), made: worktree.made.clone() };
            save(worktree, set_up)
        })
        .await?;
        self.restore(commit).await.map(|()| None)
    }

    pub async fn snapshot(&self, base: &str) -> Result<Snapshot> {
        self.with(base, |worktree, _, base| {
            let (commit, too_large) = worktree.snapshot(base)?;
            Ok(Snapshot {
                commit: commit.to_string(),
                changes: repository::changes(&worktree.git, base, commit)?,
                too_large,
            })
        })
        .await
    }

    pub async fn diff(&self, base: &str, commit: &str) -> Result<String> {
        let commit = commit.parse()?;
        self.with(base, move |worktree, _, base| repository::diff(&worktree.git, base, commit)).await
    }

    /// `base` with only those changes of the snapshot that `wanted` picks.
    pub async fn part_of(&self, base: &str, snapshot: &Snapshot, wanted: impl Fn(&Change) -> bool) -> Result<String> {
        let (commit, picked) = (snapshot.commit.parse()?, snapshot.changes.iter().filter(|change| wanted(change)));
        let picked: Vec<_> = picked.cloned().collect();
        self.with(base, move |worktree, _, base| {
            let tree = crate::merge::overlay(&worktree.git, base, commit, &picked)?;
            Ok(repository::commit(&worktree.git, tree, &[base], "Part of work in progress\n")?.to_string())
        })
        .await
    }

    /// Gives it back with nothing running in it.
    pub fn release(mut self) {
        self.quiet = true;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let from = Instant::now() + if self.quiet { Duration::ZERO } else { COOL_DOWN };
        self.yard.take_back(self.plot.clone(), from);
    }
}

fn save(worktree: &Worktree, set_up: &SetUp) -> Result<()> {
    Ok(replace(&worktree.admin.join("setup.json"), &serde_json::to_vec(set_up)?)?)
}
