//! What a new `up` makes of the ledger: which tasks stand, which run again, and which are believed.

use smallcode_integrator::Claim;
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::{board::Board, event::Event, graph::Graph, small::Status};

const PLAN: &str = ".small/plan.small.yml";

/// What a run records before it starts.
#[derive(Default)]
pub struct Opening {
    pub events: Vec<Event>,
    /// Completed work that must still be on the branch or in HEAD.
    pub(crate) claims: Vec<Claim>,
    /// The tasks whose held work the graph no longer objects to.
    pub(crate) kept: Vec<String>,
}

/// `exists` says whether the repository has a commit.
pub fn opening(
    graph: &Graph,
    graph_file: &str,
    board: &Board,
    only: &[usize],
    redo: &[usize],
    exists: impl Fn(ShortId) -> bool,
) -> Opening {
    let selected = graph.select(only);
    // In a plan that was run as the graph, `completed` may be our own word about an earlier version of the task.
    let statuses_are_ours = graph_file == PLAN && board.graph.as_deref() == Some(PLAN);
    let mut opening = Opening::default();
    for (at, declared) in graph
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| task.status != Status::Cancelled)
    {
        let task = declared.id.clone();
        let fingerprint = declared.fingerprint();
        let record = board.tasks.get(&task);
        let status = board.status(&task);
        let changed = record
            .and_then(|record| record.fingerprint.as_ref())
            .is_some_and(|known| *known != fingerprint);
        let believed = declared.status == Status::Completed
            && !(statuses_are_ours && status == Status::Completed);
        let reason = match status {
            _ if redo.contains(&at) => "--redo names it",
            Status::Completed if !changed => {
                let commit = record
                    .and_then(|record| record.commit)
                    .filter(|_| !believed);
                opening.claims.extend(commit.map(|commit| Claim {
                    task,
                    fingerprint,
                    commit,
                }));
                continue;
            }
            _ if believed => {
                opening.events.push(Event::Adopted {
                    task,
                    fingerprint,
                    commit: None,
                    reason: "the graph says that it is completed".into(),
                });
                continue;
            }
            _ if let Some(namesake) =
                record.and_then(|record| record.namesake(graph_file, &fingerprint)) =>
            {
                let commit = namesake.commit;
                opening.claims.extend(commit.map(|commit| Claim {
                    task: task.clone(),
                    fingerprint: fingerprint.clone(),
                    commit,
                }));
                let reason = "it was completed before another graph used its id".into();
                opening.events.push(Event::Adopted {
                    task,
                    fingerprint,
                    commit,
                    reason,
                });
                continue;
            }
            _ if changed => "the task has changed",
            _ if let Some(held) = record.and_then(|record| record.held.as_ref()) => {
                if declared.refuses(&held.doubts) {
                    "its held work is refused now"
                } else if !held.commit.is_some_and(&exists) {
                    "its held work is not in this repository"
                } else {
                    opening
                        .kept
                        .extend((selected[at] && !declared.holds(&held.doubts)).then_some(task));
                    continue;
                }
            }
            Status::Blocked if selected[at] => "a new run tries it afresh",
            _ => continue,
        };
        opening.events.push(Event::Reopened {
            task,
            fingerprint,
            reason: reason.into(),
            listing: None,
            keeps_held: false,
        });
    }
    opening
}
