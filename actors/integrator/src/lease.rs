//! Worktrees on loan: reused from one attempt to the next, and kept set up.

use crate::repository::{self, Change, Repository};
use crate::worktree::{Made, Worktree, replace};
use anyhow::Result;
use git2::Oid;
use serde::{Deserialize, Serialize};
use smallcode_mailbox::blocking;
use smallcode_protocol::fence::{Pattern, patterns};
use smallcode_protocol::{graph::Graph, layout::if_found};
use smallcode_shell::{Ran, Runner, Site};

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Time for the processes of a cancelled attempt to end, before another attempt gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);
const IMPLIED_CACHES: [&str; 3] = ["target", "node_modules", ".venv"];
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

/// All of a run's worktrees. It outlives restarts of the integrator, so that none is ever lent twice.
pub struct Yard {
    pub(crate) repository: Repository,
    pub(crate) graph: Arc<Graph>,
    pub(crate) runner: Arc<Runner>,
    caches: Vec<Pattern>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    plots: Vec<(Instant, Arc<Plot>)>,
    created: usize,
}

struct Plot {
    name: String,
    /// Checks that decide a landing run here, and a model never does.
    is_gate: bool,
    worktree: Mutex<Option<(Worktree, SetUp)>>,
}

#[derive(Default, Serialize, Deserialize)]
struct SetUp {
    commands: Vec<String>,
    commit: String,
    made: Made,
}

pub struct Lease {
    yard: Arc<Yard>,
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

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    MANIFESTS.contains(&&*name)
        || name.ends_with(".lock")
        || (name.starts_with("requirements") && name.ends_with(".txt"))
}

impl Yard {
    pub fn new(repository: Repository, graph: Arc<Graph>, runner: Arc<Runner>) -> Result<Self> {
        let caches = patterns(&graph.cache).map_err(anyhow::Error::msg)?;
        Ok(Self { repository, graph, runner, caches, idle: Mutex::default() })
    }

    pub(crate) fn lend(self: &Arc<Self>, is_gate: bool) -> Lease {
        let mut idle = locked(&self.idle);
        let free =
            idle.plots.iter().rposition(|(from, plot)| plot.is_gate == is_gate && (is_gate || *from <= Instant::now()));
        let plot = free.map(|at| idle.plots.remove(at).1).unwrap_or_else(|| {
            idle.created += usize::from(!is_gate);
            let name = if is_gate { "gate".into() } else { format!("w{}", idle.created) };
            Arc::new(Plot { name, is_gate, worktree: Mutex::default() })
        });
        Lease { yard: self.clone(), plot, quiet: false }
    }

    fn is_cache(&self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        IMPLIED_CACHES.iter().any(|cache| path.ends_with(cache))
            || self.caches.iter().any(|cache| {
                cache.covers(&name) || cache.literal().is_some_and(|deeper| Path::new(deeper).starts_with(path))
            })
    }
}

impl Lease {
    async fn with<T: Send + 'static>(
        &self,
        commit: &str,
        work: impl FnOnce(&mut Worktree, &mut SetUp, Oid) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (yard, plot, commit) = (self.yard.clone(), self.plot.clone(), commit.parse()?);
        blocking(move || {
            let mut slot = locked(&plot.worktree);
            // Whatever goes wrong below, the next use starts from what is on disk.
            let (mut worktree, mut set_up) = slot.take().map_or_else(|| open(&yard, &plot.name, commit), Ok)?;
            let done = work(&mut worktree, &mut set_up, commit)?;
            *slot = Some((worktree, set_up));
            Ok(done)
        })
        .await
    }

    /// Holds `commit`, as its HEAD too.
    pub async fn start_at(&self, commit: &str) -> Result<Site> {
        self.restore(commit).await?;
        self.with(commit, |worktree, _, commit| worktree.point_head(commit).map(|()| worktree.site.clone())).await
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
            let ran = self.yard.runner.run(command, &site, *timeout, &[]).await?;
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
        locked(&self.yard.idle).plots.push((from, self.plot.clone()));
    }
}

fn open(yard: &Yard, name: &str, commit: Oid) -> Result<(Worktree, SetUp)> {
    let mut worktree = Worktree::open(&yard.repository, name, commit)?;
    let saved = if_found(std::fs::read(worktree.admin.join("setup.json")))?;
    // A record that cannot be read, or is of other commands, only means that `setup` runs again.
    let saved = saved.and_then(|bytes| serde_json::from_slice::<SetUp>(&bytes).ok());
    let set_up = saved.filter(|saved| saved.commands == yard.graph.setup).unwrap_or_default();
    worktree.made.clone_from(&set_up.made);
    Ok((worktree, set_up))
}

fn save(worktree: &Worktree, set_up: &SetUp) -> Result<()> {
    Ok(replace(&worktree.admin.join("setup.json"), &serde_json::to_vec(set_up)?)?)
}
