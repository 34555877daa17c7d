//! A task's last failure, for the next attempt and for the user.

use smallcode_output::gist;
use std::collections::HashSet;

const GIST_BYTES: usize = 220;
/// A shorter line of code could be any output.
const SHORTEST_QUOTE: usize = 8;

/// What failed, and what that printed.
pub(crate) struct Setback {
    pub(crate) reason: String,
    pub(crate) output: String,
}

impl Setback {
    /// The output loses the lines that quote what the failed `diff` had added, since that code is gone.
    pub(crate) fn of_lost_work(reason: String, output: &str, diff: &str) -> Self {
        let added = diff
            .lines()
            .filter(|line| !line.starts_with("+++"))
            .filter_map(|line| line.strip_prefix('+'));
        let added: HashSet<_> = added
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST_QUOTE)
            .collect();
        let is_quote = |line: &str| {
            let after_margin = line.rsplit_once(['|', '>']).map(|(_, code)| code);
            let after_place = line.split_once(": ").map(|(_, code)| code);
            [
                line.strip_prefix(['>', ' ', '\t']),
                after_margin,
                after_place,
            ]
            .into_iter()
            .flatten()
            .any(|code| added.contains(code.trim()))
        };
        let output = output
            .split_inclusive('\n')
            .filter(|line| !is_quote(line))
            .collect();
        Self { reason, output }
    }

    /// For the next attempt.
    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.reason, self.output)
            .trim_end()
            .into()
    }

    /// On one line, with the most telling of the output.
    pub(crate) fn gist(&self) -> String {
        match gist(&self.output, GIST_BYTES) {
            cause if cause.is_empty() => self.reason.clone(),
            cause => format!("{}: {cause}", self.reason),
        }
    }
}
