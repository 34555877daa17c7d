//! The tests that a check ran, and how two such runs compare.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

const MAX_NAMED: usize = 100_000;
const FAILURES_KEPT: usize = 40;

/// How one test ended, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed,
}

/// A test, with as much around it as its runner tells.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestName {
    pub file: Option<String>,
    /// Its package, module, class or `describe`, from the outermost.
    pub suites: Vec<String>,
    /// That of its function, or its title.
    pub name: String,
    /// What tells it from other runs of the same function, such as `[3]` or `/leap`.
    pub case: String,
}

impl TestName {
    /// From its suites and then its name.
    pub(crate) fn within<'a>(file: Option<&str>, parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut suites: Vec<_> = parts
            .into_iter()
            .map(|part| part.trim().to_owned())
            .collect();
        let name = suites.pop().unwrap_or_default();
        Self {
            file: file.map(|file| file.trim_start_matches("./").into()),
            suites,
            name,
            case: String::new(),
        }
    }

    /// From an id such as `tests/a.py::Dues::test_year[3]` or `dues::tests::year`.
    pub fn parse(id: &str) -> Self {
        // A file's name may have brackets too.
        let from = id.find("::").unwrap_or(0);
        let (path, case) = id.split_at(id[from..].find('[').map_or(id.len(), |at| from + at));
        let name = match path.split_once("::") {
            Some((file, rest)) if file.contains('.') => Self::within(Some(file), rest.split("::")),
            _ => Self::within(None, path.split("::")),
        };
        Self {
            case: case.into(),
            ..name
        }
    }
}

impl fmt::Display for TestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for outer in self.file.iter().chain(&self.suites) {
            write!(f, "{outer}::")?;
        }
        write!(f, "{}{}", self.name, self.case)
    }
}

/// What runners said of their tests. Most name every failure, and some no pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TestsRun {
    /// Of tests that share a name, the worst.
    pub named: BTreeMap<String, TestOutcome>,
    /// The first that failed, in the order of the output.
    pub first_failures: Vec<TestName>,
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    /// Whether any test runner was heard at all.
    pub is_reported: bool,
    /// How many of `failed` are known to be some one test's.
    pub(crate) failures_named: u64,
    /// Whether some runner neither named nor counted its passes.
    pub(crate) hides_passes: bool,
}

/// What a run says of the tests that passed in an earlier one.
#[derive(Debug, PartialEq)]
pub enum Comparison<'a> {
    NoneBroke,
    Broke(Vec<&'a str>),
    /// No failure can be blamed, and yet fewer pass.
    FewerPass,
    /// The failures cannot be told apart, and as many pass. One test may have been traded for another.
    CannotTell,
}

impl TestsRun {
    /// Returns whether the name is new.
    pub(crate) fn name(&mut self, test: TestName, outcome: TestOutcome) -> bool {
        let id = test.to_string();
        let known = self.named.get(&id).copied();
        if known.is_none() && self.named.len() >= MAX_NAMED {
            return false;
        }
        self.named
            .insert(id, known.map_or(outcome, |known| known.max(outcome)));
        if outcome == TestOutcome::Failed && known != Some(outcome) {
            self.failures_named += 1;
            if self.first_failures.len() < FAILURES_KEPT {
                self.first_failures.push(test);
            }
        }
        known.is_none()
    }

    /// For a runner that lists each test once, so that a name which comes again is another test's.
    pub(crate) fn name_in_turn(&mut self, test: TestName, outcome: TestOutcome) {
        let is_taken = |test: &TestName| self.named.contains_key(&test.to_string());
        let numbered = (2..1000).map(|number| TestName {
            case: format!("{} #{number}", test.case),
            ..test.clone()
        });
        let free = std::iter::once(test.clone())
            .chain(numbered)
            .find(|test| !is_taken(test));
        self.name(free.unwrap_or(test), outcome);
    }

    pub(crate) fn tally(&mut self, outcome: TestOutcome, count: u64) {
        self.is_reported = true;
        let total = match outcome {
            TestOutcome::Passed => &mut self.passed,
            TestOutcome::Skipped => &mut self.skipped,
            TestOutcome::Failed => &mut self.failed,
        };
        *total = total.saturating_add(count);
    }

    pub fn add(&mut self, other: Self) {
        for (test, outcome) in other.named {
            let known = self.named.entry(test).or_insert(outcome);
            *known = outcome.max(*known);
        }
        self.first_failures.extend(other.first_failures);
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.failures_named = self.failures_named.saturating_add(other.failures_named);
        self.is_reported |= other.is_reported;
        self.hides_passes |= other.hides_passes;
    }

    pub fn with(&self, outcome: TestOutcome) -> impl Iterator<Item = &str> {
        self.named
            .iter()
            .filter(move |(_, known)| **known == outcome)
            .map(|(test, _)| test.as_str())
    }

    pub fn has_failed(&self, test: &str) -> bool {
        self.named.get(test) == Some(&TestOutcome::Failed)
    }

    /// How many tests came to a verdict.
    pub fn count(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    /// Whether `count` is of every test. Plain `go test` counts only its packages.
    pub fn is_counted(&self) -> bool {
        self.is_reported && !self.hides_passes
    }

    /// Whether a runner says that no test came to a verdict.
    pub fn ran_none(&self) -> bool {
        self.is_reported && self.count() == 0
    }

    /// Names are trusted only when they are as many as the runner's own total.
    pub fn names_passes(&self) -> bool {
        !self.hides_passes && self.with(TestOutcome::Passed).count() as u64 >= self.passed
    }

    pub fn tells_failures_apart(&self) -> bool {
        self.failures_named >= self.failed
    }

    pub fn compare_with<'a>(&'a self, before: &Self) -> Comparison<'a> {
        let unnamed_passed =
            before.count() > 0 && before.tells_failures_apart() && !before.names_passes();
        let has_passed = |test: &&str| match before.named.get(*test) {
            Some(outcome) => *outcome == TestOutcome::Passed,
            None => unnamed_passed,
        };
        let broken: Vec<_> = self.with(TestOutcome::Failed).filter(has_passed).collect();
        if !broken.is_empty() {
            Comparison::Broke(broken)
        } else if self.passed < before.passed {
            Comparison::FewerPass
        } else if self.tells_failures_apart() && before.tells_failures_apart() {
            Comparison::NoneBroke
        } else {
            Comparison::CannotTell
        }
    }

    /// The tests that came to a verdict `before`, and that are known to be skipped or gone here.
    pub fn missing_since<'a>(&self, before: &'a Self) -> Vec<&'a str> {
        let names_passes = self.names_passes();
        let is_missing = |test: &&str| {
            self.named
                .get(*test)
                .map_or(names_passes, |outcome| *outcome == TestOutcome::Skipped)
        };
        before
            .with(TestOutcome::Failed)
            .chain(before.with(TestOutcome::Passed))
            .filter(is_missing)
            .collect()
    }

    /// Whether every failure here is one of those `before`, and no fewer tests pass.
    pub fn has_only_old_failures(&self, before: &Self) -> bool {
        let failing: Vec<_> = self.with(TestOutcome::Failed).collect();
        let are_old = !failing.is_empty() && failing.iter().all(|test| before.has_failed(test));
        are_old
            && self.failed <= before.failed
            && self.compare_with(before) == Comparison::NoneBroke
    }
}
