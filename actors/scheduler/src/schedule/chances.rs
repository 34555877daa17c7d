//! What becomes of time that is left: blocked tasks are tried afresh, as long as that gives anything new.

use super::{Schedule, State};
use crate::ids::TaskIndex;
use std::hash::{DefaultHasher, Hash, Hasher};

impl Schedule {
    /// A model that repeats itself makes the same change, in as many tokens.
    pub(super) fn note_result(&mut self, at: TaskIndex, diff: &str, tokens: u64) {
        let mut hasher = DefaultHasher::new();
        (diff, tokens).hash(&mut hasher);
        let rounds = self.rounds.entry(at).or_default();
        rounds.is_spent &= !rounds.results.insert(hasher.finish());
    }

    /// For a failure that no attempt can mend.
    pub(super) fn rule_out(&mut self, at: TaskIndex) {
        self.rounds.entry(at).or_default().is_spent = true;
    }

    /// Says whether there was a task to try again.
    pub(crate) fn retry_blocked(&mut self) -> bool {
        let is_worth_it = |at: &TaskIndex| {
            let task = &self.graph.tasks[*at];
            let is_spent = self.rounds.get(at).is_some_and(|rounds| rounds.is_spent);
            self.entries[*at].state == State::Blocked
                && task.needs_model()
                && self.graph.chore(&task.id).is_none()
                && !is_spent
        };
        let worth_it: Vec<_> = self.tasks().filter(is_worth_it).collect();
        for &at in &worth_it {
            let rounds = self.rounds.entry(at).or_default();
            rounds.retries += 1;
            rounds.is_spent = true;
            self.reopen(at, "there is time left");
            self.consider(at);
        }
        !worth_it.is_empty()
    }
}
