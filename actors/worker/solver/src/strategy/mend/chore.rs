//! An attempt of a `mend` chore: a sweep of the tools over all its files, or a model's turn at one.

use super::mender::{Mender, held_on_base};
use super::question::{Asked, ask_model};
use crate::agent::{Conversation, Pause};
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::judge::Judge;
use crate::progress::Checkpoint;
use crate::stop::{Stop, failure};
use crate::tools::Toolbox;
use smallcode_checks::CheckReport;
use smallcode_output::Place;
use smallcode_protocol::attempt::{End, Pass, Sweep};

use smallcode_protocol::event::{Stage, Strategy};
use smallcode_protocol::mending::{FixSource, count_rules, rules_in_words};
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::wording::counted;
use smallcode_sandbox::CommandResult;
use std::collections::HashSet;

const NOT_KEPT: &str =
    "none of that was kept, as it mends no diagnostic, adds one, or silences one";

pub(crate) async fn mend_chore(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
    checker: &str,
) -> Result<End, Stop> {
    attempt.strategy = Some(Strategy::Mend);
    match attempt.job.sweep.clone() {
        Some(sweep) => sweep_files(attempt, base, judge, checker, sweep).await,
        None if attempt.job.stage == Stage::Proof => {
            super::trial::try_held(attempt, base, judge, checker).await
        }
        None => mend_file(attempt, base, judge, checker).await,
    }
}

async fn sweep_files(
    attempt: &Attempt,
    base: &CheckedBase,
    judge: Judge,
    checker: &str,
    Sweep { pass, paths }: Sweep,
) -> Result<End, Stop> {
    attempt.show(if pass == Pass::Safe {
        "applying safe fixes"
    } else {
        "trying suggestions and patterns"
    });
    let paths: HashSet<_> = paths.into_iter().collect();
    let is_wanted =
        |path: &str| paths.contains(path) && judge.fence.objection(path, true).is_none();
    let mut mender = Mender::new(attempt, base, checker, base.commit, is_wanted).await?;
    if pass == Pass::Safe {
        mender.autofix().await?;
    }
    mender.apply_tools(pass).await?;
    attempt.show("testing the fixes");
    Ok(End::Mended(mender.conclude(None).await?))
}

async fn mend_file(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
    checker: &str,
) -> Result<End, Stop> {
    let task = attempt.job.task.clone();
    let path = task.mends().map_or("", |(_, path)| path);
    if let Some(why) = judge.fence.objection(path, true) {
        return Ok(End::Hopeless(format!("{path} {why}")));
    }
    let held = held_on_base(attempt, base).await?;
    let mut mender = Mender::new(
        attempt,
        base,
        checker,
        held.unwrap_or(base.commit),
        |other| other == path,
    )
    .await?;
    if mender.drafts.is_empty() {
        return Ok(End::Hopeless(format!(
            "{path} has no diagnostic left here, or is no UTF-8 text of up to 2 MiB"
        )));
    }
    mender.apply_tools(Pass::Suggested).await?;
    let has_model =
        attempt.models.cloud.is_some() || !attempt.host.pool().routing.catalog.members.is_empty();
    let mut stop = None;
    let is_wanted = mender
        .findings()
        .any(|finding| !mender.is_declined(finding));
    if has_model && is_wanted {
        stop = with_model(attempt, &mut mender, judge).await.err();
    }
    attempt.show("testing the fixes");
    let files = mender
        .conclude(attempt.job.held.as_ref().filter(|_| held.is_some()))
        .await?;
    let diagnosis = mender.diagnose(mender.start).await?.unwrap_or_default();
    let left = diagnosis.get(path).map_or(&[][..], Vec::as_slice);
    let rules = rules_in_words(&count_rules(left.iter().map(|one| (&*one.rule, 1))));
    let reason = format!("{} left ({rules})", counted(left.len(), "diagnostic"));
    match stop {
        _ if !files.is_empty() => Ok(End::Mended(files)),
        Some(stop) => Err(stop),
        None if !is_wanted => Ok(End::Hopeless(format!(
            "{reason}, whose fixes you have rejected"
        ))),
        None if has_model => Ok(End::Failed(failure(reason, String::new()))),
        None => Ok(End::Hopeless(format!(
            "{reason}, and there is no model to ask"
        ))),
    }
}

