//! `go test`, as text and as JSON. It names a package after its tests, and gives no totals.

use super::line::{Line, Runner};
use crate::tests_run::{TestName, TestOutcome, TestsRun};
use serde::Deserialize;

#[derive(Default)]
pub(super) struct Go {
    /// The tests whose package is yet to be named.
    unplaced: Vec<(String, TestOutcome)>,
    is_verbose: bool,
}

/// A line of `go test -json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: Option<String>,
}

impl Runner for Go {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        if text.starts_with("{\"Time\"") {
            if let Ok(event) = serde_json::from_str(text) {
                add_event(tests, event);
            }
        } else if let Some(ended) = ended_test(text) {
            self.unplaced.push(ended);
        } else if text.starts_with("=== RUN") {
            self.is_verbose = true;
        } else if let Some((verdict, rest)) = text.split_once('\t')
            && matches!(verdict.trim_end(), "ok" | "FAIL" | "?")
        {
            self.end_package(tests, verdict.trim_end(), rest);
        }
    }
}

impl Go {
    fn end_package(&mut self, tests: &mut TestsRun, verdict: &str, rest: &str) {
        // The package did not build.
        if rest.ends_with(" failed]") {
            return;
        }
        tests.is_reported = true;
        if !self.is_verbose && !rest.contains("[no test") {
            // A package that passes stands for its tests.
            tests.hides_passes = true;
            tests.tally(TestOutcome::Passed, u64::from(verdict == "ok"));
        }
        let package = rest.split_whitespace().next().unwrap_or_default();
        for (test, outcome) in self.unplaced.drain(..) {
            add_test(tests, package, &test, outcome);
        }
    }
}

/// From `--- FAIL: TestA (0.00s)`. It follows a test's own output on one line, if that had no line break at its end.
fn ended_test(text: &str) -> Option<(String, TestOutcome)> {
    let (_, rest) = text.rsplit_once("--- ")?;
    let (word, rest) = rest.split_once(": ")?;
    Some((rest.split(' ').next()?.into(), outcome(word)?))
}

fn outcome(word: &str) -> Option<TestOutcome> {
    match word {
        "PASS" | "pass" => Some(TestOutcome::Passed),
        "SKIP" | "skip" => Some(TestOutcome::Skipped),
        "FAIL" | "fail" => Some(TestOutcome::Failed),
        _ => None,
    }
}

fn add_event(
    tests: &mut TestsRun,
    Event {
        action,
        package,
        test,
    }: Event,
) {
    match (outcome(&action), test) {
        (Some(outcome), Some(test)) => add_test(tests, &package, &test, outcome),
        (Some(TestOutcome::Passed | TestOutcome::Skipped), None) => tests.is_reported = true,
        _ => {}
    }
}

fn add_test(tests: &mut TestsRun, package: &str, test: &str, outcome: TestOutcome) {
    let (name, case) = test.split_at(test.find('/').unwrap_or(test.len()));
    // With `-count`, one test runs several times.
    tests.name_in_turn(
        TestName {
            case: case.into(),
            ..TestName::within(None, [package, name])
        },
        outcome,
    );
    tests.tally(outcome, 1);
}
