//! Lists of issues as people type them: checklists, bullets, sections, a table, or plain lines.

use super::exports::{ensure_no_table, from_table, is_closed};
use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use std::ops::Range;

/// An entry of a list, at any depth.
struct Entry {
    range: Range<usize>,
    depth: usize,
    is_ticked: Option<bool>,
}

#[derive(Default)]
struct Outline {
    entries: Vec<Entry>,
    headings: Vec<(usize, Range<usize>)>,
    /// Those outside every list.
    paragraphs: Vec<Range<usize>>,
    tables: Vec<Vec<Vec<String>>>,
}

/// Turns the marks that Markdown does not know into a list's.
fn with_known_marks(text: &str) -> String {
    let line = |line: &str| {
        let rest = line.trim_start();
        let indentation = &line[..line.len() - rest.len()];
        match rest.strip_prefix(['•', '–', '◦']) {
            Some(rest) => format!("{indentation}- {}\n", rest.trim_start()),
            None if ["[ ] ", "[x] ", "[X] "]
                .iter()
                .any(|mark| rest.starts_with(mark)) =>
            {
                format!("{indentation}- {rest}\n")
            }
            None => format!(
                "{}\n",
                line.replacen("- [] ", "- [ ] ", 1).replacen(
                    "-[",
                    "- [",
                    usize::from(rest.starts_with("-["))
                )
            ),
        }
    };
    text.lines().map(line).collect()
}

fn outline(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut depth = 0;
    for (event, range) in
        Parser::new_ext(text, Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES).into_offset_iter()
    {
        match event {
            Event::Start(Tag::Item) => {
                outline.entries.push(Entry {
                    range,
                    depth,
                    is_ticked: None,
                });
                depth += 1;
            }
            Event::End(TagEnd::Item) => depth -= 1,
            Event::TaskListMarker(is_ticked) => outline
                .entries
                .last_mut()
                .into_iter()
                .for_each(|entry| entry.is_ticked = Some(is_ticked)),
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                outline.headings.push((level as usize, range))
            }
            Event::Start(Tag::Paragraph) if depth == 0 => outline.paragraphs.push(range),
            Event::Start(Tag::Table(_)) => outline.tables.push(Vec::new()),
            Event::Start(Tag::TableHead | Tag::TableRow) => outline
                .tables
                .last_mut()
                .into_iter()
                .for_each(|table| table.push(Vec::new())),
            Event::Start(Tag::TableCell) => outline
                .tables
                .last_mut()
                .and_then(|table| table.last_mut())
                .into_iter()
                .for_each(|row| row.push(text[range.clone()].trim().into())),
            _ => {}
        }
    }
    outline
}

impl Outline {
    /// Each entry that is not ticked off, with what is below it.
    fn open_entries(&self, text: &str) -> Vec<String> {
        let mut taken = 0;
        let mut issues = Vec::new();
        for entry in &self.entries {
            let is_open = entry
                .is_ticked
                .map_or(entry.depth == 0, |is_ticked| !is_ticked);
            let has_boxes = self.entries.iter().any(|inner| {
                inner.is_ticked.is_some()
                    && inner.depth > entry.depth
                    && entry.range.contains(&inner.range.start)
            });
            if entry.range.start < taken
                || !is_open
                || self.is_under_closed_heading(text, entry)
                || (entry.is_ticked.is_none() && has_boxes)
            {
                continue;
            }
            taken = entry.range.end;
            let written = text[entry.range.clone()].trim();
            let words = written
                .split_once([' ', '\t'])
                .map_or("", |(_, words)| words.trim_start());
            issues.push(words.trim_start_matches("[ ]").trim().to_owned());
        }
        issues.retain(|issue| !(issue.starts_with("~~") && issue.ends_with("~~")));
        issues
    }

    fn is_under_closed_heading(&self, text: &str, entry: &Entry) -> bool {
        let above = self
            .headings
            .iter()
            .rfind(|(_, heading)| heading.start < entry.range.start);
        let title = above.map_or("", |(_, heading)| &text[heading.clone()]);
        entry.is_ticked.is_none() && is_closed(title.trim().trim_matches(['#', ':']))
    }

    /// Sections are issues if some have prose of their own, and otherwise only group their lists' entries.
    fn sections(&self, text: &str) -> Option<Vec<String>> {
        let level = (1..=6).find(|level| {
            self.headings
                .iter()
                .filter(|(other, _)| other == level)
                .count()
                > 1
        })?;
        let mut has_prose = false;
        let mut sections = Vec::new();
        for (_, heading) in self.headings.iter().filter(|(other, _)| *other == level) {
            let next = self
                .headings
                .iter()
                .find(|(other, range)| *other <= level && range.start > heading.start);
            let body = heading.end..next.map_or(text.len(), |(_, range)| range.start);
            has_prose |= self
                .paragraphs
                .iter()
                .any(|paragraph| body.contains(&paragraph.start));
            let title = text[heading.clone()]
                .lines()
                .next()
                .unwrap_or_default()
                .trim_matches(['#', ' ']);
            sections.push(format!("{title}\n{}", text[body].trim()).trim().to_owned());
        }
        (has_prose || self.entries.is_empty()).then_some(sections)
    }
}

pub(super) fn issues(text: &str) -> Result<Vec<String>> {
    let text = with_known_marks(text);
    let outline = outline(&text);
    // A report may have boxes, steps and tables of its own.
    let mut top = outline.entries.iter().filter(|entry| entry.depth == 0);
    let is_checklist = outline
        .entries
        .iter()
        .any(|entry| entry.is_ticked == Some(false))
        && top.all(|entry| entry.is_ticked.is_some());
    let tables = outline
        .tables
        .iter()
        .map(|table| from_table(&table[0], &table[1..]));
    let (listed, others): (Vec<_>, Vec<_>) = tables.partition(Result::is_ok);
    let mut issues = Vec::new();
    if let Some(sections) = outline
        .sections(&text)
        .filter(|_| !is_checklist && listed.is_empty())
    {
        issues = sections;
    } else if !outline.entries.is_empty() || !outline.tables.is_empty() {
        for table in listed.into_iter().chain(others) {
            issues.extend(table?);
        }
        issues.extend(outline.open_entries(&text));
    } else if let [only] = &outline.paragraphs[..] {
        ensure_no_table(&text[only.clone()])?;
        issues.extend(
            text[only.clone()]
                .lines()
                .map(|line| line.trim().to_owned()),
        );
    } else {
        issues.extend(
            outline
                .paragraphs
                .iter()
                .map(|paragraph| text[paragraph.clone()].trim().to_owned()),
        );
    }
    issues.retain(|issue| !issue.is_empty());
    Ok(issues)
}
