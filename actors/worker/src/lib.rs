//! One attempt at a task: a leased worktree, a conversation with a model, and the task's own checks.

mod attempt;
mod briefing;
mod conversation;
mod doubts;
mod guards;
mod history;
mod judge;
mod stop;
mod tools;
mod transcript;
mod voice;
mod workbench;

use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use smallcode_escalation::Escalation;
use smallcode_integrator::Integrator;
use smallcode_ledger::Ledger;
use smallcode_mailbox::{Events, Jobs};
use smallcode_pool::Pool;
use smallcode_protocol::attempt::{Outcome, Request};
use smallcode_protocol::{graph::Graph, layout::Layout, small::Mandate};
use smallcode_retriever::Retriever;
use smallcode_shell::{Sandbox, Settings};
use std::{collections::HashMap, sync::Arc};
use tracing::{Instrument, Span};

/// What every worker of a run shares.
pub struct Crew {
    pub layout: Layout,
    pub graph: Arc<Graph>,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    pub skills: HashMap<String, String>,
    pub shell: Settings,
    pub sandbox: Arc<Sandbox>,
    pub events: Events,
    pub ledger: Ledger,
    pub pool: Pool,
    pub escalation: Escalation,
    pub retriever: Retriever,
    pub integrator: Integrator,
}

pub struct WorkerActor;

/// A worker reports once, and lives until its scheduler stops it.
pub struct Assignment {
    pub crew: Arc<Crew>,
    pub mandate: Arc<Mandate>,
    pub request: Request,
    pub span: Span,
    pub report: Box<dyn FnOnce(Outcome) + Send>,
}

impl Actor for WorkerActor {
    type Msg = ();
    type State = Jobs;
    type Arguments = Assignment;

    async fn pre_start(&self, myself: ActorRef<()>, assignment: Assignment) -> Result<Jobs, ActorProcessingErr> {
        let Assignment { crew, mandate, request, span, report } = assignment;
        let mut jobs = Jobs::new(myself.get_cell());
        jobs.spawn(
            async move { report(attempt::run(crew, mandate, request, myself.get_cell()).instrument(span).await) },
        );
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
