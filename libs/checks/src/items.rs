//! Runs the commands that list a chore's items.

use crate::check::CheckContext;
use crate::workspace::Workspace;
use anyhow::{Context, Result, bail};
use smallcode_bash::Script;
use smallcode_output::causes;
use smallcode_protocol::typed::read_decoded;
use smallcode_protocol::wording::shell_word;
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task, text::one_line};
use smallcode_sandbox::CommandResult;
use std::borrow::Cow;
use tracing::Span;

/// The lines that the commands print on the commit, without the blank ones.
pub async fn printed_items(
    workspace: &Workspace,
    chore: &Task,
    commands: &[String],
    commit: CommitId,
) -> Result<Vec<String>> {
    workspace.start_at(commit).await?;
    let dirs = workspace.dirs()?;
    let file = dirs.scratch.join("items.txt");
    let root = format!("{}/", workspace.seen_root()?.display());
    let mut items = Vec::new();
    for command in commands {
        let redirected = format!("exec >{}\n{command}", shell_word(&file.to_string_lossy()));
        let context = CheckContext {
            task: Some(chore),
            phase: Phase::Run,
            commit,
            parent: &Span::current(),
        };
        if let Some(ran) = workspace.set_up(commit).await? {
            bail!("`setup` fails: {}", ran.report(600));
        }
        let results = workspace.run(&[redirected], context).await?;
        let printed = read_decoded(&file)
            .context("cannot read what its `each` printed")?
            .0;
        let said = one_line(&causes(&results.last_output, 3), 300);
        // `grep` and many linters exit with 1 to say what they found.
        let is_answer = |ran: &CommandResult| {
            ran.exit_code == Some(1)
                && said.is_empty()
                && (!printed.trim().is_empty() || searches(command))
        };
        if let Some(ran) = results.failed.filter(|ran| !is_answer(ran)) {
            let headline = CommandResult {
                command: command.clone(),
                ..ran
            }
            .headline();
            bail!("{}", [headline, said].join(": ").trim_end_matches(": "));
        }
        // A pipe hides the failure of all but its last command.
        let is_suspect = printed.trim().is_empty() || said.contains("No such file or directory");
        if is_suspect && !said.is_empty() && Script::parse(command).has_pipeline() {
            let strict = format!("set -o pipefail; exec >/dev/null\n{command}");
            if workspace.run(&[strict], context).await?.failed.is_some() {
                bail!("a command in its pipe fails: {said}");
            }
        }
        for line in printed
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            let line = unquoted(line);
            items.push(
                line.strip_prefix(&root)
                    .or(line.strip_prefix("./"))
                    .unwrap_or(&line)
                    .to_owned(),
            );
        }
    }
    Ok(items)
}

fn searches(command: &str) -> bool {
    command
        .split_whitespace()
        .any(|word| word.ends_with("grep") || word == "rg")
}

/// git prints a path with unusual bytes as C would write it.
fn unquoted(line: &str) -> Cow<'_, str> {
    match gix_quote::ansi_c::undo(line.into()) {
        Ok((path, length)) if length == line.len() && line.contains('\\') => {
            String::from_utf8_lossy(&path).into_owned().into()
        }
        _ => line.into(),
    }
}
