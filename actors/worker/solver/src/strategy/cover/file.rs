//! An attempt at one file of a `cover` chore: a few functions get their tests, and those land.

use super::function::{Catch, Hunt};
use super::probing::{Prober, bench_for, limited};
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::judge::Judge;
use crate::lab::WorktreeLab;
use crate::progress::breaks;
use crate::stop::{Stop, failure};
use crate::strategy::asker::Asker;
use smallcode_checks::{Check, CheckReport};
use smallcode_cover::{Bench, fewest_that_catch, full_name, is_unsteady};
use smallcode_doubts::Suite;
use smallcode_protocol::attempt::{End, Work};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::covering::Covering;
use smallcode_protocol::event::{Phase, Strategy};
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_syntax::Item;
use std::collections::BTreeSet;
use std::time::Instant;

/// What has been won lands after so many, so that a night that is cut short loses little.
const QUESTIONS_PER_LANDING: usize = 4;

/// The tests so far, and what the suite says with them.
struct Course {
    bench: Bench,
    commit: CommitId,
    suite: Suite,
    covering: Covering,
}

pub(crate) async fn cover_file(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
    path: &str,
) -> Result<End, Stop> {
    attempt.strategy = Some(Strategy::Cover);
    let check = attempt.job.project.check.clone();
    if check.is_empty() {
        return Ok(End::Hopeless(
            "`cover` needs the graph's `check`; put the command that runs your tests there".into(),
        ));
    }
    let bench = match bench_for(base, base.commit, path, &check).await? {
        Ok(bench) => bench,
        Err(why) => return Ok(End::Hopeless(format!("{path} can get no tests, as {why}"))),
    };
    if let Some(why) = judge
        .fence
        .objection(&bench.test_path, bench.tests.is_some())
    {
        return Ok(End::Hopeless(format!(
            "its tests belong in {}, which {why}",
            bench.test_path
        )));
    }
    let start = base.checkpoint();
    let evidence = Evidence::gather(attempt, base, &judge.fence, &start).await?;
    let mut cx = Context::open(attempt, base, start, judge, evidence).await?;
    cx.attempt.models.local.release();
    cx.attempt.climb(WorkKind::Tests, Rung::Calls);
    let commands: Vec<_> = check.iter().map(|command| limited(command)).collect();
    let sound = run(&cx, &commands, base.commit).await?;
    let mut course = Course {
        bench,
        commit: base.commit,
        suite: Suite { commands, sound },
        covering: Covering::default(),
    };
    let covered = course.cover(&mut cx).await;
    cx.close().await?;
    let Course {
        commit, covering, ..
    } = course;
    let job = &attempt.job;
    let is_last = job.failures + 1 >= job.task.attempts;
    let is_fruitless = covering.tests == 0
        && covering.caught_before < covering.faults
        && covering.suspects.is_empty();
    match covered {
        Err(stop) if covering.tests == 0 => Err(stop),
        _ if is_fruitless
            && job.covered.is_empty()
            && (covering.functions_left == 0 || !is_last) =>
        {
            Ok(End::Failed(failure(
                "no call that the model wrote caught a fault".into(),
                String::new(),
            )))
        }
        _ => Ok(End::Passed(Work {
            covering: Some(Box::new(covering.clone())),
            ..Work::new(
                base.state_at((commit != base.commit).then_some(commit)),
                format!("{covering}."),
            )
        })),
    }
}

async fn run(cx: &Context<'_>, commands: &[String], commit: CommitId) -> Result<CheckReport, Stop> {
    let check = Check {
        keeps_going: true,
        ..Check::new(commands.to_vec(), Some(cx.attempt.job.task.clone()))
    };
    cx.base.workspace.restore(commit).await?;
    Ok(cx
        .base
        .workspace
        .check_once(&check, commit, Phase::Variant)
        .await?)
}

