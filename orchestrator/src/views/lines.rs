//! Each event in words, for the terminal, `log` and the page.

use serde::Serialize;
use smallcode_output::gist;

use smallcode_protocol::event::{
    AttemptEnded, Checked, Ending, Event, Landed, Phase, Question, ServerState, Stage,
};
use smallcode_protocol::redact::redact;
use smallcode_protocol::text::{one_line, printable};

/// How good or bad a line's news is.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tone {
    /// Worth a line in a task's history, and none on the screen.
    Minor,
    Red,
    Green,
    Plain,
    Good,
    Odd,
    Bad,
}

/// One event, in words.
#[derive(Clone, Serialize)]
pub(crate) struct Line {
    pub(crate) tone: Tone,
    pub(crate) text: String,
    pub(crate) detail: Option<String>,
}

pub(crate) fn question(question: &Question) -> String {
    let approaches = question.approaches.iter().zip(1..).map(|(one, number)| {
        format!(
            "\n{number}. {}: {}",
            one_line(&one.name, 120),
            one_line(&one.tradeoff, 400)
        )
    });
    let recommendation = Some(&question.recommendation)
        .filter(|text| !text.is_empty())
        .map(|text| format!("\nThe model recommends: {}", one_line(text, 400)));
    std::iter::once(one_line(&question.problem, 400))
        .chain(approaches)
        .chain(recommendation)
        .collect()
}

fn checked(
    Checked {
        phase,
        command,
        exit_code,
        output,
        log,
        ..
    }: &Checked,
) -> (Tone, String, Option<String>) {
    let place = match phase {
        Phase::Base => "before the change",
        Phase::Run => "as the task",
        Phase::Reproduction => "without the fix",
        Phase::Attempt => "after the change",
        Phase::Landing => "on the merged result",
        Phase::Final => "on the final tip",
        Phase::Variant | Phase::Unknown => "on a trial copy, which may be made wrong on purpose",
    };
    let (tone, result) = match exit_code {
        Some(0) => (Tone::Green, "passed".into()),
        Some(code) => (Tone::Red, format!("exited with {code}")),
        None => (Tone::Red, "ran out of time".into()),
    };
    let text = format!("`{}` {result} {place}", one_line(command, 120));
    // Where the tests are tested, red is no bad news, and there are hundreds of such runs.
    if *phase == Phase::Variant {
        let cause = output.as_ref().filter(|_| tone == Tone::Red);
        return (Tone::Minor, text, cause.map(|output| gist(output, 200)));
    }
    let rest = log
        .as_ref()
        .map_or(String::new(), |log| format!("\n(all of it: {log})"));
    (
        tone,
        text,
        output
            .as_ref()
            .filter(|text| !text.is_empty())
            .map(|text| format!("{text}{rest}")),
    )
}

