//! The sandbox for a graph's commands.

use crate::output::warning;
use crate::project::Project;
use anyhow::{Context, Result, ensure};
use smallcode_protocol::graph::Graph;
use smallcode_sandbox::{Sandbox, sandbox_works};
use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) fn sandbox(project: &Project, graph: &Graph) -> Result<Sandbox> {
    let Project { layout, settings, repository } = project;
    let sandboxed = settings.flag("SMALLCODE_SANDBOX", true)?;
    if sandboxed && !sandbox_works() {
        warning(
            "this system offers no sandbox (it needs Linux 5.19 or later, with Landlock), so what models write runs with all your rights",
        );
    }
    let sandbox = Sandbox::new(&graph.sandbox, &layout.root, &repository.create_worktree_folder()?, sandboxed)
        .and_then(|sandbox| sandbox.hiding(crate::broker::credentials(settings).as_deref()))
        .context("cannot set up the sandbox")?;
    let git = repository.open()?;
    Ok(sandbox.without_checkout(&layout.root, &git.top_level(git.head()?)?, &hidden_files(project, graph)?))
}

/// The files of every hidden check. A committed one would be in each worktree, and in each search.
pub(crate) fn hidden_files(project: &Project, graph: &Graph) -> Result<Vec<PathBuf>> {
    let checks = graph.tasks.iter().filter_map(|task| task.hidden.as_ref());
    let globs: BTreeSet<_> = checks.flat_map(|hidden| hidden.files.iter().cloned()).collect();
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
