//! What the integrator works with.

use anyhow::Result;
use smallcode_checks::{NodeChecks, Workspaces};
use smallcode_git::{Database, Repository};
use smallcode_ledger::Ledger;
use smallcode_mailbox::Events;
use smallcode_protocol::graph::Graph;
use smallcode_shell::Runner;
use std::sync::Arc;

/// A run's repository and worktrees. They outlive restarts of the integrator, so that no worktree is lent twice.
pub struct Resources {
    pub(crate) repository: Repository,
    /// As the run began with it. Only its tasks can change.
    pub(crate) graph: Arc<Graph>,
    pub(crate) events: Events,
    pub(crate) ledger: Ledger,
    pub(crate) workspaces: Arc<Workspaces>,
}

impl Resources {
    pub fn new(repository: Repository, graph: Arc<Graph>, runner: Arc<Runner>, ledger: Ledger) -> Result<Self> {
        let recorder = ledger.clone();
        let record = move |event| recorder.note(event);
        let workspaces = Arc::new(Workspaces::new(repository.clone(), graph.clone(), runner, record)?);
        Ok(Self { repository, graph, events: Events::channel().0, ledger, workspaces })
    }

    /// Follows the graph of the run that these events are of.
    pub fn with_events(self, events: Events) -> Self {
        Self { events, ..self }
    }

    /// Has checks run on these nodes where they can.
    pub fn use_nodes(&self, nodes: NodeChecks) {
        self.workspaces.use_nodes(nodes);
    }

    pub(crate) fn current_graph(&self) -> Arc<Graph> {
        self.events.steering().graph(&self.graph)
    }

    /// Does git work off the runtime's threads.
    pub(crate) async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = self.repository.clone();
        smallcode_mailbox::blocking(move || work(&repository.open()?)).await
    }
}
