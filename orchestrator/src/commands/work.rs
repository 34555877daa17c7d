//! `diff` and `accept`: looking at the work, and taking it.

use crate::output;
use crate::project::Project;
use anyhow::{Context, Result};
use smallcode_protocol::board::Record;
use smallcode_protocol::layout::if_found;
use smallcode_protocol::small::Status;
use std::io::IsTerminal;

/// What a completed task landed, or the best that any other has come to.
pub(crate) fn diff_of(project: &Project, task: &str, record: &Record) -> Result<Option<String>> {
    let commit = record.landed.as_ref().map_or(record.commit.as_ref(), |landed| landed.commit.as_ref());
    let landed = || Ok(commit.map(|commit| project.repository.diff_of(commit)).transpose()?.flatten());
    match if_found(std::fs::read_to_string(project.layout.best_diff(task)))? {
        Some(best) if record.status != Status::Completed => Ok(Some(best)),
        _ => landed(),
    }
}

/// The work branch, and its tip if it has work that HEAD lacks.
fn unaccepted(project: &Project) -> Result<(String, Option<String>)> {
    let board = project.board()?;
    let branch = board.branch.context("nothing has run in this repository yet; start with `smallcode-orch up`")?;
    let tip = project.repository.unaccepted(&branch, board.head.as_deref())?;
    Ok((branch, tip))
}

pub(super) fn diff(project: &Project, task: Option<&str>) -> Result<()> {
    let (diff, absence) = match task {
        Some(task) => {
            let (_, status) = project.task(task)?;
            let diff = diff_of(project, task, &project.board()?.tasks.remove(task).unwrap_or_default())?;
            if diff.is_some() && status != Status::Completed {
                say!("{task} is {}. This is its best change, which has not passed.", status.name());
            }
            (diff, format!("{task} has no change to show."))
        }
        None => {
            let (branch, tip) = unaccepted(project)?;
            let diff = tip.map(|tip| project.repository.diff_to(&tip)).transpose()?;
            (diff, format!("{branch} has nothing that HEAD lacks."))
        }
    };
    match diff {
        None => say!("{absence}"),
        Some(diff) if std::io::stdout().is_terminal() => out!("{}", diff.trim_end_matches('\n')),
        // A patch needs its carriage returns to apply. Every other control character is dropped.
        Some(diff) => output::raw(
            diff.split("\r\n").map(smallcode_protocol::text::printable).collect::<Vec<_>>().join("\r\n").as_bytes(),
        ),
    }
    Ok(())
}

pub(super) fn accept(project: &Project, squash: bool) -> Result<()> {
    let (branch, tip) = unaccepted(project)?;
    if tip.is_none() {
        say!("{branch} has nothing that HEAD lacks.");
        return Ok(());
    }
    project.repository.accept(&branch, &project.board()?.graph.unwrap_or_default(), squash)?;
    say!("Merged {branch} into your checkout.");
    Ok(())
}
