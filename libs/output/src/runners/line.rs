//! What the readers of all runners share.

use crate::tests_run::{TestOutcome, TestsRun};

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// Without white space at its ends.
    pub(super) text: &'a str,
    pub(super) indentation: usize,
}

/// The reader of one runner's output.
pub(super) trait Runner: Send {
    fn read(&mut self, line: Line, tests: &mut TestsRun);

    fn finish(&mut self, _tests: &mut TestsRun) {}
}

/// Adds counts such as `1 failed, 2 passed` or `pass 2`.
pub(super) fn add_totals(tests: &mut TestsRun, counts: &str) {
    tests.is_reported = true;
    for part in counts
        .split([',', ';', '|', '(', ')'])
        .filter(|part| !part.contains("subtests"))
    {
        let count = part.split_whitespace().find_map(|word| word.parse().ok());
        let outcome = part.split_whitespace().find_map(|word| match word {
            "passed" | "pass" | "passing" | "xpassed" => Some(TestOutcome::Passed),
            "failed" | "fail" | "failing" | "error" | "errors" | "cancelled" | "timed" => {
                Some(TestOutcome::Failed)
            }
            "skipped" | "ignored" | "pending" | "todo" | "xfailed" => Some(TestOutcome::Skipped),
            _ => None,
        });
        if let Some((outcome, count)) = outcome.zip(count) {
            tests.tally(outcome, count);
        }
    }
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A title without the time behind it, such as ` 3ms` or ` (1.5 s)`.
pub(super) fn without_time(title: &str) -> &str {
    let Some(rest) = title.trim_end_matches(')').strip_suffix('s') else {
        return title;
    };
    let number = rest.trim_end_matches('m').trim_end();
    let before = number.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let name = before.strip_suffix(" (").or(before.strip_suffix(' '));
    name.filter(|_| before.len() < number.len())
        .unwrap_or(title)
}

/// Runners of JavaScript report a file that does not load as they do a test.
pub(super) fn is_script_file(name: &str) -> bool {
    [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"]
        .iter()
        .any(|end| name.ends_with(end))
}
