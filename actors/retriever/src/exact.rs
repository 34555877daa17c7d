//! Queries that are a string or a regular expression, and the lines that match them.

use crate::view::{File, View};
use regex::{Regex, RegexBuilder};

const MAX_PATTERN_BYTES: usize = 1 << 20;

/// What a query may mean to the letter.
pub(crate) struct Exact {
    /// Tried in turn, until one matches.
    patterns: Vec<Regex>,
    /// `"text"` and `/regex/` ask for nothing else.
    pub(crate) is_explicit: bool,
    /// Plain words are found through the index. Anything else takes reading every file.
    pub(crate) needs_scan: bool,
}

impl Exact {
    pub(crate) fn read(query: &str) -> anyhow::Result<Self> {
        let build = |pattern: &str| {
            RegexBuilder::new(pattern)
                .crlf(true)
                .multi_line(true)
                .size_limit(MAX_PATTERN_BYTES)
                .build()
        };
        let within = |mark| {
            query
                .strip_prefix(mark)?
                .strip_suffix(mark)
                .filter(|inner: &&str| !inner.is_empty())
        };
        let explicit = within('"')
            .map(regex::escape)
            .or(within('/').map(Into::into));
        if let Some(pattern) = explicit {
            return Ok(Self {
                patterns: vec![build(&pattern)?],
                is_explicit: true,
                needs_scan: true,
            });
        }
        let is_regex = [
            r"\", ".*", ".+", "]+", "]*", ")?", "]{", "{1}", "{2", "{3", "{4",
        ]
        .iter()
        .any(|sign| query.contains(sign))
            || query.starts_with('^')
            || query.ends_with('$')
            || (query.contains(['|', '['])
                && !query.contains(" | ")
                && query.split(' ').count() <= 3);
        let is_code = query.contains(['(', '=', '<', '{', '[', ';', '"', '%', '*', '+', '!'])
            || (!query.contains(' ') && query.contains(['.', ':', '-', '/']));
        let patterns = [
            Some(regex::escape(query)),
            (is_regex || (is_code && query.contains(['.', '{']))).then(|| query.into()),
        ];
        // A query that only looks like a pattern is still a query.
        let patterns = patterns
            .iter()
            .flatten()
            .filter_map(|pattern| build(pattern).ok())
            .collect();
        Ok(Self {
            patterns,
            is_explicit: false,
            needs_scan: is_regex || (is_code && query.split(' ').count() <= 6),
        })
    }

    /// Each matching file, with its matching lines from 0.
    pub(crate) fn scan<'a>(
        &self,
        view: &View,
        files: impl Iterator<Item = &'a File>,
    ) -> Vec<(&'a File, Vec<usize>)> {
        let mut found = vec![Vec::new(); self.patterns.len()];
        for file in files {
            let text = view.text(file);
            for (pattern, found) in self
                .patterns
                .iter()
                .zip(&mut found)
                .filter(|(pattern, _)| pattern.is_match(&text))
            {
                let lines: Vec<_> = text
                    .lines()
                    .enumerate()
                    .filter(|(_, line)| pattern.is_match(line))
                    .map(|(at, _)| at)
                    .collect();
                found.extend((!lines.is_empty()).then_some((file, lines)));
            }
        }
        found
            .into_iter()
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }
}
