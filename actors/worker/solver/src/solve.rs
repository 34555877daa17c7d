//! The course of an attempt: check the base, run a strategy, and report.

use crate::attempt::{Attempt, caller};
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::host::Host;
use crate::judge::Judge;
use crate::progress::{Checkpoint, is_nearer};
use crate::prose::statement;
use crate::stop::Stop;
use crate::strategy;
use smallcode_bash::Script;
use smallcode_checks::Check;
use smallcode_mailbox::fault;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{AttemptState, End, Failure, Outcome, Work};
use smallcode_spans as spans;

use smallcode_languages::is_manifest;
use smallcode_protocol::event::{Event, Phase, Stage, seconds};
use std::path::Path;
use std::{sync::Arc, time::Duration};
use tracing::Span;

/// A model's slot is kept through a check of the base that is expected to take less than this.
const QUICK_CHECK: Duration = Duration::from_millis(100);

/// Makes one attempt. Whatever goes wrong is in the outcome.
pub async fn solve(job: Job, host: Arc<dyn Host>) -> Outcome {
    let mut attempt = Attempt::new(job, host);
    let end = run(&mut attempt).await.unwrap_or_else(|stop| *stop.0);
    let turned_off = attempt
        .models
        .cloud
        .as_ref()
        .and_then(|cloud| cloud.turned_off());
    let end = match (end, turned_off) {
        (End::Hopeless(_), Some(why)) => End::NotEscalated(why.into()),
        (end, _) => end,
    };
    if !matches!(end, End::Passed(_) | End::Mended(_) | End::Asked(_)) {
        spans::failed(&Span::current(), "failed");
    }
    let seconds = seconds(attempt.job.task.timeout - attempt.models.time_left);
    Outcome {
        rungs: attempt.rungs_tried(matches!(end, End::Passed(_) | End::Mended(_))),
        saved: attempt.saved.take(),
        end,
        model: attempt.models.model.take(),
        usage: attempt.models.usage,
        seconds,
        strategy: attempt.strategy,
    }
}

async fn run(attempt: &mut Attempt) -> Result<End, Stop> {
    begin(attempt).await?;
    let job = &attempt.job;
    if job.stage == Stage::Brainstorm {
        return strategy::brainstorm(attempt).await.map(End::Asked);
    }
    attempt.show("checking the base");
    let start = job
        .notes
        .carried
        .as_ref()
        .map_or(job.base, |carried| carried.base);
    let base = CheckedBase::new(&attempt.job, attempt.host.workspace(), start).await?;
    let judge = Judge::new(&attempt.job)?;
    if let Some(checker) = attempt
        .job
        .task
        .mend
        .clone()
        .filter(|_| attempt.job.revises.is_none())
    {
        let end = strategy::mend_chore(attempt, &base, judge, &checker).await?;
        base.workspace.release();
        return Ok(end);
    }
    if let Some(path) = attempt
        .job
        .task
        .covers()
        .filter(|_| attempt.job.revises.is_none())
        .map(str::to_owned)
    {
        let end = strategy::cover_file(attempt, &base, judge, &path).await?;
        base.workspace.release();
        return Ok(end);
    }
    let is_skipped = needs_nothing(&attempt.job, &base);
    if is_skipped && judge.repairs(&base, &base.report, &[]).is_empty() {
        let carried = base.state_at(None);
        let summary = "Its check passes already.".into();
        base.workspace.release();
        return Ok(End::Passed(Work::new(carried, summary)));
    }
    recall_own_work(attempt, &base).await?;
    let (base, end) = if is_skipped {
        // The check passes by repairing the files, and its repairs are the work.
        let end = strategy::repair(attempt, &base, judge).await;
        (base, end)
    } else if attempt.job.task.needs_model() {
        ensure_runnable(&attempt.job, &base, &judge).await?;
        with_model(attempt, base, judge).await?
    } else {
        let end = strategy::command(attempt, &base, judge).await;
        (base, end)
    };
    conclude(attempt, base, end.unwrap_or_else(|stop| *stop.0)).await
}

/// After a failure the gate has objected, which `verify` does not show.
fn needs_nothing(job: &Job, base: &CheckedBase) -> bool {
    let is_green = !job.task.verify.is_empty() && base.report.failed().is_none();
    let is_first = job.failures == 0 && !job.is_resumed() && job.revises.is_none();
    is_green && is_first && job.task.skips_if_green == Some(true)
}

