//! Compares the tests that a check ran before the work with those that it ran after.

use crate::departures::Departures;
use crate::inquiry::skipped_note;
use smallcode_checks::CheckReport;
use smallcode_output::TestOutcome;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::wording::{counted, some_of};

/// `after` has passed.
pub(crate) fn compare(
    before: &CheckReport,
    after: &CheckReport,
    departures: &Departures,
) -> Vec<Doubt> {
    let (old, new) = (&before.tests, &after.tests);
    let mut doubts = Vec::new();
    // A wrapper may print its runner's output only when that fails.
    if !new.is_reported {
        return doubts;
    }
    // A check that passed with a failing test before is meant to.
    let is_ignored = |test: &&str| before.failed().is_some() || !old.has_failed(test);
    let failing: Vec<_> = new.with(TestOutcome::Failed).filter(is_ignored).collect();
    if !failing.is_empty() && new.failed > 0 {
        doubts.push(Doubt::new(DoubtKind::IgnoredFailure, some_of(&failing, 3)));
    }
    let is_excused = |test: &&str| {
        departures
            .removed
            .iter()
            .any(|name| test.to_lowercase().contains(&name.to_lowercase()))
    };
    let (excused, missing): (Vec<_>, Vec<_>) =
        new.missing_since(old).into_iter().partition(is_excused);
    let is_skipped = missing.iter().any(|test| new.named.contains_key(*test));
    // A test may have been renamed, so one that is gone counts only if the total has fallen too.
    let has_fallen = old.is_counted()
        && new.is_counted()
        && new.count() + (excused.len() as u64) < old.count()
        && (departures.removed.is_empty() || !missing.is_empty());
    if is_skipped || has_fallen {
        let names = if missing.is_empty() {
            String::new()
        } else {
            format!("; not seen to pass: {}", some_of(&missing, 3))
        };
        let evidence = format!(
            "{} before, and {} after{names}{}",
            counted(old.count() as usize, "test"),
            new.count(),
            skipped_note(after)
        );
        doubts.push(Doubt::new(DoubtKind::FewerTests, evidence));
    }
    doubts
}
