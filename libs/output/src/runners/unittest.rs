//! Python's unittest. It names its failures, and with `-v` most of its passes.

use super::line::{Line, Runner};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

#[derive(Default)]
pub(super) struct Unittest {
    /// A test with a docstring has its outcome on the next line.
    started: Option<TestName>,
    /// How many the last run had, until its verdict says how they ended.
    ran: Option<u64>,
}

impl Runner for Unittest {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        if let Some(count) = text
            .strip_prefix("Ran ")
            .and_then(|rest| rest.split_once(" test"))
        {
            self.ran = count.0.parse().ok();
        } else if let Some(ran) = self.ran.take_if(|_| {
            text.starts_with("OK") || text.starts_with("FAILED") || text == "NO TESTS RAN"
        }) {
            add_verdict(tests, ran, text);
        } else if let Some(failed) = text
            .strip_prefix("FAIL: ")
            .or(text.strip_prefix("ERROR: "))
            .and_then(test_name)
        {
            // A module that does not load is no test, and one test may fail in many subtests.
            let is_test = failed
                .suites
                .last()
                .is_none_or(|class| class != "_FailedTest");
            if !(is_test && tests.name(failed, TestOutcome::Failed)) {
                tests.failures_named += 1;
            }
        } else {
            let test = test_name(text).or(self.started.take());
            match (test, text.rsplit_once(" ... ").map(|(_, outcome)| outcome)) {
                (Some(test), Some("ok")) => _ = tests.name(test, TestOutcome::Passed),
                (Some(test), Some(outcome)) if outcome.starts_with("skipped") => {
                    _ = tests.name(test, TestOutcome::Skipped)
                }
                (test, None) if text.ends_with(')') => self.started = test,
                _ => {}
            }
        }
    }

    fn finish(&mut self, tests: &mut TestsRun) {
        if let Some(ran) = self.ran {
            add_verdict(tests, ran, "");
        }
    }
}

/// From `test_b (a.A.test_b)`, or `test_b (a.A)` as before Python 3.11.
fn test_name(text: &str) -> Option<TestName> {
    let (name, rest) = text.split_once(" (")?;
    let (path, _) = rest.split_once(')')?;
    if name.contains(' ') || path.contains(' ') {
        return None;
    }
    let suites = path
        .strip_suffix(name)
        .unwrap_or(path)
        .trim_end_matches('.');
    Some(TestName::within(None, suites.split('.').chain([name])))
}

/// `verdict` is such as `FAILED (failures=1, skipped=2)`.
fn add_verdict(tests: &mut TestsRun, ran: u64, verdict: &str) {
    let mut passed = ran;
    for (word, count) in verdict
        .split(['(', ',', ')'])
        .filter_map(|part| part.trim().split_once('='))
    {
        // Each subtest that fails is counted, and so there may be more failures than tests.
        let count = count.parse::<u64>().unwrap_or(0).min(passed);
        passed -= count;
        let has_failed = matches!(word, "failures" | "errors");
        tests.tally(
            if has_failed {
                TestOutcome::Failed
            } else {
                TestOutcome::Skipped
            },
            count,
        );
    }
    tests.tally(TestOutcome::Passed, passed);
}
