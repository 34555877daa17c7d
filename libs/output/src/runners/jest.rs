//! jest and vitest. Only lines that give a test's whole path are read, since titles repeat.

use super::line::{Line, Runner, add_totals, is_script_file, without_time};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

#[derive(Default)]
pub(super) struct Jest {
    /// The file that jest is reporting on.
    file: Option<String>,
}

impl Runner for Jest {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        let Some((mark, rest)) = text.split_once(' ') else {
            return;
        };
        let rest = rest.trim_start();
        match mark {
            "Tests:" | "Tests" if is_totals(rest) => add_totals(tests, rest),
            "FAIL" | "✓" | "↓" if rest.contains(" > ") => {
                let outcome = match mark {
                    "FAIL" => TestOutcome::Failed,
                    "✓" => TestOutcome::Passed,
                    _ => TestOutcome::Skipped,
                };
                let path = if mark == "✓" {
                    without_time(rest)
                } else {
                    rest
                };
                if let Some((file, titles)) = path
                    .split_once(" > ")
                    .filter(|(file, _)| is_script_file(file))
                {
                    tests.name(TestName::within(Some(file), titles.split(" > ")), outcome);
                }
            }
            "PASS" | "FAIL" if is_script_file(without_time(rest)) => {
                self.file = Some(without_time(rest).into())
            }
            "●" if !["Test suite failed to run", "Console"].contains(&rest) => {
                tests.name(
                    TestName::within(self.file.as_deref(), rest.split(" › ")),
                    TestOutcome::Failed,
                );
            }
            _ => {}
        }
    }
}

fn is_totals(text: &str) -> bool {
    let counts = text.starts_with(|c: char| c.is_ascii_digit())
        && (text.ends_with(" total") || text.ends_with(')'));
    counts || text == "no tests"
}
