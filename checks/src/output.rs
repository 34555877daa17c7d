//! Reads tests' results from the output of pytest, unittest, go test, cargo test, TAP, node:test, jest, vitest and mocha.

use crate::tests_run::{TestOutcome, TestsRun};
use regex::{Regex, RegexSet};
use smallcode_protocol::text::printable;
use std::{path::Path, sync::LazyLock};

const LONGEST_LINE: usize = 2000;

/// What a line is, if it has one of these forms.
#[derive(Clone, Copy)]
enum Form {
    /// The first group is the test.
    Test(TestOutcome),
    /// A list of counts, each with its word.
    Totals,
    /// unittest's count of all tests, and then its count of those that did not pass.
    Ran,
    Verdict,
    /// Go names a package after its tests, and gives no totals.
    Package,
}

use {Form::*, TestOutcome::*};

/// The first that matches counts.
const FORMS: &[(Form, &str)] = &[
    (Test(Passed), r"^(?:PASSED|XPASS) (\S+::.+?)(?: - .*)?$"),
    (Test(Failed), r"^(?:FAILED|ERROR|SUBFAILED\S*(?: \(.*?\))?) (\S+::.+?)(?: - .*)?$"),
    (Test(Skipped), r"^XFAIL (\S+::.+?)(?: - .*)?$"),
    (Totals, r"^=* ?((?:[0-9]+ [a-z ]+,? )+|no tests ran )in [0-9.]+ ?s"),
    (Test(Failed), r"^(?:FAIL|ERROR): (\S+ \(\S+\))"),
    (Test(Passed), r"^(\S+ \(\S+\)) \.\.\. ok$"),
    (Ran, r"^Ran ([0-9]+) tests? in "),
    (Verdict, r"^(?:OK|FAILED) \((.*=.*)\)$"),
    (Test(Passed), r"^--- PASS: (\S+)"),
    (Test(Failed), r"^--- FAIL: (\S+)"),
    (Test(Skipped), r"^--- SKIP: (\S+)"),
    (Package, r"^(?:ok|FAIL|\?) *\t(\S+)[\t ]"),
    (Test(Passed), r"^test (.+?)(?: \(line [0-9]+\))?(?: - [a-z ]+)? \.\.\. ok$"),
    (Test(Failed), r"^test (.+?)(?: \(line [0-9]+\))?(?: - [a-z ]+)? \.\.\. FAILED$"),
    (Test(Skipped), r"^test (.+?)(?: \(line [0-9]+\))?(?: - [a-z ]+)? \.\.\. ignored"),
    (Test(Failed), r"^---- (.+?)(?: \(line [0-9]+\))? stdout ----$"),
    (Totals, r"^test result: [a-zA-Z]+\. (.*)"),
    (Test(Skipped), r"^(?:not )?ok [0-9]+ (?:- )?(.+?) # (?:SKIP|TODO|skip|todo)"),
    (Test(Passed), r"^ok [0-9]+ (?:- )?(.+)"),
    (Test(Failed), r"^not ok [0-9]+ (?:- )?(.+)"),
    (Totals, r"^(?:#|ℹ) ((?:pass|fail) +[0-9]+)$"),
    (Test(Passed), r"^(?:✔|✓|√) (?:.* > )?(.+?)(?: \(?[0-9.]+ ?m?s\)?)?$"),
    (Test(Failed), r"^(?:✖|✕|×) (?:.* > )?(.*?[^:])(?: \(?[0-9.]+ ?m?s\)?)?$"),
    (Test(Skipped), r"^(?:○ skipped|﹣|↓) (?:.* > )?(.+?)(?: \(?[0-9.]+ ?m?s\)?)?(?: # .*)?$"),
    (Test(Failed), r"^(?:● (?:.* › )?|FAIL .* > )(.+)"),
    (Totals, r"^Tests:? +((?:[0-9]+ [a-z]+|no tests).*)"),
    (Totals, r"^([0-9]+ (?:passing|failing))(?: \(.*\))?$"),
    (Totals, r"^(No tests? (?:files )?(?:were )?found|(?:\[INFO\] )?No tests to run)"),
];

fn compiled(pattern: &str) -> String {
    pattern.replace(r"\S", "[^ \t]")
}

static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new(FORMS.iter().map(|(_, pattern)| compiled(pattern))).expect("the patterns are valid")
});
static EACH: LazyLock<Vec<std::sync::OnceLock<Regex>>> =
    LazyLock::new(|| FORMS.iter().map(|_| Default::default()).collect());

/// Variables that make runners name their passes, without a change to the command.
pub(crate) fn variables(worktree: &Path) -> Vec<(&'static str, String)> {
    let with = |name: &'static str, flag: &str| {
        (name, format!("{} {flag}", std::env::var(name).unwrap_or_default()).trim().into())
    };
    let mut variables = vec![with("PYTEST_ADDOPTS", "-rfEpxX")];
    if ["go.mod", "go.work"].iter().any(|manifest| worktree.join(manifest).exists()) {
        variables.push(with("GOFLAGS", "-v"));
    }
    variables
}

