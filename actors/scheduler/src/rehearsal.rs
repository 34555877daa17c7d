//! The order in which the schedule would do the tasks, one at a time and with every attempt passing.

use crate::ids::{AttemptId, TaskIndex};
use crate::schedule::{Effect, Rules, Schedule};
use smallcode_integrator::Verdict;
use smallcode_protocol::attempt::{AttemptState, End, Job, Outcome, Work};
use smallcode_protocol::event::{Event, Landed};
use smallcode_protocol::{board::Board, commit::CommitId, graph::Graph};
use std::sync::Arc;

/// Returns the tasks' positions. Each chore keeps the items that the graph gives it.
pub fn rehearse(graph: &Arc<Graph>, board: Board, only: Vec<usize>, tip: CommitId) -> Vec<usize> {
    let rules = Rules {
        project: Arc::default(),
        only,
        workers: 1,
        race: 1,
        can_escalate: false,
        has_models: true,
        route: Box::new(|_, _| None),
        slots: Box::new(|_| 1),
        node_slots: Box::new(|| 0),
        returns: Box::new(|_| 0),
    };
    let mut schedule = Schedule::new(graph.clone(), rules, board, tip);
    let mut order = Vec::new();
    loop {
        let effects = schedule.advance();
        if effects.is_empty() {
            return order;
        }
        for effect in effects {
            match effect {
                Effect::Start(attempt, job) => {
                    order.push(attempt.task.0);
                    pass(&mut schedule, attempt, &job);
                }
                Effect::List(chore, source) => list(&mut schedule, chore, source.digest(), tip),
                Effect::Record(Event::Adopted { task: chore, .. }) => {
                    order.extend(graph.position(&chore))
                }
                _ => {}
            }
        }
    }
}

fn pass(schedule: &mut Schedule, attempt: AttemptId, job: &Job) {
    let carried = AttemptState {
        base: job.base,
        commit: None,
        history: Vec::new(),
    };
    let work = Work::new(carried, String::new());
    schedule.ended(
        attempt,
        Outcome {
            end: End::Passed(work),
            ..Outcome::interrupted(String::new())
        },
    );
    let landed = Landed {
        task: job.task.id.clone(),
        fingerprint: job.task.fingerprint(),
        ..Landed::default()
    };
    schedule.judged(
        attempt.task,
        Verdict::Landed {
            landed,
            tip: job.base,
            count: 0,
        },
        String::new(),
    );
}

fn list(schedule: &mut Schedule, chore: TaskIndex, source: String, tip: CommitId) {
    let graph = schedule.graph();
    let items: Vec<_> = graph
        .items(&graph.tasks[chore].id)
        .map(|(name, _)| name.to_owned())
        .collect();
    let listing = schedule.listing_of(chore, source, &items);
    schedule.listed(chore, listing, tip, Vec::new());
}
