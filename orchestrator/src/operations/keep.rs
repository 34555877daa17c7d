//! Lands held work, on a person's word.

use super::control::{self, Request};
use super::offline::with_integrator;
use super::status::Standing;
use crate::project::Project;
use anyhow::{Result, bail, ensure};
use smallcode_integrator::Kept;
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::{shell_word, some_of};
use tokio::task::block_in_place;

/// Takes these tasks' held work, and all that is held for none but these doubts. Returns what was done, in words.
pub(crate) async fn keep(
    project: &Project,
    named: &[String],
    doubts: &[DoubtKind],
) -> Result<String> {
    let tasks = chosen(project, named, doubts)?;
    let outcomes = match block_in_place(|| {
        control::ask(
            &project.layout,
            &Request::Keep {
                tasks: tasks.clone(),
            },
        )
    })? {
        Some(outcomes) => outcomes,
        None => alone(project, tasks).await?,
    };
    let (kept, refused): (Vec<_>, Vec<_>) = outcomes
        .into_iter()
        .partition(|outcome: &Kept| outcome.refusal.is_none());
    let kept: Vec<_> = kept.into_iter().map(|outcome| outcome.task).collect();
    let done = if kept.is_empty() {
        "Nothing was kept.".into()
    } else {
        format!("Kept {}.", some_of(&kept, 20))
    };
    let Some(first) = refused.first() else {
        return Ok(format!("{done} It is on the branch."));
    };
    let reason = |Kept { task, refusal }: &Kept| {
        format!(
            "\n{task} stays held: {}",
            refusal.as_deref().unwrap_or_default()
        )
    };
    let reasons: String = refused.iter().map(reason).collect();
    bail!(
        "{done}{reasons}\n  to have it done again on the branch as it is now: smallcode-orch up --redo {}",
        shell_word(&first.task)
    )
}

async fn alone(project: &Project, mut tasks: Vec<String>) -> Result<Vec<Kept>> {
    with_integrator(project, |integrator, unrecorded| async move {
        let has_landed = |task: &mut String| {
            unrecorded.iter().any(|event| {
                event.task() == Some(task) && event.status() == Some(Status::Completed)
            })
        };
        let landed: Vec<_> = tasks
            .extract_if(.., has_landed)
            .map(|task| Kept {
                task,
                refusal: None,
            })
            .collect();
        Ok(landed
            .into_iter()
            .chain(integrator.keep(tasks).await?)
            .collect())
    })
    .await
}

fn chosen(project: &Project, named: &[String], doubts: &[DoubtKind]) -> Result<Vec<String>> {
    let standing = Standing::read(project)?;
    // A run may still be looking for clean work.
    let waits = |id: &str| {
        standing.record(id).is_held()
            || (standing.record(id).held.is_some() && !standing.is_running)
    };
    let mut chosen = Vec::new();
    for id in named {
        let status = project.task(id)?.status;
        let items = standing.items_of(id).map(|item| &item.id);
        let own: Vec<_> = std::iter::once(id)
            .chain(items)
            .filter(|id| waits(id))
            .cloned()
            .collect();
        ensure!(
            !own.is_empty(),
            "{id} is {}, and has no held work to keep; `smallcode-orch status` shows what is held",
            status.name().replace('_', " ")
        );
        chosen.extend(own);
    }
    if !doubts.is_empty() {
        let graph = super::offline::recalled_graph(
            project,
            standing
                .board
                .graph
                .as_deref()
                .unwrap_or(crate::project::GRAPH_FILE),
        )?
        .0;
        let fitting = graph
            .tasks
            .iter()
            .filter(|task| task.status != Status::Cancelled && waits(&task.id))
            .filter(|task| {
                let held = standing
                    .record(&task.id)
                    .held
                    .iter()
                    .flat_map(|held| task.objections(&held.doubts));
                held.map(|doubt| doubt.kind)
                    .all(|kind| doubts.contains(&kind))
            });
        chosen.extend(fitting.map(|task| task.id.clone()));
        let names: Vec<_> = doubts.iter().map(|kind| kind.name()).collect();
        ensure!(
            !chosen.is_empty(),
            "no work is held for {} alone; `smallcode-orch status` shows what is held",
            names.join(" or ")
        );
    }
    let mut seen = std::collections::HashSet::new();
    chosen.retain(|id| seen.insert(id.clone()));
    Ok(chosen)
}
