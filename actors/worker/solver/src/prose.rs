//! The pieces that prompts are made of.

use smallcode_checks::CheckReport;
use smallcode_languages::language_of;
use smallcode_protocol::graph::Task;
use smallcode_protocol::text::one_line;
use std::path::Path;

pub(crate) fn list(title: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{title}:\n- {}", items.join("\n- ")))
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts
        .into_iter()
        .flatten()
        .map(|part| part.trim().to_owned())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// In a fence that the text itself cannot close. `path` gives its language.
pub(crate) fn fenced(path: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!(
        "{fence}{}\n{}\n{fence}",
        language_of(path).map_or("", |language| language.tag),
        text.trim_end()
    )
}

/// The whole lines from the start that fit in `limit` bytes.
pub(crate) fn first_lines(text: &str, limit: usize) -> &str {
    if text.len() <= limit {
        return text;
    }
    let start = &text[..text.floor_char_boundary(limit)];
    start.rsplit_once('\n').map_or(start, |(lines, _)| lines)
}

/// The task in its author's words.
pub(crate) fn statement(task: &Task) -> String {
    paragraphs([
        Some(task.title.clone()),
        task.description.clone(),
        list("Steps", &task.steps),
        list("It is done when", &task.acceptance),
    ])
}

/// The line at each place that a compiler names, unless it has quoted that itself.
pub(crate) fn named_code(worktree: &Path, report: &CheckReport) -> Option<String> {
    const MOST_PLACES: usize = 12;
    let output = &report.failed().filter(|_| report.tests.failed == 0)?.output;
    let lines = report
        .clues
        .diagnostics
        .iter()
        .take(MOST_PLACES)
        .filter_map(|one| {
            // A link could lead out of the worktree.
            let path = worktree
                .join(&one.path)
                .canonicalize()
                .ok()
                .filter(|path| {
                    worktree
                        .canonicalize()
                        .is_ok_and(|root| path.starts_with(root))
                })?;
            let text = std::fs::read_to_string(path).ok()?;
            let line = text.lines().nth(one.line.checked_sub(1)?)?.trim();
            (!output.contains(line))
                .then(|| format!("\n{}:{}: {}", one.path, one.line, one_line(line, 160)))
        });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| format!("\n\nThe code at those places:{lines}"))
}
