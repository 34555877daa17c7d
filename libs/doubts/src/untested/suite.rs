//! The commands that run tests, and what they make of a fault.

use crate::inquiry::{Inquiry, Lab, Trial, Variant};
use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_mutation::{Fault, PLANTED};
use smallcode_output::Comparison;
use std::time::Duration;

/// A mutant may loop for ever, so its run gets this, and a few times what the sound code took.
const LEAST_DEADLINE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Noticed,
    Missed,
    /// No test ran, since a compiler or a linter objected first.
    Stillborn,
}

pub struct Suite {
    pub commands: Vec<String>,
    /// What they say of the work.
    pub sound: CheckReport,
}

pub(super) fn has_run_plant(report: &CheckReport) -> bool {
    report
        .failed()
        .is_some_and(|ran| ran.output.contains(PLANTED))
}

impl Suite {
    /// The task's own commands, if they run tests, and the graph's.
    pub(super) async fn find(inquiry: &Inquiry<'_, impl Lab>) -> Result<Self> {
        let mut commands = if inquiry.after.tests.count() > 0 {
            inquiry.task.checks()
        } else {
            Vec::new()
        };
        let own = commands.len();
        let more: Vec<_> = inquiry
            .graph_check
            .iter()
            .filter(|command| !commands.contains(command))
            .cloned()
            .collect();
        commands.extend(more);
        let sound = if commands.len() > own {
            inquiry
                .lab
                .run(Trial {
                    commands: commands.clone(),
                    keeps_going: true,
                    ..Trial::default()
                })
                .await?
        } else {
            inquiry.after.clone()
        };
        Ok(Self { commands, sound })
    }

    pub async fn run(&self, lab: &impl Lab, variant: Variant) -> Result<CheckReport> {
        let deadline = Some(LEAST_DEADLINE + 4 * self.sound.results.took);
        lab.run(Trial {
            commands: self.commands.clone(),
            variant,
            deadline,
            keeps_going: true,
            is_repeat: false,
        })
        .await
    }

    /// Only tests count. A linter, a compiler or a `grep` would object to many a fault in code that nothing runs.
    pub fn outcome(&self, report: &CheckReport, fault: Fault) -> Outcome {
        let is_planted = fault == Fault::Planted;
        if report.failed().is_none() {
            return Outcome::Missed;
        }
        if report.timed_out()
            || (is_planted && self.sound.failed().is_none() && has_run_plant(report))
        {
            return Outcome::Noticed;
        }
        if !self.sound.tests.is_reported {
            return match (is_planted, report.clues.diagnostics.is_empty()) {
                (true, _) => Outcome::Missed,
                (false, true) => Outcome::Noticed,
                (false, false) => Outcome::Stillborn,
            };
        }
        let fails_more = report.tests.failed > self.sound.tests.failed;
        match report.tests.compare_with(&self.sound.tests) {
            Comparison::Broke(_) => Outcome::Noticed,
            _ if fails_more => Outcome::Noticed,
            Comparison::FewerPass => Outcome::Stillborn,
            Comparison::NoneBroke | Comparison::CannotTell => Outcome::Missed,
        }
    }
}
