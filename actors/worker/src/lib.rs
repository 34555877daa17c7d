//! The actor that runs one attempt, and connects it to the rest of the run.

mod host;
mod services;
mod transcript;

pub use services::Services;

use host::LocalHost;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use smallcode_mailbox::Jobs;
use smallcode_protocol::attempt::{Job, Outcome};

use smallcode_solver::solve;
use std::sync::Arc;
use tracing::{Instrument, Span};

/// A worker reports once, and lives until its scheduler stops it.
pub struct WorkerActor;

/// The attempt that a worker is started for.
pub struct Assignment {
    pub services: Arc<Services>,
    pub job: Job,
    pub span: Span,
    pub report: Box<dyn FnOnce(Outcome) + Send>,
}

impl Actor for WorkerActor {
    type Msg = ();
    type State = Jobs;
    type Arguments = Assignment;

    async fn pre_start(
        &self,
        myself: ActorRef<()>,
        assignment: Assignment,
    ) -> Result<Jobs, ActorProcessingErr> {
        let Assignment {
            services,
            job,
            span,
            report,
        } = assignment;
        let host = LocalHost {
            services,
            worker: myself.get_cell(),
            task: job.task.id.clone(),
            attempt: job.attempt,
        };
        let mut jobs = Jobs::new(myself.get_cell());
        jobs.spawn(async move { report(solve(job, Arc::new(host)).instrument(span).await) });
        Ok(jobs)
    }

    /// Without its editor or its shell the attempt cannot go on. The scheduler starts another.
    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<()>,
        event: SupervisionEvent,
        _: &mut Jobs,
    ) -> Result<(), ActorProcessingErr> {
        if let Some((_, why)) = smallcode_mailbox::death(&event) {
            myself.stop(Some(why));
        }
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<()>, jobs: &mut Jobs) -> Result<(), ActorProcessingErr> {
        jobs.stop().await;
        Ok(())
    }
}
