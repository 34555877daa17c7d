//! A replacement of some bytes.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// Whether two changes could not both be made. Two insertions at one place have no order.
pub fn collide(one: &Range<usize>, other: &Range<usize>) -> bool {
    if one.is_empty() || other.is_empty() {
        one.start <= other.end && other.start <= one.end
    } else {
        one.start < other.end && other.start < one.end
    }
}

/// The edits must not collide.
pub fn applied(text: &str, edits: &[Edit]) -> String {
    let mut sorted: Vec<_> = edits.iter().collect();
    sorted.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = String::new();
    let mut done = 0;
    for edit in sorted {
        result.extend([&text[done..edit.range.start], &edit.text]);
        done = edit.range.end;
    }
    result + &text[done..]
}

/// Where a range is after the edits, grown over those that it touches. They are in the order of the text.
pub fn moved(range: &Range<usize>, edits: &[Edit]) -> Range<usize> {
    let mut result = range.clone();
    let mut growth = 0isize;
    for edit in edits
        .iter()
        .take_while(|edit| edit.range.start <= range.end)
    {
        let start = edit.range.start.saturating_add_signed(growth);
        growth += edit.text.len() as isize - edit.range.len() as isize;
        if edit.range.end <= range.start && edit.range.start < range.start {
            result.start = range.start.saturating_add_signed(growth);
        } else if edit.range.start <= range.start {
            result.start = start;
        }
        if edit.range.start < range.end || range.is_empty() {
            result.end = range.end.max(edit.range.end).saturating_add_signed(growth);
        }
    }
    result
}

/// The range, grown to whole lines.
pub fn whole_lines(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    if !range.is_empty() && text[..range.end].ends_with('\n') {
        return start..range.end;
    }
    start
        ..text[range.end..]
            .find('\n')
            .map_or(text.len(), |at| range.end + at + 1)
}

/// The one edit that makes `new` of `old`, without what both begin and end with.
pub fn narrowed(old: &str, new: &str) -> Edit {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs
            .take_while(|(one, other)| one == other)
            .map(|(one, _)| one.len_utf8())
            .sum()
    };
    let start = shared(&mut old.chars().zip(new.chars()));
    let end = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    Edit {
        range: start..old.len() - end,
        text: new[start..new.len() - end].into(),
    }
}