/// The text does not name the event's task.
pub(crate) fn describe(event: &Event) -> Option<Line> {
    let mut detail = None;
    let (tone, text) = match event {
        Event::Rejected { reason, .. } => (Tone::Odd, format!("rejected: {reason}")),
        Event::Reopened {
            reason,
            listing: Some(_),
            ..
        } => (Tone::Plain, format!("listed: {reason}")),
        Event::AttemptStarted { attempt, stage, .. } => match stage {
            Stage::Direct => (Tone::Plain, format!("attempt {attempt} started")),
            Stage::Brainstorm => (
                Tone::Plain,
                format!("attempt {attempt} looks for approaches"),
            ),
            Stage::Decomposed => (
                Tone::Plain,
                format!("attempt {attempt} started, split into steps"),
            ),
            Stage::Proof => (
                Tone::Plain,
                format!("attempt {attempt} tries calls on its held fixes"),
            ),
            Stage::Escalated => (
                Tone::Plain,
                format!("attempt {attempt} started in the cloud"),
            ),
        },
        Event::AttemptEnded(AttemptEnded {
            attempt,
            ending,
            reason,
            ..
        }) => match ending {
            Ending::Passed => (Tone::Minor, format!("attempt {attempt} passed: {reason}")),
            Ending::Failed => (Tone::Odd, format!("attempt {attempt} failed: {reason}")),
            Ending::Cancelled => (
                Tone::Minor,
                format!("attempt {attempt} was cancelled: {reason}"),
            ),
            Ending::Asked => return None,
        },
        Event::Checked(check) => {
            let (tone, text, output) = checked(check);
            detail = output;
            (
                tone,
                text + &check
                    .node
                    .as_ref()
                    .map_or(String::new(), |node| format!(", on node {node}")),
            )
        }
        Event::Bounced { reason, .. } => (Tone::Odd, format!("did not land: {reason}")),
        Event::Landed(Landed {
            commit,
            covering: Some(covering),
            ..
        }) => {
            let start = commit.map_or("needs no commit".into(), |commit| {
                format!("landed as {commit:.7}")
            });
            (Tone::Good, format!("{start}: {covering}"))
        }
        Event::Landed(Landed { commit: None, .. }) => {
            (Tone::Good, "completed, with nothing to change".into())
        }
        Event::Landed(Landed {
            commit: Some(commit),
            mending: Some(mending),
            ..
        }) => (
            Tone::Good,
            format!("landed as {commit:.7}. {}", mending.summary()),
        ),
        Event::Held(Landed {
            mending: Some(mending),
            doubts,
            ..
        }) => {
            let mut kinds: Vec<_> = doubts.iter().map(|doubt| doubt.kind.name()).collect();
            kinds.sort_unstable();
            kinds.dedup();
            (
                Tone::Odd,
                format!("held as {}. {}", kinds.join(" and "), mending.summary()),
            )
        }
        Event::Landed(
            landed @ Landed {
                commit: Some(commit),
                model,
                ..
            },
        ) => {
            let by = model
                .as_ref()
                .map_or(String::new(), |model| format!(", by {model}"));
            (
                Tone::Good,
                format!("landed as {commit:.7} ({}){by}", landed.some_files(3)),
            )
        }
        Event::Held(held) => {
            detail = Some(
                held.doubts
                    .iter()
                    .map(|doubt| format!("{doubt}\n"))
                    .collect(),
            );
            (
                Tone::Odd,
                format!("held, in doubt ({})", held.some_files(3)),
            )
        }
        Event::Adopted { reason, .. } => (Tone::Minor, format!("completed: {reason}")),
        Event::Blocked { reason, .. } => (Tone::Bad, format!("blocked: {reason}")),
        Event::Reopened {
            reason,
            keeps_held: true,
            ..
        } => (Tone::Minor, reason.clone()),
        Event::Reopened { reason, .. } => (Tone::Plain, format!("reopened: {reason}")),
        Event::Asked {
            question: asked, ..
        } => {
            detail = Some(question(asked));
            (Tone::Odd, "waits for your answer".into())
        }
        Event::Answered { text, .. } => (Tone::Plain, format!("answered: {text}")),
        Event::Escalated {
            provider, model, ..
        } => (Tone::Odd, format!("escalated to {model} at {provider}")),
        Event::Failover {
            from, to, reason, ..
        } => (Tone::Odd, format!("moved from {from} to {to}: {reason}")),
        Event::Server {
            server,
            state,
            detail,
        } => match state {
            ServerState::Started => (Tone::Plain, format!("{server} was started: {detail}")),
            ServerState::Up => (Tone::Plain, format!("{server} is up: {detail}")),
            ServerState::Down => (
                Tone::Odd,
                format!("{server} is down, and is waited for: {detail}"),
            ),
            ServerState::Busy => (Tone::Odd, format!("{server} is busy: {detail}")),
            ServerState::SteppedDown | ServerState::Unknown => {
                (Tone::Odd, format!("{server}: {detail}"))
            }
        },
        Event::Restarted { actor, reason } => {
            (Tone::Odd, format!("the {actor} was restarted: {reason}"))
        }
        Event::Warning { text } => (Tone::Odd, format!("warning: {text}")),
        _ => return None,
    };
    Some(Line {
        tone,
        text: one_line(&redact(&text), 600),
        detail: detail.map(|detail| printable(&redact(&detail))),
    })
}
