//! `diff`: what a branch or one task has changed.

use crate::operations::changes::{Branch, diff_of_task};
use crate::output;
use crate::project::Project;
use anyhow::Result;
use smallcode_protocol::text::printable;
use std::io::IsTerminal;

pub(super) fn diff(project: &Project, task: Option<&str>, branch: Option<&str>) -> Result<()> {
    let diff = if let Some(task) = task {
        let (diff, remark) = diff_of_task(project, task)?;
        remark.iter().for_each(|remark| say!("{remark}"));
        diff
    } else {
        let branch = Branch::named(project, &project.board()?, branch)?;
        if branch.tip.is_none() {
            say!("{} has nothing that HEAD lacks.", branch.name);
        }
        branch
            .others_waiting(project, "diff")?
            .iter()
            .for_each(|line| say!("{line}"));
        branch.diff(project)?
    };
    match diff {
        None => {}
        Some(diff) if std::io::stdout().is_terminal() => out!("{}", diff.trim_end_matches('\n')),
        Some(diff) => {
            let patch = as_patch(&diff);
            if patch != diff {
                output::warning(
                    "control characters were left out, so this patch may not apply; `git diff` keeps them",
                );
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
    diff.split("\r\n")
        .map(line)
        .collect::<Vec<_>>()
        .join("\r\n")
}
