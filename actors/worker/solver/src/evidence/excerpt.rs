//! A part of a file of the commit.

use crate::prose::fenced;
use smallcode_syntax::{File, Item, Source};
use std::{ops::RangeInclusive, sync::Arc};

/// How many lines are shown on each side of one that lies in no definition.
const AROUND: usize = 8;
const LONGEST_LINE: usize = 400;

/// Some lines of a file, which are a whole definition if `item` gives its position.
#[derive(Clone)]
pub(crate) struct Excerpt {
    pub(crate) file: Arc<File>,
    pub(crate) item: Option<usize>,
    pub(crate) lines: RangeInclusive<usize>,
    /// The lines in it that the check's output names.
    pub(crate) named_lines: Vec<usize>,
    /// The line that is most like the task.
    pub(super) likely_line: Option<usize>,
}

impl Excerpt {
    pub(super) fn of_item(file: &Arc<File>, item: usize) -> Self {
        let whole = file.items()[item].whole();
        let line_of = |byte| {
            file.source
                .as_ref()
                .map_or(1, |source| source.line_of(byte))
        };
        Self {
            file: file.clone(),
            item: Some(item),
            lines: line_of(whole.start)..=line_of(whole.end),
            named_lines: Vec::new(),
            likely_line: None,
        }
    }

    pub(super) fn around(file: &Arc<File>, line: usize) -> Self {
        let lines = line.saturating_sub(AROUND).max(1)
            ..=line.saturating_add(AROUND).min(file.text.lines().count());
        Self {
            file: file.clone(),
            item: None,
            lines,
            named_lines: vec![line],
            likely_line: None,
        }
    }

    pub(crate) fn definition(&self) -> Option<(&Source, &Item)> {
        let source = self.file.source.as_ref()?;
        Some((source, &source.items[self.item?]))
    }

    pub(crate) fn first_line_of_code(&self) -> Option<usize> {
        self.definition()
            .map(|(source, item)| source.line_of(item.code.start))
    }

    pub(crate) fn overlaps(&self, path: &str, lines: &RangeInclusive<usize>) -> bool {
        self.file.path == path
            && self.lines.start() <= lines.end()
            && lines.start() <= self.lines.end()
    }

    /// All of it if that fits in `limit` bytes. Otherwise its first lines, and those up to the line that is named.
    pub(crate) fn text(&self, limit: usize) -> String {
        let first = *self.lines.start();
        let lines = self
            .file
            .text
            .lines()
            .skip(first - 1)
            .take(self.lines.clone().count());
        let lines: Vec<_> = lines
            .map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)])
            .collect();
        let named = self
            .named_lines
            .iter()
            .chain(&self.likely_line)
            .find(|line| self.lines.contains(line))
            .map_or(0, |line| line - first);
        let header = self.definition().map_or(0, |(source, item)| {
            source.line_of(item.header().end) - first
        });
        // What leads up to the named line counts for more than what follows it.
        let distance = |at: &usize| match *at {
            at if at <= header => 0,
            at if at <= named => named - at,
            at => 2 * (at - named),
        };
        let mut order: Vec<_> = (0..lines.len()).collect();
        order.sort_by_key(distance);
        let mut size = 0;
        let fits = |at: &usize| {
            size += lines[*at].len() + 1;
            size <= limit
        };
        let mut kept: Vec<_> = order.into_iter().take_while(fits).collect();
        kept.sort_unstable();
        let mut shown = Vec::new();
        for (position, at) in kept.iter().enumerate() {
            shown.push(lines[*at]);
            if kept.get(position + 1).map_or(lines.len(), |next| *next) > at + 1 {
                shown.push("[…]");
            }
        }
        shown.join("\n")
    }

    /// `slugify at src/text.py:40`
    pub(crate) fn place(&self) -> String {
        let name = self
            .definition()
            .map(|(_, item)| format!("{} at ", item.name));
        format!(
            "{}{}:{}",
            name.unwrap_or_default(),
            self.file.path,
            self.lines.start()
        )
    }

    /// With a line that says where it is.
    pub(crate) fn show(&self, limit: usize) -> String {
        let File { path, text, .. } = &*self.file;
        let owner = self
            .definition()
            .and_then(|(_, item)| item.owner.as_ref())
            .map(|owner| format!(", in {owner}"));
        format!(
            "{path}, lines {} to {} of {}{}:\n{}",
            self.lines.start(),
            self.lines.end(),
            text.lines().count(),
            owner.unwrap_or_default(),
            fenced(path, &self.text(limit))
        )
    }
}

/// The file's name up to its first dot.
pub(super) fn stem(path: &str) -> &str {
    path.rsplit('/')
        .next()
        .and_then(|name| name.split('.').next())
        .unwrap_or_default()
}
