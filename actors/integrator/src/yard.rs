//! All of a run's worktrees, and what they share. It outlives restarts of the integrator, so that none is lent twice.

use crate::indexes::Indexes;
use crate::lease::{Lease, Plot};
use crate::repository::Repository;
use crate::watcher::Watcher;
use anyhow::Result;
use smallcode_ledger::Ledger;
use smallcode_protocol::fence::{Pattern, patterns};
use smallcode_protocol::graph::Graph;
use smallcode_shell::Runner;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;
use tokio::sync::Semaphore;

const IMPLIED_CACHES: [&str; 3] = ["target", "node_modules", ".venv"];
/// Bounds the gate's worktrees, and first checkouts, each of which holds a whole tree in memory.
const MAX_CORES_USED: usize = 8;
const WORKERS_PER_GATE: usize = 4;

pub struct Yard {
    pub(crate) repository: Repository,
    pub(crate) graph: Arc<Graph>,
    pub(crate) runner: Arc<Runner>,
    pub(crate) ledger: Ledger,
    pub(crate) watcher: Arc<Mutex<Watcher>>,
    pub(crate) indexes: Mutex<Indexes>,
    pub(crate) filling: Arc<Semaphore>,
    caches: Vec<Pattern>,
    cores: usize,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each with the time from which it may be lent.
    plots: Vec<(Instant, Arc<Plot>)>,
    /// How many have been made, for workers and for the gate.
    created: [usize; 2],
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Yard {
    pub fn new(repository: Repository, graph: Arc<Graph>, runner: Arc<Runner>, ledger: Ledger) -> Result<Self> {
        let caches = patterns(&graph.cache).map_err(anyhow::Error::msg)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from).clamp(2, MAX_CORES_USED);
        let filling = Arc::new(Semaphore::new(cores));
        let (watcher, indexes, idle) = Default::default();
        Ok(Self { repository, graph, runner, ledger, watcher, indexes, filling, caches, cores, idle })
    }

    /// Runs git work off the runtime's threads.
    pub(crate) async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&git2::Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = self.repository.clone();
        smallcode_mailbox::blocking(move || work(&repository.open()?)).await
    }

    /// The gate's work grows with the number of workers, and so may its worktrees.
    pub(crate) fn gates_allowed(&self) -> usize {
        (locked(&self.idle).created[0] / WORKERS_PER_GATE).min(self.cores).min(self.runner.jobs).max(1)
    }

    pub(crate) fn lend(self: &Arc<Self>, is_gate: bool) -> Lease {
        let mut idle = locked(&self.idle);
        let free =
            idle.plots.iter().rposition(|(from, plot)| plot.is_gate == is_gate && (is_gate || *from <= Instant::now()));
        let plot = free.map(|at| idle.plots.remove(at).1).unwrap_or_else(|| {
            let count = &mut idle.created[usize::from(is_gate)];
            *count += 1;
            Arc::new(Plot::new(format!("{}{count}", if is_gate { "gate" } else { "w" }), is_gate))
        });
        Lease::new(self.clone(), plot)
    }

    pub(crate) fn take_back(&self, plot: Arc<Plot>, from: Instant) {
        locked(&self.idle).plots.push((from, plot));
    }

    pub(crate) fn is_cache(&self, path: &Path) -> bool {
        let name = path.to_string_lossy();
        IMPLIED_CACHES.iter().any(|cache| path.ends_with(cache))
            || self.caches.iter().any(|cache| {
                cache.covers(&name) || cache.literal().is_some_and(|deeper| Path::new(deeper).starts_with(path))
            })
    }
}
