//! Judges a commit: the fences, the reproduction of a bug, the task's checks, and the doubts.

use crate::base::CheckedBase;
use crate::evidence::{Evidence, Excerpt};
use crate::lab::WorktreeLab;
use crate::progress::{Checkpoint, is_nearer};
use crate::prose::named_code;
use crate::prose::statement;
use crate::reproduction::unreproduced;
use crate::stop::{Stop, failure, failure_of};
use smallcode_checks::CheckContext;
use smallcode_checks::{Check, CheckReport};
use smallcode_doubts::{Doubts, FailingTest, Inquiry, question};
use smallcode_git::{Change, Snapshot};
use smallcode_languages::is_lock_of;
use smallcode_languages::is_test;
use smallcode_output::gist;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{End, Failure, Work};
use smallcode_protocol::doubt;
use smallcode_protocol::doubt::Doubt;
use smallcode_protocol::wording::some_of;
use smallcode_protocol::{commit::CommitId, event::Phase, fence::Fence, graph::Task};
use smallcode_syntax::File;
use std::path::{Component, Path};
use std::{sync::Arc, time::Duration};

/// What a task's work is held to.
pub(crate) struct Judge {
    task: Arc<Task>,
    pub(crate) fence: Fence,
    /// The checks of other tasks that it has broken before.
    pub(crate) also_verify: Vec<Vec<String>>,
    may_change_nothing: bool,
    stumble: Option<String>,
    /// The failing work that has come nearest to passing.
    pub(crate) best: Option<Checkpoint>,
    /// The base with changes that a tool vouches for. Only what goes beyond it is questioned.
    pub(crate) trusted: Option<CommitId>,
    /// The tests that failed on the base, and the definitions there that the task names.
    failing_tests: Vec<FailingTest>,
    named: Vec<(Arc<File>, usize)>,
}

/// A commit that the worktree holds, offered as the task's work.
pub(crate) struct Submission {
    pub(crate) snapshot: Snapshot,
    pub(crate) summary: String,
    /// New files that git ignores, to name when nothing else has changed.
    pub(crate) ignored: Vec<String>,
    pub(crate) checking: Checking,
}

/// How the task's own check is run on a submission.
#[derive(Clone, Copy)]
pub(crate) enum Checking {
    Full,
    /// With a deadline of its own.
    Within(Duration),
    /// The same, unless these files have been checked before.
    OnceWithin(Duration),
}

/// The judge's answer.
pub(crate) enum Judgment {
    Passed(Passed),
    Refused { failure: Failure, timed_out: bool },
}

/// Work that has passed, and what questioning it found.
pub(crate) struct Passed {
    work: Work,
    pub(crate) doubts: Doubts,
}

impl Passed {
    /// Ends the attempt with this work.
    pub(crate) fn into_end(self) -> End {
        End::Passed(self.work)
    }

    pub(crate) fn commit(&self) -> Option<CommitId> {
        self.work.carried.commit
    }

    pub(crate) fn add_doubt(&mut self, doubt: Doubt) {
        self.work.doubts.push(doubt.clone());
        self.doubts.all.push(doubt);
    }

    /// For work that is all operations, which have brought their own check.
    pub(crate) fn credit(&mut self, summary: &str) {
        self.work.summary = summary.into();
        self.work
            .doubts
            .retain(|doubt| !doubt.kind.is_about_check());
        self.doubts.all.clone_from(&self.work.doubts);
    }

    /// The work as a failure, for this reason.
    pub(crate) fn to_failure(&self, reason: &str) -> Failure {
        Failure {
            reason: format!("{reason}: {}", doubt::listed(&self.doubts.all)),
            detail: String::new(),
            diff: self.work.diff.clone(),
            carried: Some(self.work.carried.clone()),
        }
    }
}

impl Submission {
    pub(crate) fn new(snapshot: Snapshot, summary: String) -> Self {
        Self {
            snapshot,
            summary,
            ignored: Vec::new(),
            checking: Checking::Full,
        }
    }
}

