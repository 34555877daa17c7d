//! The verdict of `small verify`, reached in one pass that never holds all of progress in memory.

use super::schema::{self, Report};
use super::{Artifact, entry, scan};
use crate::{layout::Layout, yaml, yaml::Node};
use std::collections::HashSet;
use std::{fmt, fs};

/// Something wrong in a workspace.
#[derive(Debug)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl Problem {
    pub fn new(file: &str, line: Option<usize>, message: impl Into<String>) -> Self {
        Self {
            file: format!(".small/{file}"),
            line,
            message: message.into(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// Whether a workspace is valid.
#[derive(Debug)]
pub enum Verdict {
    Valid,
    Invalid(Vec<Problem>),
    Unreadable(Problem),
}

impl Verdict {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Valid => 0,
            Self::Invalid(_) => 1,
            Self::Unreadable(_) => 2,
        }
    }
}

pub fn verify(layout: &Layout, strict: bool) -> Verdict {
    if !layout.small().exists() {
        return Verdict::Unreadable(Problem::new(
            "",
            None,
            "there is no such folder; `smallcode-orch init` creates it",
        ));
    }
    let missing = Artifact::ALL
        .into_iter()
        .filter(|artifact| !layout.artifact(*artifact).exists());
    let remedy = "the file is missing; restore it from git, or run `smallcode-orch up`";
    let mut problems: Vec<_> = missing
        .map(|artifact| Problem::new(artifact.file_name(), None, remedy))
        .collect();
    if problems.is_empty() {
        problems = match load(layout, Artifact::Workspace, &mut |_| {}) {
            Ok(workspace) => check_artifact(Artifact::Workspace, &workspace, false),
            Err(problem) => vec![problem],
        };
    }
    if problems.is_empty() {
        problems = match check_contents(layout, strict) {
            Ok(problems) => problems,
            Err(problem) => return Verdict::Unreadable(problem),
        };
    }
    if problems.is_empty() {
        Verdict::Valid
    } else {
        Verdict::Invalid(problems)
    }
}

/// The rules that concern one artifact alone.
pub fn check_artifact(artifact: Artifact, root: &Node, strict: bool) -> Vec<Problem> {
    let mut problems = Vec::new();
    let report: Report =
        &mut |line, message| problems.push(Problem::new(artifact.file_name(), Some(line), message));
    schema::check_root(artifact, root, report);
    if artifact != Artifact::Workspace {
        check_values(artifact, root, strict, true, report);
    }
    problems
}

fn check_values(artifact: Artifact, node: &Node, strict: bool, top: bool, report: Report) {
    scan::check_round_trip(node, !top, report);
    if strict {
        scan::check_secrets(node, None, top, report);
        scan::check_links(node, artifact, report);
    }
}

fn load(
    layout: &Layout,
    artifact: Artifact,
    each_entry: &mut dyn FnMut(Node),
) -> Result<Node, Problem> {
    let problem = |line, what: String| {
        Problem::new(
            artifact.file_name(),
            line,
            format!("{what}; mend it, or restore it from git"),
        )
    };
    let bytes =
        fs::read(layout.artifact(artifact)).map_err(|error| problem(None, error.to_string()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(problem(None, "the file is not UTF-8".into()));
    }
    let root = if artifact == Artifact::Progress {
        yaml::parse_streaming(&text, "entries", each_entry)
    } else {
        super::parse(&text)
    };
    let root = root.map_err(|error| problem(Some(error.line), error.problem))?;
    if root.pairs().is_none() && !root.is_null() {
        return Err(problem(
            Some(root.line),
            "the file must hold a mapping".into(),
        ));
    }
    Ok(root)
}

fn check_contents(layout: &Layout, strict: bool) -> Result<Vec<Problem>, Problem> {
    let mut problems = Vec::new();
    let mut checked = |artifact| {
        load(layout, artifact, &mut |_| {})
            .inspect(|root| problems.extend(check_artifact(artifact, root, strict)))
    };
    checked(Artifact::Intent)?;
    checked(Artifact::Constraints)?;
    let (plan, handoff) = (checked(Artifact::Plan)?, checked(Artifact::Handoff)?);
    let tasks = plan.items_of("tasks");
    let mut entries = Entries {
        strict,
        planned: tasks.iter().map(|task| trimmed(task, "id")).collect(),
        run: handoff
            .get("replayId")
            .map_or("", |id| trimmed(id, "value")),
        latest: None,
        evidenced: HashSet::new(),
    };
    let progress = load(layout, Artifact::Progress, &mut |entry| {
        entries.check(&entry, &mut |line, message| {
            problems.push(Problem::new("progress.small.yml", Some(line), message))
        });
    })?;
    problems.extend(check_artifact(Artifact::Progress, &progress, strict));

    if let Some(current) = handoff
        .get("resume")
        .and_then(|resume| resume.get("current_task_id"))
        && let Some(id) = current
            .string()
            .map(str::trim)
            .filter(|id| !entries.knows(id))
    {
        let message = format!(
            "S3: the plan has no task `{id}`; name one that it has, or remove `current_task_id`"
        );
        problems.push(Problem::new(
            "handoff.small.yml",
            Some(current.line),
            message,
        ));
    }
    if strict {
        for task in tasks {
            let (id, status) = (trimmed(task, "id"), trimmed(task, "status").to_lowercase());
            if matches!(status.as_str(), "completed" | "blocked") && !entries.evidenced.contains(id)
            {
                let message = format!(
                    "S1: `{id}` is {status} without proof; add a progress entry with `evidence` or `notes`"
                );
                problems.push(Problem::new("plan.small.yml", Some(task.line), message));
            }
        }
        problems.extend(strays(layout).map_err(|error| Problem::new("", None, error.to_string()))?);
    }
    Ok(problems)
}

fn strays(layout: &Layout) -> std::io::Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for found in fs::read_dir(layout.small())? {
        let name = found?.file_name();
        if !Artifact::ALL
            .iter()
            .any(|artifact| name == artifact.file_name())
        {
            problems.push(Problem::new(
                &name.to_string_lossy(),
                None,
                "S4: only the six artifacts belong here; move it out",
            ));
        }
    }
    Ok(problems)
}

fn trimmed<'a>(node: &'a Node, key: &str) -> &'a str {
    node.text_of(key).unwrap_or_default().trim()
}

