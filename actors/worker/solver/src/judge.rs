//! Judges a commit: the fences, the reproduction of a bug, the task's checks, and the doubts.

use crate::base::CheckedBase;
use crate::doubt::{Doubts, Inquiry};
use crate::evidence::{Evidence, Excerpt, Suspect};
use crate::stop::{Stop, failure, failure_of};
use smallcode_checks::{Check, CheckReport};
use smallcode_git::{Change, Snapshot};
use smallcode_languages::is_test;
use smallcode_output::causes;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{End, Failure, Work};
use smallcode_protocol::{commit::CommitId, event::Phase, fence::Fence, graph::Task};
use smallcode_protocol::{text::one_line, wording::some_of};
use std::path::{Component, Path};
use std::{sync::Arc, time::Duration};

const UNREPRODUCED: &str = "the bug could not be reproduced";

/// What a task's work is held to.
pub(crate) struct Judge {
    task: Arc<Task>,
    pub(crate) fence: Fence,
    /// The checks of other tasks that it has broken before.
    also_verify: Vec<Vec<String>>,
    may_change_nothing: bool,
    stumble: Option<String>,
    /// The tests that failed on the base, and the definitions that were suspected there.
    tests: Vec<Excerpt>,
    suspects: Vec<Suspect>,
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

    /// The work as a failure, for this reason.
    pub(crate) fn to_failure(&self, reason: &str) -> Failure {
        let doubts: Vec<_> = self.doubts.all.iter().map(ToString::to_string).collect();
        Failure {
            reason: format!("{reason}: {}", doubts.join("; ")),
            detail: String::new(),
            diff: self.work.diff.clone(),
            carried: Some(self.work.carried.clone()),
        }
    }
}