/// What such a link points at is not on the branch, so a check that passes through it proves nothing.
fn leaves(link: &Path, target: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    target
        .components()
        .try_fold(link.components().count() - 1, step)
        .is_none()
}

impl Judge {
    pub(crate) fn new(job: &Job) -> Result<Self, Stop> {
        let task = job.task.clone();
        let fence = Fence::new(&task, &job.project.rules, &job.project.graph_file);
        Ok(Self {
            fence: fence.map_err(|why| anyhow::anyhow!("the intent's scope: {why}"))?,
            also_verify: job.notes.also_verify.clone(),
            may_change_nothing: !task.needs_model()
                || (job.landed_before && job.revises.is_none())
                || task.files.as_ref().is_some_and(Vec::is_empty),
            stumble: None,
            best: None,
            trusted: None,
            failing_tests: Vec::new(),
            named: Vec::new(),
            task,
        })
    }

    pub(crate) fn with_evidence(self, evidence: &Evidence) -> Self {
        let failing = |test: &Excerpt| FailingTest {
            file: test.file.clone(),
            lines: test.lines.clone(),
            failing_lines: test.named_lines.clone(),
        };
        // The evidence takes a checker's own script for a test, and a linter's diagnostics are no failure of that.
        let tests = evidence
            .tests
            .iter()
            .filter(|test| test.item.is_some() || !test.named_lines.is_empty());
        let named = evidence
            .suspects
            .iter()
            .filter(|suspect| suspect.is_named)
            .map(|suspect| &suspect.excerpt);
        let named = named.filter_map(|excerpt| Some((excerpt.file.clone(), excerpt.item?)));
        Self {
            failing_tests: tests.map(failing).collect(),
            named: named.collect(),
            ..self
        }
    }

    pub(crate) fn allowing_no_change(self) -> Self {
        Self {
            may_change_nothing: true,
            ..self
        }
    }

    pub(crate) async fn judge(
        &mut self,
        job: &Job,
        base: &CheckedBase,
        submission: Submission,
    ) -> Result<Judgment, Stop> {
        let Submission {
            mut snapshot,
            summary,
            ignored,
            checking,
        } = submission;
        let mut objection = self
            .trespass(base, &snapshot)
            .or_else(|| self.idleness(base, &snapshot, &ignored));
        if objection.is_none() && self.task.debugs() && !snapshot.changes.is_empty() {
            objection = unreproduced(&self.task, base, &snapshot).await?;
        }
        if let Some(failure) = objection {
            let diff = base.diff_to(snapshot.commit).await?;
            let carried = Some(base.state_at(Some(snapshot.commit)));
            return Ok(Judgment::Refused {
                failure: Failure {
                    diff,
                    carried,
                    ..failure
                },
                timed_out: false,
            });
        }
        let mut report = self.check(base, snapshot.commit, checking).await?;
        let repairs = self.repairs(base, &report, &snapshot.changes);
        if !repairs.is_empty() {
            snapshot = self.with_repairs(base, snapshot.commit, repairs).await?;
            report = self.check(base, snapshot.commit, checking).await?;
        }
        let diff = base.diff_to(snapshot.commit).await?;
        let carried = base.state_at(Some(snapshot.commit));
        let Some(ran) = report.failed() else {
            let mut doubts = self.question(job, base, &snapshot, &report).await?;
            // A revision starts from its own green work.
            doubts.all.retain(|doubt| {
                job.revises.is_none() || doubt.kind != doubt::DoubtKind::GreenBefore
            });
            let work = Work {
                doubts: doubts.all.clone(),
                diff,
                stumble: self.stumble.clone(),
                unrun: doubts.unrun.clone(),
                ..Work::new(carried, summary)
            };
            let passed = Passed { work, doubts };
            if self.task.refuses(&passed.doubts.all) {
                return Ok(Judgment::Refused {
                    failure: passed.to_failure("the check passes, but doubtful work is refused"),
                    timed_out: false,
                });
            }
            return Ok(Judgment::Passed(passed));
        };
        self.stumble
            .get_or_insert_with(|| format!("{}: {}", ran.headline(), gist(&ran.output, 300)));
        let mut failure = Failure {
            diff,
            carried: Some(carried),
            ..failure_of(ran)
        };
        failure
            .detail
            .extend(named_code(&base.dirs.worktree, &report));
        let timed_out = report.timed_out();
        self.note_progress(base, &snapshot, report);
        Ok(Judgment::Refused { failure, timed_out })
    }

