//! Earlier names and paths, which programs written against a release still use.

pub use crate::{BranchClaims as Standing, Resources as Yard};
pub use smallcode_checks::{CheckContext as Occasion, CommandResults as Results, FailedCheck as Refuted};
pub use smallcode_git::{Change, Repository};

use crate::{Integrator, audit::Completed};
use anyhow::Result;
use smallcode_checks::Workspace;
use smallcode_mailbox::Gone;
use smallcode_protocol::layout::WorkDirs;
use smallcode_shell::CommandResult;
use std::path::PathBuf;

/// A [`Workspace`] that takes commits as text.
pub struct Lease(Workspace);

/// A [`smallcode_git::Snapshot`] with its commit as text.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub commit: String,
    pub changes: Vec<Change>,
    pub too_large: Vec<PathBuf>,
}

impl Integrator {
    #[deprecated = "use `branch_tip`"]
    pub async fn tip(&self) -> Result<String, Gone> {
        Ok(self.branch_tip().await?.to_string())
    }

    #[deprecated = "use `workspace`"]
    pub async fn lease(&self) -> Result<Lease, Gone> {
        self.workspace().await.map(Lease)
    }

    #[deprecated = "use `broken_tasks`"]
    pub async fn audit(&self, completed: Completed, span: tracing::Span) -> Result<Vec<(String, String)>> {
        let broken = self.broken_tasks(completed, span).await?;
        Ok(broken.iter().map(|broken| (broken.task.id.clone(), broken.reason())).collect())
    }
}

impl Lease {
    pub fn site(&self) -> Result<WorkDirs> {
        self.0.dirs()
    }

    pub async fn check(&self, commands: &[String], context: Occasion<'_>) -> Result<Results> {
        self.0.set_up_and_run(commands, context).await
    }

    pub async fn run(&self, commands: &[String], context: Occasion<'_>) -> Result<Results> {
        self.0.run(commands, context).await
    }

    pub async fn start_at(&self, commit: &str) -> Result<()> {
        self.0.start_at(commit.parse()?).await
    }

    pub async fn restore(&self, commit: &str) -> Result<()> {
        self.0.restore(commit.parse()?).await
    }

    pub async fn set_up(&self, commit: &str) -> Result<Option<CommandResult>> {
        self.0.set_up(commit.parse()?).await
    }

    pub async fn snapshot(&self, base: &str) -> Result<Snapshot> {
        let taken = self.0.snapshot(base.parse()?).await?;
        Ok(Snapshot { commit: taken.commit.to_string(), changes: taken.changes, too_large: taken.too_large })
    }

    pub async fn diff(&self, base: &str, commit: &str) -> Result<String> {
        let base = base.parse()?;
        let commit = commit.parse()?;
        self.0.git(move |git| git.diff(base, commit)).await
    }

    pub async fn part_of(&self, base: &str, snapshot: &Snapshot, wanted: impl Fn(&Change) -> bool) -> Result<String> {
        let base = base.parse()?;
        let commit = snapshot.commit.parse()?;
        let picked: Vec<_> = snapshot.changes.iter().filter(|change| wanted(change)).cloned().collect();
        Ok(self.0.git(move |git| git.part_of(base, commit, &picked)).await?.to_string())
    }

    pub fn release(self) {
        self.0.release();
    }
}
