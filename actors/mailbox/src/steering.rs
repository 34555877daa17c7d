//! What may change about a run while it goes on. It outlives every actor, so a restart loses none of it.

use parking_lot::Mutex;
use smallcode_protocol::graph::Graph;
use std::{collections::HashMap, sync::Arc};
use tokio::sync::watch;

/// A run's current graph, and what people have said to its attempts.
#[derive(Clone)]
pub struct Steering {
    graph: watch::Sender<Arc<Graph>>,
    hints: Arc<Mutex<HashMap<String, Vec<String>>>>,
}

impl Steering {
    pub fn new(graph: Arc<Graph>) -> Self {
        Self {
            graph: watch::Sender::new(graph),
            hints: Arc::default(),
        }
    }

    /// Only its tasks change during a run.
    pub fn graph(&self) -> Arc<Graph> {
        self.graph.borrow().clone()
    }

    /// One change is made at a time. It must leave each task in its position.
    pub fn change_graph<E>(
        &self,
        change: impl FnOnce(&Graph) -> Result<Graph, E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.graph.send_if_modified(|graph| {
            outcome = change(graph).map(|changed| *graph = Arc::new(changed));
            outcome.is_ok()
        });
        outcome
    }

    pub fn watch_graph(&self) -> watch::Receiver<Arc<Graph>> {
        self.graph.subscribe()
    }

    /// All that a person has said to a task that is under way.
    pub fn hints(&self, task: &str) -> Vec<String> {
        self.hints.lock().get(task).cloned().unwrap_or_default()
    }

    pub fn set_hints(&self, task: &str, hints: Vec<String>) {
        let mut all = self.hints.lock();
        if hints.is_empty() {
            all.remove(task);
        } else {
            all.insert(task.into(), hints);
        }
    }
}