    /// Work that edits tests, or no longer parses, may only seem to have fewer faults.
    fn note_progress(&mut self, base: &CheckedBase, work: &Snapshot, report: CheckReport) {
        let best = self.best.as_ref().map_or(&base.report, |best| &best.report);
        let is_suspect = |change: &Change| {
            let text = std::fs::read_to_string(base.dirs.worktree.join(&change.path));
            let source = text
                .ok()
                .and_then(|text| File::new(change.name(), text).source);
            let edits_test = change.existed && is_test(&change.name()) && report.tests.is_reported;
            edits_test || source.is_some_and(|source| source.certain_error().is_some())
        };
        if is_nearer(&report, best, &self.task.checks()) && !work.changes.iter().any(is_suspect) {
            self.best = Some(Checkpoint {
                commit: work.commit,
                report,
            });
        }
    }

    async fn question(
        &self,
        job: &Job,
        base: &CheckedBase,
        work: &Snapshot,
        after: &CheckReport,
    ) -> Result<Doubts, Stop> {
        let (trusted, commit) = (self.trusted.unwrap_or(base.commit), work.commit);
        let changes = match self.trusted {
            Some(_) => {
                base.workspace
                    .git(move |git| git.changes(trusted, commit))
                    .await?
            }
            None => work.changes.clone(),
        };
        let lab = WorktreeLab {
            base,
            task: &self.task,
            trusted,
            work: commit,
            changes: &changes,
        };
        let inquiry = Inquiry {
            lab: &lab,
            task: &self.task,
            statement: statement(&self.task),
            graph_check: &job.project.check,
            base: base.commit.short(),
            files: lab.changed_files().await?,
            before: &base.report,
            after,
            failing_tests: &self.failing_tests,
            named: &self.named,
        };
        Ok(question(&inquiry).await?)
    }

    async fn check(
        &self,
        base: &CheckedBase,
        commit: CommitId,
        checking: Checking,
    ) -> Result<CheckReport, Stop> {
        let workspace = &base.workspace;
        let check = Check::of(&self.task);
        let mut report = match checking {
            Checking::Full => {
                workspace
                    .check_unless_hanging(&check, commit, Phase::Attempt)
                    .await?
            }
            Checking::Within(limit) => {
                workspace
                    .check(&check.within(limit), commit, Phase::Attempt)
                    .await?
            }
            Checking::OnceWithin(limit) => {
                workspace
                    .check_once(&check.within(limit), commit, Phase::Attempt)
                    .await?
            }
        };
        for commands in &self.also_verify {
            if report.failed().is_none() {
                let check = Check::new(commands.clone(), Some(self.task.clone()));
                let other = workspace
                    .check_unless_hanging(&check, commit, Phase::Attempt)
                    .await?;
                report.results.failed = other.results.failed;
                report.rewritten.extend(other.rewritten);
                if report.failed().is_some() {
                    (report.clues, report.tests) = (other.clues, other.tests);
                }
            }
        }
        Ok(report)
    }

