//! What comes of a tool call.

use smallcode_editor::Answer;

/// What a call did to the files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Looked,
    Edited,
    FailedToEdit,
}

/// The words for the model.
pub(super) fn told(answer: Answer) -> String {
    let (Answer::Text(text)
    | Answer::Refused(text)
    | Answer::Stale { message: text, .. }
    | Answer::Changed { message: text, .. }) = answer;
    if text.is_empty() {
        "(empty)".into()
    } else {
        text
    }
}
