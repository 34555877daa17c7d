//! How near failing work has come to passing.

use smallcode_checks::CheckReport;
use smallcode_output::{Comparison, TestOutcome};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Saved;
use smallcode_protocol::mending::{count_rules, rules_in_words};
use smallcode_protocol::wording::{counted, some_of};

/// Some work, or the base, and what the task's check says of it.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(crate) commit: CommitId,
    pub(crate) report: CheckReport,
}

/// Its failing tests or, where none fails, its diagnostics.
pub(crate) fn faults(report: &CheckReport) -> u64 {
    match report.tests.failed {
        0 => report.clues.diagnostics.len() as u64,
        failed => failed,
    }
}

/// Both have failed some of these `commands`.
pub(crate) fn is_nearer(new: &CheckReport, old: &CheckReport, commands: &[String]) -> bool {
    let passing = |report: &CheckReport| {
        commands
            .iter()
            .position(|command| report.failed().is_some_and(|ran| ran.command == *command))
    };
    if new.timed_out() || faults(old) == 0 || faults(new) == 0 || passing(new).is_none() {
        return false;
    }
    if passing(new) != passing(old) {
        return passing(new) > passing(old);
    }
    if new.tests.failed == 0 && old.tests.failed == 0 {
        return faults(new) < faults(old);
    }
    // Fewer tests fail too when a file no longer loads, so only more passes count.
    new.tests.passed > old.tests.passed
        && !matches!(new.tests.compare_with(&old.tests), Comparison::Broke(_))
}

/// What failed before is not the work's doing. Where that names no test, only the gate can judge.
pub(crate) fn breaks(after: &CheckReport, before: &CheckReport) -> bool {
    match (after.failed(), before.failed()) {
        (None, _) => false,
        (Some(_), None) => true,
        (Some(_), Some(_)) => {
            !before.failed_otherwise
                && (after.failed_otherwise || !after.tests.has_only_old_failures(&before.tests))
        }
    }
}

impl Checkpoint {
    /// `base` is what the check said before any work.
    pub(crate) fn saved(&self, base: &CheckReport) -> Saved {
        let tests = &self.report.tests;
        let left = faults(&self.report);
        let (mended, what, which) = if tests.failed > 0 {
            let failing: Vec<_> = tests.with(TestOutcome::Failed).collect();
            (
                tests.passed.saturating_sub(base.tests.passed),
                "failing test",
                some_of(&failing, 3),
            )
        } else {
            let rules = count_rules(
                self.report
                    .clues
                    .diagnostics
                    .iter()
                    .map(|one| (&*one.rule, 1)),
            );
            (
                faults(base).saturating_sub(left),
                "diagnostic",
                rules_in_words(&rules),
            )
        };
        let summary = format!(
            "mends {}, and leaves {left}: {which}",
            counted(mended as usize, what)
        );
        Saved {
            commit: self.commit.short(),
            mended,
            left,
            summary,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallcode_output::TestReader;
    use smallcode_sandbox::CommandResult;

    fn report(output: &str) -> CheckReport {
        let mut reader = TestReader::default();
        reader.push(output.as_bytes());
        let mut report = CheckReport {
            tests: reader.finish(),
            ..CheckReport::default()
        };
        report.results.failed = Some(CommandResult {
            command: "t".into(),
            exit_code: Some(1),
            output: output.into(),
            took: Default::default(),
        });
        report
    }

    #[test]
    fn only_more_passes_with_nothing_broken_are_progress() {
        let base =
            report("FAILED t.py::a\nFAILED t.py::b\nFAILED t.py::c\n3 failed, 1 passed in 0.1s\n");
        let is_progress = |output| is_nearer(&report(output), &base, &["t".into()]);
        assert!(is_progress("FAILED t.py::a\n1 failed, 3 passed in 0.1s\n"));
        assert!(!is_progress("ERROR t.py\n1 error in 0.1s\n"));
        assert!(!is_progress("FAILED t.py::d\n1 failed, 3 passed in 0.1s\n"));
    }
}
