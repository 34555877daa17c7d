//! `doctor --checks`: runs the graph's commands on HEAD, as a run would.

use crate::project::Project;
use anyhow::{Result, bail};
use smallcode_checks::CheckContext;
use smallcode_checks::{Check, CheckReport, Workspaces, why_unrunnable};
use smallcode_git::Purpose;
use smallcode_ledger::Lock;
use smallcode_output::causes;
use smallcode_protocol::{
    event::Phase, graph::Graph, graph::Task, text::one_line, wording::counted, wording::some_of,
};
use smallcode_sandbox::Runner;
use std::{collections::HashSet, path::Path, sync::Arc};

/// `say` hears of each check: red or green, or as an error that it cannot run.
pub(super) async fn try_checks(
    project: &Project,
    path: Option<&Path>,
    say: &mut dyn FnMut(&str, Result<String>),
) -> Result<()> {
    let (mut graph, graph_file) = project.graph(path)?;
    crate::operations::items::list_items(project, &mut graph)?;
    let graph = Arc::new(graph);
    // A run would use the same worktree.
    let _lock = Lock::acquire(&project.layout)?;
    let runner = Runner::new(
        crate::sandbox::sandbox(project, &graph, &graph_file)?,
        project.layout.clone(),
        1,
    );
    if let withheld @ [_, ..] = runner.sandbox.withheld() {
        say(
            "variables",
            Ok(format!(
                "{} look secret, and reach no command without `sandbox.env`",
                some_of(withheld, 8)
            )),
        );
    }
    let workspaces = Arc::new(Workspaces::new(
        project.repository.clone(),
        graph.clone(),
        Arc::new(runner),
        drop,
    )?);
    let workspace = workspaces.lend(Purpose::Gate);
    let head = project.repository.open()?.head()?;
    workspace.start_at(head).await?;
    if let Some(ran) = workspace.set_up(head).await? {
        bail!("`setup` fails, so no check was tried: {}", ran.report(600));
    }
    if !graph.setup.is_empty() {
        say("setup", Ok("green".into()));
    }
    let mut checks = vec![("check".to_owned(), Check::of_graph(&graph))];
    // One item stands for its chore.
    let mut chores = HashSet::new();
    let is_tried = |task: &&Arc<Task>| {
        graph.chore(&task.id).is_none()
            && graph
                .chore_of(&task.id)
                .is_none_or(|chore| chores.insert(chore))
    };
    for task in graph.tasks.iter().filter(is_tried) {
        checks.push((
            format!("verify of {}", task.id),
            Check::new(task.verify.clone(), Some(task.clone())),
        ));
        checks.extend(
            Check::hidden_of(task).map(|check| (format!("hidden check of {}", task.id), check)),
        );
    }
    let mut tried = HashSet::new();
    for (subject, check) in checks
        .iter()
        .filter(|(_, check)| !check.commands.is_empty() && tried.insert(&check.commands))
    {
        say(
            subject,
            verdict(
                &graph,
                check,
                &workspace.check(check, head, Phase::Base).await?,
            ),
        );
    }
    for task in graph
        .tasks
        .iter()
        .filter(|task| graph.chore(&task.id).is_some())
    {
        let Some(checker) = &task.mend else { continue };
        let context = CheckContext {
            task: Some(task),
            phase: Phase::Base,
            commit: head,
            parent: &tracing::Span::none(),
        };
        let found = match workspace.diagnose(checker, context).await? {
            Ok(files) => Ok(format!(
                "finds {} in {}",
                counted(files.values().flatten().count(), "diagnostic"),
                counted(files.len(), "file")
            )),
            Err(ran) => Err(anyhow::anyhow!(
                "it fails, and names no file: {}",
                ran.report(600)
            )),
        };
        say(&format!("checker of {}", task.id), found);
    }
    Ok(())
}

fn verdict(graph: &Graph, check: &Check, report: &CheckReport) -> Result<String> {
    let tests = &report.tests;
    let mut facts = format!("in {:.1} s", report.results.took.as_secs_f64());
    if tests.is_reported {
        facts += &format!(
            ", with {} and {} failed",
            counted(tests.count() as usize, "test"),
            tests.failed
        );
    }
    let Some(ran) = report.failed() else {
        return Ok(format!(
            "green {facts}{}",
            if check.task.is_some() {
                "; it passes before the task, and so proves little"
            } else {
                ""
            }
        ));
    };
    let cause = one_line(&causes(&ran.output, 2), 200);
    if let Some(why) = why_unrunnable(graph, report) {
        bail!("cannot run: {why}");
    }
    let remedy = if check.task.is_none() && !check.keeps_going {
        "; only work that mends it can land, unless you set `old_failures: allow`"
    } else {
        ""
    };
    Ok(format!(
        "red {facts}{}{cause}{remedy}",
        if cause.is_empty() { "" } else { ": " }
    ))
}
