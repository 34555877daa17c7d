//! What comes of a tool call.

use smallcode_editor::Answer;
use smallcode_llm::Endpoint;

const MAX_RESULT_BYTES: usize = 16_000;

/// What a call did to the files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Looked,
    Edited,
    FailedToEdit,
}

/// About a fifth of the window, in bytes.
pub(crate) fn result_limit(endpoint: &Endpoint) -> usize {
    (endpoint.window * 3 / 5).min(MAX_RESULT_BYTES)
}

/// The words for the model.
pub(super) fn told(answer: Answer) -> String {
    let (Answer::Text(text)
    | Answer::Refused(text)
    | Answer::Stale { message: text, .. }
    | Answer::Changed { message: text, .. }) = answer;
    if text.is_empty() { "(empty)".into() } else { text }
}
