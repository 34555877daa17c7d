//! Gives an ordinary task whose `verify` lists diagnostics the same sources of fixes. Its check must still pass whole.

use super::mender::Mender;
use super::question::{Asked, ask_model};
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::lists_diagnostics;
use crate::judge::{Judge, Judgment, Passed, Submission};
use crate::limits::Allowance;
use crate::stop::{Stop, failure};
use crate::strategy::sample::Sampled;
use smallcode_checks::is_known_checker;
use smallcode_protocol::attempt::{End, Pass};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Strategy;

/// `None` if the check has listed diagnostics only by chance, and does not again.
async fn mender<'a>(
    attempt: &Attempt,
    base: &'a CheckedBase,
    judge: &Judge,
    checker: &str,
    start: CommitId,
) -> Result<Option<Mender<'a>>, Stop> {
    match Mender::new(attempt, base, checker, start, |path| {
        judge.fence.objection(path, true).is_none()
    })
    .await
    {
        Err(stop) if matches!(*stop.0, End::Hopeless(_)) => Ok(None),
        mender => mender.map(Some),
    }
}

/// Applies the checker's safe fixes before any model is asked. Work that does not pass yet is the judge's best.
pub(crate) async fn apply_tools(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: &mut Judge,
) -> Result<Option<Passed>, Stop> {
    let job = &attempt.job;
    let Some(ran) = base
        .report
        .failed()
        .filter(|_| lists_diagnostics(&base.report, &judge.fence, &job.task))
    else {
        return Ok(None);
    };
    if !is_known_checker(&ran.command) {
        return Ok(None);
    }
    let Some(mut mender) = mender(attempt, base, judge, &ran.command, base.commit).await? else {
        return Ok(None);
    };
    // A suggestion cannot read the task's words, so it waits until a model has had those.
    mender.apply_tools(Pass::Safe).await?;
    let changes = mender.sound_changes().await?;
    let mut passed = None;
    if !changes.is_empty() {
        let safe = mender
            .commit_with(&changes.iter().collect::<Vec<_>>())
            .await?;
        judge.trusted = Some(safe);
        base.workspace.restore(safe).await?;
        let snapshot = base.tidied(&job.task, base.snapshot().await?).await?;
        let submission =
            Submission::new(snapshot, "The checker's own safe fixes mended it.".into());
        if let Judgment::Passed(work) = judge.judge(job, base, submission).await? {
            attempt.strategy = Some(Strategy::Mend);
            passed = Some(work);
        }
    }
    base.workspace.restore(base.commit).await?;
    Ok(passed)
}

pub(in crate::strategy) async fn for_check(
    cx: &mut Context<'_>,
    allowance: Allowance,
) -> Result<Sampled, Stop> {
    let checker = cx
        .start
        .report
        .failed()
        .map(|ran| ran.command.clone())
        .unwrap_or_default();
    let Some(mut mender) =
        mender(cx.attempt, cx.base, &cx.judge, &checker, cx.start.commit).await?
    else {
        return Ok(Sampled::NoCode);
    };
    let asked = ask_model(&mut mender, cx, allowance.samples).await?;
    let changes = mender.sound_changes().await?;
    let mut refusal = failure(
        "no answer mended a diagnostic without breaking something".into(),
        String::new(),
    );
    if !changes.is_empty() {
        cx.base
            .workspace
            .restore(
                mender
                    .commit_with(&changes.iter().collect::<Vec<_>>())
                    .await?,
            )
            .await?;
        let submission =
            Submission::new(cx.base.snapshot().await?, cx.attempt.job.task.title.clone());
        match cx.submit(submission).await? {
            Judgment::Passed(passed) => return Ok(Sampled::Passed(passed)),
            Judgment::Refused { failure, .. } => refusal = failure,
        }
    }
    cx.base.workspace.restore(cx.start.commit).await?;
    Ok(if asked == Asked::NoCode {
        Sampled::NoCode
    } else {
        Sampled::Failed(refusal)
    })
}
