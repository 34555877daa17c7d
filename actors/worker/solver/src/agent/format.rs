//! All that differs between a model that calls tools and one that writes code blocks.

use crate::limits::Shown;
use smallcode_llm::parse::{Reading, read_blocks, read_calls};
use smallcode_llm::{CallFormat, Reply};
use smallcode_output::shorten;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{Call, Failure};
use smallcode_protocol::doubt::Doubt;

pub(super) fn read(job: &Job, format: CallFormat, reply: &Reply) -> Reading {
    match format {
        CallFormat::Blocks => read_blocks(
            reply,
            &job.task.declared_files(),
            job.task.only_file().is_some(),
        ),
        CallFormat::Native | CallFormat::Schema => read_calls(reply),
    }
}

/// The edits in the code blocks of a model that should have called a tool. `likely` is the file of the best suspect.
pub(super) fn stray_blocks(job: &Job, reply: &Reply, likely: Option<&str>) -> Vec<Call> {
    let calls = read(job, CallFormat::Blocks, reply).calls;
    match likely {
        Some(path) if calls.is_empty() => read_blocks(reply, &[path.into()], true).calls,
        _ => calls,
    }
}

/// Whether a reply that changed something is also a claim to have finished.
pub(super) fn implies_finish(format: CallFormat) -> bool {
    format == CallFormat::Blocks
}

/// Constrained decoding always yields a call, so there only a deed shows that the model can use tools.
pub(super) fn shows_ability(format: CallFormat, has_called: bool, has_acted: bool) -> bool {
    has_acted || (format == CallFormat::Native && has_called)
}

/// Tells the model why it is not done.
pub(super) fn feedback(
    format: CallFormat,
    shown: &Shown,
    Failure { reason, detail, .. }: &Failure,
) -> String {
    match format {
        CallFormat::Blocks => {
            format!(
                "That fails:\n{}\n\nReply with the corrected code.",
                shorten(
                    format!("{reason}\n{detail}").trim(),
                    shown.feedback_in_blocks
                )
            )
        }
        CallFormat::Native | CallFormat::Schema => {
            format!("Not done: {reason}\n{}", shorten(detail, shown.tool_result))
                .trim_end()
                .into()
        }
    }
}

/// A model that can only write files, and wrote the same ones again, has nothing more to offer.
pub(super) fn is_spent(format: CallFormat, earlier: Option<&Failure>, refusal: &Failure) -> bool {
    format == CallFormat::Blocks && earlier.is_some_and(|earlier| earlier.diff == refusal.diff)
}

/// Tells the model what is doubtful about work that passed.
pub(super) fn doubts<'a>(format: CallFormat, doubts: impl Iterator<Item = &'a Doubt>) -> String {
    let doubts: String = doubts.map(|doubt| format!("\n- {doubt}")).collect();
    let request = match format {
        CallFormat::Blocks => "Reply with code that does the task without that.",
        CallFormat::Native | CallFormat::Schema => {
            "Do the task without that. If the task asks for it, call finish again, and a person will decide."
        }
    };
    format!("The check passes, but the work is in doubt:{doubts}\n{request}")
}

/// The reason, if the model's last words say that the task cannot be done.
pub(super) fn impossibility(words: &str) -> Option<&str> {
    words
        .trim_start_matches(['*', ' ', '\n'])
        .strip_prefix("CANNOT:")
        .map(|why| why.trim_start_matches('*').trim())
}
