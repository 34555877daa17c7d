//! Adds tasks to a graph's file, and tells a running `up`.

use super::control::{self, Request};
use crate::project::{GRAPH_FILE, Project};
use anyhow::{Context, Result, anyhow, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use smallcode_languages::ProjectCommands;
use smallcode_ledger::Lock;
use smallcode_protocol::graph::edit::{self, Fields};
use smallcode_protocol::layout::{file_aside, if_found};
use smallcode_protocol::words::words;
use smallcode_protocol::{graph::Graph, typed::read_typed};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{convert::Infallible, fmt, fs};

const ID_WORDS: usize = 4;

/// A task, as the command line and MCP give it.
#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewTask {
    /// What to do, in one line
    title: String,
    /// Its name [default: made from the title]
    #[arg(long)]
    id: Option<String>,
    /// More for the model: name the file and the function, and give an example
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The globs that it may change
    #[arg(long, value_name = "GLOB")]
    #[serde(default, deserialize_with = "one_or_many")]
    files: Vec<String>,
    /// The commands that fail until it is done
    #[arg(long, value_name = "CMD")]
    #[serde(default, deserialize_with = "one_or_many")]
    verify: Vec<String>,
    /// The tasks that must land first
    #[arg(long, value_name = "ID")]
    #[serde(
        default,
        deserialize_with = "one_or_many",
        alias = "dependencies",
        alias = "depends_on"
    )]
    needs: Vec<String>,
    /// The globs of files that the model is shown
    #[arg(long, value_name = "GLOB")]
    #[serde(default, deserialize_with = "one_or_many")]
    read: Vec<String>,
    /// A glob: one task for each of its files, with {item} filled in
    #[arg(long, value_name = "GLOB", value_parser = |glob: &str| Ok::<_, Infallible>(Value::from(glob)))]
    #[schemars(with = "Option<String>")]
    each: Option<Value>,
    /// A command in place of a model
    #[arg(long, value_name = "CMD")]
    #[serde(default, deserialize_with = "one_or_many")]
    run: Vec<String>,
    /// The graph [default: the one that is running, else tasks.yml, else that of the latest run]
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    graph: Option<PathBuf>,
}

/// As in a graph, one value may stand for a list.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Null => Ok(Vec::new()),
        Value::String(one) => Ok(vec![one]),
        many => serde_json::from_value(many).map_err(serde::de::Error::custom),
    }
}

/// What became of a change to a graph.
pub(crate) enum Uptake {
    NextRun,
    Running,
    /// The running `up` did not take it, for this reason.
    Refused(String),
}

impl fmt::Display for Uptake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NextRun => write!(f, "The next `up` runs it."),
            Self::Running => write!(f, "The running `up` has taken it."),
            Self::Refused(why) => write!(
                f,
                "The next `up` runs it, and the running one cannot: {why}"
            ),
        }
    }
}

/// An id made of the text's first words, which is not taken.
pub(crate) fn free_id(text: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words = words(text).filter(|word| word.len() < 30);
    let stem = Some(
        words
            .take(ID_WORDS)
            .collect::<Vec<_>>()
            .join("-")
            .to_lowercase(),
    )
    .filter(|stem| !stem.is_empty());
    let stem = stem.unwrap_or("task".into());
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.clone())
        .chain(numbered)
        .find(|id| !is_taken(id))
        .unwrap_or_default()
}

/// Leaves empty fields out, and writes a single command without a list.
pub(crate) fn fields_of(task: Value) -> Fields {
    let Value::Object(mut fields) = task else {
        return Fields::new();
    };
    fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!(""));
    for (_, commands) in fields
        .iter_mut()
        .filter(|(name, _)| ["verify", "run"].contains(&name.as_str()))
    {
        if let Some([only]) = commands.as_array().map(Vec::as_slice) {
            *commands = only.clone();
        }
    }
    fields
}

/// The ids in a graph's text, even if it is no valid graph yet.
pub(crate) fn ids_in(text: &str) -> Vec<String> {
    Graph::parse("", text)
        .iter()
        .flat_map(|graph| &graph.tasks)
        .map(|task| task.id.clone())
        .collect()
}

