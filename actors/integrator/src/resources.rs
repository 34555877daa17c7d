//! What the integrator works with.

use anyhow::Result;
use smallcode_checks::Workspaces;
use smallcode_git::{Database, Repository};
use smallcode_ledger::Ledger;
use smallcode_protocol::graph::Graph;
use smallcode_shell::Runner;
use std::sync::Arc;

/// A run's repository and worktrees. They outlive restarts of the integrator, so that no worktree is lent twice.
pub struct Resources {
    pub(crate) repository: Repository,
    pub(crate) graph: Arc<Graph>,
    pub(crate) ledger: Ledger,
    pub(crate) workspaces: Arc<Workspaces>,
}

impl Resources {
    pub fn new(repository: Repository, graph: Arc<Graph>, runner: Arc<Runner>, ledger: Ledger) -> Result<Self> {
        let recorder = ledger.clone();
        let record = move |event| recorder.note(event);
        let workspaces = Arc::new(Workspaces::new(repository.clone(), graph.clone(), runner, record)?);
        Ok(Self { repository, graph, ledger, workspaces })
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
