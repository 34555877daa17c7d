//! `plan`: a model's tasks for a goal or a list of issues, written into a graph with the project's own settings.

use crate::cli::Plan;
use crate::operations::add::{edit_graph, ids_in, is_running, with_project_settings};
use crate::output;
use crate::planning::{Planner, issues};
use crate::project::{GRAPH_FILE, Project};
use crate::telemetry::Telemetry;
use anyhow::{Context, Result, anyhow, ensure};
use smallcode_languages::project_commands;
use smallcode_llm::CallError;
use smallcode_protocol::graph::edit::{self, Fields};
use smallcode_protocol::layout::if_found;
use smallcode_protocol::text::one_line;
use smallcode_protocol::typed::read_typed;
use smallcode_protocol::wording::{counted, shell_word};
use std::path::Path;

const MAX_ISSUES: usize = 1000;
const REPORT_BYTES: usize = 6000;
const WARNING: &str =
    "# A model wrote these tasks. `verify` commands are run as they stand, so read them first.\n";

/// With a list, the goal is said of each of its issues.
fn goals(Plan { goal, from, .. }: &Plan) -> Result<Vec<String>> {
    let goal = goal.as_deref().unwrap_or_default().trim();
    let Some(file) = from else {
        ensure!(
            !goal.is_empty(),
            "the goal is empty; say what should be built"
        );
        return Ok(vec![goal.into()]);
    };
    let path = if file.as_os_str() == "-" {
        Path::new("/dev/stdin")
    } else {
        file
    };
    let issues = issues::split(
        &read_typed(path).with_context(|| format!("cannot read {}", path.display()))?,
    )
    .with_context(|| format!("cannot read the issues in {}", path.display()))?;
    ensure!(!issues.is_empty(), "{} lists no open issue", path.display());
    ensure!(
        issues.len() <= MAX_ISSUES,
        "{} issues are over the limit of {MAX_ISSUES}; split the list",
        issues.len()
    );
    Ok(issues
        .into_iter()
        .map(|issue| format!("{goal}\n{issue}").trim().into())
        .collect())
}

/// A paraphrase loses the inputs and the messages that a worker needs.
fn attach_report(task: &mut Fields, report: &str) {
    let planned = task
        .get("description")
        .and_then(|text| text.as_str())
        .unwrap_or_default();
    let description = format!(
        "{planned}\n\nThe report:\n{}",
        smallcode_protocol::text::clip(report, REPORT_BYTES)
    );
    task.insert("description".into(), description.trim().into());
    // Where a test is written with the fix, it must fail without the fix.
    let files = task
        .get("files")
        .and_then(|files| files.as_array())
        .into_iter()
        .flatten();
    let are_tests: Vec<_> = files
        .filter_map(|file| file.as_str())
        .map(smallcode_languages::is_test)
        .collect();
    if are_tests.contains(&true) && are_tests.contains(&false) {
        task.insert("skill".into(), "debugging".into());
    }
}

/// The tasks, and the exit code. One issue's failure does not cost the tasks of the others.
async fn tasks_for(
    planner: &Planner<'_>,
    goals: &[String],
    are_reports: bool,
    mut taken: Vec<String>,
) -> Result<(Vec<Fields>, u8)> {
    let mut tasks = Vec::new();
    let mut code = 0;
    for goal in goals {
        match planner.tasks_for(goal, &taken).await? {
            Ok(mut more) => {
                if are_reports {
                    more.iter_mut().for_each(|task| attach_report(task, goal));
                }
                taken.extend(
                    more.iter()
                        .filter_map(|task| task.get("id")?.as_str().map(String::from)),
                );
                tasks.extend(more);
            }
            Err(failure) => {
                code = super::marrow::report_failure(&failure);
                if goals.len() > 1 {
                    output::warning(&format!("this has no task: {}", one_line(goal, 120)));
                }
                if matches!(failure, CallError::Away(_) | CallError::Refused(_)) {
                    break;
                }
            }
        }
    }
    Ok((tasks, code))
}

pub(super) async fn plan(project: &Project, arguments: Plan) -> Result<u8> {
    let goals = goals(&arguments)?;
    let own_graph = project
        .default_graph()
        .filter(|path| !path.starts_with(project.layout.small()));
    let path = arguments
        .output
        .clone()
        .or(own_graph.clone())
        .unwrap_or_else(|| project.layout.root.join(GRAPH_FILE));
    let file = project.relative(&path);
    let exists = path.symlink_metadata().is_ok();
    let is_template = super::init::is_template(project, &path);
    ensure!(
        !exists || arguments.force || arguments.append || is_template,
        "{file} exists; pass --append to add to its tasks, --force to replace them, or -o FILE to write elsewhere"
    );
    // A new file beside the project's graph starts from that one's settings.
    let source = if exists {
        Some(&path)
    } else {
        own_graph.as_ref()
    }
    .filter(|source| !super::init::is_template(project, source));
    let old = source
        .map(|source| if_found(read_typed(source)))
        .transpose()
        .with_context(|| format!("cannot read {file}"))?
        .flatten();
    let appends = arguments.append && exists && !is_template;
    let toolchain = project_commands(&project.layout.root);
    let intent = arguments
        .goal
        .as_deref()
        .map(str::trim)
        .filter(|_| !appends);
    let compose = |text: &str, tasks: &[Fields]| {
        let text = if appends {
            edit::append_tasks(text, tasks)?
        } else {
            edit::replace_tasks(text, tasks)?
        };
        let text = with_project_settings(&text, intent, toolchain.as_ref())?;
        Ok::<_, String>(if text.contains(WARNING) {
            text
        } else {
            format!("{WARNING}{text}")
        })
    };
    let old = old.unwrap_or_default();
    let old = match compose(&old, &[]) {
        Ok(_) => old,
        Err(why) if appends => return Err(anyhow!("{file} cannot be added to: {why}")),
        Err(why) => {
            output::warning(&format!("the graph's settings cannot be kept: {why}"));
            String::new()
        }
    };
    let telemetry = Telemetry::start()?;
    let planning = async {
        let planner = Planner::start(
            project,
            &arguments.models.flags,
            toolchain.as_ref().map(|found| &*found.test),
        )
        .await?;
        tasks_for(
            &planner,
            &goals,
            arguments.from.is_some(),
            if appends { ids_in(&old) } else { Vec::new() },
        )
        .await
    };
    let planned = planning.await;
    telemetry.finish().await;
    let (tasks, code) = planned?;
    if tasks.is_empty() {
        return Ok(code);
    }
    // Printed first, so that nothing is lost if the file cannot be written.
    output::result(&compose(&old, &tasks).map_err(|why| anyhow!(why))?);
    edit_graph(project, &path, |current| {
        compose(if appends { current } else { &old }, &tasks)
    })?;
    let next = if is_running(project, &path)? {
        "reload".into()
    } else {
        format!("up {}", shell_word(&file))
    };
    say!(
        "Wrote {} to {file}. Read it, then run `smallcode-orch {next}`.",
        counted(tasks.len(), "task")
    );
    Ok(code)
}
