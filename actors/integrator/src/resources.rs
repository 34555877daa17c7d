//! What the integrator works with.

use anyhow::Result;
use smallcode_checks::Workspaces;
use smallcode_git::{Database, Repository};
use smallcode_ledger::Ledger;
use smallcode_mailbox::Steering;
use std::sync::Arc;

/// A run's repository and worktrees. They outlive restarts of the integrator, so that no worktree is lent twice.
pub struct Resources {
    pub repository: Repository,
    pub steering: Steering,
    pub ledger: Ledger,
    pub workspaces: Arc<Workspaces>,
}

impl Resources {
    pub(crate) fn branch(&self) -> String {
        self.steering.graph().branch()
    }

    /// Does git work off the runtime's threads.
    pub(crate) async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = self.repository.clone();
        smallcode_blocking::blocking(move || work(&repository.open()?)).await
    }
}
