//! A worktree on loan, in which `setup` has run and checks can.

use crate::check::{Check, CheckContext, CommandResults};
use crate::memo::{Key, Memo};
use anyhow::{Context, Result};
use smallcode_git::{Database, PooledWorktree, Purpose, Repository, Snapshot, WorktreePool};
use smallcode_llm::spans;
use smallcode_mailbox::blocking;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::{Checked, Phase};
use smallcode_protocol::{fence::patterns, graph::Graph, layout::WorkDirs};
use smallcode_shell::{CommandResult, Runner};
use std::{sync::Arc, time::Duration};
use tokio::sync::Semaphore;
use tracing::Span;

/// Time for the processes of a cancelled attempt to end, before another attempt gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);
/// Bounds the gate's worktrees, and first checkouts, each of which holds a whole tree in memory.
const MAX_CORES_USED: usize = 8;
const WORKERS_PER_GATE: usize = 4;

/// The source of a run's workspaces.
pub struct Workspaces {
    pool: WorktreePool,
    graph: Arc<Graph>,
    runner: Arc<Runner>,
    record: Box<dyn Fn(Checked) + Send + Sync>,
    memo: Memo,
    cores: usize,
    first_checkouts: Arc<Semaphore>,
}

/// A worktree, for as long as one attempt or the gate needs it.
pub struct Workspace {
    source: Arc<Workspaces>,
    worktree: Arc<PooledWorktree>,
    /// How long it must rest once it is dropped.
    rest: Duration,
}

impl Workspaces {
    /// `record` hears of every command that runs.
    pub fn new(
        repository: Repository,
        graph: Arc<Graph>,
        runner: Arc<Runner>,
        record: impl Fn(Checked) + Send + Sync + 'static,
    ) -> Result<Self> {
        let caches = patterns(&graph.cache).map_err(anyhow::Error::msg)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, MAX_CORES_USED);
        Ok(Self {
            pool: WorktreePool::new(repository, graph.setup.clone(), caches),
            graph,
            runner,
            record: Box::new(record),
            memo: Memo::default(),
            cores,
            first_checkouts: Arc::new(Semaphore::new(cores)),
        })
    }

    pub fn lend(self: &Arc<Self>, purpose: Purpose) -> Workspace {
        Workspace { source: self.clone(), worktree: self.pool.lend(purpose), rest: COOL_DOWN }
    }

    /// The gate's work grows with the number of workers, and so may its worktrees.
    pub(crate) fn gates_allowed(&self) -> usize {
        (self.pool.made_for_attempts() / WORKERS_PER_GATE).min(self.cores).min(self.runner.jobs).max(1)
    }
}

impl Workspace {
    pub fn dirs(&self) -> Result<WorkDirs> {
        self.worktree.dirs().cloned().context("the worktree was never filled")
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&PooledWorktree) -> Result<T> + Send + 'static,
    ) -> Result<T> {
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
        self.with(move |worktree| worktree.snapshot(base)).await
    }

    /// Runs `setup` if it has not run here since a manifest changed, and returns the command that failed, if one did.
    pub async fn set_up(&self, commit: CommitId) -> Result<Option<CommandResult>> {
        let Graph { setup, timeout, .. } = &*self.source.graph;
        if setup.is_empty() || !self.with(move |worktree| worktree.begin_setup(commit)).await? {
            return Ok(None);
        }
        // Only what appears from here on is `setup`'s.
        self.restore(commit).await?;
        for command in setup {
            let ran = self.source.runner.run(command, &self.dirs()?, *timeout).await?;
            if !ran.passed() {
                self.restore(commit).await?;
                return Ok(Some(ran));
            }
        }
        self.with(move |worktree| worktree.finish_setup(commit)).await?;
        self.restore(commit).await?;
        Ok(None)
    }

    /// Checks the commit that the worktree holds, and removes what the check leaves behind.
    pub async fn check(&self, check: &Check, commit: CommitId, phase: Phase) -> Result<CommandResults> {
        if check.commands.is_empty() {
            return Ok(CommandResults::default());
        }
        let context =
            CheckContext { task: check.task.as_deref(), phase, commit: &commit.to_string(), parent: &Span::current() };
        let results = self.set_up_and_run(&check.commands, context).await?;
        self.restore(commit).await?;
        Ok(results)
    }

    /// The same, unless the task has lately had this check on these files.
    pub async fn check_once(&self, check: &Check, commit: CommitId, phase: Phase) -> Result<CommandResults> {
        if check.commands.is_empty() {
            return Ok(CommandResults::default());
        }
        let key = Key {
            task: check.task.as_ref().map(|task| task.id.clone()),
            tree: self.git(move |git| git.tree_id(commit)).await?,
            commands: check.commands.clone(),
        };
        let slot = self.source.memo.slot(key);
        slot.get_or_try_init(|| self.check(check, commit, phase)).await.cloned()
    }

    /// Runs `setup` first if it is due, and fails with it.
    pub async fn set_up_and_run(&self, commands: &[String], context: CheckContext<'_>) -> Result<CommandResults> {
        let Some(ran) = self.set_up(context.commit.parse()?).await? else { return self.run(commands, context).await };
        self.record(&ran, context)?;
        Ok(CommandResults { failed: Some(ran), ..CommandResults::default() })
    }

    /// Runs commands up to the first that fails. What they change stays.
    pub async fn run(&self, commands: &[String], context: CheckContext<'_>) -> Result<CommandResults> {
        let Workspaces { graph, runner, .. } = &*self.source;
        let timeout = context.task.map_or(graph.timeout, |task| task.timeout);
        let dirs = self.dirs()?;
        let mut results = CommandResults::default();
        let _turn = runner.take_turn(context.task.map_or(&[], |task| &task.exclusive)).await;
        for command in commands {
            let span = spans::check(context.parent, context.phase.into());
            let ran = runner.run(command, &dirs, timeout).await.context("cannot run a command")?;
            self.record(&ran, context)?;
            results.output += &ran.output;
            results.took += ran.took;
            if !ran.passed() {
                spans::failed(&span, "check_failed");
                results.failed = Some(ran);
                break;
            }
        }
        Ok(results)
    }

    fn record(&self, ran: &CommandResult, CheckContext { task, phase, commit, .. }: CheckContext) -> Result<()> {
        let evidence = self.source.runner.evidence(ran, task.map(|task| &*task.id), phase, commit);
        (self.source.record)(evidence.context("cannot write a command's log")?);
        Ok(())
    }

    /// Gives it back with nothing running in it.
    pub fn release(mut self) {
        self.rest = Duration::ZERO;
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.source.pool.take_back(self.worktree.clone(), self.rest);
    }
}
