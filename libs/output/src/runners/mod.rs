//! Reads tests' results from a command's output as it comes. Every runner's reader hears every line, since a script
//! may start any of them.

mod cargo;
mod go;
mod jest;
mod line;
mod mocha;
mod node;
mod pytest;
mod unittest;

use crate::tests_run::TestsRun;
use line::Runner;
use smallcode_protocol::text::printable;

const LONGEST_LINE: usize = 2000;
/// What jest, vitest, CTest and Maven say in place of totals.
const FOUND_NONE: [&str; 4] = [
    "No tests found",
    "No test files found",
    "No tests were found",
    "No tests to run",
];

pub struct TestReader {
    /// Each with what it has found.
    runners: Vec<(Box<dyn Runner>, TestsRun)>,
    line: Vec<u8>,
    found_none: bool,
}

impl Default for TestReader {
    fn default() -> Self {
        let runners: [Box<dyn Runner>; 7] = [
            Box::new(pytest::Pytest::default()),
            Box::new(unittest::Unittest::default()),
            Box::new(go::Go::default()),
            Box::new(cargo::Cargo::default()),
            Box::new(node::Node::default()),
            Box::new(jest::Jest::default()),
            Box::new(mocha::Mocha::default()),
        ];
        Self {
            runners: runners
                .into_iter()
                .map(|runner| (runner, TestsRun::default()))
                .collect(),
            line: Vec::new(),
            found_none: false,
        }
    }
}

impl TestReader {
    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(
                piece
                    .iter()
                    .take(LONGEST_LINE.saturating_sub(self.line.len())),
            );
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub fn finish(mut self) -> TestsRun {
        self.end_line();
        let mut all = TestsRun {
            is_reported: self.found_none,
            ..TestsRun::default()
        };
        for (mut runner, mut tests) in self.runners {
            runner.finish(&mut tests);
            // Runners share some marks, so names count only from one that has also summed up.
            if tests.is_reported {
                all.add(tests);
            }
        }
        all
    }

    fn end_line(&mut self) {
        let line = printable(&String::from_utf8_lossy(&self.line));
        self.line.clear();
        let text = line.trim();
        self.found_none |= FOUND_NONE
            .iter()
            .any(|words| text.trim_start_matches("[INFO] ").starts_with(words));
        if !text.is_empty() {
            let line = line::Line {
                text,
                indentation: line.len() - line.trim_start().len(),
            };
            self.runners
                .iter_mut()
                .for_each(|(runner, tests)| runner.read(line, tests));
        }
    }
}
