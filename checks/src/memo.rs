//! Recent results of tasks' checks, so that a later attempt need not run one again on the same files.

use crate::check::CommandResults;
use parking_lot::Mutex;
use smallcode_git::TreeId;
use std::{collections::VecDeque, sync::Arc};
use tokio::sync::OnceCell;

/// Each may hold a few hundred kilobytes of output.
const RESULTS_KEPT: usize = 256;

/// What a result depends on.
#[derive(PartialEq)]
pub(crate) struct Key {
    pub(crate) task: Option<String>,
    pub(crate) tree: TreeId,
    pub(crate) commands: Vec<String>,
}

/// A result, or the place for one. Attempts that race wait here for the first of them.
pub(crate) type Slot = Arc<OnceCell<CommandResults>>;

/// The results that were asked for last, newest first.
#[derive(Default)]
pub(crate) struct Memo(Mutex<VecDeque<(Key, Slot)>>);

impl Memo {
    pub(crate) fn slot(&self, key: Key) -> Slot {
        let mut recent = self.0.lock();
        let known = recent.iter().position(|(known, _)| *known == key).and_then(|at| recent.remove(at));
        let slot = known.map(|(_, slot)| slot).unwrap_or_default();
        recent.push_front((key, slot.clone()));
        recent.truncate(RESULTS_KEPT);
        slot
    }
}
