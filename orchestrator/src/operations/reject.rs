//! Takes a task's work off the branch: through the running `up`, or with a ledger and an integrator of its own.

use super::control::{self, Request};
use super::{answers::board_with_answers, items::recall};
use crate::project::Project;
use anyhow::{Context, Result, anyhow, ensure};
use ractor::Actor;
use smallcode_checks::Workspaces;
use smallcode_integrator::{Integrator, IntegratorActor, Reject, Resources};
use smallcode_ledger::{Ledger, LedgerActor, LedgerConfig, Lock};
use smallcode_mailbox::{Events, Steering};
use smallcode_protocol::event::Event;
use smallcode_protocol::small::Artifact;
use smallcode_protocol::wording::{shell_word, some_of};
use smallcode_sandbox::Runner;
use std::sync::Arc;
use tokio::task::block_in_place;

/// Returns what was done, in words.
pub(crate) async fn reject(project: &Project, task: &str, why: &str, cascades: bool) -> Result<String> {
    project.task(task)?;
    let is_chore = project.board()?.tasks.get(task).is_some_and(|record| record.listing.is_some());
    ensure!(!is_chore, "{task} is a chore; name one of its items");
    let request = Request::Reject { task: task.into(), why: why.into(), cascades };
    let taken = match block_in_place(|| control::ask(&project.layout, &request))? {
        Some(taken) => taken,
        None => alone(project, Reject { task: task.into(), why: why.into(), cascades }).await?,
    };
    let more = if taken.len() > 1 { format!(", and with it {}", some_of(&taken[1..], 10)) } else { String::new() };
    Ok(format!(
        "Rejected {task}{more}. It stays out until it changes, or you run `smallcode-orch up --redo {}`.",
        shell_word(task)
    ))
}

async fn alone(project: &Project, wish: Reject) -> Result<Vec<String>> {
    let Project { layout, repository, .. } = project;
    let lock = Arc::new(Lock::acquire(layout)?);
    let board = board_with_answers(project)?;
    let latest = layout.root.join(board.graph.as_ref().context("nothing has run in this repository yet")?);
    let (mut graph, graph_file) =
        project.graph(Some(&if latest.exists() { latest } else { layout.artifact(Artifact::Plan) }))?;
    ensure!(
        board.branch == Some(graph.branch()),
        "{graph_file} does not name the branch of its last run; run `smallcode-orch up` first"
    );
    recall(&board, &mut graph);
    repository.ensure_not_checked_out(&graph.branch())?;
    let graph = Arc::new(graph);
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let runner = Arc::new(Runner::new(crate::sandbox::sandbox(project, &graph)?, layout.clone(), jobs));
    let events = Events::channel().0;
    let ledger = Ledger::default();
    let integrator = Integrator::default();
    let steering = Steering::new(graph.clone());
    let recorder = ledger.clone();
    let workspaces =
        Arc::new(Workspaces::new(repository.clone(), graph.clone(), runner, move |event| recorder.note(event))?);
    let resources =
        Resources { repository: repository.clone(), steering: steering.clone(), ledger: ledger.clone(), workspaces };
    let config = LedgerConfig { layout: layout.clone(), graph, graph_file, lock };
    let writer = LedgerActor { handle: ledger.clone(), config, steering, events };
    let (writer, _) = Actor::spawn(None, writer, ()).await.map_err(|error| anyhow!("{error}"))?;
    let rejecting = async {
        let mover = IntegratorActor { handle: integrator.clone(), resources: Arc::new(resources) };
        let (mover, _) = Actor::spawn(None, mover, ()).await.map_err(|error| anyhow!("{error}"))?;
        let taken = catch_up_and_reject(&ledger, &integrator, wish).await;
        mover.stop_and_wait(None, None).await?;
        taken
    };
    let taken = rejecting.await;
    let closed = ledger.close().await;
    writer.stop_and_wait(None, None).await?;
    let taken = taken?;
    closed.context("the ledger cannot write; check the disk, and run `smallcode-orch up`")?;
    Ok(taken)
}

/// A kill may have come between an earlier move of the branch and its entry.
async fn catch_up_and_reject(ledger: &Ledger, integrator: &Integrator, wish: Reject) -> Result<Vec<String>> {
    let mut is_done = false;
    for event in integrator.unrecorded(ledger.snapshot().await?.board).await? {
        is_done |= matches!(&event, Event::Rejected { task, .. } if *task == wish.task);
        ledger.record(event).await?;
    }
    if is_done { Ok(vec![wish.task]) } else { integrator.reject(wish).await }
}
