//! What a model is shown of the repository, for one goal.

use crate::project::Project;
use anyhow::Result;
use smallcode_protocol::text::clip;
use smallcode_protocol::typed::read_typed;
use smallcode_protocol::wording::some_of;
use smallcode_retriever::{Hit, Retriever};
use std::collections::HashSet;
use std::path::Path;

const MAX_NAMED_FILES: usize = 5;
const HITS_RANKED: usize = 60;
const HITS_SHOWN: usize = 4;
const MAX_FILE_BYTES: usize = 1 << 20;

/// The files that the goal names, by their path or by a name that only one has.
fn named_files(project: &Project, paths: &[String], goal: &str) -> Result<Vec<String>> {
    let git = project.repository.open()?;
    let words = goal.split(|c: char| c.is_whitespace() || "`'\"(),;:".contains(c));
    let mut named = Vec::new();
    for word in words.map(|word| {
        word.trim_start_matches("./")
            .trim_end_matches(['.', '!', '?'])
    }) {
        let namesakes: Vec<_> = paths
            .iter()
            .filter(|path| word.contains('.') && path.ends_with(&format!("/{word}")))
            .collect();
        // A list of issues is often not committed. What git ignores may be secret.
        let is_plain = !word.is_empty()
            && word
                .split('/')
                .all(|part| !part.is_empty() && !part.starts_with('.'));
        let is_file = project
            .layout
            .root
            .join(word)
            .symlink_metadata()
            .is_ok_and(|found| found.is_file());
        let is_own = is_file
            && (paths.iter().any(|path| path == word) || (is_plain && !git.ignores(word)?));
        let path = if is_own {
            Some(word)
        } else {
            namesakes
                .first()
                .filter(|_| namesakes.len() == 1)
                .map(|path| path.as_str())
        };
        named.extend(path.map(String::from).filter(|path| !named.contains(path)));
    }
    named.truncate(MAX_NAMED_FILES);
    Ok(named)
}

/// The files that bear on the goal, best first, each with its definitions.
fn ranked_map(project: &Project, hits: &[Hit], limit: usize) -> Result<String> {
    let git = project.repository.open()?;
    let mut map = String::new();
    let mut seen = HashSet::new();
    for path in hits
        .iter()
        .map(|hit| &hit.path)
        .filter(|path| seen.insert(*path))
    {
        let bytes = git
            .file(git.head()?, Path::new(path), MAX_FILE_BYTES)?
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let mut headings = smallcode_syntax::outline(path, &text);
        headings.retain(|heading| heading.defines);
        let is_hit = |line: usize| {
            hits.iter().any(|hit| {
                hit.path == *path && (hit.start_line..=hit.end_line).contains(&(line + 1))
            })
        };
        headings.sort_by_key(|heading| !is_hit(heading.line));
        let names: Vec<_> = headings.iter().map(|heading| heading.name).collect();
        let line = format!(
            "{path}{}{}\n",
            if names.is_empty() { "" } else { ": " },
            some_of(&names, 8)
        );
        if map.len() + line.len() > limit {
            break;
        }
        map += &line;
    }
    Ok(map)
}

/// About `budget` bytes, from one search.
pub(super) async fn context(
    project: &Project,
    retriever: &Retriever,
    paths: &[String],
    goal: &str,
    budget: usize,
) -> Result<String> {
    let head = project.repository.open()?.head()?;
    let named = named_files(project, paths, goal)?;
    let mut files = Vec::new();
    let mut query = goal.to_owned();
    for path in &named {
        match read_typed(&project.layout.root.join(path)) {
            Ok(text) => {
                files.push(format!(
                    "{path}:\n```\n{}\n```",
                    clip(text.trim_end(), budget / 2 / named.len())
                ));
                query += &format!("\n{}", clip(&text, 1000));
            }
            Err(error) => {
                crate::output::warning(&format!("the model is not shown {path}: {error}"))
            }
        }
    }
    let hits = retriever.search(head, &query, HITS_RANKED).await?;
    let mut parts = vec![format!(
        "The repository:\n{}",
        retriever.map(head, budget / 8).await?
    )];
    let ranked = Some(ranked_map(project, &hits, budget / 6)?).filter(|map| !map.is_empty());
    parts.extend(ranked.map(|map| format!("The files that bear most on the goal:\n{map}")));
    parts.extend(retriever.recall(goal).await?);
    let others = hits.iter().filter(|hit| !named.contains(&hit.path));
    parts.extend(
        others
            .take(HITS_SHOWN)
            .map(|hit| clip(&hit.to_string(), budget / 12)),
    );
    parts.extend(files);
    Ok(parts.join("\n\n"))
}
