//! Runs a check on a workspace's commit, on a node or in its worktree, and records what each command did.

use crate::check::{Check, CheckContext, CheckReport, Clues, CommandResults, CommandRun};
use crate::memo::Key;
use crate::paths::Files;
use crate::remote::send::{NodeRun, Opinion};
use crate::remote::{exclusive, trust::Verdict};
use crate::workspace::{Workspace, Workspaces};
use crate::{hidden, junit};
use anyhow::{Context, Result};
use smallcode_bash::Script;
use smallcode_blocking::blocking;
use smallcode_output::TestReader;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::{Checked, Event, Phase};
use smallcode_protocol::layout::WorkDirs;
use smallcode_protocol::text::one_line;
use smallcode_sandbox::{CommandResult, Role};
use smallcode_spans as spans;
use std::time::{Duration, SystemTime};
use tracing::Span;

/// File times lag the clock by up to a tick.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// All that the ledger, and so a model, learns of a hidden check's commands.
const HIDDEN: &str = "a further check";

impl Workspace {
    /// Checks the commit that the worktree holds, and removes what the check leaves behind.
    pub async fn check(
        &self,
        check: &Check,
        commit: CommitId,
        phase: Phase,
    ) -> Result<CheckReport> {
        if check.commands.is_empty() {
            return Ok(CheckReport::default());
        }
        let context = CheckContext {
            task: check.task.as_deref(),
            phase,
            commit,
            parent: &Span::current(),
        };
        let opinion = self.ask_nodes(check, context).await?;
        let report = self.conclude(opinion, check, context).await?;
        self.restore(commit).await?;
        Ok(report)
    }

    /// The same, unless the task has lately had this check on these files.
    pub async fn check_once(
        &self,
        check: &Check,
        commit: CommitId,
        phase: Phase,
    ) -> Result<CheckReport> {
        if check.commands.is_empty() {
            return Ok(CheckReport::default());
        }
        let slot = self.source.memo.slot(self.key(check, commit).await?);
        slot.get_or_try_init(|| self.check(check, commit, phase))
            .await
            .cloned()
    }

