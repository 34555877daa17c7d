//! Replaces ranges of a file, and keeps its line endings.

use smallcode_syntax::Source;
use std::ops::Range;

/// The end of the line on which an item ends, if only a comment or punctuation follows it there.
pub(super) fn end_of_line(source: &Source, end: usize) -> usize {
    let rest = source.text[end..].lines().next().unwrap_or_default();
    let after = rest.trim_start_matches([' ', '\t', ';', ',']);
    if after.is_empty() || after.starts_with(['#', '/']) {
        end + rest.len()
    } else {
        end
    }
}

/// An edit that overlaps an earlier one is left out.
pub(super) fn apply(source: &Source, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut text = String::new();
    let mut done = 0;
    for (range, new) in edits {
        if range.start >= done {
            text.push_str(&source.text[done..range.start]);
            text.push_str(&with_line_ends_at(source, range.start, &new));
            done = range.end;
        }
    }
    text + &source.text[done..]
}

fn with_line_ends_at(source: &Source, byte: usize, text: &str) -> String {
    let ending = source.text[byte..]
        .find('\n')
        .map(|at| byte + at)
        .or(source.text.rfind('\n'));
    if ending.is_some_and(|at| source.text[..at].ends_with('\r')) {
        text.replace('\n', "\r\n")
    } else {
        text.into()
    }
}