/// The check of progress entries, one after another.
struct Entries<'a> {
    strict: bool,
    planned: HashSet<&'a str>,
    run: &'a str,
    latest: Option<jiff::Timestamp>,
    evidenced: HashSet<&'a str>,
}

impl Entries<'_> {
    fn knows(&self, id: &str) -> bool {
        id.starts_with("meta/") || self.planned.contains(id)
    }

    fn check(&mut self, entry: &Node, report: Report) {
        schema::check(&schema::ENTRY, entry, "an entry", report);
        check_values(Artifact::Progress, entry, self.strict, false, report);
        if let Some(stamp) = entry.get("timestamp").and_then(Node::string) {
            match entry::parse_timestamp(stamp) {
                None => report(
                    entry.line,
                    "the timestamp must look like 2026-03-01T09:00:00.5Z, with fraction and zone"
                        .into(),
                ),
                at if at <= self.latest => report(
                    entry.line,
                    "the timestamp must be later than the one before it".into(),
                ),
                at => self.latest = at,
            }
        }
        let has = |key: &&str| {
            entry
                .get(key)
                .is_some_and(|v| !v.is_null() && v.text().is_none_or(|t| !t.trim().is_empty()))
        };
        if ![
            "evidence",
            "verification",
            "command",
            "test",
            "link",
            "commit",
        ]
        .iter()
        .any(has)
        {
            report(
                entry.line,
                "the entry proves nothing; add evidence, verification, command, test, link or commit".into(),
            );
        }
        let id = trimmed(entry, "task_id");
        if ["evidence", "notes"].iter().any(has) {
            self.evidenced.extend(self.planned.get(id));
        }
        if self.strict && trimmed(entry, "replayId") == self.run && !self.knows(id) {
            report(
                entry.line,
                format!("S2: this run's plan has no task `{id}`; put it back, or start a new run"),
            );
        }
    }
}
