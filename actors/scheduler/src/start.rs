//! Brings the ledger and the branch into agreement, and builds the schedule from them.

use crate::opening::opening;
use crate::schedule::{Rules, Schedule};
use crate::state::SchedulerActor;
use crate::tip::{self, Tip};
use anyhow::Result;
use smallcode_integrator::{BranchClaims, Settled};
use smallcode_ledger::LedgerState;
use smallcode_llm::spans;
use smallcode_marrow::program::Target;
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, Phase, short};
use smallcode_protocol::graph::Graph;
use smallcode_protocol::small::ProjectRules;
use std::sync::{Arc, atomic::Ordering};

impl SchedulerActor {
    pub(crate) async fn start(
        &self,
        LedgerState { mut board, mandate, run }: LedgerState,
    ) -> Result<(Schedule, ProjectRules)> {
        let crew = &self.crew;
        let options = &self.options;
        let graph = crew.current_graph();
        let mut events = Vec::new();
        for (event, extra) in crew.integrator.unrecorded_with(board.clone()).await? {
            board.apply_with(&event, &extra);
            crew.events.details().note_reopening(&event, extra);
            events.push(event);
        }
        let is_first_start = !self.begun.load(Ordering::Relaxed);
        if is_first_start {
            let opening = opening(&graph, &crew.graph_file, &board, &options.only, &options.redo);
            let standing = BranchClaims {
                claims: opening.claims,
                earlier_head: board.head.clone(),
                assume_merged: options.assume_merged,
            };
            let Settled { tip, head, events: moved } = crew.integrator.settle(standing).await?;
            let traceparent = spans::traceparent(&self.span);
            // Last, because it moves the point from which unrecorded landings are looked for.
            let started = Event::RunStarted {
                run,
                graph: crew.graph_file.clone(),
                branch: crew.graph.branch(),
                tip: short(&tip),
                head: short(&head),
                traceparent,
            };
            for event in moved.into_iter().chain(opening.events).chain([started]) {
                board.apply(&event);
                events.push(event);
            }
        }
        let last = events.pop();
        events.into_iter().for_each(|event| crew.ledger.note(event));
        if let Some(event) = last {
            crew.ledger.record(event).await?;
        }
        self.begun.store(true, Ordering::Relaxed);
        crew.events.emit(Event::Planned { tasks: graph.cards() });
        if is_first_start && !crew.graph.check.is_empty() {
            match tip::judge(&crew.graph, &*crew.integrator.check_tip(Phase::Base, self.span.clone()).await?) {
                Tip::Green => {}
                Tip::Allowed(text) => crew.ledger.note(Event::Warning { text }),
                Tip::Red(why) => crew.ledger.note(Event::Warning {
                    text: format!(
                        "the graph's `check` fails before any change, so only work that mends it can land: {why}"
                    ),
                }),
                Tip::Unusable(why) => anyhow::bail!(why),
            }
        }
        Ok((self.schedule(graph, board, crew.integrator.branch_tip().await?.to_string()), mandate))
    }

    fn schedule(&self, graph: Arc<Graph>, board: Board, tip: String) -> Schedule {
        let crew = &self.crew;
        let options = &self.options;
        let routing = crew.pool.routing.clone();
        let pool = crew.pool.clone();
        let watched = pool.clone();
        let jobs = options.jobs;
        let steering = crew.events.steering().clone();
        let rules = Rules {
            only: options.only.clone(),
            workers: options.workers,
            race: options.race,
            can_escalate: crew.escalation.can_escalate(),
            route: Box::new(move |task, failures| {
                task.needs_model().then(|| routing.settled(task, failures).unwrap_or(Target::Any))
            }),
            slots: Box::new(move |route| route.as_ref().map_or(jobs, |target| pool.slots(target))),
            node_slots: Box::new(move || steering.node_slots()),
            returns: Box::new(move |target| watched.returns(target)),
        };
        Schedule::new(graph, rules, board, tip)
    }
}