    /// The files that the check rewrote as it passed, and that belong to the work. The user hears of any others.
    pub(crate) fn repairs(
        &self,
        base: &CheckedBase,
        report: &CheckReport,
        changes: &[Change],
    ) -> Vec<String> {
        let changed: Vec<_> = changes.iter().map(Change::name).collect();
        let is_own = |path: &String| {
            let is_named = self.task.files.is_some()
                || self.task.item.as_ref().is_some_and(|item| item.is(path));
            let belongs = is_named || changed.contains(path) || is_lock_of(path, &changed);
            belongs && self.objection(path, true, &changed).is_none()
        };
        let rewritten = report
            .rewritten
            .iter()
            .filter(|_| report.failed().is_none());
        let (own, others): (Vec<_>, Vec<_>) = rewritten.cloned().partition(is_own);
        if !others.is_empty() {
            let files = some_of(&others, 3);
            base.workspace.warn_once(format!(
                "a check changes {files}, which git tracks, and that does not land; \
                 if those are repairs, name the files in `files`"
            ));
        }
        own
    }

    /// The work, with these files as its checks leave them. The worktree then holds that.
    async fn with_repairs(
        &self,
        base: &CheckedBase,
        work: CommitId,
        paths: Vec<String>,
    ) -> Result<Snapshot, Stop> {
        let commands: Vec<_> = self
            .task
            .checks()
            .into_iter()
            .chain(self.also_verify.concat())
            .collect();
        let context = CheckContext {
            task: Some(&self.task),
            phase: Phase::Run,
            commit: work,
            parent: &tracing::Span::current(),
        };
        base.workspace.run(&commands, context).await?;
        let Snapshot {
            commit,
            mut changes,
            ..
        } = base.workspace.snapshot(work).await?;
        changes.retain(|change| paths.contains(&change.name()));
        let repaired = base
            .workspace
            .git(move |git| git.part_of(work, commit, &changes))
            .await?;
        base.workspace.restore(repaired).await?;
        base.snapshot().await
    }

    /// A lock file follows its manifest, whether or not `files` names it.
    fn objection(&self, path: &str, existed: bool, changed: &[String]) -> Option<&'static str> {
        match is_lock_of(path, changed) {
            true => self.fence.without_files().objection(path, existed),
            false => self.fence.objection(path, existed),
        }
    }

    fn idleness(
        &self,
        base: &CheckedBase,
        snapshot: &Snapshot,
        ignored: &[String],
    ) -> Option<Failure> {
        if !snapshot.changes.is_empty() || self.may_change_nothing {
            return None;
        }
        let detail = base
            .report
            .failed()
            .map(|ran| ran.report(1500))
            .unwrap_or_default();
        let aside = (!ignored.is_empty())
            .then(|| format!(" but {}, which git ignores", some_of(ignored, 5)));
        Some(failure(
            format!("no file was changed{}", aside.unwrap_or_default()),
            detail,
        ))
    }

    fn trespass(&self, base: &CheckedBase, snapshot: &Snapshot) -> Option<Failure> {
        let worktree = &base.dirs.worktree;
        let changed: Vec<_> = snapshot.changes.iter().map(Change::name).collect();
        let fenced = snapshot.changes.iter().filter_map(|change| {
            Some(format!(
                "{} {}",
                change.name(),
                self.objection(&change.name(), change.existed, &changed)?
            ))
        });
        let huge = snapshot
            .too_large
            .iter()
            .map(|path| format!("{} is too large to commit", path.display()));
        let links = snapshot.changes.iter().filter(|change| {
            worktree
                .join(&change.path)
                .read_link()
                .is_ok_and(|target| leaves(&change.path, &target))
        });
        let links =
            links.map(|change| format!("{} is a link that leaves the repository", change.name()));
        let objections: Vec<_> = fenced.chain(huge).chain(links).collect();
        let undo = if self.task.needs_model() {
            "Undo that: `rm PATH` for a new file, `git show HEAD:PATH > PATH` for a changed one."
        } else {
            ""
        };
        (!objections.is_empty()).then(|| {
            failure(
                format!("a change cannot land: {}", some_of(&objections, 5)),
                undo.into(),
            )
        })
    }
}
