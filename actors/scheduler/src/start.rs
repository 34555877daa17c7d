//! Brings the ledger and the branch into agreement, and builds the schedule from them.

use crate::opening::opening;
use crate::schedule::{Rules, Schedule};
use crate::state::SchedulerActor;
use crate::tip::{self, Tip};
use anyhow::Result;
use smallcode_integrator::{BranchClaims, Kept, Settled};
use smallcode_ledger::LedgerState;
use smallcode_marrow::program::Target;
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, Phase};
use smallcode_protocol::graph::Graph;
use smallcode_protocol::small::ProjectRules;
use smallcode_protocol::{attempt::ProjectContext, commit::CommitId};
use smallcode_spans as spans;
use std::collections::BTreeSet;
use std::sync::{Arc, atomic::Ordering};

impl SchedulerActor {
    pub(crate) async fn start(
        &self,
        LedgerState {
            mut board,
            rules,
            run,
        }: LedgerState,
    ) -> Result<Schedule> {
        let services = &self.services;
        let options = &self.options;
        let graph = services.steering.graph();
        let mut events = Vec::new();
        for event in services.integrator.unrecorded(board.clone()).await? {
            board.apply(&event);

            events.push(event);
        }
        let is_first_start = !self.begun.load(Ordering::Relaxed);
        let mut kept = Vec::new();
        if is_first_start {
            let opening = {
                let git = services.workspaces.repository.open()?;
                opening(
                    &graph,
                    &services.graph_file,
                    &board,
                    &options.only,
                    &options.redo,
                    |commit| git.cited(commit).is_some(),
                )
            };
            kept = opening.kept;
            let claims = BranchClaims {
                claims: opening.claims,
                earlier_head: board.head,
                assume_merged: options.assume_merged,
            };
            let Settled {
                tip,
                head,
                events: moved,
            } = services.integrator.settle(claims).await?;
            let traceparent = spans::traceparent(&self.span);
            // Last, because it moves the point from which unrecorded landings are looked for.
            let started = Event::RunStarted {
                run,
                graph: services.graph_file.clone(),
                branch: services.steering.graph().branch(),
                tip: tip.short(),
                head: head.short(),
                traceparent,
            };
            for event in moved.into_iter().chain(opening.events).chain([started]) {
                board.apply(&event);
                events.push(event);
            }
        }
        let last = events.pop();
        events
            .into_iter()
            .for_each(|event| services.ledger.note(event));
        if let Some(event) = last {
            services.ledger.record(event).await?;
        }
        self.begun.store(true, Ordering::Relaxed);
        services.events.emit(Event::Planned {
            tasks: graph.summaries(),
        });
        if is_first_start && !services.steering.graph().check.is_empty() {
            match tip::judge(
                &services.steering.graph(),
                &*services.integrator.check_tip(Phase::Base, self.span.clone()).await?,
            ) {
                Tip::Green => {}
                Tip::Allowed(text) => services.ledger.note(Event::Warning { text }),
                Tip::Red(why) => services.ledger.note(Event::Warning {
                    text: format!(
                        "the graph's `check` fails before any change, so only work that mends it can land: {why}"
                    ),
                }),
                Tip::Unusable(why) => anyhow::bail!(why),
            }
        }
        for Kept { task, refusal } in services.integrator.keep(kept).await? {
            if let Some(why) = refusal {
                services.ledger.note(Event::Warning {
                    text: format!("the held work of {task} cannot land: {why}"),
                });
            }
        }
        Ok(self.schedule(graph, board, rules, services.integrator.branch_tip().await?))
    }

    fn schedule(
        &self,
        graph: Arc<Graph>,
        board: Board,
        rules: ProjectRules,
        tip: CommitId,
    ) -> Schedule {
        let services = &self.services;
        let options = &self.options;
        let routing = services.pool.routing.clone();
        let pool = services.pool.clone();
        let watched = pool.clone();
        let jobs = options.jobs;
        let workspaces = services.workspaces.clone();
        let hidden = graph
            .tasks
            .iter()
            .flat_map(|task| task.hidden.iter().flat_map(|hidden| hidden.run.clone()));
        let project = ProjectContext {
            rules,
            graph_file: services.graph_file.clone(),
            check: graph.check.clone(),
            hidden_commands: hidden.collect::<BTreeSet<_>>().into_iter().collect(),
            skills: services.skills.clone(),
        };
        let rules = Rules {
            project: Arc::new(project),
            only: options.only.clone(),
            workers: options.workers,
            race: options.race,
            can_escalate: services.escalation.can_escalate(),
            has_models: !services.pool.routing.catalog.members.is_empty(),
            route: Box::new(move |task, failures| {
                task.needs_model()
                    .then(|| routing.settled(task, failures).unwrap_or(Target::Any))
            }),
            slots: Box::new(move |route| route.as_ref().map_or(jobs, |target| pool.slots(target))),
            node_slots: Box::new(move || workspaces.node_slots()),
            returns: Box::new(move |target| watched.returns(target)),
        };
        Schedule::new(graph, rules, board, tip)
    }
}
