//! A ledger and an integrator, for a command that changes the branch while no `up` runs.

use super::{answers::board_with_answers, items::recall};
use crate::project::Project;
use anyhow::{Context, Result, anyhow, ensure};
use ractor::Actor;
use smallcode_checks::Workspaces;
use smallcode_integrator::{Integrator, IntegratorActor, Resources};
use smallcode_ledger::{Ledger, LedgerActor, LedgerConfig, Lock};
use smallcode_mailbox::{Events, Steering};
use smallcode_protocol::event::Event;
use smallcode_protocol::graph::Graph;
use smallcode_protocol::small::Artifact;
use smallcode_sandbox::Runner;
use std::sync::Arc;

/// The graph in this file, or the plan if the file is gone, with its chores' items. It comes with its file's name.
pub(crate) fn recalled_graph(project: &Project, file: &str) -> Result<(Graph, String)> {
    let path = project.layout.root.join(file);
    let path = if path.exists() {
        path
    } else {
        project.layout.artifact(Artifact::Plan)
    };
    let (mut graph, graph_file) = project.graph(Some(&path))?;
    recall(&board_with_answers(project)?, &mut graph);
    Ok((graph, graph_file))
}

pub(super) fn workspaces(
    project: &Project,
    graph: &Arc<Graph>,
    graph_file: &str,
    record: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Arc<Workspaces>> {
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    let runner = Runner::new(
        crate::sandbox::sandbox(project, graph, graph_file)?,
        project.layout.clone(),
        jobs,
    );
    Ok(Arc::new(Workspaces::new(
        project.repository.clone(),
        graph.clone(),
        Arc::new(runner),
        record,
    )?))
}

/// `work` is also given the moves of the branch that a kill had kept from the ledger.
pub(crate) async fn with_integrator<T, Work: Future<Output = Result<T>>>(
    project: &Project,
    work: impl FnOnce(Integrator, Vec<Event>) -> Work,
) -> Result<T> {
    let Project {
        layout, repository, ..
    } = project;
    let lock = Arc::new(Lock::acquire(layout)?);
    let board = project.board()?;
    let (graph, graph_file) = recalled_graph(
        project,
        board
            .graph
            .as_ref()
            .context("nothing has run in this repository yet")?,
    )?;
    ensure!(
        board.branch == Some(graph.branch()),
        "{graph_file} does not name the branch of its last run; run `smallcode-orch up` first"
    );
    repository.ensure_not_checked_out(&graph.branch())?;

    let graph = Arc::new(graph);
    let ledger = Ledger::default();
    let integrator = Integrator::default();
    let steering = Steering::new(graph.clone());
    let recorder = ledger.clone();
    let workspaces = workspaces(project, &graph, &graph_file, move |event| {
        recorder.note(event)
    })?;
    let resources = Resources {
        repository: repository.clone(),
        steering: steering.clone(),
        ledger: ledger.clone(),
        workspaces,
    };
    let config = LedgerConfig {
        layout: layout.clone(),
        graph,
        graph_file,
        lock,
    };
    let writer = LedgerActor {
        handle: ledger.clone(),
        config,
        steering,
        events: Events::channel().0,
    };
    let (writer, _) = Actor::spawn(None, writer, ())
        .await
        .map_err(|error| anyhow!("{error}"))?;

    let working = async {
        let mover = IntegratorActor {
            handle: integrator.clone(),
            resources: Arc::new(resources),
        };
        let (mover, _) = Actor::spawn(None, mover, ())
            .await
            .map_err(|error| anyhow!("{error}"))?;
        let done =
            async { work(integrator.clone(), catch_up(&ledger, &integrator).await?).await }.await;
        mover.stop_and_wait(None, None).await?;
        done
    };
    let done = working.await;
    let closed = ledger.close().await;
    writer.stop_and_wait(None, None).await?;
    let done = done?;
    closed.context("the ledger cannot write; check the disk, and run `smallcode-orch up`")?;
    Ok(done)
}

async fn catch_up(ledger: &Ledger, integrator: &Integrator) -> Result<Vec<Event>> {
    let unrecorded = integrator
        .unrecorded(ledger.snapshot().await?.board)
        .await?;
    for event in &unrecorded {
        ledger.record(event.clone()).await?;
    }
    Ok(unrecorded)
}
