//! A workspace whose base commit has been checked.

use crate::progress::Checkpoint;
use crate::stop::Stop;
use smallcode_checks::CheckContext;
use smallcode_checks::{Check, CheckReport, Workspace};
use smallcode_git::Change;
use smallcode_git::{DiskFull, Snapshot};
use smallcode_protocol::attempt::Job;
use smallcode_protocol::attempt::{AttemptState, End};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::{commit::CommitId, event::Phase, layout::WorkDirs};
use smallcode_protocol::{graph::Task, wording::shell_word};
use std::path::PathBuf;
use tracing::Span;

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
        // What a `mend` task starts from is its checker's to say.
        let commands = if job.task.mend.is_some() {
            Vec::new()
        } else {
            job.task.verify.clone()
        };
        let check = Check::new(commands, Some(job.task.clone()));
        let report = workspace.check_once(&check, commit, Phase::Base).await?;
        workspace.note_free_space();
        Ok(Self {
            dirs: workspace.dirs()?,
            workspace,
            commit,
            report,
        })
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            commit: self.commit,
            report: self.report.clone(),
        }
    }

    /// The base with the changes of an earlier commit. `None` if that is gone, or no longer fits.
    pub(crate) async fn with_work(&self, cited: ShortId) -> Result<Option<CommitId>, Stop> {
        let base = self.commit;
        let replaying = self.workspace.git(move |git| {
            git.cited(cited)
                .map_or(Ok(None), |commit| git.replayed(commit, base))
        });
        Ok(replaying.await?.filter(|work| *work != base))
    }

    /// The work in the worktree, after the task's `fix` or else the project's formatter. If those fail, the checks will say why.
    pub(crate) async fn tidied(&self, task: &Task, snapshot: Snapshot) -> Result<Snapshot, Stop> {
        let is_file = |path: &PathBuf| {
            self.dirs
                .worktree
                .join(path)
                .symlink_metadata()
                .is_ok_and(|found| found.is_file())
        };
        let present = snapshot
            .changes
            .iter()
            .filter(|change| is_file(&change.path));
        let paths: Vec<_> = present.map(Change::name).collect();
        let context = CheckContext {
            task: Some(task),
            phase: Phase::Run,
            commit: snapshot.commit,
            parent: &Span::current(),
        };
        if paths.is_empty()
            || (task.fix.is_empty() && !self.workspace.format(self.commit, &paths, context).await?)
        {
            return Ok(snapshot);
        }
        let as_argument = |path: &String| {
            shell_word(&if path.starts_with('-') {
                format!("./{path}")
            } else {
                path.clone()
            })
        };
        let changed = paths.iter().map(as_argument).collect::<Vec<_>>().join(" ");
        let filled = |command: &String| {
            let unquoted = command
                .replace("\"{changed}\"", "{changed}")
                .replace("'{changed}'", "{changed}");
            unquoted.replace("{changed}", &changed)
        };
        let commands: Vec<_> = task.fix.iter().map(filled).collect();
        self.workspace.run(&commands, context).await?;
        self.snapshot().await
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
