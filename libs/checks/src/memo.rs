//! What checks have said of each tree, so that none runs again for nothing, and a flaky one is found out.

use crate::check::CheckReport;
use parking_lot::Mutex;
use smallcode_git::{Purpose, TreeId};
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::{sync::Arc, time::Duration};
use tokio::sync::OnceCell;

/// Each may hold a few hundred kilobytes of output.
const RESULTS_KEPT: usize = 256;
const VERDICTS_KEPT: usize = 100_000;

/// What a result depends on.
#[derive(PartialEq)]
pub(crate) struct Key {
    pub(crate) task: Option<String>,
    pub(crate) tree: TreeId,
    pub(crate) commands: Vec<String>,
    pub(crate) keeps_going: bool,
    pub(crate) timeout: Option<Duration>,
}

/// A result, or the place for one. Attempts that race wait here for the first of them.
pub(crate) type Slot = Arc<OnceCell<CheckReport>>;

/// The results that were asked for last, newest first.
#[derive(Default)]
pub(crate) struct Memo(Mutex<VecDeque<(Key, Slot)>>);

impl Memo {
    pub(crate) fn slot(&self, key: Key) -> Slot {
        let mut recent = self.0.lock();
        let known = recent
            .iter()
            .position(|(known, _)| *known == key)
            .and_then(|at| recent.remove(at));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        recent.push_front((key, slot.clone()));
        recent.truncate(RESULTS_KEPT);
        slot
    }
}

/// Whether each check passed on each tree, and the checks that have said both.
#[derive(Default)]
pub(crate) struct Verdicts {
    hasher: RandomState,
    passed: HashMap<u64, bool>,
    flaky: HashSet<Vec<String>>,
}

impl Verdicts {
    /// Returns whether this is what first shows the check to be flaky. An attempt's worktree keeps files that the
    /// gate's does not, so only verdicts of one purpose are compared.
    pub(crate) fn note(
        &mut self,
        purpose: Purpose,
        tree: TreeId,
        commands: &[String],
        passed: bool,
    ) -> bool {
        if self.passed.len() >= VERDICTS_KEPT {
            self.passed.clear();
        }
        let earlier = self.passed.insert(
            self.hasher
                .hash_one((purpose == Purpose::Gate, tree, commands)),
            passed,
        );
        earlier == Some(!passed) && self.flaky.insert(commands.to_vec())
    }

    pub(crate) fn is_flaky(&self, commands: &[String]) -> bool {
        self.flaky.contains(commands)
    }
}
