//! What checks have said of each tree, so that none runs again for nothing, and a flaky one is found out.

use crate::check::CheckReport;
use parking_lot::Mutex;
use smallcode_git::{Purpose, TreeId};
use smallcode_output::Diagnostic;
use std::collections::BTreeMap;
use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::{sync::Arc, time::Duration};
use tokio::sync::OnceCell;

/// Each may hold a few hundred kilobytes of output.
const RESULTS_KEPT: usize = 256;
/// Each may hold many thousands of diagnostics.
const DIAGNOSES_KEPT: usize = 8;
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

/// Each file's diagnostics, by its path from the root.
pub type Diagnosis = BTreeMap<String, Vec<Diagnostic>>;

/// What checkers have said last, and how each had to be run.
#[derive(Default)]
pub(crate) struct Diagnoses {
    recent: Mutex<VecDeque<(TreeId, String, Arc<Diagnosis>)>>,
    invocations: Mutex<HashMap<String, String>>,
}

impl Diagnoses {
    pub(crate) fn get(&self, tree: TreeId, checker: &str) -> Option<Arc<Diagnosis>> {
        let mut recent = self.recent.lock();
        let at = recent
            .iter()
            .position(|(of, by, _)| *of == tree && by == checker)?;
        let known = recent.remove(at)?;
        recent.push_front(known.clone());
        Some(known.2)
    }

    pub(crate) fn invocation(&self, checker: &str) -> Option<String> {
        self.invocations.lock().get(checker).cloned()
    }

    pub(crate) fn put(
        &self,
        tree: TreeId,
        checker: &str,
        invocation: String,
        diagnosis: Diagnosis,
    ) -> Arc<Diagnosis> {
        self.invocations.lock().insert(checker.into(), invocation);
        let diagnosis = Arc::new(diagnosis);
        let mut recent = self.recent.lock();
        recent.push_front((tree, checker.into(), diagnosis.clone()));
        recent.truncate(DIAGNOSES_KEPT);
        diagnosis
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
