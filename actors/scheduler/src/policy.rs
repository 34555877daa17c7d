//! What a task tries next, and how urgent it is.

use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::event::Landed;
use smallcode_protocol::event::Stage;
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::small::Status;

/// What a command is taken to cost beside a model's task, until it has been timed.
const RUN_SHARE: f64 = 0.1;

/// Retry, then decompose, then escalate. `None` blocks the task. Held work only gets the retries.
pub(crate) fn next_stage(
    task: &Task,
    record: &Record,
    can_escalate: bool,
    can_probe: bool,
) -> Option<Stage> {
    let failed = |stage| {
        record
            .failures
            .iter()
            .filter(|failed| **failed == stage)
            .count() as u32
    };
    let once = |possible: bool| u32::from(possible && task.needs_model());
    let first_of = |allowed: &[(Stage, u32)]| {
        allowed
            .iter()
            .find(|(stage, most)| failed(*stage) < *most)
            .map(|(stage, _)| *stage)
    };
    if let Some(tally) = record.diagnostics().filter(|_| task.mend.is_some()) {
        let has_work = tally.left > 0 || record.revises().is_some();
        let is_unproven = |held: &Landed| {
            held.mending
                .as_ref()
                .is_some_and(|mending| !mending.is_probed)
                && held
                    .doubts
                    .iter()
                    .any(|doubt| doubt.kind == DoubtKind::Untested)
        };
        let direct = first_of(&[
            (Stage::Direct, task.attempts),
            (Stage::Escalated, once(can_escalate)),
        ]);
        let proof = first_of(&[(
            Stage::Proof,
            once(can_probe && record.held.as_deref().is_some_and(is_unproven)),
        )]);
        // Calls land more for their tokens than a second round of questions or a conversation does.
        let is_early = failed(Stage::Direct) == 0 && task.attempts > 1;
        return direct
            .filter(|_| has_work && is_early)
            .or(proof)
            .or(direct.filter(|_| has_work));
    }
    if !task.cover.is_empty() {
        return first_of(&[(Stage::Direct, task.attempts)]);
    }
    if let Some(held) = &record.held {
        let may_mend = task.needs_model() && task.mendable(&held.doubts).next().is_some();
        return (may_mend && failed(Stage::Direct) < task.attempts).then_some(Stage::Direct);
    }
    if task.brainstorms() && record.advice.chosen.is_none() {
        return (failed(Stage::Brainstorm) < task.attempts).then_some(Stage::Brainstorm);
    }
    first_of(&[
        (Stage::Direct, task.attempts),
        (Stage::Decomposed, once(true)),
        (Stage::Escalated, once(can_escalate)),
    ])
}

/// For each task, the expected milliseconds along the longest path that starts at it.
pub fn priorities(graph: &Graph, board: &Board) -> Vec<u64> {
    // The files of a `mend` chore keep the order of its listing.
    let timed = |task: &Task| {
        board
            .tasks
            .get(&task.id)
            .filter(|_| task.mend.is_none())?
            .seconds
    };
    let known: Vec<_> = graph
        .tasks
        .iter()
        .filter(|task| task.needs_model())
        .filter_map(|task| timed(task))
        .collect();
    let usual = if known.is_empty() {
        1.0
    } else {
        known.iter().sum::<f64>() / known.len() as f64
    };
    graph.remaining(|at| {
        let task = &graph.tasks[at];
        if board.status(&task.id) == Status::Completed || graph.chore(&task.id).is_some() {
            return 0;
        }
        let untimed = if task.needs_model() {
            usual
        } else {
            usual * RUN_SHARE
        };
        // Failing slowly must not put a task before those that have had no turn.
        let has_failed = board
            .tasks
            .get(&task.id)
            .is_some_and(|record| record.has_failed && task.needs_model());
        let seconds = timed(task).map_or(untimed, |seconds| {
            if has_failed {
                seconds.min(untimed)
            } else {
                seconds
            }
        });
        let pass_rate = task
            .model
            .as_ref()
            .and_then(|model| board.models.get(model))
            .map_or(1.0, |model| model.pass_rate());
        let tries = (1.0 / pass_rate).min(f64::from(task.attempts));
        ((seconds * tries * 1000.0) as u64).clamp(1, u64::from(u32::MAX))
    })
}
