//! The red and the green of each task's check.

use crate::project::PlannedTask;
use smallcode_protocol::event::{Checked, Event, Phase};
use std::collections::HashMap;

/// Questioning a pass runs commands of its own, which come after the task's.
const MAX_COMMANDS: usize = 16;

/// One command of a task's `verify`, without its work and with it.
pub(crate) struct Proof {
    pub(crate) command: String,
    pub(crate) before: Option<Checked>,
    pub(crate) after: Option<Checked>,
}

/// Every task's proofs, folded from events.
#[derive(Default)]
pub(crate) struct Evidence(HashMap<String, Vec<Proof>>);

impl Evidence {
    pub(crate) fn apply(&mut self, event: &Event) {
        let Event::Checked(
            check @ Checked {
                task: Some(task), ..
            },
        ) = event
        else {
            return;
        };
        let proofs = self.0.entry(task.clone()).or_default();
        let command = check.command.trim();
        let at = proofs
            .iter()
            .position(|proof| proof.command == command)
            .unwrap_or_else(|| {
                proofs.drain(..usize::from(proofs.len() == MAX_COMMANDS));
                proofs.push(Proof {
                    command: command.into(),
                    before: None,
                    after: None,
                });
                proofs.len() - 1
            });
        let proof = &mut proofs[at];
        let has_passed = check.exit_code == Some(0);
        match check.phase {
            // A revision starts from green, and the red before the first landing still counts.
            Phase::Base | Phase::Reproduction if !has_passed || proof.before.is_none() => {
                proof.before = Some(check.clone())
            }
            Phase::Attempt | Phase::Landing if has_passed => proof.after = Some(check.clone()),
            _ => {}
        }
    }

    pub(crate) fn of<'a>(&'a self, task: &'a PlannedTask) -> impl Iterator<Item = &'a Proof> {
        // A long command is recorded with its middle left out.
        let is_own = |proof: &&Proof| {
            let start = proof.command.split("\n[… ").next().unwrap_or_default();
            task.verify.iter().any(|own| {
                own.trim() == proof.command || (start != proof.command && own.starts_with(start))
            })
        };
        self.0.get(&task.id).into_iter().flatten().filter(is_own)
    }
}
