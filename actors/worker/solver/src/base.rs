//! A workspace whose base commit has been checked.

use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport, Workspace};
use smallcode_git::{DiskFull, Snapshot};
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{AttemptState, End};
use smallcode_protocol::{commit::CommitId, event::Phase, layout::WorkDirs};

/// An attempt's workspace, and what `verify` said of its base. Moving the base means making a new one.
pub(crate) struct CheckedBase {
    pub(crate) workspace: Workspace,
    pub(crate) dirs: WorkDirs,
    pub(crate) commit: CommitId,
    pub(crate) report: CheckReport,
}

impl CheckedBase {
    pub(crate) async fn new(
        job: &Job,
        workspace: Workspace,
        commit: CommitId,
    ) -> Result<Self, Stop> {
        workspace.start_at(commit).await?;
        if let Some(ran) = workspace.set_up(commit).await? {
            let why = format!(
                "`setup` fails before any change; mend it in {}: {}",
                job.project.graph_file,
                ran.report(2000)
            );
            return Err(Stop::with(End::Fatal(why)));
        }
        let check = Check::new(job.task.verify.clone(), Some(job.task.clone()));
        let report = workspace.check_once(&check, commit, Phase::Base).await?;
        workspace.note_free_space();
        Ok(Self {
            dirs: workspace.dirs()?,
            workspace,
            commit,
            report,
        })
    }

    /// Checks another commit, and then holds `work` again.
    pub(crate) async fn check_variant(
        &self,
        check: &Check,
        variant: CommitId,
        work: CommitId,
    ) -> Result<CheckReport, Stop> {
        self.workspace.restore(variant).await?;
        let report = self
            .workspace
            .check_once(check, variant, Phase::Variant)
            .await?;
        self.workspace.restore(work).await?;
        Ok(report)
    }

    /// A model can wreck its worktree, and that fails its attempt alone.
    pub(crate) async fn snapshot(&self) -> Result<Snapshot, Stop> {
        match self.workspace.snapshot(self.commit).await {
            Ok(snapshot) => Ok(snapshot),
            Err(error) if !error.is::<DiskFull>() => Err(Stop::failed(format!(
                "the worktree cannot be read: {error:#}"
            ))),
            Err(_) if self.workspace.discard_if_bloated().await? => {
                Err(Stop::failed("its commands filled the disk"))
            }
            Err(full) => Err(full.into()),
        }
    }

    pub(crate) async fn diff_to(&self, work: CommitId) -> Result<String, Stop> {
        let base = self.commit;
        Ok(self.workspace.git(move |git| git.diff(base, work)).await?)
    }

    /// The state of an attempt that has come to `work`, without its history.
    pub(crate) fn state_at(&self, work: Option<CommitId>) -> AttemptState {
        AttemptState {
            base: self.commit,
            commit: work,
            history: Vec::new(),
        }
    }
}
