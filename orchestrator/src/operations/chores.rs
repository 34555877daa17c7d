//! Puts a chore that one command line describes into a graph, which is made if there is none.

use super::add::{
    Uptake, edit_graph, fields_of, free_id, graph_to_add_to, tell_run, with_project_settings,
};
use crate::project::Project;
use anyhow::{Result, ensure};
use serde_json::json;
use smallcode_bash::Script;
use smallcode_languages::project_commands;
use smallcode_protocol::graph::{Graph, Task, edit};
use std::path::PathBuf;

/// Programs that only start the one after them.
const STARTERS: [&str; 12] = [
    "npx", "npm", "pnpm", "yarn", "uv", "uvx", "poetry", "run", "exec", "cargo", "python",
    "python3",
];

pub(crate) enum Chore {
    /// With its checker.
    Mend(String),
    /// With its globs.
    Cover(Vec<String>),
}

pub(crate) struct Added {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
    pub(crate) uptake: Uptake,
    /// What the user should know of the change.
    pub(crate) notes: Vec<String>,
}

impl Chore {
    fn field(&self) -> (&'static str, serde_json::Value) {
        match self {
            Self::Mend(checker) => ("mend", checker.trim().into()),
            Self::Cover(globs) if globs.len() == 1 => ("cover", globs[0].trim().into()),
            Self::Cover(globs) => ("cover", globs.clone().into()),
        }
    }

    fn is(&self, task: &Task) -> bool {
        match self {
            Self::Mend(checker) => task.mend.as_deref() == Some(checker.trim()),
            Self::Cover(globs) => task.cover == *globs,
        }
    }

    /// Such as `ruff`.
    fn name(&self) -> String {
        let Self::Mend(checker) = self else {
            return "tests".into();
        };
        let commands = Script::parse(checker).commands();
        let words = commands
            .iter()
            .filter(|command| command.program() != "cd")
            .flat_map(|command| &command.words);
        let mut names = words
            .map(|word| word.file_name())
            .filter(|name| !name.starts_with('-') && !STARTERS.contains(name));
        names.next().unwrap_or("mend").into()
    }
}

/// A graph that has the chore already stays as it is.
pub(crate) fn add_chore(project: &Project, chore: &Chore, graph: Option<PathBuf>) -> Result<Added> {
    let (field, value) = chore.field();
    ensure!(
        value != "",
        "`{field}` was given nothing; see `smallcode-orch {field} --help`"
    );
    let mut path = graph.map_or_else(|| graph_to_add_to(project), Ok)?;
    // A SMALL plan can hold no chore.
    if path.starts_with(project.layout.small()) {
        path = project.layout.root.join(crate::project::GRAPH_FILE);
    }
    let file = project.relative(&path);
    let mut id = String::new();
    let mut notes = Vec::new();
    edit_graph(project, &path, |text| {
        let tasks = Graph::parse(&file, text)
            .map(|graph| graph.tasks)
            .unwrap_or_default();
        if let Some(known) = tasks.iter().find(|task| chore.is(task)) {
            id.clone_from(&known.id);
            return Ok(text.into());
        }
        id = free_id(&chore.name(), |id| tasks.iter().any(|task| task.id == id));
        notes.push(format!("Added {id} to {file}."));
        let mut added = edit::append_tasks(text, &[fields_of(json!({"id": id, field: value}))])?;
        let toolchain = project_commands(&project.layout.root).filter(|_| text.trim().is_empty());
        added = with_project_settings(&added, None, toolchain.as_ref())?;
        notes.extend(
            toolchain
                .map(|found| format!("Its work must pass the project's tests: {}", found.test)),
        );
        if text.trim().is_empty() && edit::has_setting(&added, "setup") {
            notes.push(format!("The `setup` in {file} installs what they need, outside your checkout. Delete it if that is not needed."));
        }
        if !edit::has_setting(&added, "check") {
            notes.push(format!("{file} has no `check`, so only what is known to be safe can land. Put your test command there."));
        }
        Ok(added)
    })?;
    Ok(Added {
        id,
        uptake: tell_run(project, &path)?,
        path,
        notes,
    })
}
