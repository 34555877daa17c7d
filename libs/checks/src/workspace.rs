//! A worktree on loan, in which `setup` has run and checks can.

use crate::memo::{Diagnoses, Memo, Verdicts};
use crate::remote::send::NodeChecks;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use smallcode_bash::Script;
use smallcode_blocking::{awake, blocking};
use smallcode_git::{
    Database, GitAccess, PooledWorktree, Purpose, Repository, Snapshot, WorktreePool,
};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Event;
use std::path::PathBuf;

use smallcode_protocol::{graph::Graph, layout::WorkDirs, layout::free_space, pattern::patterns};
use smallcode_sandbox::{Checkout, CommandResult, Role, Runner};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{OnceCell, Semaphore};

/// Time for the processes of a cancelled attempt to end, before another attempt gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);
/// Bounds the gate's worktrees, and first checkouts, each of which holds a whole tree in memory.
const MAX_CORES_USED: usize = 8;
const SNAPSHOT_DEADLINE: Duration = Duration::from_secs(300);
const WORKERS_PER_GATE: usize = 4;

/// The source of a run's workspaces.
pub struct Workspaces {
    pool: WorktreePool,
    pub(crate) graph: Arc<Graph>,
    pub(crate) runner: Arc<Runner>,
    pub(crate) record: Box<dyn Fn(Event) + Send + Sync>,
    pub(crate) memo: Memo,
    pub(crate) diagnoses: Diagnoses,
    pub(crate) go_flags: OnceCell<Option<String>>,
    pub(crate) verdicts: Mutex<Verdicts>,
    /// What the user has been told, and need not hear again.
    warned: Mutex<HashSet<String>>,
    pub repository: Repository,
    cores: usize,
    first_checkouts: Arc<Semaphore>,
    pub(crate) nodes: OnceLock<NodeChecks>,
}

/// A worktree, for as long as one attempt or the gate needs it.
pub struct Workspace {
    pub(crate) source: Arc<Workspaces>,
    worktree: Arc<PooledWorktree>,
    pub(crate) purpose: Purpose,
    /// How long it must rest once it is dropped.
    rest: Duration,
    /// Git work in it has outlasted its deadline, and may never end.
    is_stuck: AtomicBool,
    /// The disk's free bytes when the base had been checked.
    free_before: Mutex<Option<u64>>,
}

/// Whether it has a package manager install the project's dependencies.
fn installs(command: &str) -> bool {
    let is_installer = |command: &smallcode_bash::Command| {
        let is_bare_yarn = command.program() == "yarn"
            && command.words[1..]
                .iter()
                .all(|word| word.text().starts_with('-'));
        is_bare_yarn
            || command.words.iter().any(|word| {
                ["install", "i", "ci", "sync", "venv", "virtualenv"].contains(&word.text())
            })
    };
    Script::parse(command).commands().iter().any(is_installer)
}

/// What the sandbox must know of a repository, apart from its files.
pub fn checkout_of(repository: &Repository) -> Result<Checkout> {
    let GitAccess {
        folder,
        parts,
        alternates,
    } = repository.git_access()?;
    Ok(Checkout {
        root: repository.root.clone(),
        git_folder: folder,
        git_parts: parts,
        alternates,
        ..Checkout::default()
    })
}

impl Workspaces {
    /// `record` hears of every command that runs, and of each flaky check.
    pub fn new(
        repository: Repository,
        graph: Arc<Graph>,
        runner: Arc<Runner>,
        record: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Self> {
        let caches = patterns(&graph.cache).map_err(anyhow::Error::msg)?;
        let cores = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .clamp(2, MAX_CORES_USED);
        Ok(Self {
            verdicts: Mutex::default(),
            warned: Mutex::default(),
            repository: repository.clone(),
            pool: WorktreePool::new(repository, graph.setup.clone(), caches),
            graph,
            runner,
            record: Box::new(record),
            memo: Memo::default(),
            diagnoses: Diagnoses::default(),
            go_flags: OnceCell::new(),
            cores,
            first_checkouts: Arc::new(Semaphore::new(cores)),
            nodes: OnceLock::new(),
        })
    }

    /// From now on, checks run on these nodes where they can.
    pub fn use_nodes(&self, nodes: NodeChecks) {
        self.nodes.get_or_init(|| nodes);
    }

    /// How many checks can run on other machines at once.
    pub fn node_slots(&self) -> usize {
        self.nodes.get().map_or(0, NodeChecks::slots)
    }

    pub fn for_attempt(self: &Arc<Self>) -> Workspace {
        self.lend(Purpose::Attempt)
    }

    pub fn lend(self: &Arc<Self>, purpose: Purpose) -> Workspace {
        Workspace {
            source: self.clone(),
            worktree: self.pool.lend(purpose),
            purpose,
            rest: COOL_DOWN,
            is_stuck: Default::default(),
            free_before: Default::default(),
        }
    }

    /// The gate's work grows with the number of workers, and so may its worktrees.
    pub(crate) fn gates_allowed(&self) -> usize {
        (self.pool.made_for_attempts() / WORKERS_PER_GATE)
            .min(self.cores)
            .min(self.runner.jobs)
            .max(1)
    }
}

impl Workspace {
    /// The worktree's path, as its commands know it.
    pub fn seen_root(&self) -> Result<PathBuf> {
        Ok(self.source.runner.sandbox.root_for(&self.dirs()?).into())
    }