/// Reads one command's output as it comes.
#[derive(Default)]
pub(crate) struct OutputReader {
    tests: TestsRun,
    line: Vec<u8>,
    /// Go's tests whose package is yet to be named.
    unplaced: Vec<(String, TestOutcome)>,
}

impl OutputReader {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(piece.iter().take(LONGEST_LINE.saturating_sub(self.line.len())));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(crate) fn finish(mut self) -> TestsRun {
        self.end_line();
        self.tests
    }

    fn end_line(&mut self) {
        let line = printable(&String::from_utf8_lossy(&std::mem::take(&mut self.line)));
        let line = line.trim();
        // No form is one word, and most commands that are no tests print little else.
        let Some(at) = line.contains([' ', '\t']).then(|| ANY.matches(line).iter().next()).flatten() else { return };
        let (form, pattern) = FORMS[at];
        let pattern = EACH[at].get_or_init(|| Regex::new(&compiled(pattern)).expect("the pattern is valid"));
        let Some(subject) = pattern.captures(line).and_then(|found| found.get(1)).map(|found| found.as_str()) else {
            return;
        };
        match form {
            Test(outcome) if line.starts_with("--- ") => self.unplaced.push((subject.into(), outcome)),
            Test(_) if is_no_test(subject) => {}
            Test(outcome) => self.tests.name(subject, outcome),
            Totals => self.totals(subject),
            Ran => self.totals(&format!("{subject} passed")),
            Verdict => self.verdict(subject),
            Package => self.package(subject, line),
        }
    }

    /// `1 failed, 2 passed` or `pass 2`.
    fn totals(&mut self, counts: &str) {
        self.tests.is_reported = true;
        for part in counts.split([',', ';', '|', '(']).filter(|part| !part.contains("subtests")) {
            let count = part.split_whitespace().find_map(|word| word.parse::<u64>().ok()).unwrap_or(0);
            let says = |words: &[&str]| part.split_whitespace().any(|word| words.contains(&word));
            if says(&["passed", "pass", "passing", "xpassed"]) {
                self.tests.passed = self.tests.passed.saturating_add(count);
            } else if says(&["failed", "fail", "failing", "error", "errors"]) {
                self.tests.failed = self.tests.failed.saturating_add(count);
            }
        }
    }

    /// `failures=1, skipped=2`, all of which were counted as passes.
    fn verdict(&mut self, counts: &str) {
        for (word, count) in counts.split(", ").filter_map(|part| part.split_once('=')) {
            // Each subtest that fails is counted, and so there may be more failures than tests.
            let count = count.parse::<u64>().unwrap_or(0).min(self.tests.passed);
            self.tests.passed -= count;
            if matches!(word, "failures" | "errors") {
                self.tests.failed += count;
            }
        }
    }

    fn package(&mut self, package: &str, line: &str) {
        self.tests.is_reported |= !line.contains(" failed]");
        // Without `-v`, a package that passes stands for its tests.
        self.tests.passed +=
            u64::from(self.unplaced.is_empty() && line.starts_with("ok") && !line.contains("[no test"));
        for (test, outcome) in std::mem::take(&mut self.unplaced) {
            self.tests.name(&format!("{package}::{test}"), outcome);
            self.tests.passed += u64::from(outcome == Passed);
            self.tests.failed += u64::from(outcome == Failed);
        }
    }
}

/// Runners report a file, or a module that does not load, as they do a test.
fn is_no_test(name: &str) -> bool {
    let first = name.split(' ').next().unwrap_or(name);
    let is_file = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx"].iter().any(|end| first.ends_with(end));
    is_file || name.contains("_FailedTest") || ["Test suite failed to run", "Console"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> TestsRun {
        let mut reader = OutputReader::default();
        output.as_bytes().chunks(7).for_each(|chunk| reader.push(chunk));
        reader.finish()
    }

    /// Each file is a real runner's output for one pass, one failure named `bad` and one skip.
    #[test]
    fn every_runners_output_gives_its_failure_and_its_totals() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/output");
        let files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(files.len() >= 8);
        for file in files {
            let tests = read(&std::fs::read_to_string(&file).unwrap());
            let failed: Vec<_> = tests.with(Failed).collect();
            assert!(failed.len() == 1 && failed[0].to_lowercase().contains("bad"), "{file:?}: {tests:?}");
            assert!(tests.with(Passed).all(|test| test.to_lowercase().contains("good")), "{file:?}: {tests:?}");
            assert_eq!((tests.passed, tests.failed), (1, 1), "{file:?}");
        }
    }

    #[test]
    fn a_run_without_tests_is_told_from_a_command_that_is_no_runner() {
        for output in [
            "no tests ran in 0.01s",
            "=== 2 skipped in 0.01s ===",
            "Ran 1 test in 0.000s\n\nOK (skipped=1)",
            "?   \texample.test/a\t[no test files]",
            "ok  \texample.test/a\t0.002s [no tests to run]",
            "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s",
            "# pass 0\n# fail 0",
            "No tests found, exiting with code 0",
            "  0 passing (1ms)",
        ] {
            assert!(read(output).ran_none(), "{output}");
        }
        assert!(!read("All checks passed!").ran_none() && !read("ok  \texample.test/a\t(cached)").ran_none());
    }
}