    /// The same, unless it has lately run out of time on these files. Any other verdict is worth a second run.
    pub async fn check_unless_hanging(
        &self,
        check: &Check,
        commit: CommitId,
        phase: Phase,
    ) -> Result<CheckReport> {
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
            keeps_going: check.keeps_going && check.commands.len() > 1,
            timeout: check.task.as_ref().map(|task| task.timeout),
        })
    }

    /// It needs no files in the worktree.
    pub(crate) async fn ask_nodes(
        &self,
        check: &Check,
        context: CheckContext<'_>,
    ) -> Result<Opinion> {
        let Some(nodes) = self.source.nodes.get() else {
            return Ok(Opinion::Open(None));
        };
        let commit = context.commit;
        let tree = self.git(move |git| git.tree_id(commit)).await?;
        let load_here = || self.source.runner.load();
        let opinion = nodes
            .ask(check, context, &tree.to_string(), load_here)
            .await;
        self.pass_on_warnings();
        opinion
    }

    fn pass_on_warnings(&self) {
        for text in self
            .source
            .nodes
            .get()
            .into_iter()
            .flat_map(|nodes| nodes.take_warnings())
        {
            self.warn(text);
        }
    }

    /// An open opinion is settled in the worktree, which must then hold the commit. What the check leaves there stays.
    pub(crate) async fn conclude(
        &self,
        opinion: Opinion,
        check: &Check,
        context: CheckContext<'_>,
    ) -> Result<CheckReport> {
        let (report, has_run) = match opinion {
            Opinion::Settled(runs) => {
                let reports = runs
                    .into_iter()
                    .map(|run| self.take_over(run, check, context));
                (
                    reports
                        .collect::<Result<Vec<_>>>()?
                        .pop()
                        .context("no node has run the check")?,
                    true,
                )
            }
            Opinion::Open(failure) => {
                let failed_setup = self.failed_setup(context).await?;
                let has_run = failed_setup.is_none();
                let report = match failed_setup {
                    Some(report) => report,
                    None => self.check_here(check, context).await?,
                };
                if let Some((nodes, failure)) = self.source.nodes.get().zip(failure) {
                    let upheld = nodes.upheld(
                        failure,
                        check,
                        context.phase,
                        Verdict::of(report.failed(), !has_run),
                    );
                    upheld
                        .map(|failure| self.take_over(failure, check, context))
                        .transpose()?;
                    self.pass_on_warnings();
                }
                (report, has_run)
            }
        };
        if has_run && !report.timed_out() && check.hidden.is_none() {
            self.note_verdict(check, context.commit, report.failed().is_none())
                .await?;
        }
        Ok(report)
    }

    async fn note_verdict(&self, check: &Check, commit: CommitId, passed: bool) -> Result<()> {
        let tree = self.git(move |git| git.tree_id(commit)).await?;
        if self
            .source
            .verdicts
            .lock()
            .note(self.purpose, tree, &check.commands, passed)
        {
            let commands = one_line(&check.commands.join(" && "), 120);
            let text =
                format!("`{commands}` is flaky: it has both passed and failed on the same files");
            self.warn(text);
        }
        Ok(())
    }

    /// Records a node's run as one's own is.
    fn take_over(
        &self,
        NodeRun { node, run }: NodeRun,
        check: &Check,
        context: CheckContext,
    ) -> Result<CheckReport> {
        if let Some(ran) = run.failed_setup {
            self.record(&ran, context, Some(&node.name))?;
            return Ok(CheckReport::of_failed_setup(ran));
        }
        let mut report = CheckReport::default();
        for command in run.commands {
            report.add(self.recorded(command, check, context, Some(&node.name))?);
        }
        Ok(report)
    }

    async fn check_here(&self, check: &Check, context: CheckContext<'_>) -> Result<CheckReport> {
        if let Some(globs) = check.hidden.clone() {
            let root = self.source.repository.root.clone();
            let worktree = self.dirs()?.worktree;
            blocking(move || hidden::lay_over(&root, &globs, &worktree)).await?;
        }
        self.run_commands(check, context).await
    }

    /// Runs `setup` if it is due.
    async fn failed_setup(&self, context: CheckContext<'_>) -> Result<Option<CheckReport>> {
        let Some(ran) = self.set_up(context.commit).await? else {
            return Ok(None);
        };
        self.record(&ran, context, None)?;
        Ok(Some(CheckReport::of_failed_setup(ran)))
    }

    /// Runs commands up to the first that fails. What they change stays.
    pub async fn run(
        &self,
        commands: &[String],
        context: CheckContext<'_>,
    ) -> Result<CommandResults> {
        Ok(self
            .run_commands(&Check::new(commands.to_vec(), None), context)
            .await?
            .results)
    }

    async fn run_commands(&self, check: &Check, context: CheckContext<'_>) -> Result<CheckReport> {
        // One of the nodes may be on this machine.
        let shared_with_nodes = context.task.filter(|_| self.source.nodes.get().is_some());
        let _turn =
            exclusive::take_turn(shared_with_nodes.map_or(&[], |task| &task.exclusive)).await?;
        let mut report = CheckReport::default();
        let keep = |command| {
            self.recorded(command, check, context, None)
                .map(|command| report.add(command))
        };
        self.execute(check, context, keep).await?;
        Ok(report)
    }

    /// Runs the commands in the worktree, and hands each over as it ends.
    pub(crate) async fn execute(
        &self,
        check: &Check,
        context: CheckContext<'_>,
        mut keep: impl FnMut(CommandRun) -> Result<()>,
    ) -> Result<()> {
        let dirs = self.dirs()?;
        let _turn = self
            .source
            .runner
            .take_turn(context.task.map_or(&[], |task| &task.exclusive))
            .await;
        for (command, number) in check.commands.iter().zip(1..) {
            let span = spans::check(context.parent, context.phase.into());
            let mut run = self
                .execute_one(command, &check.variables, &dirs, context)
                .await?;
            let passed = run.ran.passed();
            let judges_work =
                matches!(context.phase, Phase::Base | Phase::Attempt | Phase::Landing)
                    && check.hidden.is_none();
            if judges_work && number == check.commands.len() && (passed || check.keeps_going) {
                run.rewritten = self.rewritten(context.commit).await?;
            }
            keep(run)?;
            if !passed {
                spans::failed(&span, "check_failed");
                if !check.keeps_going {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn execute_one(
        &self,
        command: &str,
        given: &[(String, String)],
        dirs: &WorkDirs,
        context: CheckContext<'_>,
    ) -> Result<CommandRun> {
        let Workspaces { graph, runner, .. } = &*self.source;
        let timeout = context.task.map_or(graph.timeout, |task| task.timeout);
        let script = Script::parse(command);
        let mut variables: Vec<_> = given
            .iter()
            .map(|(name, value)| (name.as_str(), value.clone()))
            .collect();
        if context.phase != Phase::Run {
            variables.extend(self.reporting_variables(&script, dirs).await?);
        }
        let since = SystemTime::now() - CLOCK_TICK;
        let mut reader = TestReader::default();
        let guarded = script.guarded();
        let ran = runner
            .run_observed(
                &guarded,
                dirs,
                Role::Check,
                timeout,
                &variables,
                &mut |bytes| reader.push(bytes),
            )
            .await;
        let ran =
            ran.with_context(|| format!("cannot run a command in {}", dirs.worktree.display()))?;
        let ran = CommandResult {
            command: command.into(),
            ..ran
        };
        self.ensure_room(&ran)?;
        let tests = junit::read(&dirs.worktree, &script, since).unwrap_or_else(|| reader.finish());
        let clues = if ran.passed() {
            Clues::default()
        } else {
            Clues::read(&ran.output, &Files::new(&dirs.worktree, script.folders()))
        };
        Ok(CommandRun {
            ran,
            tests,
            clues,
            rewritten: Vec::new(),
        })
    }

    /// Returns what anybody may know of the command.
    fn recorded(
        &self,
        mut command: CommandRun,
        check: &Check,
        context: CheckContext,
        node: Option<&str>,
    ) -> Result<CommandRun> {
        if check.hidden.is_some() {
            command.ran = self.conceal(command.ran, context)?;
            command.clues = Clues::default();
        }
        self.record(&command.ran, context, node)?;
        Ok(command)
    }

    /// Keeps a hidden command and its output for the user alone.
    fn conceal(&self, ran: CommandResult, context: CheckContext) -> Result<CommandResult> {
        let log = hidden::hidden_log(
            &self.source.repository,
            context.task.map_or("", |task| &task.id),
        )?;
        let outcome = if ran.passed() {
            format!("`{}` passed", ran.command)
        } else {
            ran.headline()
        };
        hidden::append_to_log(
            &log,
            &format!("On {:.7}, {outcome}\n{}\n", context.commit, ran.output),
        )?;
        Ok(CommandResult {
            command: HIDDEN.into(),
            output: String::new(),
            ..ran
        })
    }

    pub(crate) fn record(
        &self,
        ran: &CommandResult,
        context: CheckContext,
        node: Option<&str>,
    ) -> Result<()> {
        let CheckContext {
            task,
            phase,
            commit,
            ..
        } = context;
        let evidence = self
            .source
            .runner
            .evidence(ran, task.map(|task| &*task.id), phase, commit);
        let checked = evidence.context("cannot write a command's log")?;

        (self.source.record)(Event::Checked(Checked {
            node: node.map(Into::into),
            ..checked
        }));
        Ok(())
    }
}
