//! Takes a task's work off the branch, or drops its held work.

use super::control::{self, Request};
use super::offline::with_integrator;
use crate::project::Project;
use anyhow::{Result, ensure};
use smallcode_integrator::Reject;
use smallcode_protocol::event::Event;
use smallcode_protocol::wording::{shell_word, some_of};
use tokio::task::block_in_place;

/// Returns what was done, in words.
pub(crate) async fn reject(
    project: &Project,
    task: &str,
    why: &str,
    cascades: bool,
) -> Result<String> {
    project.task(task)?;
    let is_chore = project
        .board()?
        .tasks
        .get(task)
        .is_some_and(|record| record.listing.is_some());
    ensure!(!is_chore, "{task} is a chore; name one of its items");
    let request = Request::Reject {
        task: task.into(),
        why: why.into(),
        cascades,
    };
    let taken = match block_in_place(|| control::ask::<String>(&project.layout, &request))? {
        Some(taken) => taken,
        None => {
            alone(
                project,
                Reject {
                    task: task.into(),
                    why: why.into(),
                    cascades,
                },
            )
            .await?
        }
    };
    let more = if taken.len() > 1 {
        format!(", and with it {}", some_of(&taken[1..], 10))
    } else {
        String::new()
    };
    Ok(format!(
        "Rejected {task}{more}. It stays out until it changes, or you run `smallcode-orch up --redo {}`.",
        taken
            .iter()
            .map(|task| shell_word(task))
            .collect::<Vec<_>>()
            .join(" --redo ")
    ))
}

async fn alone(project: &Project, wish: Reject) -> Result<Vec<String>> {
    with_integrator(project, |integrator, unrecorded| async move {
        let is_done = unrecorded
            .iter()
            .any(|event| matches!(event, Event::Rejected { task, .. } if *task == wish.task));
        if is_done {
            Ok(vec![wish.task])
        } else {
            integrator.reject(wish).await
        }
    })
    .await
}