    pub fn dirs(&self) -> Result<WorkDirs> {
        self.worktree
            .dirs()
            .cloned()
            .context("the worktree was never filled")
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&PooledWorktree) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        ensure!(
            !self.is_stuck.load(Ordering::Relaxed),
            "the worktree is stuck"
        );
        let worktree = self.worktree.clone();
        blocking(move || work(&worktree)).await
    }

    /// Does git work off the runtime's threads.
    pub async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with(|worktree| worktree.git(work)).await
    }

    /// Keeps the task's saved work from `git gc`, until some work of the task has passed.
    pub async fn save(&self, task: &str, commit: CommitId) -> Result<()> {
        let (branch, task) = (self.source.graph.branch(), task.to_owned());
        self.git(move |git| git.hold(&branch, &task, commit)).await
    }

    /// Holds `commit`, as its HEAD too.
    pub async fn start_at(&self, commit: CommitId) -> Result<()> {
        let permit = match self.worktree.dirs() {
            None => Some(self.source.first_checkouts.clone().acquire_owned().await?),
            Some(_) => None,
        };
        self.with(move |worktree| {
            let _permit = permit;
            worktree.start_at(commit)
        })
        .await
    }

    /// Holds the files of `commit` again, without what a command left behind.
    pub async fn restore(&self, commit: CommitId) -> Result<()> {
        self.with(move |worktree| worktree.restore(commit)).await
    }

    pub async fn snapshot(&self, base: CommitId) -> Result<Snapshot> {
        let sandbox = self.source.runner.sandbox.clone();
        let dirs = self.dirs()?;
        let taking = awake::timeout(
            SNAPSHOT_DEADLINE,
            self.with(move |worktree| {
                sandbox.without_lent_files(&dirs, || worktree.snapshot(base))?
            }),
        );
        let taken = taking
            .await
            .inspect_err(|_| self.is_stuck.store(true, Ordering::Relaxed));
        taken
            .ok()
            .context("reading it took more than five minutes")?
    }

    pub(crate) async fn rewritten(&self, commit: CommitId) -> Result<Vec<String>> {
        self.with(move |worktree| worktree.rewritten(commit)).await
    }

    fn free_space(&self) -> Option<u64> {
        free_space(&self.worktree.dirs()?.worktree)
    }

    /// Notes the disk's free space, against which `discard_if_bloated` judges.
    pub fn note_free_space(&self) {
        *self.free_before.lock() = self.free_space();
    }

    /// Throws the worktree's files away if the disk has lost much of its room. Says whether that brought the room back.
    pub async fn discard_if_bloated(&self) -> Result<bool> {
        let Some(before) = *self.free_before.lock() else {
            return Ok(false);
        };
        let is_short = || self.free_space().is_some_and(|free| free < before / 3 * 2);
        if !is_short() {
            return Ok(false);
        }
        self.with(PooledWorktree::discard).await?;
        Ok(!is_short())
    }

    /// A command that failed for want of room says nothing about the code.
    pub(crate) fn ensure_room(&self, ran: &CommandResult) -> Result<()> {
        match (!ran.passed())
            .then(|| self.worktree.full_disk(&ran.output))
            .flatten()
        {
            Some(full) => Err(full.into()),
            None => Ok(()),
        }
    }

    /// Runs `setup` if it has not run here since a manifest changed, and returns the command that failed, if one did.
    pub async fn set_up(&self, commit: CommitId) -> Result<Option<CommandResult>> {
        let Graph { setup, timeout, .. } = &*self.source.graph;
        if setup.is_empty()
            || !self
                .with(move |worktree| worktree.begin_setup(commit))
                .await?
        {
            return Ok(None);
        }
        // Only what appears from here on is `setup`'s.
        self.restore(commit).await?;
        let role = if setup.iter().any(|command| installs(command)) {
            Role::Install
        } else {
            Role::Check
        };
        for command in setup {
            let ran = self
                .source
                .runner
                .run(command, &self.dirs()?, role, *timeout)
                .await?;
            self.ensure_room(&ran)?;
            if !ran.passed() {
                self.restore(commit).await?;
                return Ok(Some(ran));
            }
        }
        self.with(move |worktree| worktree.finish_setup(commit))
            .await?;
        self.restore(commit).await?;
        Ok(None)
    }

    /// Makes `setup` run afresh before the next check, unless it ran on these very files. Says whether it will.
    pub(crate) async fn discard_setup(&self, commit: CommitId) -> Result<bool> {
        Ok(!self.source.graph.setup.is_empty()
            && self
                .with(move |worktree| worktree.discard_setup(commit))
                .await?)
    }

    /// Whether the commands have both passed and failed on one tree in this run.
    pub fn is_flaky(&self, commands: &[String]) -> bool {
        self.source.verdicts.lock().is_flaky(commands)
    }

    pub fn has_warned(&self, text: &str) -> bool {
        self.source.warned.lock().contains(text)
    }

    pub fn warn_once(&self, text: String) {
        if self.source.warned.lock().insert(text.clone()) {
            self.warn(text);
        }
    }

    pub fn warn(&self, text: String) {
        (self.source.record)(Event::Warning { text });
    }

    /// Gives it back with nothing running in it.
    pub fn release(mut self) {
        self.rest = Duration::ZERO;
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if !self.is_stuck.load(Ordering::Relaxed) {
            self.source.pool.take_back(self.worktree.clone(), self.rest);
        }
    }
}