/// Finds the work that a person has sent back. If it was held, it is put on the base.
async fn recall_own_work(attempt: &mut Attempt, base: &CheckedBase) -> Result<(), Stop> {
    let Some(cited) = attempt.job.revises else {
        return Ok(());
    };
    let tip = base.commit;
    let reading = base.workspace.git(move |git| {
        let Some(commit) = git.cited(cited) else {
            return Ok(None);
        };
        let parent = git.parents(commit)?.first().copied().unwrap_or(commit);
        let holding = match git.reaches(tip, commit)? {
            true => Some(tip),
            false => git.replayed(commit, tip)?,
        };
        Ok(Some((git.diff(parent, commit)?, holding)))
    });
    match reading.await? {
        Some((diff, Some(holding))) => {
            attempt.own_diff = Some(diff);
            attempt.held = Some(holding).filter(|holding| *holding != tip);
        }
        Some((diff, None)) => attempt.job.notes.earlier_diff = Some(diff),
        None => {}
    }
    Ok(())
}

/// Gets a cloud model if one is due, and puts the attempt on record.
async fn begin(attempt: &mut Attempt) -> Result<(), Stop> {
    let Job {
        task,
        attempt: number,
        stage,
        base,
        ..
    } = &attempt.job;
    if attempt.job.is_resumed() {
        return Ok(());
    }
    if *stage == Stage::Escalated {
        let granted = attempt.host.escalate(caller(&attempt.job)).await?;
        let cloud = granted.map_err(|why| Stop::with(End::NotEscalated(why)))?;
        spans::happened(&Span::current(), "escalation", cloud.endpoint.model.clone());
        attempt.models.cloud = Some(cloud);
    }
    let started = Event::AttemptStarted {
        task: task.id.clone(),
        fingerprint: task.fingerprint(),
        attempt: *number,
        stage: *stage,
        base: base.short(),
    };
    attempt.host.record(started).await?;
    fault::point("worker");
    Ok(())
}

/// No model is asked for work whose check needs a program that the work could not bring.
async fn ensure_runnable(job: &Job, base: &CheckedBase, judge: &Judge) -> Result<(), Stop> {
    let Some((ran, program)) = base
        .report
        .failed()
        .and_then(|ran| Some((ran, ran.missing_program()?)))
    else {
        return Ok(());
    };
    let path = program.trim_start_matches("./").to_owned();
    let is_in_repository = program.contains('/') && !program.starts_with('/');
    let is_allowed = judge
        .fence
        .objection(&path, base.dirs.worktree.join(&path).exists())
        .is_none();
    let is_ignored = is_in_repository && base.workspace.git(move |git| git.ignores(&path)).await?;
    // A build that the check runs first, or a dependency that the task adds, may bring it.
    let commands = Script::parse(&ran.command).commands();
    let mut first_words = commands.iter().take(1).flat_map(|first| &first.words);
    let runs_first = job.task.verify.first() == Some(&ran.command)
        && first_words.any(|word| word.text() == program);
    let name = program.rsplit('/').next().unwrap_or(program);
    let may_be_added =
        statement(&job.task).contains(name) && may_add_program(job, &base.dirs.worktree, name);
    if (is_in_repository && is_allowed && !is_ignored) || !runs_first || may_be_added {
        return Ok(());
    }
    let why = format!(
        "its check cannot run, as there is no `{program}`; checks see only what is committed, and what `setup` makes"
    );
    Err(Stop::with(End::Hopeless(why)))
}

/// Whether the task's `files` can hold a manifest, or the program itself.
fn may_add_program(job: &Job, worktree: &Path, name: &str) -> bool {
    let plain = job.task.declared_files();
    let are_all_plain = job
        .task
        .files
        .as_ref()
        .is_some_and(|files| files.len() == plain.len());
    let may_add = |file: &String| {
        is_manifest(file) || Path::new(file).ends_with(name) || worktree.join(file).is_dir()
    };
    !are_all_plain || plain.iter().any(may_add)
}

