//! Asks a model in ever dearer ways, until its work passes.

use super::sample::{self, Plan, Sampled};
use super::{agent, cover, mend, operations, steps};
use crate::context::Context;
use crate::stop::Stop;
use crate::tools::Toolbox;
use smallcode_protocol::attempt::{End, Failure};
use smallcode_protocol::event::{Stage, Strategy};
use smallcode_protocol::rung::{Rung, WorkKind};

pub(crate) async fn with_model(cx: &mut Context<'_>) -> Result<End, Stop> {
    match climb(cx).await? {
        End::Passed(work) => cover::prove(cx, work).await,
        end => Ok(end),
    }
}

async fn climb(cx: &mut Context<'_>) -> Result<End, Stop> {
    let job = &cx.attempt.job;
    // Work that the gate or a person has sent back goes on in a conversation, whatever the stage.
    let stage = (!job.is_resumed() && cx.attempt.held.is_none()).then_some(job.stage);
    let kind = kind_of_work(cx);
    if stage == Some(Stage::Direct)
        && cx.experience.is_worth_trying(kind, Rung::Operations)
        && let Some(operated) = operations::run(cx, kind).await?
    {
        cx.attempt.strategy = Some(Strategy::Sample);
        let rest = match operated.is_all() {
            true => None,
            false => Some(write_code(cx, stage).await.unwrap_or_else(|stop| *stop.0)),
        };
        return operated.conclude(cx, rest).await;
    }
    write_code(cx, stage).await
}

fn kind_of_work(cx: &Context<'_>) -> WorkKind {
    match Plan::new(cx) {
        _ if !cx.evidence.diagnostics.is_empty() => WorkKind::Diagnostics,
        Some(plan) => plan.kind(),
        None => WorkKind::Unplaced,
    }
}

async fn write_code(cx: &mut Context<'_>, stage: Option<Stage>) -> Result<End, Stop> {
    let kind = kind_of_work(cx);
    let mut missed = None;
    for rung in [Rung::Quick, Rung::Thought] {
        if stage != Some(Stage::Direct) || !cx.experience.is_worth_trying(kind, rung) {
            continue;
        }
        cx.attempt.climb(kind, rung);
        match ask_briefly(cx, rung).await? {
            Sampled::Passed(passed) => return Ok(passed.into_end()),
            Sampled::Failed(failure) => missed = Some(failure),
            Sampled::NoCode => break,
        }
    }
    if stage == Some(Stage::Decomposed) {
        cx.attempt.climb(kind, Rung::Steps);
        cx.attempt.strategy = Some(Strategy::Steps);
        return steps::run(cx).await;
    }
    cx.attempt.climb(kind, Rung::Conversation);
    cx.attempt.strategy = Some(Strategy::Agent);
    let end = agent::run(cx, &mut Toolbox::default(), None)
        .await
        .unwrap_or_else(|stop| *stop.0);
    Ok(match (end, missed) {
        (End::Failed(last), Some(earlier)) => End::Failed(after(earlier, last)),
        (end, _) => end,
    })
}

/// Whenever an answer mends part of the work, the questions begin again from there.
async fn ask_briefly(cx: &mut Context<'_>, rung: Rung) -> Result<Sampled, Stop> {
    let limits = cx.limits.samples;
    let allowance = match (rung, cx.attempt.job.failures) {
        (Rung::Thought, _) => limits.with_thought,
        (_, 0) => limits.at_first,
        _ => limits.in_full,
    };
    loop {
        let sampled = match Plan::new(cx) {
            _ if rung == Rung::Quick && !cx.evidence.diagnostics.is_empty() => {
                cx.attempt.strategy = Some(Strategy::Sample);
                mend::for_check(cx, allowance).await?
            }
            Some(plan) => {
                cx.attempt.strategy = Some(Strategy::Sample);
                sample::run(cx, &plan, rung, allowance).await?
            }
            None => Sampled::NoCode,
        };
        if matches!(sampled, Sampled::Passed(_))
            || !cx.go_on_from_best().await?
            || matches!(sampled, Sampled::NoCode)
        {
            return Ok(sampled);
        }
    }
}

/// A conversation that changed nothing says less than the samples before it.
fn after(samples: Failure, conversation: Failure) -> Failure {
    let reason = format!(
        "{}; then, in a conversation, {}",
        samples.reason, conversation.reason
    );
    if conversation.diff.is_empty() && !samples.diff.is_empty() {
        Failure { reason, ..samples }
    } else {
        Failure {
            reason,
            ..conversation
        }
    }
}
