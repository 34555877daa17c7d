//! Lends worktrees, and takes them back for the next attempt.

use super::pooled::{PooledWorktree, Purpose, Shared};
use crate::repository::Repository;
use parking_lot::Mutex;
use smallcode_protocol::pattern::Pattern;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// All of a run's worktrees. None is lent twice at a time.
pub struct WorktreePool {
    shared: Arc<Shared>,
    inventory: Mutex<Inventory>,
}

/// The worktrees that a pool has made.
#[derive(Default)]
struct Inventory {
    /// Each with the time from which it may be lent.
    idle: Vec<(Instant, Arc<PooledWorktree>)>,
    for_attempts: usize,
    for_the_gate: usize,
}

impl WorktreePool {
    /// `caches` are the ignored folders that the gate keeps between checks.
    pub fn new(repository: Repository, setup: Vec<String>, caches: Vec<Pattern>) -> Self {
        Self {
            shared: Arc::new(Shared::new(repository, setup, caches)),
            inventory: Mutex::default(),
        }
    }

    pub fn made_for_attempts(&self) -> usize {
        self.inventory.lock().for_attempts
    }

    pub fn lend(&self, purpose: Purpose) -> Arc<PooledWorktree> {
        let mut inventory = self.inventory.lock();
        let is_free = |(from, worktree): &(Instant, Arc<PooledWorktree>)| {
            worktree.purpose == purpose && (purpose == Purpose::Gate || *from <= Instant::now())
        };
        if let Some(at) = inventory.idle.iter().rposition(is_free) {
            return inventory.idle.remove(at).1;
        }
        let (prefix, count) = match purpose {
            Purpose::Attempt => ("w", &mut inventory.for_attempts),
            Purpose::Gate => ("gate", &mut inventory.for_the_gate),
        };
        *count += 1;
        Arc::new(PooledWorktree::new(
            self.shared.clone(),
            format!("{prefix}{count}"),
            purpose,
        ))
    }

    /// No attempt gets it before `rest` has passed.
    pub fn take_back(&self, worktree: Arc<PooledWorktree>, rest: Duration) {
        self.inventory
            .lock()
            .idle
            .push((Instant::now() + rest, worktree));
    }
}
