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
    let record = project.board()?.tasks.remove(task).unwrap_or_default();
    ensure!(
        record.listing.is_none(),
        "{task} is a chore; name one of its items"
    );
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
    let both = match record.held.is_some() && record.commit.is_some() {
        true => {
            " Its landed work is reverted as well as its held work; `review` can reject single fixes."
        }
        false => "",
    };
    Ok(format!(
        "Rejected {task}{more}.{both} It stays out until you edit the task, or run `smallcode-orch up --redo {}`.",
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
