//! `cargo test` and `cargo nextest`.

use super::line::{Line, Runner, add_totals};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

#[derive(Default)]
pub(super) struct Cargo {
    /// The program under test. Two of them may have tests of one name.
    target: Option<String>,
    /// nextest repeats a failing test's own report, which must not count twice.
    is_nextest: bool,
}

impl Runner for Cargo {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        if text.starts_with("Starting ") && text.contains(" across ") {
            self.is_nextest = true;
        } else if let Some(summary) = text.strip_prefix("Summary [") {
            add_totals(
                tests,
                summary.split_once(": ").map_or("", |(_, counts)| counts),
            );
            self.is_nextest = false;
        } else if self.is_nextest {
            if let Some((test, outcome)) = nextest_entry(text) {
                tests.name(test, outcome);
            }
        } else if let Some(program) = text
            .strip_prefix("Running ")
            .and_then(|rest| rest.rsplit_once("/deps/"))
        {
            self.target = program.1.rsplit_once('-').map(|(name, _hash)| name.into());
        } else if let Some(name) = text.strip_prefix("Doc-tests ") {
            self.target = Some(name.into());
        } else if let Some(counts) = text.strip_prefix("test result: ") {
            add_totals(tests, counts);
        } else if let Some((path, outcome)) = libtest_entry(text) {
            tests.name_in_turn(self.test_name(path), outcome);
        } else if let Some(path) = text
            .strip_prefix("---- ")
            .and_then(|rest| rest.strip_suffix(" stdout ----"))
        {
            // With `-q`, or when a test's output breaks its line, a failure is named only here.
            let test = self.test_name(path);
            if !tests
                .first_failures
                .iter()
                .any(|known| known.suites == test.suites && known.name == test.name)
            {
                tests.name(test, TestOutcome::Failed);
            }
        }
    }
}

impl Cargo {
    fn test_name(&self, path: &str) -> TestName {
        // A doctest is named with its line, which moves.
        let path = path
            .split(" (line ")
            .next()
            .unwrap_or(path)
            .trim_end_matches(" - should panic");
        TestName::within(
            None,
            self.target.as_deref().into_iter().chain(path.split("::")),
        )
    }
}

/// From `test a::b ... ok`.
fn libtest_entry(text: &str) -> Option<(&str, TestOutcome)> {
    match text.strip_prefix("test ")?.split_once(" ... ")? {
        (path, "ok") => Some((path, TestOutcome::Passed)),
        (path, "FAILED") => Some((path, TestOutcome::Failed)),
        (path, outcome) => outcome
            .starts_with("ignored")
            .then_some((path, TestOutcome::Skipped)),
    }
}

/// From `PASS [   0.011s] (1/2) sums::twice a::b`.
fn nextest_entry(text: &str) -> Option<(TestName, TestOutcome)> {
    let (status, rest) = text.split_once(" [")?;
    let outcome = match status {
        "PASS" | "LEAK" => TestOutcome::Passed,
        "SKIP" => TestOutcome::Skipped,
        "FAIL" | "TIMEOUT" | "ABORT" | "LEAK-FAIL" => TestOutcome::Failed,
        _ if status.starts_with("SIG") => TestOutcome::Failed,
        // Only a test's last try counts, which the summary repeats.
        _ => return None,
    };
    let mut words = rest.split_once(']')?.1.split_whitespace();
    let path = words.next_back()?;
    let program = words.next_back()?;
    Some((
        TestName::within(None, std::iter::once(program).chain(path.split("::"))),
        outcome,
    ))
}
