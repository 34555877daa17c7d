//! A command's output, shortened around its failures.

use crate::diagnostics::diagnostics;
use crate::line::{LONGEST_LINE, LineKind};
use smallcode_protocol::mending::{count_rules, rules_in_words};
use smallcode_protocol::text::one_line;
use smallcode_protocol::text::{clip, last_lines};
use smallcode_protocol::wording::counted;
use std::collections::{BTreeSet, HashSet};

/// The last lines, where tools sum up.
const SUMMARY_LINES: usize = 3;
/// How far from a failure its context reaches.
const REACH: usize = 40;
const GAP: &str = "[…]";

/// At most about `limit` bytes: the failures, the summary, and then the lines nearest to a failure.
pub fn shorten(output: &str, limit: usize) -> String {
    if output.len() <= limit {
        return output.to_owned();
    }
    let lines: Vec<_> = output.lines().collect();
    let kinds: Vec<_> = lines.iter().map(|line| LineKind::of(line)).collect();
    let mut distinct = HashSet::new();
    let failures: Vec<_> = (0..lines.len())
        .filter(|at| kinds[*at] <= LineKind::Failure && distinct.insert(lines[*at]))
        .collect();
    if failures.is_empty() {
        return clip(output, limit);
    }
    let mut selection = Selection {
        lines: &lines,
        chosen: BTreeSet::new(),
        used: 0,
    };
    selection.take_within((0..lines.len()).rev().take(SUMMARY_LINES), limit / 5);
    let (causes, names): (Vec<_>, Vec<_>) = failures
        .iter()
        .partition(|at| kinds[**at] == LineKind::Cause);
    selection.take_within(causes.into_iter(), limit * 3 / 5);
    selection.take_within(names.into_iter(), limit * 3 / 4);
    let anchors: Vec<_> = failures
        .into_iter()
        .filter(|at| selection.chosen.contains(at))
        .collect();
    let around = |distance: usize| {
        anchors
            .iter()
            .flat_map(move |at| [at + distance, at.wrapping_sub(distance)])
    };
    let says_something = |at: &usize| kinds.get(*at).is_some_and(|kind| *kind != LineKind::Pass);
    selection.take_within((1..=REACH).flat_map(around).filter(says_something), limit);
    selection.text()
}

/// Why a command failed, on one line, for a person. A checker's own output quotes code between its messages.
pub fn gist(output: &str, limit: usize) -> String {
    let listed = diagnostics(output);
    let is_of_rules = listed
        .iter()
        .all(|one| !one.rule.is_empty() && !one.rule.contains(' '));
    let Some(first) = listed.first().filter(|_| is_of_rules) else {
        return one_line(&causes(output, 3), limit);
    };
    let rules = rules_in_words(&count_rules(listed.iter().map(|one| (&*one.rule, 1))));
    let count = counted(listed.len(), "diagnostic");
    one_line(&format!("{count} ({rules}), first {first}"), limit)
}

/// The few lines that say most nearly what went wrong first.
pub fn causes(output: &str, count: usize) -> String {
    let lines: Vec<_> = output
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .collect();
    let mut causes = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        // A Rust panic has its message on the next line, and Gradle on the next two.
        let follows = |heading: &str, reach: usize| {
            lines[at.saturating_sub(reach)..at]
                .iter()
                .any(|line| line.contains(heading))
        };
        let is_announced = follows("panicked at", 1)
            || (follows("* What went wrong:", 2) && !line.starts_with('*'));
        if (is_announced || LineKind::of(line) == LineKind::Cause) && !causes.contains(line) {
            causes.push(line);
        }
        if causes.len() == count {
            break;
        }
    }
    if causes.is_empty() {
        last_lines(output, count)
    } else {
        causes.join("\n")
    }
}

/// The lines that a shortened output keeps so far.
struct Selection<'a> {
    lines: &'a [&'a str],
    chosen: BTreeSet<usize>,
    used: usize,
}

impl Selection<'_> {
    /// Takes lines in order, until one would bring the total above `limit`.
    fn take_within(&mut self, wanted: impl Iterator<Item = usize>, limit: usize) {
        for at in wanted {
            if self.chosen.contains(&at) {
                continue;
            }
            let has_neighbour =
                self.chosen.contains(&(at + 1)) || self.chosen.contains(&at.wrapping_sub(1));
            let cost = self.lines[at].len().min(LONGEST_LINE)
                + 1
                + if has_neighbour { 0 } else { GAP.len() + 1 };
            if self.used + cost > limit && !self.chosen.is_empty() {
                return;
            }
            self.used += cost;
            self.chosen.insert(at);
        }
    }

    fn text(&self) -> String {
        let mut shown = Vec::new();
        let mut next = 0;
        for &at in &self.chosen {
            if at > next {
                shown.push(GAP.to_owned());
            }
            let (kept, cut) =
                self.lines[at].split_at(self.lines[at].floor_char_boundary(LONGEST_LINE));
            shown.push(format!("{kept}{}", if cut.is_empty() { "" } else { "…" }));
            next = at + 1;
        }
        shown.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_amid_passes_is_kept_with_the_summary() {
        for (pass, failure) in [
            (
                "--- PASS: TestErrorN (0.00s)",
                "    total_test.go:12: got 41, want 42\n--- FAIL: TestTotal (0.00s)",
            ),
            (
                "test failed_N ... ok",
                "thread 'total' panicked at src/a.rs:3:5:\ngot 41, want 42",
            ),
            (
                "✔ case N (1ms)",
                "✖ total (2ms)\n  AssertionError [ERR_ASSERTION]: got 41, want 42",
            ),
            (
                "tests/a.py::test_N PASSED",
                "____ test_total ____\n>       assert total() == 42\nE       assert 41 == 42",
            ),
            ("note: step N", "src/a.c:3:1: error: expected ';'"),
        ] {
            let passes: String = (0..500)
                .map(|at| pass.replace('N', &at.to_string()) + "\n")
                .collect();
            let short = shorten(&format!("{passes}{failure}\n{passes}1 of 1001"), 600);
            assert!(
                short.contains(failure) && short.ends_with("1 of 1001") && short.len() <= 610,
                "{short}"
            );
        }
    }

    #[test]
    fn the_cause_is_preferred_to_the_last_lines() {
        assert_eq!(
            causes("start\nValueError: no\n\nRan 1 test\nFAILED (errors=1)", 2),
            "ValueError: no"
        );
        let maven = "[ERROR] Unknown packaging\n[ERROR] \n[ERROR] [Help 1] http://example.com/BuildException";
        assert_eq!(causes(maven, 2), "[ERROR] Unknown packaging");
        let gradle = "* What went wrong:\nA problem occurred.\n> No such property\n\n* Try:\n> Run\nBUILD FAILED";
        assert_eq!(causes(gradle, 3), "A problem occurred.\n> No such property");
        assert_eq!(causes("one\ntwo\nthree", 2), "two\nthree");
    }

    #[test]
    fn a_checkers_gist_names_its_rules_and_quotes_no_code() {
        let ruff =
            "a.py:209:5: SIM115 Use a context manager\n209 | except OSError as e:\nFound 1 error.";
        assert_eq!(
            gist(ruff, 200),
            "1 diagnostic (1 SIM115), first a.py:209: SIM115 Use a context manager"
        );
    }
}
