//! Splits a list of issues into one goal each.

use serde::Deserialize;

/// One entry of what `gh issue list --json title,body` prints.
#[derive(Deserialize)]
struct Issue {
    title: String,
    #[serde(default)]
    body: Option<String>,
}

/// The text after a bullet or a number at the margin.
fn entry(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if after_number.len() < line.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "+ ", "• "]
    };
    marks
        .iter()
        .find_map(|mark| after_number.strip_prefix(mark))
}

fn heading_level(line: &str) -> Option<usize> {
    let level = line.len() - line.trim_start_matches('#').len();
    (level > 0 && line[level..].starts_with(' ')).then_some(level)
}

/// Each line, and whether it lies outside every code block.
fn lines_of(text: &str) -> Vec<(&str, bool)> {
    let mut is_prose = true;
    let mark = |line| {
        let is_fence = str::trim_start(line).starts_with("```");
        is_prose ^= is_fence;
        (line, is_prose && !is_fence)
    };
    text.lines().map(mark).collect()
}

/// Each piece runs from a line that `starts` one to the next that starts or `ends` one.
fn pieces<'a>(
    lines: &[(&'a str, bool)],
    starts: impl Fn(&'a str) -> Option<&'a str>,
    ends: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    let mut is_open = false;
    for &(line, is_prose) in lines {
        if let Some(first) = starts(line).filter(|_| is_prose) {
            pieces.push(first.into());
            is_open = true;
        } else if is_prose && ends(line) {
            is_open = false;
        } else if let Some(piece) = pieces.last_mut().filter(|_| is_open) {
            piece.extend(["\n", line]);
        }
    }
    pieces
}

/// Sections are issues if they have prose of their own, and otherwise only group their lists' entries.
fn sections(lines: &[(&str, bool)]) -> Option<Vec<String>> {
    let levels: Vec<_> = lines
        .iter()
        .filter(|(_, is_prose)| *is_prose)
        .filter_map(|(line, _)| heading_level(line))
        .collect();
    let level = (1..=6).find(|level| levels.iter().filter(|other| *other == level).count() > 1)?;
    let is_higher = |line: &str| heading_level(line).is_some_and(|other| other < level);
    let sections = pieces(
        lines,
        |line| (heading_level(line) == Some(level)).then(|| &line[level + 1..]),
        is_higher,
    );
    let is_group = |section: &String| {
        section
            .lines()
            .skip(1)
            .find(|line| !line.trim().is_empty())
            .and_then(entry)
            .is_some()
    };
    (!sections.iter().all(is_group)).then_some(sections)
}

/// An entry that is ticked off is left out.
pub(crate) fn split(text: &str) -> Vec<String> {
    if let Ok(issues) = serde_json::from_str::<Vec<Issue>>(text) {
        return issues
            .into_iter()
            .map(|issue| {
                format!("{}\n{}", issue.title, issue.body.unwrap_or_default())
                    .trim()
                    .into()
            })
            .collect();
    }
    let lines = lines_of(text);
    let entries = || {
        Some(pieces(&lines, entry, |line| heading_level(line).is_some()))
            .filter(|entries| !entries.is_empty())
    };
    let plain = || {
        text.split(if text.trim().contains("\n\n") {
            "\n\n"
        } else {
            "\n"
        })
        .map(Into::into)
        .collect()
    };
    let issues = sections(&lines).or_else(entries).unwrap_or_else(plain);
    let open = issues
        .iter()
        .map(|issue| issue.trim())
        .filter(|issue| !issue.starts_with("[x]") && !issue.starts_with("[X]"));
    let open = open.filter(|issue| issue.contains('\n') || heading_level(issue).is_none());
    open.map(|issue| issue.trim_start_matches("[ ]").trim().to_owned())
        .filter(|issue| !issue.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_split_as_people_write_them() {
        let lists = [
            "# Bugs\n\nSome words.\n\n1. One\n2) Two\n",
            "## Open\n- [ ] One\n- [x] Done\n\n## Later\n* Two",
            "One\nTwo\n",
            "# Bugs\n\nOne\n\nTwo",
            r#"[{"title": "One", "body": null}, {"title": "Two", "number": 2}]"#,
        ];
        lists
            .into_iter()
            .for_each(|list| assert_eq!(super::split(list), ["One", "Two"], "{list}"));
        assert_eq!(
            super::split(
                "# Bugs\n## One\nSteps:\n- run\n```\n## no heading\n```\n## Two\nIt hangs."
            ),
            [
                "One\nSteps:\n- run\n```\n## no heading\n```",
                "Two\nIt hangs."
            ]
        );
        assert_eq!(
            super::split("- One\n  - detail\n- Two"),
            ["One\n  - detail", "Two"]
        );
    }
}
