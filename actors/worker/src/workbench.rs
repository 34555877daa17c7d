//! An attempt's worktree, and the commands that the orchestrator itself runs there.

use crate::Crew;
use crate::stop::{Step, Stop, failure_of};
use smallcode_integrator::{Lease, Snapshot};
use smallcode_marrow::semconv;
use smallcode_protocol::attempt::End;
use smallcode_protocol::event::{Event, Phase};
use smallcode_protocol::graph::Task;
use smallcode_shell::{Ran, Site};
use std::sync::Arc;
use tracing::Span;

pub(crate) struct Workbench {
    crew: Arc<Crew>,
    task: Arc<Task>,
    pub(crate) lease: Lease,
    pub(crate) site: Site,
    pub(crate) base: String,
}

/// What a list of commands did, up to the first that failed.
#[derive(Default)]
pub(crate) struct Results {
    pub(crate) failed: Option<Ran>,
    pub(crate) output: String,
    pub(crate) took: std::time::Duration,
}

impl Workbench {
    pub(crate) async fn open(crew: Arc<Crew>, task: Arc<Task>, base: String) -> Step<Self> {
        let lease = crew.integrator.lease().await?;
        let site = lease.start_at(&base).await?;
        let bench = Self { crew, task, lease, site, base };
        bench.set_up_base().await.map(|()| bench)
    }

    async fn set_up_base(&self) -> Step<()> {
        let Some(ran) = self.lease.set_up(&self.base).await? else { return Ok(()) };
        Err(Stop::with(End::Fatal(format!(
            "`setup` fails before any change; mend it in {}: {}",
            self.crew.graph_file,
            ran.report(2000)
        ))))
    }

    /// Work that landed while the attempt waited for a slot need not be merged with later.
    pub(crate) async fn catch_up(&mut self) -> Step<()> {
        let tip = self.crew.integrator.tip().await?;
        if tip == self.base {
            return Ok(());
        }
        self.site = self.lease.start_at(&tip).await?;
        self.base = tip;
        self.set_up_base().await
    }

    /// A model can wreck its worktree, and that fails its attempt alone.
    pub(crate) async fn snapshot(&self) -> Step<Snapshot> {
        self.lease
            .snapshot(&self.base)
            .await
            .map_err(|error| Stop::failed(format!("the worktree cannot be read: {error:#}")))
    }

    pub(crate) async fn run(&self, commands: &[String], phase: Phase, commit: &str) -> Step<Results> {
        let mut results = Results::default();
        for command in commands {
            let span = semconv::check(&Span::current(), &format!("{phase:?}").to_lowercase());
            let ran = self.crew.runner.run(command, &self.site, self.task.timeout, &self.task.exclusive).await?;
            self.crew.ledger.note(Event::Checked(self.crew.runner.evidence(
                &ran,
                Some(&self.task.id),
                phase,
                commit,
            )?));
            results.output += &ran.output;
            results.took += ran.took;
            if !ran.passed() {
                semconv::failed(&span, "failed");
                results.failed = Some(ran);
                break;
            }
        }
        Ok(results)
    }

    /// Checks the commit that the worktree holds, and removes what the checks leave behind.
    pub(crate) async fn check(&self, commands: &[String], phase: Phase, commit: &str) -> Step<Results> {
        if commands.is_empty() {
            return Ok(Results::default());
        }
        let results = match self.lease.set_up(commit).await? {
            Some(ran) => Results { failed: Some(ran), ..Results::default() },
            None => self.run(commands, phase, commit).await?,
        };
        self.lease.restore(commit).await?;
        Ok(results)
    }

    /// A `run` task's commands.
    pub(crate) async fn perform(&self) -> Step<()> {
        let failed = self.run(&self.task.run, Phase::Run, &self.base).await?.failed;
        failed.map_or(Ok(()), |ran| Err(Stop::with(End::Failed(failure_of(&ran)))))
    }
}
