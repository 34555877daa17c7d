//! One conversation, in which each claim to have finished is judged.

use crate::agent::{Conversation, Pause, Step};
use crate::context::Context;
use crate::judge::{Judgment, Passed, Submission};
use crate::stop::{Stop, failure};
use crate::tools::Toolbox;
use smallcode_protocol::attempt::{End, Failure};
use smallcode_protocol::text::one_line;

/// `step` is the last of a decomposed task's.
pub(super) async fn run(
    cx: &mut Context<'_>,
    tools: &mut Toolbox,
    step: Option<Step<'_>>,
) -> Result<End, Stop> {
    let mut conversation = Conversation::open(cx, tools, step).await?;
    let end = converse(cx, tools, &mut conversation).await;
    if let Ok(end) = &end {
        conversation.report_ability(cx, matches!(end, End::Passed(_)));
    }
    conversation.close(cx)?;
    end
}

/// The model hears of doubts once. Its doubtful work counts only if it then does no better.
async fn converse(
    cx: &mut Context<'_>,
    tools: &mut Toolbox,
    conversation: &mut Conversation,
) -> Result<End, Stop> {
    let mut doubtful = None;
    let end = until_passed(cx, tools, conversation, &mut doubtful)
        .await
        .unwrap_or_else(|stop| *stop.0);
    match (end, doubtful) {
        (End::Failed(_), Some(passed)) => Ok(passed.into_end()),
        (end @ (End::Passed(_) | End::Failed(_)), _) => Ok(end),
        (end, _) => Err(Stop::with(end)),
    }
}

async fn until_passed(
    cx: &mut Context<'_>,
    tools: &mut Toolbox,
    conversation: &mut Conversation,
    doubtful: &mut Option<Passed>,
) -> Result<End, Stop> {
    let task = cx.attempt.job.task.clone();
    let mut has_idled = false;
    loop {
        let summary = match conversation.until_pause(cx, tools).await? {
            Pause::Stuck(why) => return judge_unfinished(cx, conversation, why).await,
            Pause::Impossible(why) => {
                return Ok(End::Hopeless(format!(
                    "the model says that it cannot be done: {}",
                    one_line(&why, 400)
                )));
            }
            Pause::Finished(summary) => one_line(&summary, 300),
        };
        let ignored = tools
            .edits
            .ignored
            .iter()
            .filter(|path| cx.base.dirs.worktree.join(path).exists())
            .cloned()
            .collect();
        let submission = Submission {
            ignored,
            ..Submission::new(cx.base.snapshot().await?, summary.clone())
        };
        let is_green = !cx.attempt.job.task.verify.is_empty() && cx.base.report.failed().is_none();
        let is_idle =
            is_green && submission.snapshot.changes.is_empty() && submission.ignored.is_empty();
        match cx.submit(submission).await? {
            Judgment::Passed(passed)
                if doubtful.is_some() || task.mendable(&passed.doubts.all).next().is_none() =>
            {
                return Ok(passed.into_end());
            }
            Judgment::Passed(passed) => {
                conversation.send_doubts(task.mendable(&passed.doubts.all));
                *doubtful = Some(passed);
            }
            // Each further try could cost the whole timeout.
            Judgment::Refused {
                failure,
                timed_out: true,
            } if cx.base.report.timed_out() => {
                return Ok(End::Failed(failure));
            }
            Judgment::Refused { .. } if is_idle && has_idled => {
                return Ok(End::Hopeless(nothing_to_do(cx, &summary)));
            }
            Judgment::Refused { failure, .. } => {
                has_idled = is_idle;
                if let Some(last) = conversation.send_back(cx, failure) {
                    return Ok(End::Failed(last));
                }
            }
        }
    }
}

fn nothing_to_do(cx: &Context<'_>, summary: &str) -> String {
    let remedy = match cx.attempt.job.revises {
        Some(_) => "its earlier work stays on the branch",
        None => {
            "if that is right, give the task `if_green: skip`, and otherwise a `verify` that fails"
        }
    };
    format!(
        "no file was changed: its check passes already, and the model says \"{summary}\"; {remedy}"
    )
}

/// A model can do the work and never say so. Only a check that was red can tell.
async fn judge_unfinished(
    cx: &mut Context<'_>,
    conversation: &mut Conversation,
    why: String,
) -> Result<End, Stop> {
    cx.attempt.models.local.release();
    if cx.base.report.failed().is_some() {
        let snapshot = cx.base.snapshot().await?;
        if !snapshot.changes.is_empty() {
            return Ok(
                match cx
                    .submit(Submission::new(snapshot, cx.attempt.job.task.title.clone()))
                    .await?
                {
                    Judgment::Passed(passed) => passed.into_end(),
                    Judgment::Refused { failure, .. } => End::Failed(Failure {
                        reason: format!("{}; {why}", failure.reason),
                        ..failure
                    }),
                },
            );
        }
    }
    Ok(End::Failed(
        conversation
            .last_refusal()
            .unwrap_or_else(|| failure(why, String::new())),
    ))
}
