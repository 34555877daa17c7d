//! All that can be found wrong before a run writes anything.

use crate::cli::RunFlags;
use crate::marrow_file;
use crate::models::{self, LastResort};
use crate::operations::answers::board_with_answers;
use crate::operations::items::{list_items, recall, warn_of_empty_chores};
use crate::output::warning;
use crate::project::{Project, unknown_task};
use anyhow::{Result, bail};
use smallcode_ledger::Lock;
use smallcode_marrow::program::Program;
use smallcode_pool::{Examined, ModelCatalog, Routing};
use smallcode_protocol::board::Board;
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::pattern::patterns;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::some_of;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A run that is ready to start: its graph, its selection and its models.
pub(super) struct Prepared {
    pub(super) graph: Arc<Graph>,
    pub(super) graph_file: String,
    pub(super) only: Vec<usize>,
    pub(super) redo: Vec<usize>,
    /// As the run will find it.
    pub(super) board: Board,

    pub(super) skills: HashMap<String, String>,
    pub(super) program: Program,
    pub(super) routing: Routing,
    pub(super) examined: Vec<Option<Examined>>,
    /// No model is at hand, and none was fetched, since the tools may be enough.
    pub(super) has_put_off_models: bool,
}

pub(super) async fn prepare(
    project: &Project,
    path: Option<&Path>,
    flags: &RunFlags,
    last_resort: LastResort,
) -> Result<Prepared> {
    project.repository.head()?;
    let (mut graph, graph_file) = project.graph(path)?;
    let mut board = board_with_answers(project)?;
    recall(&board, &mut graph);
    if flags.dry_run {
        list_items(project, &mut graph)?;
        warn_of_empty_chores(&graph);
    }
    let position = |id: &String| {
        graph
            .position(id)
            .ok_or_else(|| unknown_task(id, graph.tasks.iter().map(|task| task.id.as_str())))
    };
    let positions = |ids: &[String]| ids.iter().map(position).collect::<Result<Vec<_>>>();
    let (only, mut redo) = (positions(&flags.only)?, positions(&flags.redo)?);
    redo.extend(
        flags
            .redo
            .iter()
            .flat_map(|chore| graph.items(chore))
            .filter_map(|(_, item)| graph.position(&item.id)),
    );
    project.repository.ensure_not_checked_out(&graph.branch())?;
    let hidden = crate::sandbox::hidden_files(project, &graph)?;
    if !flags.dry_run && Lock::is_held(&project.layout)? {
        drop(Lock::acquire(&project.layout)?);
    }

    if let Some(earlier) = board.graph.as_ref().filter(|earlier| {
        path.is_none() && graph_file.starts_with(".small/") && **earlier != graph_file
    }) {
        let copy = "the plan in .small/ is only a copy of it";
        if project.layout.root.join(earlier).exists() {
            bail!(
                "the last run was of {earlier}, and {copy}; run `smallcode-orch up {earlier}`, or name {graph_file} to run the plan itself"
            );
        }
        warning(&format!(
            "the last run was of {earlier}, which is gone; running {graph_file}"
        ));
    }
    let git = project.repository.open()?;
    smallcode_scheduler::opening(&graph, &graph_file, &board, &only, &redo, |commit| {
        git.cited(commit).is_some()
    })
    .events
    .iter()
    .for_each(|event| board.apply(event));
    let selected = graph.select(&only);
    // A chore that is completed may have new items.
    let is_open = |task: &Task| match board.status(&task.id) {
        Status::Completed => graph.chore(&task.id).is_some() && task.status != Status::Completed,
        Status::Blocked => !board.record(&task.id).is_held(),
        status => status != Status::Cancelled,
    };
    let open: Vec<_> = graph
        .tasks
        .iter()
        .zip(selected)
        .map(|(task, selected)| selected && is_open(task))
        .collect();
    let for_models: Vec<_> = graph
        .tasks
        .iter()
        .zip(&open)
        .filter(|(task, open)| **open && task.needs_model())
        .map(|(task, _)| task)
        .collect();
    // A task that joins the run later may want the built-in ones.
    let wanted = for_models
        .iter()
        .filter_map(|task| task.skill.as_deref())
        .chain(["brainstorming", "debugging"]);
    let skills = smallcode_retriever::load_skills(&project.layout, wanted)?;

    let program = marrow_file::program(&project.layout.root, &project.settings)?;
    let last_resort = if flags.dry_run {
        LastResort::Nothing
    } else {
        last_resort
    };
    let may_need_none = for_models.iter().all(|task| task.mend.is_some()) && !flags.needs_model;
    let catalog = if for_models.is_empty() && flags.models.flags.is_empty() {
        ModelCatalog::default()
    } else if for_models.is_empty() || may_need_none {
        // Nothing needs them yet, so a mistake in them stops nothing. A task that is added may.
        let named = models::catalog(
            &flags.models.flags,
            &project.settings,
            &program,
            LastResort::Nothing,
        )
        .await;
        named
            .inspect_err(|error| warning(&format!("{error:#}")))
            .unwrap_or_default()
    } else {
        models::catalog(
            &flags.models.flags,
            &project.settings,
            &program,
            last_resort,
        )
        .await?
    };
    let routing = Routing::new(catalog, &program);
    let routable = |task: &Task| {
        routing
            .objection(task)
            .filter(|_| !routing.catalog.members.is_empty())
    };
    let objections: Vec<_> = for_models
        .iter()
        .filter_map(|task| routable(task).or(cannot_reproduce(task)))
        .take(20)
        .collect();
    if !objections.is_empty() {
        bail!("{}", objections.join("\n"));
    }
    let examined = if for_models.is_empty() {
        Vec::new()
    } else {
        models::survey(&routing.catalog).await?
    };
    tokio::task::block_in_place(|| warn_of_surroundings(project, &graph_file, &hidden))?;
    let has_put_off_models =
        may_need_none && !for_models.is_empty() && routing.catalog.members.is_empty();
    Ok(Prepared {
        has_put_off_models,
        graph: Arc::new(graph),
        graph_file,
        only,
        redo,
        board,
        skills,
        program,
        routing,
        examined,
    })
}

pub(super) fn cannot_reproduce(task: &Task) -> Option<String> {
    let script = task.reproduction_script()?;
    let files = patterns(task.files.as_ref()?).ok()?;
    let remedy = format!(
        "task `{}` debugs without `verify`, so it must write {script}; add that to its `files`, or give it a `verify`",
        task.id
    );
    (!files.iter().any(|pattern| pattern.covers(&script))).then_some(remedy)
}

fn warn_of_surroundings(project: &Project, graph_file: &str, hidden: &[PathBuf]) -> Result<()> {
    let mut uncommitted = project.repository.uncommitted()?;
    uncommitted.retain(|path| ![graph_file, "smallcode.marrow", ".env"].contains(&path.as_str()));
    // These must stay out of git. A folder that git does not track is listed as one path.
    uncommitted.retain(|path| !hidden.iter().any(|file| file.starts_with(path)));
    if !uncommitted.is_empty() {
        warning(&format!(
            "workers see only what is committed, and not your changes to {}",
            some_of(&uncommitted, 8)
        ));
    }
    if project.repository.lacks_lfs()? {
        warning(
            "this repository uses Git LFS, which is not set up here, so workers see pointers; run `git lfs install`",
        );
    }

    Ok(())
}
