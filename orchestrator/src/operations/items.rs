//! Gives a graph that was just read the items of its chores.

use crate::output::warning;
use crate::project::Project;
use anyhow::{Result, anyhow};
use smallcode_protocol::{
    board::Board, graph::Graph, graph::ItemSource, listing::Listing, small::Status,
};

/// Adds what the ledger knows to a graph that was just read: its items and, in a plan, which statuses are not the user's.
pub(crate) fn recall(board: &Board, graph: &mut Graph) {
    board.recall_items(graph);
    if graph.is_plan() {
        let taken_back = board
            .tasks
            .iter()
            .filter(|(_, record)| record.status == Status::Cancelled || record.is_sent_back);
        taken_back.for_each(|(id, _)| graph.reopen(id));
    }
}

/// Gives each chore the items that it would find now. A command is not run for that.
pub(crate) fn list_items(project: &Project, graph: &mut Graph) -> Result<()> {
    let chores: Vec<_> = graph
        .tasks
        .iter()
        .filter_map(|task| Some((task.id.clone(), graph.chore(&task.id)?.clone())))
        .collect();
    if chores.is_empty() {
        return Ok(());
    }
    let git = project.repository.open()?;
    let mut paths = git.paths(git.head()?)?;
    if let Some(tip) = project.repository.unaccepted(&graph.branch(), None)? {
        paths.extend(git.paths(tip)?);
    }
    for (chore, source) in chores {
        if let Some(found) = source.items_among(&paths) {
            let listing = Listing::new(source.digest(), &graph.usable_items(&chore, found).0, &[]);
            graph
                .set_items(&chore, &listing)
                .map_err(|why| anyhow!("`{chore}`: {why}"))?;
        }
    }
    Ok(())
}

/// After [`list_items`]. A mistyped glob would otherwise show only in the morning.
pub(crate) fn warn_of_empty_chores(graph: &Graph) {
    for task in &graph.tasks {
        let is_listed = graph
            .chore(&task.id)
            .is_some_and(|source| !matches!(source, ItemSource::Commands(_)));
        // A checker lists its files only in a run.
        let is_listed = is_listed && task.mend.is_none();
        if is_listed && task.dependencies.is_empty() && graph.items(&task.id).next().is_none() {
            warning(&format!(
                "the `{}` of `{}` matches no committed file",
                if task.cover.is_empty() {
                    "each"
                } else {
                    "cover"
                },
                task.id
            ));
        }
    }
}
