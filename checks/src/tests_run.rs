//! The tests that a check ran, and how two such runs compare.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const MAX_NAMED: usize = 100_000;

/// How one test ended, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed,
}

/// What runners said of their tests. Most name every failure, and some no pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TestsRun {
    /// Of tests that share a name, the worst.
    pub named: BTreeMap<String, TestOutcome>,
    pub passed: u64,
    pub failed: u64,
    /// Whether any test runner was heard at all.
    pub is_reported: bool,
}

impl TestsRun {
    pub(crate) fn name(&mut self, test: &str, outcome: TestOutcome) {
        if self.named.len() < MAX_NAMED {
            let known = self.named.entry(test.into()).or_insert(outcome);
            *known = outcome.max(*known);
        }
    }

    pub(crate) fn add(&mut self, other: Self) {
        other.named.iter().for_each(|(test, outcome)| self.name(test, *outcome));
        self.passed = self.passed.saturating_add(other.passed);
        self.failed = self.failed.saturating_add(other.failed);
        self.is_reported |= other.is_reported;
    }

    pub fn with(&self, outcome: TestOutcome) -> impl Iterator<Item = &str> {
        self.named.iter().filter(move |(_, known)| **known == outcome).map(|(test, _)| test.as_str())
    }

    pub fn has_failed(&self, test: &str) -> bool {
        self.named.get(test) == Some(&TestOutcome::Failed)
    }

    /// How many tests came to a verdict.
    pub fn count(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    /// Whether a runner says that no test came to a verdict.
    pub fn ran_none(&self) -> bool {
        self.is_reported && self.count() == 0
    }

    /// The tests that fail here and passed `before`. Where that names no passes, any that it ran and did not fail.
    pub fn broken_since<'a>(&'a self, before: &Self) -> Vec<&'a str> {
        let names_passes = before.with(TestOutcome::Passed).next().is_some();
        let passed = |test: &&str| match before.named.get(*test) {
            Some(outcome) => *outcome == TestOutcome::Passed,
            None => !names_passes && before.passed > 0,
        };
        self.with(TestOutcome::Failed).filter(passed).collect()
    }

    /// The tests that came to a verdict `before`, and that are skipped or gone here.
    pub fn missing_since<'a>(&self, before: &'a Self) -> Vec<&'a str> {
        let names_passes = self.passed == 0 || self.with(TestOutcome::Passed).next().is_some();
        let is_missing =
            |test: &&str| self.named.get(*test).map_or(names_passes, |outcome| *outcome == TestOutcome::Skipped);
        before.with(TestOutcome::Failed).chain(before.with(TestOutcome::Passed)).filter(is_missing).collect()
    }

    /// Whether every failure here is one of those `before`, and no fewer tests pass.
    pub fn has_only_old_failures(&self, before: &Self) -> bool {
        let failing: Vec<_> = self.with(TestOutcome::Failed).collect();
        let are_old = !failing.is_empty() && failing.iter().all(|test| before.has_failed(test));
        are_old && self.failed <= before.failed && self.passed >= before.passed
    }
}
