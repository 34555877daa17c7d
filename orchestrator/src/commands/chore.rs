//! `mend` and `cover`: each adds a chore to the graph, and runs it.

use super::up::up;
use crate::cli::RunFlags;
use crate::models::LastResort;
use crate::operations::add::Uptake;
use crate::operations::chores::{Added, Chore, add_chore};
use crate::project::Project;
use anyhow::{Result, ensure};
use std::path::PathBuf;

pub(super) async fn run(
    project: Project,
    chore: Chore,
    graph: Option<PathBuf>,
    mut flags: RunFlags,
) -> Result<u8> {
    ensure!(
        !flags.dry_run,
        "--dry-run writes nothing, and this adds a task to the graph; add it yourself, and run `up --dry-run`"
    );
    project.repository.head()?;
    let Added {
        id,
        path,
        uptake,
        notes,
    } = tokio::task::block_in_place(|| add_chore(&project, &chore, graph))?;
    notes.iter().for_each(|note| say!("{note}"));
    if !matches!(uptake, Uptake::NextRun) {
        say!("{uptake}");
        return Ok(0);
    }
    flags.only.push(id);
    up(project, Some(path), flags, LastResort::WorkModel).await
}
