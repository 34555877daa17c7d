//! Reads a JUnit report.

use crate::tests_run::{TestName, TestOutcome, TestsRun};
use junit_parser::{TestStatus, TestSuite};
use std::io::BufRead;

/// `None` for any other XML.
pub fn read_junit(report: impl BufRead) -> Option<TestsRun> {
    let mut tests = TestsRun::default();
    for suite in junit_parser::from_reader(report).ok()?.suites {
        add(&mut tests, suite);
    }
    tests.is_reported.then_some(tests)
}

fn add(tests: &mut TestsRun, suite: TestSuite) {
    tests.is_reported = true;
    for case in suite.cases {
        let outcome = match case.status {
            TestStatus::Success => TestOutcome::Passed,
            TestStatus::Skipped(_) => TestOutcome::Skipped,
            _ => TestOutcome::Failed,
        };
        let written = case.original_name;
        let (name, arguments) = written.split_at(written.find(['(', '[']).unwrap_or(written.len()));
        let suites = case.classname.iter().flat_map(|class| class.split('.'));
        tests.name_in_turn(
            TestName {
                case: arguments.into(),
                ..TestName::within(None, suites.chain([name]))
            },
            outcome,
        );
        tests.tally(outcome, 1);
    }
    for inner in suite.suites {
        add(tests, inner);
    }
}
