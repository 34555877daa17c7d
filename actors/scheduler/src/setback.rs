//! A task's last failure, for the next attempt and for the user.

use smallcode_output::causes;
use smallcode_protocol::text::one_line;

const GIST_BYTES: usize = 220;

/// What failed, and what that printed.
pub(crate) struct Setback {
    pub(crate) reason: String,
    pub(crate) output: String,
}

impl Setback {
    /// For the next attempt.
    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.reason, self.output)
            .trim_end()
            .into()
    }

    /// On one line, with the most telling of the output.
    pub(crate) fn gist(&self) -> String {
        match one_line(&causes(&self.output, 3), GIST_BYTES) {
            cause if cause.is_empty() => self.reason.clone(),
            cause => format!("{}: {cause}", self.reason),
        }
    }
}
