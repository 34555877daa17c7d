//! An attempt's worktree, and the commands that the orchestrator itself runs there.

use crate::Crew;
use crate::stop::{Step, Stop, failure_of};
use smallcode_integrator::{Lease, Occasion, Results, Snapshot};
use smallcode_protocol::attempt::End;
use smallcode_protocol::event::Phase;
use smallcode_protocol::graph::Task;
use smallcode_shell::Site;
use std::sync::Arc;
use tracing::Span;

pub(crate) struct Workbench {
    crew: Arc<Crew>,
    task: Arc<Task>,
    pub(crate) lease: Lease,
    pub(crate) site: Site,
    pub(crate) base: String,
}

impl Workbench {
    pub(crate) async fn open(crew: Arc<Crew>, task: Arc<Task>, base: String) -> Step<Self> {
        let lease = crew.integrator.lease().await?;
        lease.start_at(&base).await?;
        let bench = Self { crew, task, site: lease.site()?, lease, base };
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
        self.lease.start_at(&tip).await?;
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

    /// Checks the commit that the worktree holds, and removes what the checks leave behind.
    pub(crate) async fn check(&self, commands: &[String], phase: Phase, commit: &str) -> Step<Results> {
        if commands.is_empty() {
            return Ok(Results::default());
        }
        let occasion = Occasion { task: Some(&self.task), phase, commit, parent: &Span::current() };
        let results = self.lease.check(commands, occasion).await?;
        self.lease.restore(commit).await?;
        Ok(results)
    }

    /// A `run` task's commands.
    pub(crate) async fn perform(&self) -> Step<()> {
        let occasion =
            Occasion { task: Some(&self.task), phase: Phase::Run, commit: &self.base, parent: &Span::current() };
        let failed = self.lease.run(&self.task.run, occasion).await?.failed;
        failed.map_or(Ok(()), |ran| Err(Stop::with(End::Failed(failure_of(&ran)))))
    }
}
