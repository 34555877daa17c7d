//! A worktree on loan, in which `setup` has run and checks can.

use crate::check::{Check, CheckContext, CheckReport, CommandResults};
use crate::memo::{Key, Memo, Verdicts};
use crate::output::{self, OutputReader};
use crate::{hidden, junit};
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use smallcode_git::{Database, PooledWorktree, Purpose, Repository, Snapshot, WorktreePool};
use smallcode_llm::spans;
use smallcode_mailbox::blocking;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::{Event, Phase};
use smallcode_protocol::text::one_line;
use smallcode_protocol::{fence::patterns, graph::Graph, layout::WorkDirs, layout::free_space};
use smallcode_shell::{CommandResult, Runner};
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};
use tokio::sync::Semaphore;
use tracing::Span;

/// Time for the processes of a cancelled attempt to end, before another attempt gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);
/// Bounds the gate's worktrees, and first checkouts, each of which holds a whole tree in memory.
const MAX_CORES_USED: usize = 8;
const SNAPSHOT_DEADLINE: Duration = Duration::from_secs(300);
const WORKERS_PER_GATE: usize = 4;
/// File times lag the clock by up to a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// All that the ledger, and so a model, learns of a hidden check's commands.
const HIDDEN: &str = "a further check";

/// The source of a run's workspaces.
pub struct Workspaces {
    pool: WorktreePool,
    graph: Arc<Graph>,
    runner: Arc<Runner>,
    record: Box<dyn Fn(Event) + Send + Sync>,
    memo: Memo,
    verdicts: Mutex<Verdicts>,
    /// Commands that the user did not ask for, and that have run out of time on a base.
    too_slow: Mutex<HashSet<String>>,
    repository: Repository,
    cores: usize,
    first_checkouts: Arc<Semaphore>,
}

