//! The actor that runs one attempt, and connects it to the rest of the run.

mod host;
mod released;
mod services;
mod transcript;

#[doc(hidden)]
pub use released::*;
pub use services::Services;

use host::LocalHost;
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use smallcode_mailbox::Jobs;
use smallcode_protocol::attempt::{Outcome, Request};
use smallcode_protocol::small::ProjectRules;
use smallcode_solver::{Job, solve};
use std::sync::Arc;
use tracing::{Instrument, Span};

/// A worker reports once, and lives until its scheduler stops it.
pub struct WorkerActor;

/// The attempt that a worker is started for.
pub struct Assignment {
    pub crew: Arc<Services>,
    pub mandate: Arc<ProjectRules>,
    pub request: Request,
    pub span: Span,
    pub report: Box<dyn FnOnce(Outcome) + Send>,
}

impl Actor for WorkerActor {
    type Msg = ();
    type State = Jobs;
    type Arguments = Assignment;

    async fn pre_start(&self, myself: ActorRef<()>, assignment: Assignment) -> Result<Jobs, ActorProcessingErr> {
        let Assignment { crew: services, mandate: rules, request, span, report } = assignment;
        let mut job = Job::new(request, rules, services.graph_file.clone());
        let task = job.request.task.clone();
        job.skill = task.skill.as_ref().and_then(|name| services.skills.get(name)).cloned();
        job.options = services.current_graph().options(&task.id).cloned().unwrap_or_default();
        job.revises = services.events.steering().words(&task.id).revises;
        job.options.hidden = None;
        job.check.clone_from(&services.graph.check);
        let host =
            LocalHost { services, worker: myself.get_cell(), task: task.id.clone(), attempt: job.request.attempt };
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
