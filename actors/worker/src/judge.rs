//! Judges a claim that the work is done: the fences, the reproduction of a bug, and the task's checks.

use crate::attempt::Attempt;
use crate::doubts::doubts;
use crate::stop::{Step, failure, failure_of};
use crate::workbench::{Results, Workbench};
use smallcode_integrator::Snapshot;
use smallcode_protocol::attempt::{Carried, Failure, Work};
use smallcode_protocol::event::Phase;
use smallcode_protocol::fence::{Fence, is_test};
use smallcode_protocol::graph::Task;
use smallcode_protocol::text::{last_lines, one_line, some_of};
use smallcode_shell::Ran;
use std::sync::Arc;

const UNREPRODUCED: &str = "the bug could not be reproduced";

pub(crate) struct Judge {
    task: Arc<Task>,
    pub(crate) fence: Fence,
    on_base: Results,
    /// Its own checks, then those of other tasks that it has broken before.
    checks: Vec<String>,
    may_change_nothing: bool,
    stumble: Option<String>,
}

impl Judge {
    /// Runs `verify` on the base.
    pub(crate) async fn new(attempt: &Attempt, bench: &Workbench) -> Step<Self> {
        let (request, task) = (&attempt.request, attempt.request.task.clone());
        Ok(Self {
            fence: Fence::new(&task, &attempt.mandate, &attempt.crew.graph_file)
                .map_err(|why| anyhow::anyhow!("the intent's scope: {why}"))?,
            on_base: bench.check(&task.verify, Phase::Base, &bench.base).await?,
            checks: task.checks().into_iter().chain(request.notes.also_verify.iter().cloned()).collect(),
            may_change_nothing: !task.needs_model()
                || request.landed_before
                || task.files.as_ref().is_some_and(Vec::is_empty),
            stumble: None,
            task,
        })
    }

    pub(crate) fn failed_on_base(&self) -> Option<Ran> {
        self.on_base.failed.clone()
    }

    pub(crate) async fn judge(&mut self, bench: &Workbench, summary: String) -> Step<Result<Work, Failure>> {
        let snapshot = bench.snapshot().await?;
        let diff = bench.lease.diff(&bench.base, &snapshot.commit).await?;
        Ok(match self.try_out(bench, &snapshot).await? {
            Err(refusal) => Err(Failure { diff, ..refusal }),
            Ok(results) => Ok(Work {
                doubts: doubts(&self.task, &snapshot.changes, &self.on_base, &results),
                carried: Carried { base: bench.base.clone(), commit: Some(snapshot.commit), history: Vec::new() },
                summary,
                diff,
                stumble: self.stumble.take(),
            }),
        })
    }

    async fn try_out(&mut self, bench: &Workbench, snapshot: &Snapshot) -> Step<Result<Results, Failure>> {
        if let Some(refusal) = self.trespass(snapshot) {
            return Ok(Err(refusal));
        }
        if snapshot.changes.is_empty() && !self.may_change_nothing {
            let detail = self.on_base.failed.as_ref().map(|ran| ran.report(1500)).unwrap_or_default();
            return Ok(Err(failure("no file was changed".into(), detail)));
        }
        if self.task.debugs()
            && self.on_base.failed.is_none()
            && !snapshot.changes.is_empty()
            && let Some(refusal) = self.unreproduced(bench, snapshot).await?
        {
            return Ok(Err(refusal));
        }
        let results = bench.check(&self.checks, Phase::Attempt, &snapshot.commit).await?;
        let Some(ran) = &results.failed else { return Ok(Ok(results)) };
        self.stumble
            .get_or_insert_with(|| format!("{}: {}", ran.headline(), one_line(&last_lines(&ran.output, 3), 300)));
        Ok(Err(failure_of(ran)))
    }

    fn trespass(&self, snapshot: &Snapshot) -> Option<Failure> {
        let fenced = snapshot.changes.iter().filter_map(|change| {
            Some(format!("{} {}", change.name(), self.fence.objection(&change.name(), change.existed)?))
        });
        let huge = snapshot.too_large.iter().map(|path| format!("{} is too large to commit", path.display()));
        let objections: Vec<_> = fenced.chain(huge).collect();
        let undo = if self.task.needs_model() {
            "Undo that: `rm PATH` for a new file, `git show HEAD:PATH > PATH` for a changed one."
        } else {
            ""
        };
        (!objections.is_empty())
            .then(|| failure(format!("a change cannot land: {}", some_of(&objections, 5)), undo.into()))
    }

    /// The new tests must fail on the base, without the fix.
    async fn unreproduced(&self, bench: &Workbench, snapshot: &Snapshot) -> Step<Option<Failure>> {
        let script = self.task.reproduction_script();
        let reproduces = |name: String| {
            script.as_ref().map_or_else(|| is_test(&name) || name.contains("repro"), |script| name == *script)
        };
        if !snapshot.changes.iter().any(|change| reproduces(change.name())) {
            let wanted = script.map_or("a test that the check runs".into(), |script| format!("the script {script}"));
            return Ok(Some(failure(
                format!("{UNREPRODUCED}: no test fails without the fix"),
                format!("Add {wanted}, which must fail because of the bug."),
            )));
        }
        let tests_only = bench
            .lease
            .part_of(&bench.base, snapshot, |change| is_test(&change.name()) || reproduces(change.name()))
            .await?;
        bench.lease.restore(&tests_only).await?;
        let without_fix = bench.check(&self.task.checks(), Phase::Reproduction, &tests_only).await?;
        bench.lease.restore(&snapshot.commit).await?;
        let passes = || {
            failure(
                format!("{UNREPRODUCED}: the new test passes without the fix"),
                "Make the test fail because of the bug.".into(),
            )
        };
        Ok(without_fix.failed.is_none().then(passes))
    }
}
