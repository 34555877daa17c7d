//! Decomposition: a model splits the task, and each step is a short conversation of its own.

use super::agent;
use crate::agent::{Conversation, Step};
use crate::attempt::Attempt;
use crate::context::Context;
use crate::evidence::{Evidence, Selection};
use crate::progress::Checkpoint;
use crate::prose::{list, paragraphs, statement};
use crate::stop::{Stop, unless_ending};
use crate::tools::Toolbox;
use smallcode_output::shorten;
use smallcode_protocol::attempt::End;

/// Only the last step is expected to pass the check.
pub(super) async fn run(cx: &mut Context<'_>) -> Result<End, Stop> {
    let code = Selection::new(&cx.evidence, cx.limits.shown.code_for_planning).text();
    let steps = decompose(cx.attempt, code).await?;
    let mut tools = Toolbox::default();
    let last = steps.len() - 1;
    for at in 0..last {
        let mut conversation =
            Conversation::open(cx, &mut tools, Some(Step { all: &steps, at })).await?;
        let pause = conversation.until_pause(cx, &mut tools).await;
        conversation.close(cx)?;
        pause?;
        let commit = cx.base.snapshot().await?.commit;
        let so_far = Checkpoint {
            commit,
            ..cx.start.clone()
        };
        cx.evidence = Evidence::gather(cx.attempt, cx.base, &cx.judge.fence, &so_far).await?;
    }
    agent::run(
        cx,
        &mut tools,
        Some(Step {
            all: &steps,
            at: last,
        }),
    )
    .await
}

/// At least one step.
async fn decompose(attempt: &mut Attempt, code: String) -> Result<Vec<String>, Stop> {
    let failure = attempt
        .job
        .notes
        .last_failure
        .as_deref()
        .unwrap_or_default();
    let task = paragraphs([
        Some(code),
        Some(statement(&attempt.job.task)),
        list("The user says", &attempt.job.notes.advice.hints),
    ]);
    let arguments = [
        ("task", task.into()),
        ("failure", shorten(failure, 1500).into()),
    ];
    let reply = unless_ending(attempt.ask("decompose_task", &arguments).await)?;
    let steps = reply.and_then(|mut reply| {
        serde_json::from_value::<Vec<String>>(reply.get_mut("steps")?.take()).ok()
    });
    steps
        .filter(|steps| !steps.is_empty())
        .ok_or_else(|| Stop::failed("the model could not split the task into steps"))
}
