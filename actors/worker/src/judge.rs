//! Judges a claim that the work is done: the fences, the reproduction of a bug, and the task's checks.

use crate::attempt::Attempt;
use crate::doubts::doubts;
use crate::stop::{Step, failure, failure_of};
use crate::workbench::Workbench;
use smallcode_integrator::{Results, Snapshot};
use smallcode_protocol::attempt::{Carried, Failure, Work};
use smallcode_protocol::event::Phase;
use smallcode_protocol::fence::{Fence, is_test};
use smallcode_protocol::graph::Task;
use smallcode_protocol::text::{last_lines, one_line};
use smallcode_protocol::wording::some_of;
use smallcode_shell::Ran;
use std::path::{Component, Path};
use std::{collections::BTreeSet, sync::Arc};

const UNREPRODUCED: &str = "the bug could not be reproduced";

pub(crate) struct Judge {
    task: Arc<Task>,
    pub(crate) fence: Fence,
    on_base: Results,
    /// The checks of other tasks that it has broken before.
    also_verify: Vec<Vec<String>>,
    may_change_nothing: bool,
    stumble: Option<String>,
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
    /// Runs `verify` on the base.
    pub(crate) async fn new(attempt: &Attempt, bench: &Workbench) -> Step<Self> {
        let (request, task) = (&attempt.request, attempt.request.task.clone());
        Ok(Self {
            fence: Fence::new(&task, &attempt.mandate, &attempt.crew.graph_file)
                .map_err(|why| anyhow::anyhow!("the intent's scope: {why}"))?,
            on_base: bench.check(&task.verify, Phase::Base, &bench.base).await?,
            also_verify: request.notes.also_verify.clone(),
            may_change_nothing: !task.needs_model()
                || request.landed_before
                || task.files.as_ref().is_some_and(Vec::is_empty),
            stumble: None,
            task,
        })
    }

    pub(crate) fn check_time(&self) -> std::time::Duration {
        self.on_base.took
    }

    pub(crate) fn failed_on_base(&self) -> Option<Ran> {
        self.on_base.failed.clone()
    }

    /// `created` are the files that the model made with its tools.
    pub(crate) async fn judge(
        &mut self,
        bench: &Workbench,
        created: &BTreeSet<String>,
        summary: String,
    ) -> Step<Result<Work, Failure>> {
        let snapshot = bench.snapshot().await?;
        let diff = bench.lease.diff(&bench.base, &snapshot.commit).await?;
        let carried = Carried { base: bench.base.clone(), commit: Some(snapshot.commit.clone()), history: Vec::new() };
        let tried =
            match self.trespass(&snapshot, &bench.site.worktree).or_else(|| self.idleness(&snapshot, bench, created)) {
                Some(refusal) => Err(refusal),
                None => self.try_out(bench, &snapshot).await?,
            };
        Ok(match tried {
            Err(refusal) => Err(Failure { diff, carried: Some(carried), ..refusal }),
            Ok(results) => Ok(Work {
                doubts: doubts(&self.task, &snapshot.changes, &self.on_base, &results),
                carried,
                summary,
                diff,
                stumble: self.stumble.take(),
            }),
        })
    }

    async fn try_out(&mut self, bench: &Workbench, snapshot: &Snapshot) -> Step<Result<Results, Failure>> {
        if self.task.debugs()
            && !snapshot.changes.is_empty()
            && let Some(refusal) = self.unreproduced(bench, snapshot).await?
        {
            return Ok(Err(refusal));
        }
        let mut results = bench.check(&self.task.checks(), Phase::Attempt, &snapshot.commit).await?;
        for commands in &self.also_verify {
            if results.failed.is_none() {
                results.failed = bench.check(commands, Phase::Attempt, &snapshot.commit).await?.failed;
            }
        }
        let Some(ran) = &results.failed else { return Ok(Ok(results)) };
        self.stumble
            .get_or_insert_with(|| format!("{}: {}", ran.headline(), one_line(&last_lines(&ran.output, 3), 300)));
        Ok(Err(failure_of(ran)))
    }

    fn idleness(&self, snapshot: &Snapshot, bench: &Workbench, created: &BTreeSet<String>) -> Option<Failure> {
        if !snapshot.changes.is_empty() || self.may_change_nothing {
            return None;
        }
        let detail = self.on_base.failed.as_ref().map(|ran| ran.report(1500)).unwrap_or_default();
        let ignored: Vec<_> = created.iter().filter(|path| bench.site.worktree.join(path).exists()).collect();
        let aside = (!ignored.is_empty()).then(|| format!(" but {}, which git ignores", some_of(&ignored, 5)));
        Some(failure(format!("no file was changed{}", aside.unwrap_or_default()), detail))
    }

    fn trespass(&self, snapshot: &Snapshot, worktree: &Path) -> Option<Failure> {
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
    async fn unreproduced(&self, bench: &Workbench, snapshot: &Snapshot) -> Step<Option<Failure>> {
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
            if self.on_base.failed.is_some() {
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
