//! The sandbox for a graph's commands.

use crate::project::Project;
use crate::settings::Settings;
use crate::trust;
use anyhow::{Context, Result, anyhow, ensure};
use smallcode_checks::checkout_of;
use smallcode_protocol::graph::ItemSource;
use smallcode_protocol::{graph::Graph, redact::learn_stated, typed::parse_flag};
use smallcode_sandbox::{Backend, Checkout, Sandbox};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// `folder` is where the worktrees are.
pub(crate) fn backend(settings: &Settings, folder: &Path) -> Result<Backend> {
    let allows_namespaces = match settings
        .text("SMALLCODE_SANDBOX")
        .map(|text| text.to_lowercase())
        .as_deref()
    {
        None => true,
        Some("landlock") => false,
        Some(text) => match parse_flag(text).with_context(|| {
            format!("SMALLCODE_SANDBOX is `{text}`; set it to true, false or landlock")
        })? {
            true => true,
            false => return Ok(Backend::OFF),
        },
    };
    Backend::probe(folder, allows_namespaces).map_err(|why| {
        anyhow!("nothing here can confine what models write ({why}); work in a container or a virtual machine, and set SMALLCODE_SANDBOX=false")
    })
}

pub(crate) fn sandbox(project: &Project, graph: &Graph, graph_file: &str) -> Result<Sandbox> {
    let Project {
        layout,
        settings,
        repository,
    } = project;
    let openings_in = |text: &str| {
        Graph::parse(graph_file, text)
            .map(|graph| graph.sandbox.openings())
            .unwrap_or_default()
    };
    trust::confirm(
        repository,
        graph_file,
        graph.sandbox.openings(),
        openings_in,
    )?;
    let worktrees = repository.create_worktree_folder()?;
    let backend = backend(settings, &worktrees)?;

    let hidden = hidden_files(project, graph)?;
    let mut ignored = repository.ignored()?;
    ignored.retain(|path| !hidden.iter().any(|file| file.starts_with(path)));
    for path in ignored.iter().filter(|path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(".env"))
    }) {
        // It may be a folder, or in another encoding. Then it teaches nothing.
        learn_stated(&std::fs::read_to_string(layout.root.join(path)).unwrap_or_default());
    }
    let git = repository.open()?;
    let checkout = Checkout {
        tracked: Some(git.paths(git.head()?)?),
        ignored,
        commands: commands_of(graph),
        ..checkout_of(repository)?
    };
    let covered = crate::broker::credentials(settings)
        .into_iter()
        .chain([worktrees])
        .collect();
    Sandbox::new(&graph.sandbox, &backend, checkout, covered).context("cannot set up the sandbox")
}

fn commands_of(graph: &Graph) -> Vec<String> {
    let mut commands = [&graph.setup[..], &graph.check].concat();
    for task in &graph.tasks {
        commands.extend(
            [&task.verify, &task.run, &task.fix, &task.autofix]
                .into_iter()
                .flatten()
                .cloned(),
        );
        commands.extend(task.mend.clone());
        commands.extend(task.hidden.iter().flat_map(|hidden| hidden.run.clone()));
        if let Some(ItemSource::Commands(listing)) = task.each.as_deref() {
            commands.extend(listing.clone());
        }
    }
    commands
}

/// The files of every hidden check. A committed one would be in each worktree, and in each search.
pub(crate) fn hidden_files(project: &Project, graph: &Graph) -> Result<Vec<PathBuf>> {
    let checks = graph.tasks.iter().filter_map(|task| task.hidden.as_ref());
    let globs: BTreeSet<_> = checks
        .flat_map(|hidden| hidden.files.iter().cloned())
        .collect();
    let files = smallcode_checks::hidden_files(&project.layout.root, &Vec::from_iter(globs))?;
    let git = project.repository.open()?;
    let head = git.head()?;
    for file in &files {
        ensure!(
            !git.has_path(head, file)?,
            "{} is committed, so it cannot be hidden; `git rm --cached` it, and add it to .gitignore",
            file.display()
        );
    }
    Ok(files)
}
