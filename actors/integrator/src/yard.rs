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
/// A first checkout holds the whole tree in memory.
const MAX_FILLING: usize = 8;

pub struct Yard {
    pub(crate) repository: Repository,
    pub(crate) graph: Arc<Graph>,
    pub(crate) runner: Arc<Runner>,
    pub(crate) ledger: Ledger,
    pub(crate) watcher: Arc<Mutex<Watcher>>,
    pub(crate) indexes: Mutex<Indexes>,
    pub(crate) filling: Arc<Semaphore>,
    caches: Vec<Pattern>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Each with the time from which it may be lent.
    plots: Vec<(Instant, Arc<Plot>)>,
    created: usize,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Yard {
    pub fn new(repository: Repository, graph: Arc<Graph>, runner: Arc<Runner>, ledger: Ledger) -> Result<Self> {
        let caches = patterns(&graph.cache).map_err(anyhow::Error::msg)?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let filling = Arc::new(Semaphore::new(cores.clamp(2, MAX_FILLING)));
        let (watcher, indexes, idle) = Default::default();
        Ok(Self { repository, graph, runner, ledger, watcher, indexes, filling, caches, idle })
    }

    pub(crate) fn lend(self: &Arc<Self>, is_gate: bool) -> Lease {
        let mut idle = locked(&self.idle);
        let free =
            idle.plots.iter().rposition(|(from, plot)| plot.is_gate == is_gate && (is_gate || *from <= Instant::now()));
        let plot = free.map(|at| idle.plots.remove(at).1).unwrap_or_else(|| {
            idle.created += usize::from(!is_gate);
            Arc::new(Plot::new(if is_gate { "gate".into() } else { format!("w{}", idle.created) }, is_gate))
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
