//! `verify`: the SMALL protocol's verdict and, with `--history`, what git can add to it.

use crate::project::{Project, root};
use anyhow::{Result, anyhow};
use smallcode_protocol::layout::Layout;
use smallcode_protocol::naming::digest;
use smallcode_protocol::small::{self, Artifact, Problem, Verdict};
use smallcode_protocol::wording::counted;
use smallcode_protocol::yaml::{self, Node};
use std::collections::BTreeMap;
use std::path::Path;

const PROGRESS: &str = ".small/progress.small.yml";
const PROBLEMS_SHOWN: usize = 100;

pub(super) fn verify(strict: bool, history: bool) -> Result<u8> {
    let layout = Layout::new(if Path::new(".small").is_dir() {
        std::env::current_dir()?
    } else {
        root()?
    });
    let mut verdict = small::verify(&layout, strict);
    if history && matches!(verdict, Verdict::Valid) {
        verdict = Some(against_history(&Project::open()?)?)
            .filter(|problems| !problems.is_empty())
            .map_or(verdict, Verdict::Invalid);
    }
    match &verdict {
        Verdict::Valid => out!(
            ".small/ is valid{}.",
            if strict {
                ", by the strict rules too"
            } else {
                ""
            }
        ),
        Verdict::Unreadable(problem) => say!("{problem}"),
        Verdict::Invalid(problems) => {
            problems
                .iter()
                .take(PROBLEMS_SHOWN)
                .for_each(|problem| say!("{problem}"));
            out!(".small/ has {}.", counted(problems.len(), "problem"));
        }
    }
    Ok(verdict.exit_code())
}

/// The same for an entry whichever tool last wrote it, since tools reorder keys.
fn identity(entry: &Node) -> String {
    let mut value = entry.to_json();
    value.sort_all_objects();
    digest(value.to_string())
}

fn against_history(project: &Project) -> Result<Vec<Problem>> {
    let mut entries = Vec::new();
    let mut cited = BTreeMap::new();
    let mut problems = Vec::new();
    let text = std::fs::read_to_string(project.layout.artifact(Artifact::Progress))?;
    let mut note = |entry: Node| {
        entries.push((identity(&entry), entry.line));
        // Work that was squashed or rebased is cited again where it is now, and the old commit may be collected.
        if let Some(task) = entry.text_of("task_id").filter(|_| {
            entry.get("commit").is_some() || entry.text_of("status") == Some("completed")
        }) {
            cited.insert(
                task.to_owned(),
                entry
                    .text_of("commit")
                    .map(|commit| (commit.to_owned(), entry.line)),
            );
        }
    };
    yaml::parse_streaming(&text, "entries", &mut note)
        .map_err(|error| anyhow!("{PROGRESS}, {error}"))?;
    project
        .repository
        .each_version(PROGRESS, &mut |commit, bytes| {
            // Progress nearly always grows by appending alone, and then nothing needs parsing.
            if bytes.ends_with(b"}\n") && text.as_bytes().starts_with(bytes) {
                return;
            }
            let mut earlier = Vec::new();
            let text = String::from_utf8_lossy(small::entry::split_torn(bytes).0);
            // A version that cannot be read still binds as far as it can.
            drop(yaml::parse_streaming(&text, "entries", &mut |entry| {
                earlier.push(identity(&entry))
            }));
            if let Some(at) = (0..earlier.len()).find(|at| {
                entries
                    .get(*at)
                    .is_none_or(|(entry, _)| *entry != earlier[*at])
            }) {
                let remedy = format!(
                    "entry {} is not what commit {commit} recorded; \
                 restore it from `git show {commit}:{PROGRESS}`",
                    at + 1
                );
                problems.push(Problem::new(
                    Artifact::Progress.file_name(),
                    entries.get(at).map(|(_, line)| *line),
                    remedy,
                ));
            }
        })?;
    let (commits, lines): (Vec<_>, Vec<_>) = cited.into_values().flatten().unzip();
    for ((commit, line), _) in commits
        .iter()
        .zip(lines)
        .zip(project.repository.has_commit(&commits)?)
        .filter(|(_, exists)| !exists)
    {
        problems.push(Problem::new(
            Artifact::Progress.file_name(),
            Some(line),
            format!("commit {commit} is not in this repository; fetch the work branch"),
        ));
    }
    Ok(problems)
}
