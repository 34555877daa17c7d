//! What the served page shows, kept up to date with the run or the ledger.

use super::overview::Overview;
use super::report::ReportData;
use crate::project::Project;
use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use smallcode_ledger::Lock;
use smallcode_protocol::{commit::CommitId, event::Stamped, small::Artifact};
use std::sync::Arc;
use std::time::SystemTime;

/// The report, as the views and the page's server share it.
#[derive(Clone)]
pub(crate) struct SharedReport(Arc<Mutex<Shown>>);

/// What is shown, and what that was made from.
pub(super) struct Shown {
    pub(super) report: ReportData,
    pub(super) overview: Overview,
    sources: Option<Sources>,
    /// Whether a run in this process feeds it events. If not, the ledger is read again when it changes.
    is_fed: bool,
}

/// It differs whenever the overview could.
#[derive(PartialEq)]
struct Sources {
    events: u64,
    /// Of progress, the plan and the inbox.
    written: [Option<SystemTime>; 3],
    commits: [Option<CommitId>; 2],
    is_running: bool,
    head_name: String,
}

impl SharedReport {
    pub(super) fn read(project: &Project, is_fed: bool) -> Result<Self> {
        let shown = Shown {
            report: ReportData::read(project)?,
            overview: Overview::default(),
            sources: None,
            is_fed,
        };
        Ok(Self(Arc::new(Mutex::new(shown))))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Shown> {
        self.0.lock()
    }

    pub(crate) fn apply(&self, stamped: &Stamped) {
        self.0.lock().report.apply(stamped);
    }
}

impl Shown {
    pub(super) fn refresh(&mut self, project: &Project) -> Result<()> {
        let layout = &project.layout;
        let git = project.repository.open()?;
        let files = [
            layout.artifact(Artifact::Progress),
            layout.artifact(Artifact::Plan),
            layout.cache().join("inbox"),
        ];
        let written = files.map(|path| path.metadata().and_then(|file| file.modified()).ok());
        if !self.is_fed
            && self
                .sources
                .as_ref()
                .is_none_or(|sources| sources.written[0] != written[0])
        {
            self.report = ReportData::read(project)?;
        }
        let tip = self
            .report
            .board
            .branch
            .as_ref()
            .map(|branch| git.branch(branch))
            .transpose()?
            .flatten();
        let commits = [Some(git.head()?), tip];
        let sources = Some(Sources {
            events: self.report.count,
            written,
            commits,
            head_name: git.head_name(),
            is_running: Lock::is_held(layout)?,
        });
        if sources != self.sources {
            self.overview.refresh(project, &self.report)?;
            self.sources = sources;
        }
        Ok(())
    }
}