/// A worktree, for as long as one attempt or the gate needs it.
pub struct Workspace {
    source: Arc<Workspaces>,
    worktree: Arc<PooledWorktree>,
    purpose: Purpose,
    /// How long it must rest once it is dropped.
    rest: Duration,
    /// Git work in it has outlasted its deadline, and may never end.
    is_stuck: AtomicBool,
    /// The disk's free bytes when the base had been checked.
    free_before: Mutex<Option<u64>>,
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
        let cores = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, MAX_CORES_USED);
        Ok(Self {
            verdicts: Mutex::default(),
            too_slow: Mutex::default(),
            repository: repository.clone(),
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
        let (is_stuck, free_before) = Default::default();
        Workspace {
            source: self.clone(),
            worktree: self.pool.lend(purpose),
            purpose,
            rest: COOL_DOWN,
            is_stuck,
            free_before,
        }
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
        ensure!(!self.is_stuck.load(Ordering::Relaxed), "the worktree is stuck");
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
        let taking = tokio::time::timeout(SNAPSHOT_DEADLINE, self.with(move |worktree| worktree.snapshot(base)));
        let taken = taking.await.inspect_err(|_| self.is_stuck.store(true, Ordering::Relaxed));
        taken.context("reading it took more than five minutes")?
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
        let Some(before) = *self.free_before.lock() else { return Ok(false) };
        let is_short = || self.free_space().is_some_and(|free| free < before / 3 * 2);
        if !is_short() {
            return Ok(false);
        }
        self.with(PooledWorktree::discard).await?;
        Ok(!is_short())
    }

    /// A command that failed for want of room says nothing about the code.
    fn ensure_room(&self, ran: &CommandResult) -> Result<()> {
        match (!ran.passed()).then(|| self.worktree.full_disk(&ran.output)).flatten() {
            Some(full) => Err(full.into()),
            None => Ok(()),
        }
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
            self.ensure_room(&ran)?;
            if !ran.passed() {
                self.restore(commit).await?;
                return Ok(Some(ran));
            }
        }
        self.with(move |worktree| worktree.finish_setup(commit)).await?;
        self.restore(commit).await?;
        Ok(None)
    }

    /// Makes `setup` run afresh before the next check, unless it ran on these very files. Says whether it will.
    pub(crate) async fn discard_setup(&self, commit: CommitId) -> Result<bool> {
        Ok(!self.source.graph.setup.is_empty() && self.with(move |worktree| worktree.discard_setup(commit)).await?)
    }

    /// Checks the commit that the worktree holds, and removes what the check leaves behind.
    pub async fn check(&self, check: &Check, commit: CommitId, phase: Phase) -> Result<CheckReport> {
        if check.commands.is_empty() {
            return Ok(CheckReport::default());
        }
        let report = self.check_and_leave(check, commit, phase, &Span::current()).await?;
        self.restore(commit).await?;
        Ok(report)
    }

    /// The same, unless the task has lately had this check on these files.
    pub async fn check_once(&self, check: &Check, commit: CommitId, phase: Phase) -> Result<CheckReport> {
        if check.commands.is_empty() {
            return Ok(CheckReport::default());
        }
        let slot = self.source.memo.slot(self.key(check, commit).await?);
        slot.get_or_try_init(|| self.check(check, commit, phase)).await.cloned()
    }

    /// The same, unless it has lately run out of time on these files. Any other verdict is worth a second run.
    pub async fn check_unless_hanging(&self, check: &Check, commit: CommitId, phase: Phase) -> Result<CheckReport> {
        if check.commands.is_empty() {
            return Ok(CheckReport::default());
        }
        let slot = self.source.memo.slot(self.key(check, commit).await?);
        if let Some(hanging) = slot.get().filter(|report| report.timed_out()) {
            return Ok(hanging.clone());
        }
        let report = self.check(check, commit, phase).await?;
        slot.get_or_init(async || report.clone()).await;
        Ok(report)
    }

    async fn key(&self, check: &Check, commit: CommitId) -> Result<Key> {
        Ok(Key {
            task: check.task.as_ref().map(|task| task.id.clone()),
            tree: self.git(move |git| git.tree_id(commit)).await?,
            commands: check.commands.clone(),
            timeout: check.task.as_ref().map(|task| task.timeout),
        })
    }

    /// Whether the commands have both passed and failed on one tree in this run.
    pub fn is_flaky(&self, commands: &[String]) -> bool {
        self.source.verdicts.lock().is_flaky(commands)
    }

    pub fn is_too_slow(&self, command: &str) -> bool {
        self.source.too_slow.lock().contains(command)
    }

    /// Says that the run should not wait for a command of its own making again.
    pub fn note_too_slow(&self, command: String) {
        let text = format!(
            "`{}` takes too long, so work is not compared on those tests; the graph's `check` can run them",
            one_line(&command, 120)
        );
        if self.source.too_slow.lock().insert(command) {
            (self.source.record)(Event::Warning { text });
        }
    }

    pub(crate) async fn check_and_leave(
        &self,
        check: &Check,
        commit: CommitId,
        phase: Phase,
        parent: &Span,
    ) -> Result<CheckReport> {
        let context = CheckContext { task: check.task.as_deref(), phase, commit: &commit.to_string(), parent };
        if let Some(results) = self.failed_setup(context).await? {
            return Ok(CheckReport { results, failed_otherwise: true, ..CheckReport::default() });
        }
        if let Some(globs) = check.hidden.clone() {
            let (root, worktree) = (self.source.repository.root.clone(), self.dirs()?.worktree);
            blocking(move || hidden::lay_over(&root, &globs, &worktree)).await?;
        }
        let report = self.run_commands(check, context).await?;
        let tree = self.git(move |git| git.tree_id(commit)).await?;
        let is_verdict = !report.timed_out() && check.hidden.is_none();
        if is_verdict
            && self.source.verdicts.lock().note(self.purpose, tree, &check.commands, report.failed().is_none())
        {
            let commands = one_line(&check.commands.join(" && "), 120);
            let text = format!("`{commands}` is flaky: it has both passed and failed on the same files");
            (self.source.record)(Event::Warning { text });
        }
        Ok(report)
    }

    /// Runs `setup` if it is due.
    async fn failed_setup(&self, context: CheckContext<'_>) -> Result<Option<CommandResults>> {
        let Some(ran) = self.set_up(context.commit.parse()?).await? else { return Ok(None) };
        self.record(&ran, context)?;
        Ok(Some(CommandResults { failed: Some(ran), ..CommandResults::default() }))
    }

    /// Runs `setup` first if it is due, and fails with it.
    pub async fn set_up_and_run(&self, commands: &[String], context: CheckContext<'_>) -> Result<CommandResults> {
        match self.failed_setup(context).await? {
            Some(results) => Ok(results),
            None => self.run(commands, context).await,
        }
    }

    /// Runs commands up to the first that fails. What they change stays.
    pub async fn run(&self, commands: &[String], context: CheckContext<'_>) -> Result<CommandResults> {
        Ok(self.run_commands(&Check::new(commands.to_vec(), None), context).await?.results)
    }

    async fn run_commands(&self, check: &Check, context: CheckContext<'_>) -> Result<CheckReport> {
        let Workspaces { graph, runner, .. } = &*self.source;
        let timeout = context.task.map_or(graph.timeout, |task| task.timeout);
        let dirs = self.dirs()?;
        let variables = if context.phase == Phase::Run { Vec::new() } else { output::variables(&dirs.worktree) };
        let mut report = CheckReport::default();
        let _turn = runner.take_turn(context.task.map_or(&[], |task| &task.exclusive)).await;
        for command in &check.commands {
            let span = spans::check(context.parent, context.phase.into());
            let since = SystemTime::now() - CLOCK_TICK;
            let mut reader = OutputReader::default();
            let ran = runner.run_observed(command, &dirs, timeout, &variables, &mut |bytes| reader.push(bytes)).await;
            let mut ran = ran.with_context(|| format!("cannot run a command in {}", dirs.worktree.display()))?;
            self.ensure_room(&ran)?;
            let tests = junit::read(&dirs.worktree, command, since).unwrap_or_else(|| reader.finish());
            if check.hidden.is_some() {
                ran = self.conceal(ran, context)?;
            }
            self.record(&ran, context)?;
            report.results.output += &ran.output;
            report.results.took += ran.took;
            report.failed_otherwise |= !ran.passed() && (tests.failed == 0 || ran.exit_code.is_none());
            report.tests.add(tests);
            if !ran.passed() {
                spans::failed(&span, "check_failed");
                report.results.failed.get_or_insert(ran);
                if !check.keeps_going {
                    break;
                }
            }
        }
        Ok(report)
    }

    /// Keeps a hidden command and its output for the user, and returns what anybody may know of it.
    fn conceal(&self, ran: CommandResult, context: CheckContext) -> Result<CommandResult> {
        let log = hidden::hidden_log(&self.source.repository, context.task.map_or("", |task| &task.id))?;
        let outcome = if ran.passed() { format!("`{}` passed", ran.command) } else { ran.headline() };
        hidden::append_to_log(&log, &format!("On {:.7}, {outcome}\n{}\n", context.commit, ran.output))?;
        Ok(CommandResult { command: HIDDEN.into(), output: String::new(), ..ran })
    }

    fn record(&self, ran: &CommandResult, CheckContext { task, phase, commit, .. }: CheckContext) -> Result<()> {
        let evidence = self.source.runner.evidence(ran, task.map(|task| &*task.id), phase, commit);
        (self.source.record)(Event::Checked(evidence.context("cannot write a command's log")?));
        Ok(())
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
