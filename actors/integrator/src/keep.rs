//! Takes held work to the gate again.

use crate::handle::{Integrator, Kept, Verdict};
use crate::resources::Resources;
use crate::stack::Candidate;
use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use smallcode_protocol::attempt::{AttemptState, Work};
use smallcode_protocol::board::Board;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::shell_word;
use tracing::Span;

/// The work goes to the gate together, so that one round of checks may do for all. `since` tasks have landed in this run.
pub(crate) async fn keep(
    integrator: &Integrator,
    resources: &Resources,
    tasks: Vec<String>,
    tip: CommitId,
    since: usize,
) -> Result<Vec<Kept>> {
    if tasks.is_empty() {
        return Ok(Vec::new());
    }
    let board = resources.ledger.snapshot().await?.board;
    let mut candidates = Vec::new();
    for task in &tasks {
        candidates.push(candidate(resources, &board, task, tip, since).await);
    }
    let landing = tasks
        .into_iter()
        .zip(candidates)
        .map(async |(task, candidate)| {
            let refusal = match candidate {
                Ok(candidate) => integrator.land(candidate).await?.refusal(),
                Err(error) => Some(format!("{error:#}")),
            };
            Ok(Kept { task, refusal })
        });
    try_join_all(landing).await
}

impl Verdict {
    /// Why the work has neither landed nor been held.
    pub fn refusal(self) -> Option<String> {
        match self {
            Verdict::Landed { .. } | Verdict::Held(_) => None,
            Verdict::Lost(why) | Verdict::Fatal(why) => Some(why),
            Verdict::Failed { check, .. } => {
                Some(format!("on the merged result, {}", check.ran.report(1500)))
            }
        }
    }
}

async fn candidate(
    resources: &Resources,
    board: &Board,
    id: &str,
    tip: CommitId,
    since: usize,
) -> Result<Candidate> {
    let graph = resources.steering.graph();
    let held = *board
        .record(id)
        .held
        .clone()
        .context("it has no held work")?;
    let task = graph.position(id).map(|at| graph.tasks[at].clone());
    let task = task
        .filter(|task| task.status != Status::Cancelled)
        .context("it is cancelled, or not in the graph")?;
    ensure!(
        task.fingerprint() == held.fingerprint,
        "the task has changed since; `smallcode-orch up` does it anew"
    );

    let gone = format!(
        "its commit is gone; to do it again: smallcode-orch up --redo {}",
        shell_word(id)
    );
    let finding = resources.git(move |git| {
        let commit = held
            .commit
            .and_then(|commit| git.cited(commit))
            .context(gone)?;
        let base = git.parents(commit)?.first().copied().unwrap_or(commit);
        Ok((
            AttemptState {
                base,
                commit: Some(commit),
                history: Vec::new(),
            },
            git.work_between(base, tip)?,
        ))
    });
    let (carried, landed_since) = finding.await?;

    // As for any work, the checks of what has landed meanwhile bind it.
    let others = landed_since
        .iter()
        .filter(|work| board.status(&work.task) == Status::Completed);
    let others = others.filter_map(|work| Some(&graph.tasks[graph.position(&work.task)?]));
    let also_verify = others
        .filter(|other| other.is_rechecked() && !other.checks().is_empty())
        .map(|other| other.checks())
        .collect();
    let work = Work {
        doubts: held.doubts,
        mending: held.mending,
        covering: held.covering,
        unrun: held.unrun,
        ..Work::new(carried, held.summary)
    };
    Ok(Candidate {
        task,
        attempt: held.attempt,
        model: held.model,
        work,
        since,
        also_verify,
        is_kept: true,
        span: Span::none(),
    })
}