async fn with_model(
    attempt: &mut Attempt,
    mender: &mut Mender<'_>,
    judge: Judge,
) -> Result<(), Stop> {
    let start = what_is_left(mender).await?;
    let evidence = Evidence::gather(attempt, mender.base, &judge.fence, &start).await?;
    attempt.route().await?;
    attempt.show("waiting for a model");
    let mut cx = Context::open(attempt, mender.base, start, judge, evidence).await?;
    let asking = climb(&mut cx, mender).await;
    cx.close().await?;
    asking
}

/// A conversation costs as much as dozens of questions, so every file has its questions first.
async fn climb(cx: &mut Context<'_>, mender: &mut Mender<'_>) -> Result<(), Stop> {
    let job = &cx.attempt.job;
    let is_last = job.failures + 1 >= job.task.attempts;
    let before = mender.findings().count();
    if job.stage == Stage::Direct
        && cx
            .experience
            .is_worth_trying(WorkKind::Diagnostics, Rung::Quick)
    {
        cx.attempt.climb(WorkKind::Diagnostics, Rung::Quick);
        let asked = ask_model(mender, cx, cx.limits.samples.per_landing).await?;
        if asked != Asked::NoCode && (!is_last || mender.findings().count() < before) {
            return Ok(());
        }
    }
    cx.attempt.climb(WorkKind::Diagnostics, Rung::Conversation);
    cx.start_from(what_is_left(mender).await?).await?;
    let mut tools = Toolbox::default();
    let mut conversation = Conversation::open(cx, &mut tools, None).await?;
    let conversing = converse(cx, mender, &mut tools, &mut conversation).await;
    conversation.close(cx)?;
    conversing
}

async fn converse(
    cx: &mut Context<'_>,
    mender: &mut Mender<'_>,
    tools: &mut Toolbox,
    conversation: &mut Conversation,
) -> Result<(), Stop> {
    loop {
        let pause = conversation.until_pause(cx, tools).await;
        cx.attempt.models.local.release();
        let diff = cx.base.diff_to(cx.base.snapshot().await?.commit).await?;
        let is_idle = diff == cx.base.diff_to(cx.start.commit).await?;
        let has_kept = !is_idle && mender.take_worktree(FixSource::Model).await?;
        if is_idle || has_kept || !matches!(pause, Ok(Pause::Finished(_))) {
            return pause.map(drop);
        }
        cx.base.workspace.restore(cx.start.commit).await?;
        let refusal = smallcode_protocol::attempt::Failure {
            diff,
            ..failure(NOT_KEPT.into(), "The file is as it was.".into())
        };
        if conversation.send_back(cx, refusal).is_some() {
            return Ok(());
        }
    }
}

/// The drafts as they are, with a report that lists only their own diagnostics.
async fn what_is_left(mender: &Mender<'_>) -> Result<Checkpoint, Stop> {
    let mut report = CheckReport::default();
    report.clues.diagnostics = mender
        .findings()
        .map(|one| one.diagnostic.clone())
        .collect();
    let listed = &report.clues.diagnostics;
    report.clues.places = listed
        .iter()
        .map(|one| Place {
            path: one.path.clone(),
            line: one.line,
        })
        .collect();
    report.results.failed = Some(CommandResult {
        command: mender.checker.clone(),
        exit_code: Some(1),
        output: listed.iter().map(|one| format!("{one}\n")).collect(),
        took: Default::default(),
    });
    Ok(Checkpoint {
        commit: mender.drafted().await?,
        report,
    })
}
