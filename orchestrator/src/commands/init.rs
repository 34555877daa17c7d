//! `init`: a commented graph that fits the project, and a valid `.small/`.

use crate::project::{GRAPH_FILE, Project};
use anyhow::{Context, Result};
use smallcode_languages::{ProjectCommands, configured_checkers, project_commands};
use smallcode_ledger::{LedgerConfig, Lock, create_workspace};
use smallcode_protocol::small::Artifact;
use smallcode_protocol::wording::shell_word;
use std::{path::Path, sync::Arc};

fn template(toolchain: Option<&ProjectCommands>) -> String {
    let quoted = |command: &str| serde_json::Value::from(command).to_string();
    let setup = toolchain
        .and_then(|found| found.setup.as_deref())
        .map_or("# setup: make deps".into(), |setup| {
            format!("setup: {}", quoted(setup))
        });
    let test = quoted(
        toolchain.map_or("echo 'Put the test command in tasks.yml'; false", |found| {
            &found.test
        }),
    );
    let check = if toolchain.is_some() {
        format!("check: {test}")
    } else {
        "# check: make test".into()
    };
    let old_failures = if toolchain.is_some() {
        "old_failures: allow"
    } else {
        "# old_failures: allow"
    };
    format!(
        "\
# `smallcode-orch up` runs these tasks, and lands each one whose check passes on the branch smallcode/work.
# `smallcode-orch schema` prints a JSON Schema of this file, for your editor.

# Runs once in each worktree.
{setup}

# Must pass for anything to land, but for the tests that fail already.
{check}
{old_failures}

defaults:
  attempts: 3
  timeout: 20m
  # Existing files that no task may change.
  # protect: [\"tests/**\"]

tasks:
  # This one needs no model. It shows that the tests run in a fresh, sandboxed worktree.
  # Delete it once you have tasks of your own.
  - id: baseline
    title: The tests pass before any change
    run: \"true\"
    verify: {test}
    attempts: 1

  # - id: first
  #   title: Say what to change in one line
  #   description: Name the function and the file, and give an example of what it should do.
  #   files: [src/**]  # what it may change
  #   verify: {test}  # best if it fails now, and passes once the task is done
"
    )
}

/// Whether the file is as `init` wrote it, and so holds nothing of the user's.
pub(super) fn is_template(project: &Project, path: &Path) -> bool {
    std::fs::read_to_string(path)
        .is_ok_and(|text| text == template(project_commands(&project.layout.root).as_ref()))
}

/// A command for each checker that the project has settings for.
pub(super) fn suggest_checkers(project: &Project) -> Vec<String> {
    let checkers = configured_checkers(&project.layout.root).into_iter();
    checkers
        .map(|checker| {
            format!(
                "to mend what its checker finds: smallcode-orch mend {}",
                shell_word(checker)
            )
        })
        .collect()
}

pub(super) fn init(project: &Project) -> Result<()> {
    let layout = &project.layout;
    let toolchain = project_commands(&project.layout.root);
    let lock = Arc::new(Lock::acquire(layout)?);
    let path = project
        .default_graph()
        .unwrap_or_else(|| layout.root.join(GRAPH_FILE));
    if path.exists() {
        out!(
            "{} is already there, and stays as it is.",
            project.relative(&path)
        );
    } else {
        std::fs::write(&path, template(toolchain.as_ref())).context("cannot write tasks.yml")?;
        match &toolchain {
            Some(found) => {
                out!(
                    "Wrote {GRAPH_FILE} for a {} project that tests with `{}`.",
                    found.language,
                    found.test
                )
            }
            None => out!("Wrote {GRAPH_FILE}. No test command was recognised, so put yours in it."),
        }
    }
    if !Artifact::ALL
        .into_iter()
        .all(|artifact| layout.artifact(artifact).exists())
    {
        let (graph, graph_file) = project.graph(Some(&path))?;
        create_workspace(LedgerConfig {
            layout: layout.clone(),
            graph: Arc::new(graph),
            graph_file,
            lock,
        })?;
        out!("Wrote .small/. Its intent and constraints are yours to edit, and reach every model.");
    }
    out!(
        "Next: add tasks, or have them written with `smallcode-orch plan GOAL`; then run `smallcode-orch up`."
    );
    suggest_checkers(project)
        .iter()
        .for_each(|line| out!("Or, {line}"));
    Ok(())
}