async fn with_model(
    attempt: &mut Attempt,
    base: CheckedBase,
    mut judge: Judge,
) -> Result<(CheckedBase, Result<End, Stop>), Stop> {
    let is_fresh = attempt.job.notes.carried.is_none() && attempt.job.revises.is_none();
    if is_fresh && let Some(passed) = strategy::apply_tools(attempt, &base, &mut judge).await? {
        return Ok((base, Ok(passed.into_end())));
    }
    let start = starting_point(attempt, &base, &mut judge).await?;
    let first = start.commit;
    let (base, start, evidence) = prepare(attempt, base, start, &judge).await?;
    let judge = judge.with_evidence(&evidence);
    let mut cx = Context::open(attempt, &base, start, judge, evidence).await?;
    let end = strategy::with_model(&mut cx)
        .await
        .unwrap_or_else(|stop| *stop.0);
    let best = cx.close().await?.best;
    if let (Some(best), false) = (best, matches!(end, End::Passed(_))) {
        let job = &attempt.job;
        let saved = best.saved(&base.report);
        let has_gone_on = job.saved.is_some() && best.commit != first;
        if has_gone_on || job.fewest_left.is_none_or(|fewest| saved.left < fewest) {
            base.workspace.save(&job.task.id, best.commit).await?;
            attempt.saved = Some(saved);
        }
    }
    Ok((base, Ok(end)))
}

/// Work that was sent back, else the best work so far, else the base. The worktree then holds it.
async fn starting_point(
    attempt: &Attempt,
    base: &CheckedBase,
    judge: &mut Judge,
) -> Result<Checkpoint, Stop> {
    let job = &attempt.job;
    let sent_back = job
        .notes
        .carried
        .as_ref()
        .map(|carried| carried.commit.unwrap_or(base.commit))
        .or(attempt.held);
    if let (None, Some(saved)) = (sent_back, job.saved)
        && let Some(commit) = base.with_work(saved).await?
    {
        base.workspace.restore(commit).await?;
        let report = base
            .workspace
            .check_once(&Check::of(&job.task), commit, Phase::Attempt)
            .await?;
        if report.failed().is_none() || is_nearer(&report, &base.report, &job.task.checks()) {
            judge.best = Some(Checkpoint { commit, report });
        }
        base.workspace.restore(base.commit).await?;
    }
    let start = match sent_back {
        Some(commit) => Checkpoint {
            commit,
            ..base.checkpoint()
        },
        None => judge.best.clone().unwrap_or_else(|| base.checkpoint()),
    };
    if start.commit != base.commit {
        base.workspace.restore(start.commit).await?;
    }
    Ok(start)
}

/// Gathers the evidence, and waits for a model.
async fn prepare(
    attempt: &mut Attempt,
    mut base: CheckedBase,
    start: Checkpoint,
    judge: &Judge,
) -> Result<(CheckedBase, Checkpoint, Evidence), Stop> {
    let evidence = Evidence::gather(attempt, &base, &judge.fence, &start).await?;
    attempt.route().await?;
    attempt.show("waiting for a model");
    attempt.endpoint().await?;
    let tip = attempt.host.tip().await?;
    let is_tied = attempt.job.notes.carried.is_some()
        || start.commit != base.commit
        || judge.trusted.is_some();
    if is_tied || tip == base.commit {
        return Ok((base, start, evidence));
    }
    // Work that landed while the attempt waited need not be merged with later.
    if base.report.results.took > QUICK_CHECK {
        attempt.models.local.release();
    }
    base = CheckedBase::new(&attempt.job, base.workspace, tip).await?;
    let start = base.checkpoint();
    let evidence = Evidence::gather(attempt, &base, &judge.fence, &start).await?;
    Ok((base, start, evidence))
}

/// Adds what a later attempt, or the user, can go on from.
async fn conclude(attempt: &mut Attempt, base: CheckedBase, mut end: End) -> Result<End, Stop> {
    let history = std::mem::take(&mut attempt.history);
    match &mut end {
        End::Passed(work) => work.carried.history = history,
        End::Failed(Failure {
            carried: Some(judged),
            ..
        }) => judged.history = history,
        End::Failed(failure) => {
            // A wrecked worktree has no diff to keep.
            let commit = base.snapshot().await.ok().map(|snapshot| snapshot.commit);
            if let Some(commit) = commit {
                failure.diff = base.diff_to(commit).await?;
            }
            failure.carried = Some(AttemptState {
                history,
                ..base.state_at(commit)
            });
        }
        _ => return Ok(end),
    }
    // A worktree that cannot be emptied now is found out when it is next filled.
    if let Err(error) = base.workspace.discard_if_bloated().await {
        attempt.host.warn(format!("{error:#}"));
    }
    base.workspace.release();
    Ok(end)
}
