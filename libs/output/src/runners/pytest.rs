//! pytest: its short summary names tests, and its last line counts them.

use super::line::{Line, Runner, add_totals, is_number};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

#[derive(Default)]
pub(super) struct Pytest {
    /// The counts of the progress marks since the last totals. At `-qq` there are no others.
    marks: TestsRun,
    has_summary: bool,
}

impl Runner for Pytest {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        if let Some(counts) = totals(text) {
            add_totals(tests, counts);
            *self = Self::default();
        } else if let Some(marks) = progress(text) {
            marks
                .chars()
                .filter_map(marked)
                .for_each(|outcome| self.marks.tally(outcome, 1));
        } else if let Some((outcome, id)) = summary_entry(text) {
            self.has_summary |= id.contains("::");
            let is_new = id.contains("::") && tests.name(TestName::parse(id), outcome);
            // A test can fail and then break in its teardown, and a module can fail to load.
            if outcome == TestOutcome::Failed && !is_new {
                tests.failures_named += 1;
            }
        }
    }

    fn finish(&mut self, tests: &mut TestsRun) {
        if self.marks.is_reported {
            tests.add(std::mem::take(&mut self.marks));
        } else if self.has_summary && !tests.is_reported {
            for outcome in tests.named.values().copied().collect::<Vec<_>>() {
                tests.tally(outcome, 1);
            }
        }
    }
}

/// The counts in `== 1 failed, 2 passed in 0.04s ==`.
fn totals(text: &str) -> Option<&str> {
    let (counts, time) = text.trim_matches(['=', ' ']).rsplit_once(" in ")?;
    let is_count = |part: &str| {
        let (number, word) = part.split_once(' ').unwrap_or_default();
        is_number(number)
            && word
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b' ')
    };
    let is_time = time
        .split(' ')
        .next()?
        .trim_end_matches('s')
        .parse::<f64>()
        .is_ok();
    let names_outcome = ["pass", "fail", "error", "skip", "deselect", "warning"]
        .iter()
        .any(|word| counts.contains(word));
    let are_counts =
        counts == "no tests ran" || (names_outcome && counts.split(", ").all(is_count));
    (is_time && are_counts).then_some(counts)
}

/// The marks in `tests/a.py ..F   [ 40%]`.
fn progress(text: &str) -> Option<&str> {
    let (before, _) = text.strip_suffix("%]")?.rsplit_once('[')?;
    before.split_whitespace().next_back().filter(|marks| {
        marks
            .chars()
            .all(|mark| marked(mark).is_some() || ",u-R".contains(mark))
    })
}

fn marked(mark: char) -> Option<TestOutcome> {
    match mark {
        '.' | 'X' => Some(TestOutcome::Passed),
        's' | 'x' => Some(TestOutcome::Skipped),
        'F' | 'E' => Some(TestOutcome::Failed),
        _ => None,
    }
}

/// The outcome and the id in `FAILED a.py::test_b[1 - 2] - assert 0`.
fn summary_entry(text: &str) -> Option<(TestOutcome, &str)> {
    let (word, mut rest) = text.split_once(' ')?;
    let outcome = match word {
        "PASSED" | "XPASS" => TestOutcome::Passed,
        "XFAIL" => TestOutcome::Skipped,
        "FAILED" | "ERROR" => TestOutcome::Failed,
        _ if word.starts_with("SUBFAILED") => {
            // The subtest's own description comes before the id.
            let file_end = text.find("::")?;
            rest = &text[text[..file_end].rfind(' ')? + 1..];
            TestOutcome::Failed
        }
        _ => return None,
    };
    let is_outside_brackets =
        |at: &usize| rest[..*at].matches('[').count() <= rest[..*at].matches(']').count();
    let end = rest
        .match_indices(" - ")
        .map(|(at, _)| at)
        .find(is_outside_brackets);
    let id = &rest[..end.unwrap_or(rest.len())];
    (id.contains("::") || id.ends_with(".py")).then_some((outcome, id))
}
