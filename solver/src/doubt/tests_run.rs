//! Compares the tests that a check ran before the work with those that it ran after.

use super::code::Departures;
use smallcode_checks::{CheckReport, TestOutcome};
use smallcode_protocol::doubt::{DoubtName, Finding};
use smallcode_protocol::wording::{counted, some_of};

/// `after` has passed.
pub(super) fn compare(before: &CheckReport, after: &CheckReport, departures: &Departures) -> Vec<Finding> {
    let (old, new) = (&before.tests, &after.tests);
    let mut findings = Vec::new();
    // A check that passed with a failing test before is meant to.
    let is_ignored = |test: &&str| before.failed().is_some() || !old.has_failed(test);
    let failing: Vec<_> = new.with(TestOutcome::Failed).filter(is_ignored).collect();
    if !failing.is_empty() && new.failed > 0 {
        findings.push(Finding::new(DoubtName::IgnoredFailure, some_of(&failing, 3)));
    }
    let is_excused =
        |test: &&str| departures.removed.iter().any(|name| test.to_lowercase().contains(&name.to_lowercase()));
    let (excused, missing): (Vec<_>, Vec<_>) = new.missing_since(old).into_iter().partition(is_excused);
    let is_skipped = missing.iter().any(|test| new.named.contains_key(*test));
    // A test may have been renamed, so one that is gone counts only if the total has fallen too.
    let has_fallen =
        new.count() + (excused.len() as u64) < old.count() && (departures.removed.is_empty() || !missing.is_empty());
    if is_skipped || has_fallen {
        let names =
            if missing.is_empty() { String::new() } else { format!("; not seen to pass: {}", some_of(&missing, 3)) };
        let evidence = format!("{} before, and {} after{names}", counted(old.count() as usize, "test"), new.count());
        findings.push(Finding::new(DoubtName::FewerTests, evidence));
    }
    findings
}
