//! `up --dry-run`: the order, the critical path, and which model gets what.

use super::preflight::Prepared;
use crate::output::json_line;
use serde_json::json;
use smallcode_protocol::graph::{ItemSource, Task};
use smallcode_protocol::text::one_line;
use smallcode_protocol::wording::{counted, some_of};
use smallcode_protocol::{commit::CommitId, event::FORMAT};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

fn performer(prepared: &Prepared, task: &Task) -> String {
    let routing = &prepared.routing;
    if let Some(source) = prepared.graph.chore(&task.id) {
        let is_command = matches!(source, ItemSource::Commands(_));
        return if is_command {
            "a chore, whose command lists its items in the run"
        } else {
            "a chore, done when its items are"
        }
        .into();
    }
    if !task.needs_model() {
        return "a command".into();
    }
    let Some(target) = routing.settled(task, 0) else {
        return "the router decides".into();
    };
    let names = routing
        .first_choices(&target)
        .into_iter()
        .map(|member| routing.catalog.members[member].name());
    let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
    if names.is_empty() {
        "the embedded model".into()
    } else {
        some_of(&names, 3)
    }
}

pub(super) fn dry_run(prepared: &Prepared, head: CommitId, json: bool) {
    let Prepared {
        graph,
        only,
        board,
        routing,
        examined,
        ..
    } = prepared;
    let order = smallcode_scheduler::rehearse(graph, board.clone(), only.clone(), head);
    let priorities = smallcode_scheduler::priorities(graph, board);
    let dependents = graph.dependents();
    let runs: HashSet<_> = order.iter().collect();
    let next = |task: &usize| {
        dependents[*task]
            .iter()
            .copied()
            .filter(|next| runs.contains(next))
            .max_by_key(|next| (priorities[*next], Reverse(*next)))
    };
    let path: Vec<_> = std::iter::successors(order.first().copied(), next)
        .map(|task| graph.tasks[task].id.as_str())
        .collect();
    let tasks = order.iter().map(|task| &graph.tasks[*task]);
    if json {
        let order: Vec<_> = tasks
            .map(
                |task| json!({"id": task.id, "title": task.title, "by": performer(prepared, task)}),
            )
            .collect();
        return out!(
            "{}",
            json_line(
                &json!({"format": FORMAT, "branch": graph.branch(), "order": order, "critical_path": path})
            )
        );
    }
    // A chore's items speak for it, once they are known.
    let is_work = |task: &&Arc<Task>| task.each.is_none() || graph.items(&task.id).next().is_none();
    let total = counted(graph.tasks.iter().filter(is_work).count(), "task");
    out!(
        "{} of {total} would run, and land on {}.",
        tasks.clone().filter(is_work).count(),
        graph.branch()
    );
    let width = tasks
        .clone()
        .map(|task| task.id.chars().count())
        .max()
        .unwrap_or(0)
        .min(48);
    for (task, number) in tasks.zip(1..) {
        let after = if task.dependencies.is_empty() {
            String::new()
        } else {
            format!(", after {}", some_of(&task.dependencies, 4))
        };
        let unverified = if task.checks().is_empty() {
            ", unverified"
        } else {
            ""
        };
        out!(
            "{number:4}. {:width$}  {} [{}{after}{unverified}]",
            task.id,
            one_line(&task.title, 60),
            performer(prepared, task)
        );
    }
    if !path.is_empty() {
        out!("Critical path: {}", path.join(" → "));
    }
    for (server, found) in routing.catalog.servers.iter().zip(examined) {
        let silent = if server.command.is_some() {
            "would be started"
        } else {
            "does not answer"
        };
        out!(
            "Server {}: {}",
            server.name,
            found
                .as_ref()
                .map_or(silent.into(), super::doctor::describe_server)
        );
    }
}