impl Course {
    async fn cover(&mut self, cx: &mut Context<'_>) -> Result<(), Stop> {
        let task = cx.attempt.job.task.clone();
        let is_due = |item: &&Item| {
            !cx.attempt.job.covered.contains(&full_name(item))
                && !is_unsteady(&self.bench.source, item)
        };
        let due: Vec<_> = self
            .bench
            .functions()
            .into_iter()
            .filter(is_due)
            .cloned()
            .collect();
        self.covering.functions_left = due.len();
        let (started, mut asker, mut questions) = (Instant::now(), Asker::default(), 0);
        for function in &due {
            if (questions >= QUESTIONS_PER_LANDING && self.covering.tests > 0)
                || started.elapsed() > task.timeout / 2
            {
                break;
            }
            cx.attempt
                .show(format!("trying faults in {}", function.name));
            let lab = WorktreeLab::at(cx.base, &task, self.commit);
            let mut hunt = Hunt::begin(&lab, &self.suite, &self.bench, function).await?;
            hunt.pursue(
                cx,
                &mut asker,
                &mut Prober::new(&lab, &self.bench),
                &self.bench,
                function,
            )
            .await?;
            questions += hunt.questions;
            let kept = self
                .keep(cx, function, std::mem::take(&mut hunt.catches))
                .await?;
            let won: BTreeSet<_> = kept.iter().flat_map(|catch| &catch.faults).collect();
            self.covering.add(&Covering {
                functions: vec![full_name(function)],
                faults: hunt.caught + hunt.missed.len() - hunt.stillborn.len(),
                caught_before: hunt.caught,
                caught_after: hunt.caught + won.len(),
                tests: kept.len(),
                suspects: hunt.suspects,
                functions_left: self.covering.functions_left - 1,
            });
        }
        Ok(())
    }

    /// Adds the fewest tests that catch the most, without any that the whole `check` objects to.
    async fn keep(
        &mut self,
        cx: &Context<'_>,
        function: &Item,
        mut catches: Vec<Catch>,
    ) -> Result<Vec<Catch>, Stop> {
        loop {
            let chosen = fewest_that_catch(
                &catches
                    .iter()
                    .map(|catch| catch.faults.clone())
                    .collect::<Vec<_>>(),
            );
            if chosen.is_empty() {
                return Ok(Vec::new());
            }
            let tests: Vec<_> = chosen.iter().map(|at| &catches[*at]).collect();
            if let Some((commit, sound)) = self.with_tests(cx, function, &tests).await? {
                let path = self.bench.test_path.clone();
                self.bench.tests = cx
                    .base
                    .workspace
                    .git(move |git| crate::lab::text(git, commit, path.as_ref()))
                    .await?;
                (self.commit, self.suite.sound) = (commit, sound);
                return Ok(catches
                    .into_iter()
                    .enumerate()
                    .filter(|(at, _)| chosen.contains(at))
                    .map(|(_, catch)| catch)
                    .collect());
            }
            let mut culprit = chosen[chosen.len() - 1];
            for at in &chosen[..chosen.len() - 1] {
                if self
                    .with_tests(cx, function, &[&catches[*at]])
                    .await?
                    .is_none()
                {
                    culprit = *at;
                    break;
                }
            }
            catches.remove(culprit);
        }
    }

    /// `None` unless the suite runs them, and they pass.
    async fn with_tests(
        &self,
        cx: &Context<'_>,
        function: &Item,
        tests: &[&Catch],
    ) -> Result<Option<(CommitId, CheckReport)>, Stop> {
        let cases: Vec<_> = tests
            .iter()
            .map(|catch| (&catch.case, &catch.seen))
            .collect();
        let files = [(
            self.bench.test_path.clone(),
            Some(self.bench.with_tests(function, &cases)),
        )];
        let (base, onto) = (cx.base, self.commit);
        let written = base
            .workspace
            .git(move |git| git.with_files(onto, &files))
            .await?;
        base.workspace.restore(written).await?;
        let commit = base
            .tidied(&cx.attempt.job.task, base.snapshot().await?)
            .await?
            .commit;
        let after = run(cx, &self.suite.commands, commit).await?;
        base.workspace.restore(onto).await?;
        let before = &self.suite.sound;
        let are_run = after.tests.passed > before.tests.passed || !after.tests.is_counted();
        let is_sound =
            are_run && !breaks(&after, before) && after.tests.failed <= before.tests.failed;
        if is_sound {
            base.workspace.restore(commit).await?;
        }
        Ok(is_sound.then_some((commit, after)))
    }
}