impl Submission {
    pub(crate) fn new(snapshot: Snapshot, summary: String) -> Self {
        Self { snapshot, summary, ignored: Vec::new(), checking: Checking::Full }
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
    target.components().try_fold(link.components().count() - 1, step).is_none()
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
            tests: Vec::new(),
            suspects: Vec::new(),
            task,
        })
    }

    pub(crate) fn with_evidence(self, evidence: &Evidence) -> Self {
        Self { tests: evidence.tests.clone(), suspects: evidence.suspects.clone(), ..self }
    }

    pub(crate) async fn judge(
        &mut self,
        job: &Job,
        base: &CheckedBase,
        submission: Submission,
    ) -> Result<Judgment, Stop> {
        let Submission { snapshot, summary, ignored, checking } = submission;
        let diff = base.diff_to(snapshot.commit).await?;
        let carried = base.state_at(Some(snapshot.commit));
        let mut objection = self.trespass(base, &snapshot).or_else(|| self.idleness(base, &snapshot, &ignored));
        if objection.is_none() && self.task.debugs() && !snapshot.changes.is_empty() {
            objection = self.unreproduced(base, &snapshot).await?;
        }
        if let Some(failure) = objection {
            return Ok(Judgment::Refused {
                failure: Failure { diff, carried: Some(carried), ..failure },
                timed_out: false,
            });
        }
        let report = self.check(base, snapshot.commit, checking).await?;
        let Some(ran) = report.failed() else {
            let inquiry = Inquiry {
                job,
                base,
                snapshot: &snapshot,
                report: &report,
                tests: &self.tests,
                suspects: &self.suspects,
            };
            let doubts = inquiry.run().await?;
            let passed = Passed {
                work: Work { doubts: doubts.all.clone(), carried, summary, diff, stumble: self.stumble.clone() },
                doubts,
            };
            return Ok(match job.task.refuses_doubts && !passed.doubts.all.is_empty() {
                true => Judgment::Refused {
                    failure: passed.to_failure("the check passes, but doubtful work is refused"),
                    timed_out: false,
                },
                false => Judgment::Passed(passed),
            });
        };
        self.stumble.get_or_insert_with(|| format!("{}: {}", ran.headline(), one_line(&causes(&ran.output, 3), 300)));
        let failure = Failure { diff, carried: Some(carried), ..failure_of(ran) };
        Ok(Judgment::Refused { failure, timed_out: ran.exit_code.is_none() })
    }

    async fn check(&self, base: &CheckedBase, commit: CommitId, checking: Checking) -> Result<CheckReport, Stop> {
        let workspace = &base.workspace;
        let check = Check::of(&self.task);
        let mut report = match checking {
            Checking::Full => workspace.check_unless_hanging(&check, commit, Phase::Attempt).await?,
            Checking::Within(limit) => workspace.check(&check.within(limit), commit, Phase::Attempt).await?,
            Checking::OnceWithin(limit) => workspace.check_once(&check.within(limit), commit, Phase::Attempt).await?,
        };
        for commands in &self.also_verify {
            if report.failed().is_none() {
                let check = Check::new(commands.clone(), Some(self.task.clone()));
                report.results.failed =
                    workspace.check_unless_hanging(&check, commit, Phase::Attempt).await?.results.failed;
            }
        }
        Ok(report)
    }

    fn idleness(&self, base: &CheckedBase, snapshot: &Snapshot, ignored: &[String]) -> Option<Failure> {
        if !snapshot.changes.is_empty() || self.may_change_nothing {
            return None;
        }
        let detail = base.report.failed().map(|ran| ran.report(1500)).unwrap_or_default();
        let aside = (!ignored.is_empty()).then(|| format!(" but {}, which git ignores", some_of(ignored, 5)));
        Some(failure(format!("no file was changed{}", aside.unwrap_or_default()), detail))
    }

    fn trespass(&self, base: &CheckedBase, snapshot: &Snapshot) -> Option<Failure> {
        let worktree = &base.dirs.worktree;
        let fenced = snapshot.changes.iter().filter_map(|change| {
            Some(format!("{} {}", change.name(), self.fence.objection(&change.name(), change.existed)?))
        });
        let huge = snapshot.too_large.iter().map(|path| format!("{} is too large to commit", path.display()));
        let links = snapshot
            .changes
            .iter()
            .filter(|change| worktree.join(&change.path).read_link().is_ok_and(|target| leaves(&change.path, &target)));
        let links = links.map(|change| format!("{} is a link that leaves the repository", change.name()));
        let objections: Vec<_> = fenced.chain(huge).chain(links).collect();
        let undo = if self.task.needs_model() {
            "Undo that: `rm PATH` for a new file, `git show HEAD:PATH > PATH` for a changed one."
        } else {
            ""
        };
        (!objections.is_empty())
            .then(|| failure(format!("a change cannot land: {}", some_of(&objections, 5)), undo.into()))
    }

    /// The new tests must fail on the base, without the fix.
    async fn unreproduced(&self, base: &CheckedBase, snapshot: &Snapshot) -> Result<Option<Failure>, Stop> {
        let script = self.task.reproduction_script();
        let is_named = |name: &str| {
            self.task
                .verify
                .iter()
                .any(|command| command.split_whitespace().any(|word| word.trim_start_matches("./") == name))
        };
        let is_own_test =
            |name: &str| is_test(name) || name.contains("repro") || (name.contains("check") && is_named(name));
        let reproduces = |name: String| script.as_ref().map_or_else(|| is_own_test(&name), |script| name == *script);
        if !snapshot.changes.iter().any(|change| reproduces(change.name())) {
            // A check that was red is the test, as long as the model left the tests alone.
            if base.report.failed().is_some() {
                return Ok(None);
            }
            let wanted = script.map_or("a test that the check runs, in a test file of its own".into(), |script| {
                format!("the script {script}")
            });
            return Ok(Some(failure(
                format!("{UNREPRODUCED}: no test fails without the fix"),
                format!("Add {wanted}, which must fail because of the bug."),
            )));
        }
        let is_picked = |change: &&Change| is_test(&change.name()) || reproduces(change.name());
        let picked: Vec<_> = snapshot.changes.iter().filter(is_picked).cloned().collect();
        let from = base.commit;
        let work = snapshot.commit;
        let tests_only = base.workspace.git(move |git| git.part_of(from, work, &picked)).await?;
        base.workspace.restore(tests_only).await?;
        let without_fix = base.workspace.check(&Check::of(&self.task), tests_only, Phase::Reproduction).await?;
        base.workspace.restore(work).await?;
        let passes = || {
            failure(
                format!("{UNREPRODUCED}: the new test passes without the fix"),
                "Make the test fail because of the bug.".into(),
            )
        };
        Ok(without_fix.failed().is_none().then(passes))
    }
}
