//! `diff` and `accept`: looking at the work, and taking it.

use crate::output;
use crate::project::Project;
use anyhow::{Context, Result, ensure};
use smallcode_protocol::board::Board;
use smallcode_protocol::small::Status;
use smallcode_protocol::text::printable;
use std::{collections::HashSet, io::IsTerminal};

/// The work branch, and its tip if it has work that HEAD lacks.
fn unaccepted(project: &Project, board: &Board) -> Result<(String, Option<String>)> {
    let branch =
        board.branch.clone().context("nothing has run in this repository yet; start with `smallcode-orch up`")?;
    let tip = project.repository.unaccepted(&branch, board.head.as_deref())?;
    Ok((branch, tip))
}

pub(super) fn diff(project: &Project, task: Option<&str>) -> Result<()> {
    let (diff, absence) = match task {
        Some(task) => {
            let (_, status) = project.task(task)?;
            let diff = project.diff_of(task, &project.board()?.tasks.remove(task).unwrap_or_default())?;
            if diff.is_some() && status != Status::Completed {
                say!("{task} is {}. This is its best change, which has not passed.", status.name());
            }
            (diff, format!("{task} has no change to show."))
        }
        None => {
            let (branch, tip) = unaccepted(project, &project.board()?)?;
            let diff = tip.map(|tip| project.repository.diff_to(&tip)).transpose()?;
            (diff, format!("{branch} has nothing that HEAD lacks."))
        }
    };
    match diff {
        None => say!("{absence}"),
        Some(diff) if std::io::stdout().is_terminal() => out!("{}", diff.trim_end_matches('\n')),
        Some(diff) => {
            let patch = as_patch(&diff);
            if patch != diff {
                output::warning("control characters were left out, so this patch may not apply; `git diff` keeps them");
            }
            output::raw(patch.as_bytes());
        }
    }
    Ok(())
}

/// A patch needs its line endings, page breaks and byte order marks to apply, and none can harm a terminal.
fn as_patch(diff: &str) -> String {
    let line = |line: &str| {
        let mut kept = String::new();
        let mut from = 0;
        for (at, harmless) in line.match_indices(['\x0c', '\u{feff}']) {
            kept.extend([&printable(&line[from..at]), harmless]);
            from = at + harmless.len();
        }
        kept + &printable(&line[from..])
    };
    diff.split("\r\n").map(line).collect::<Vec<_>>().join("\r\n")
}

pub(super) fn accept(project: &Project, squash: bool) -> Result<()> {
    let board = project.board()?;
    let (branch, tip) = unaccepted(project, &board)?;
    let Some(tip) = tip else {
        say!("{branch} has nothing that HEAD lacks.");
        return Ok(());
    };
    let git = project.repository.open()?;
    let (head, tip) = (git.head()?, tip.parse()?);
    ensure!(
        git.rewritten_head(head, tip, board.head.as_deref())?.is_none(),
        "{branch} holds commits that you have since amended or dropped; run `smallcode-orch up` to put its work on HEAD, and check it there"
    );
    // A commit may have been replayed since, so its trailers say whose it is.
    let mut incoming = HashSet::new();
    for commit in git.between(Some(head), tip)? {
        incoming.extend(git.trailers(commit)?.into_iter().map(|trailers| trailers.task));
    }
    let mut doubts = Vec::new();
    for (task, record) in board.tasks.iter().filter(|(task, _)| incoming.contains(*task)) {
        doubts.extend(record.findings.iter().map(|(_, finding)| format!("  {task}: {finding}")));
    }
    doubts.sort();
    project.repository.accept(&branch, &board.graph.unwrap_or_default(), squash)?;
    say!("Merged {branch} into your checkout.");
    if !doubts.is_empty() {
        say!("Worth a look, with `smallcode-orch diff TASK`:\n{}", doubts.join("\n"));
    }
    Ok(())
}
