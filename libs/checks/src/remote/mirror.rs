//! A node's copy of one project: a repository of the commits that it was sent, and warm worktrees.

use super::job::{Pack, Project};
use crate::workspace::{Workspace, Workspaces, checkout_of};
use anyhow::Result;
use parking_lot::Mutex;
use smallcode_blocking::blocking;
use smallcode_git::{Purpose, Repository};
use smallcode_nodes::Broker;
use smallcode_protocol::layout::Layout;
use smallcode_sandbox::{Backend, Runner, Sandbox};
use std::path::{Path, PathBuf};
use std::{sync::Arc, time::Duration};
use tokio::time::Instant;

/// Time for the processes of a cancelled job to end, before another job gets their files.
const COOL_DOWN: Duration = Duration::from_secs(1);

/// What a node's commands may not see or do.
pub(super) struct Confinement {
    /// Holds every project.
    pub(super) folder: PathBuf,
    pub(super) credentials: Option<PathBuf>,
    pub(super) backend: Backend,
}

/// One project on a node.
pub(super) struct Mirror {
    pub(super) folder: PathBuf,
    repository: Repository,
    workspaces: Arc<Workspaces>,
    receiving: Arc<tokio::sync::Mutex<()>>,
    cooled_at: Mutex<Instant>,
}

/// A worktree on loan to a job. If that is cancelled, the next jobs wait a moment.
pub(super) struct Loan<'a> {
    pub(super) workspace: Workspace,
    pub(super) is_finished: bool,
    mirror: &'a Mirror,
}

impl Mirror {
    pub(super) fn open(
        folder: &Path,
        project: &Project,
        confinement: &Confinement,
        jobs: usize,
    ) -> Result<Self> {
        let repository = Repository::for_packs(&folder.join("repository"))?
            .with_worktrees_in(folder.join("worktrees"));
        let graph = project.graph();
        let covered = confinement
            .credentials
            .iter()
            .chain([&confinement.folder])
            .cloned()
            .collect();
        let sandbox = Sandbox::new(
            &graph.sandbox,
            &confinement.backend,
            checkout_of(&repository)?,
            covered,
        )?;
        let runner = Arc::new(Runner::new(sandbox, Layout::new(&repository.root), jobs));
        Ok(Self {
            folder: folder.into(),
            workspaces: Arc::new(Workspaces::new(
                repository.clone(),
                Arc::new(graph),
                runner,
                drop,
            )?),
            repository,
            receiving: Arc::default(),
            cooled_at: Mutex::new(Instant::now()),
        })
    }

    /// Fetches the packs that it has not had. Returns the position of one that cannot be fetched, and why.
    pub(super) async fn receive(
        &self,
        broker: &Broker,
        packs: &[Pack],
    ) -> Result<Option<(usize, anyhow::Error)>> {
        // Git work goes on after its job is cancelled, and so must keep the turn itself.
        let turn = Arc::new(self.receiving.clone().lock_owned().await);
        for (position, pack) in packs.iter().enumerate() {
            let commit = pack.commit;
            let repository = self.repository.clone();
            let held = turn.clone();
            if blocking(move || repository.renew_received(commit).inspect(|_| drop(held))).await? {
                continue;
            }
            let file = tempfile::NamedTempFile::new_in(&self.folder)?;
            if let Err(error) = broker.download(&pack.object, file.path()).await {
                return Ok(Some((position, error)));
            }
            let repository = self.repository.clone();
            let held = turn.clone();
            blocking(move || {
                repository
                    .receive_pack(commit, file.path())
                    .inspect(|()| drop(held))
            })
            .await?;
        }
        Ok(None)
    }

    pub(super) async fn lend(&self) -> Loan<'_> {
        let workspace = self.workspaces.lend(Purpose::Gate);
        let cooled_at = *self.cooled_at.lock();
        tokio::time::sleep_until(cooled_at).await;
        Loan {
            workspace,
            is_finished: false,
            mirror: self,
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            *self.mirror.cooled_at.lock() = Instant::now() + COOL_DOWN;
        }
    }
}