pub(crate) fn graph_to_add_to(project: &Project) -> Result<PathBuf> {
    let latest = project
        .board()?
        .graph
        .map(|file| project.layout.root.join(file));
    if let Some(running) = latest
        .clone()
        .filter(|_| Lock::is_held(&project.layout).is_ok_and(|is_held| is_held))
    {
        return Ok(running);
    }
    let path = match (project.default_graph(), latest) {
        // The plan in `.small/` is the latest run's graph, or only mirrors it.
        (Some(plan), Some(latest)) if plan.starts_with(project.layout.small()) => {
            Some(latest).filter(|path| path.starts_with(&project.layout.root) && path.exists())
        }
        (default, _) => default,
    };
    Ok(path.unwrap_or_else(|| project.layout.root.join(GRAPH_FILE)))
}

/// Returns the task's id, the graph's file, and who will run it.
pub(crate) fn add(project: &Project, task: NewTask) -> Result<(String, String, Uptake)> {
    let NewTask {
        title,
        id,
        description,
        files,
        verify,
        needs,
        read,
        each,
        run,
        graph,
    } = task;
    let path = graph.map_or_else(|| graph_to_add_to(project), Ok)?;
    let mut given = String::new();
    edit_graph(project, &path, |text| {
        let taken = ids_in(text);
        given = id.unwrap_or_else(|| free_id(&title, |id| taken.iter().any(|taken| taken == id)));
        let task = json!({
            "id": given, "title": title, "description": description, "each": each, "needs": needs,
            "files": files, "read": read, "run": run, "verify": verify,
        });
        edit::append_tasks(text, &[fields_of(task)])
    })?;
    Ok((given, project.relative(&path), tell_run(project, &path)?))
}

/// Has a run of this graph read it again.
pub(crate) fn tell_run(project: &Project, path: &Path) -> Result<Uptake> {
    Ok(
        match is_running(project, path)?
            .then(|| control::ask::<String>(&project.layout, &Request::Reload))
        {
            Some(Ok(Some(_))) => Uptake::Running,
            Some(Err(why)) => Uptake::Refused(format!("{why:#}")),
            _ => Uptake::NextRun,
        },
    )
}

/// Writes the file anew, with its line endings, and only if the result is a valid graph.
pub(crate) fn edit_graph(
    project: &Project,
    path: &Path,
    change: impl FnOnce(&str) -> Result<String, String>,
) -> Result<()> {
    let file = project.relative(path);
    let turn = fs::File::create(project.layout.create_cache()?.join("graph.lock"))?;
    turn.lock().context("cannot lock .small-cache/graph.lock")?;
    let old = if_found(read_typed(path)).with_context(|| format!("cannot read {file}"))?;
    let mut text = change(old.as_deref().unwrap_or_default())
        .map_err(|why| anyhow!("{file} was left as it is: {why}"))?;
    Graph::parse(&file, &text).map_err(|mistakes| {
        anyhow!("{file} was left as it is, since with the change {mistakes}")
    })?;
    if old.as_ref() == Some(&text) {
        return Ok(());
    }
    let path = if old.is_some() {
        path.canonicalize()?
    } else {
        std::path::absolute(path)?
    };
    let mut aside = file_aside(path.parent().unwrap_or(&path))
        .with_context(|| format!("cannot write {file}"))?;
    if old.is_some() {
        let permissions = fs::metadata(&path)?.permissions();
        ensure!(!permissions.readonly(), "{file} is read-only");
        aside.as_file().set_permissions(permissions)?;
        if fs::read(&path)?.contains(&b'\r') {
            text = text.replace('\n', "\r\n");
        }
    }
    aside
        .write_all(text.as_bytes())
        .and_then(|()| Ok(aside.persist(&path)?))
        .with_context(|| format!("cannot write {file}"))?;
    Ok(())
}

/// Whether a run of this graph is at work.
pub(crate) fn is_running(project: &Project, path: &Path) -> Result<bool> {
    Ok(Lock::is_held(&project.layout)? && project.board()?.graph == Some(project.relative(path)))
}

/// Adds what the user has not set. The project's tests are the gate, whatever a model puts in `verify`.
pub(crate) fn with_project_settings(
    text: &str,
    intent: Option<&str>,
    toolchain: Option<&ProjectCommands>,
) -> Result<String, String> {
    let mut settings = vec![
        ("intent", intent),
        ("setup", toolchain.and_then(|found| found.setup.as_deref())),
    ];
    if let Some(found) = toolchain.filter(|_| !edit::has_setting(text, "check")) {
        settings.extend([
            ("check", Some(&*found.test)),
            ("old_failures", Some("allow")),
        ]);
    }
    let mut given = settings
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)));
    given.try_fold(text.to_owned(), |text, (name, value)| {
        edit::with_setting(&text, name, value)
    })
}
