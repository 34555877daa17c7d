//! What may change about a run while it goes on. It outlives every actor, so a restart loses none of it.

use parking_lot::Mutex;
use smallcode_protocol::graph::Graph;
use std::{collections::HashMap, sync::Arc};
use tokio::sync::watch;

/// A run's current graph, and what people have said to its attempts.
#[derive(Clone, Default)]
pub struct Steering(Arc<Shared>);

/// What the clones of a `Steering` share.
#[derive(Default)]
struct Shared {
    /// `None` until it first changes.
    graph: watch::Sender<Option<Arc<Graph>>>,
    idling: Mutex<Idling>,
    node_slots: Mutex<usize>,
    words: Mutex<HashMap<String, Words>>,
}

/// What a run does when only blocked tasks are left.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Idling {
    pub retries: bool,
    pub awaits_hints: bool,
}

/// What a person has said to a task that is under way.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Words {
    pub hints: Vec<String>,
    /// The task's own commit, if the hints ask to have that revised.
    pub revises: Option<String>,
}

impl Steering {
    /// The graph as it is now, in a run that began with `first`.
    pub fn graph(&self, first: &Arc<Graph>) -> Arc<Graph> {
        self.0.graph.borrow().as_ref().unwrap_or(first).clone()
    }

    /// One change is made at a time. It must leave each task in its position.
    pub fn change_graph<E>(
        &self,
        first: &Arc<Graph>,
        change: impl FnOnce(&Graph) -> Result<Graph, E>,
    ) -> Result<(), E> {
        let mut outcome = Ok(());
        self.0.graph.send_if_modified(|graph| {
            outcome = change(graph.as_ref().unwrap_or(first)).map(|changed| *graph = Some(Arc::new(changed)));
            outcome.is_ok()
        });
        outcome
    }

    pub fn watch_graph(&self) -> watch::Receiver<Option<Arc<Graph>>> {
        self.0.graph.subscribe()
    }

    pub fn idling(&self) -> Idling {
        *self.0.idling.lock()
    }

    pub fn set_idling(&self, retries: bool, awaits_hints: bool) {
        *self.0.idling.lock() = Idling { retries, awaits_hints };
    }

    /// How many checks can run on other machines at once.
    pub fn node_slots(&self) -> usize {
        *self.0.node_slots.lock()
    }

    pub fn set_node_slots(&self, slots: usize) {
        *self.0.node_slots.lock() = slots;
    }

    pub fn words(&self, task: &str) -> Words {
        self.0.words.lock().get(task).cloned().unwrap_or_default()
    }

    pub fn set_words(&self, task: &str, hints: Vec<String>, revises: Option<String>) {
        let mut words = self.0.words.lock();
        if hints.is_empty() {
            words.remove(task);
        } else {
            words.insert(task.into(), Words { hints, revises });
        }
    }
}
