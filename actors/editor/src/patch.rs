//! Replaces exactly one match, and keeps every other byte.

use crate::elision::placeholder;
use crate::similarity::nearest;
use smallcode_syntax::notebook::Notebook;
use std::ops::Range;

/// Why a patch does not apply.
#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    /// `old_str` is not there; this shows the nearest text.
    NoMatch(String),
    Other(String),
}

pub(crate) fn apply(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, Refusal> {
    let refuse = |why: &str| Err(Refusal::Other(why.into()));
    if file.starts_with(&[0xff, 0xfe]) || file.starts_with(&[0xfe, 0xff]) || file.contains(&0) {
        return refuse(
            "The file is UTF-16 or binary, which patch cannot edit. Read it, then use write_file.",
        );
    } else if old.is_empty() {
        return refuse(
            "old_str is empty. Give the text to replace, or use write_file for a new file.",
        );
    } else if !new.is_ascii() && std::str::from_utf8(file).is_err() {
        return refuse("The file is not UTF-8, so new_str may hold only ASCII.");
    } else if let Some(line) = placeholder(old, new) {
        return refuse(&format!(
            "`{line}` would replace real code. Write that code out, or patch a smaller part."
        ));
    }
    let old_lf = old.replace("\r\n", "\n");
    let new_lf = new.replace("\r\n", "\n");
    let as_it_is = |ranges: Vec<Range<usize>>| {
        ranges
            .into_iter()
            .map(|range| (range, new_lf.clone()))
            .collect::<Vec<_>>()
    };
    let mut matches = as_it_is(find_all(file, old.as_bytes()));
    if matches.is_empty() {
        matches = as_it_is(find_ignoring_line_ends(file, &old_lf));
    }
    if matches.is_empty() {
        matches = find_reindented(file, &old_lf, &new_lf);
    }
    if matches.is_empty() {
        matches = find_at_line_end(file, &old_lf, &new_lf);
    }
    let text = String::from_utf8_lossy(file);
    let has_gutter = new
        .trim_start()
        .trim_start_matches(char::is_numeric)
        .starts_with(['|', '→', '│']);
    let old_is_numbered = is_numbered(old, 1);
    let file_is_numbered = || text.lines().any(|line| is_numbered(line, 1));
    let adds_numbers =
        is_numbered(new, if has_gutter { 1 } else { 2 }) && !old_is_numbered && !file_is_numbered();
    if adds_numbers || (matches.is_empty() && old_is_numbered) {
        return refuse("Line numbers are not part of the file. Send the text without them.");
    }
    match &matches[..] {
        _ if old_lf == new_lf => {
            refuse("old_str and new_str are the same, so nothing would change.")
        }
        [] => Err(Refusal::NoMatch(nearest(&text, &old_lf))),
        [(range, new)] => Ok(splice(file, range.clone(), new)),
        several => {
            let line = |range: &Range<usize>| {
                (file[..range.start]
                    .iter()
                    .filter(|byte| **byte == b'\n')
                    .count()
                    + 1)
                .to_string()
            };
            let lines: Vec<_> = several
                .iter()
                .take(10)
                .map(|(range, _)| line(range))
                .collect();
            refuse(&format!(
                "old_str matches more than once, at lines {}. Add nearby lines to make it unique.",
                lines.join(", ")
            ))
        }
    }
}

/// Patches the one cell that matches. `None` when none does.
pub(crate) fn apply_to_cell(
    notebook: Notebook,
    old: &str,
    new: &str,
) -> Option<Result<Vec<u8>, Refusal>> {
    let results = notebook
        .sources()
        .into_iter()
        .map(|source| apply(source.as_bytes(), old, new))
        .enumerate();
    let mut matching = results.filter(|(_, result)| !matches!(result, Err(Refusal::NoMatch(_))));
    let (cell, result) = matching.next()?;
    if result.is_ok() && matching.next().is_some() {
        return Some(Err(Refusal::Other(
            "old_str matches in several cells. Add nearby lines to make it unique.".into(),
        )));
    }
    Some(result.and_then(|source| {
        let text = notebook.with_source(cell, &String::from_utf8_lossy(&source));
        text.map(String::into_bytes)
            .map_err(|error| Refusal::Other(error.to_string()))
    }))
}

/// Overlapping matches count, and a few are enough to refuse.
fn find_all(file: &[u8], old: &[u8]) -> Vec<Range<usize>> {
    let starts = file
        .windows(old.len().max(1))
        .enumerate()
        .filter(|(_, window)| *window == old);
    starts
        .take(10)
        .map(|(start, _)| start..start + old.len())
        .collect()
}

/// Without carriage returns and the white space before a newline; also where each byte came from.
fn without_line_ends(bytes: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let mut kept = Vec::new();
    let mut origins = Vec::new();
    for (at, &byte) in bytes.iter().enumerate() {
        while byte == b'\n' && kept.pop_if(|last| b" \t\r".contains(last)).is_some() {
            origins.pop();
        }
        kept.push(byte);
        origins.push(at);
    }
    (kept, origins)
}

fn find_ignoring_line_ends(file: &[u8], old: &str) -> Vec<Range<usize>> {
    let (kept, origins) = without_line_ends(file);
    find_all(&kept, &without_line_ends(old.as_bytes()).0)
        .into_iter()
        .map(|range| origins[range.start]..origins[range.end - 1] + 1)
        .collect()
}

/// For an `old` that ends in spaces which its line lacks, or in a newline which the file's end lacks.
fn find_at_line_end(file: &[u8], old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    let bare = old
        .strip_suffix('\n')
        .unwrap_or(old)
        .trim_end_matches([' ', '\t']);
    let ends_line = old.ends_with('\n');
    let new = if ends_line {
        new.strip_suffix('\n').unwrap_or(new)
    } else {
        new.trim_end_matches([' ', '\t'])
    };
    let found = Some(bare)
        .filter(|bare| !bare.trim().is_empty())
        .map(|bare| find_ignoring_line_ends(file, bare));
    let is_at_end = |range: &Range<usize>| match file[range.end..]
        .iter()
        .find(|byte| !b" \t\r".contains(byte))
    {
        Some(next) => *next == b'\n' && !ends_line,
        None => true,
    };
    // With too many to list, one that looks unique may not be.
    found
        .filter(|found| found.len() < 10)
        .into_iter()
        .flatten()
        .filter(is_at_end)
        .map(|range| (range, new.into()))
        .collect()
}

fn indentation(line: &[u8]) -> &[u8] {
    &line[..line
        .iter()
        .take_while(|byte| matches!(byte, b' ' | b'\t'))
        .count()]
}

/// Whole lines that match once one leading prefix is swapped for another, each with `new` swapped alike.
fn find_reindented(file: &[u8], old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    let wanted: Vec<_> = old
        .lines()
        .map(|line| line.as_bytes().trim_ascii_end())
        .collect();
    let Some(anchor) = wanted.iter().position(|line| !line.is_empty()) else {
        return Vec::new();
    };
    // A byte order mark is no part of the first line.
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let mut start = file.len() - text.len();
    let with_start = |line| {
        let at = start;
        start += <[u8]>::len(line);
        (at, line)
    };
    let lines: Vec<(usize, &[u8])> = text
        .split_inclusive(|byte| *byte == b'\n')
        .map(with_start)
        .collect();
    let found = lines.windows(wanted.len()).filter_map(|window| {
        let mut from = indentation(wanted[anchor]);
        let mut to = indentation(window[anchor].1);
        while !from.is_empty() && from.last() == to.last() {
            from = &from[..from.len() - 1];
            to = &to[..to.len() - 1];
        }
        let same = |((_, line), wanted): (&(usize, &[u8]), &&[u8])| match line.trim_ascii_end() {
            [] => wanted.is_empty(),
            line => wanted
                .strip_prefix(from)
                .is_some_and(|rest| line.strip_prefix(to) == Some(rest)),
        };
        window.iter().zip(&wanted).all(same).then_some(())?;
        let (from, to) = (String::from_utf8_lossy(from), String::from_utf8_lossy(to));
        let swap = |line: &str| {
            line.strip_prefix(&*from)
                .filter(|_| !line.trim().is_empty())
                .map_or(line.into(), |rest| format!("{to}{rest}"))
        };
        let (last_start, last) = window[window.len() - 1];
        let end = last_start
            + if old.ends_with('\n') {
                last.len()
            } else {
                last.trim_ascii_end().len()
            };
        let new = if last.ends_with(b"\n") || !old.ends_with('\n') {
            new
        } else {
            new.strip_suffix('\n').unwrap_or(new)
        };
        Some((
            window[0].0..end,
            new.split_inclusive('\n').map(swap).collect(),
        ))
    });
    found.take(10).collect()
}

fn splice(file: &[u8], mut range: Range<usize>, new: &str) -> Vec<u8> {
    let is_newline = |byte: &u8| *byte == b'\n';
    let ahead = file[range.start..]
        .iter()
        .position(is_newline)
        .map(|at| range.start + at);
    let newline = ahead.or_else(|| file.iter().rposition(is_newline));
    let crlf = newline.is_some_and(|at| file[..at].ends_with(b"\r"));
    if crlf && newline == Some(range.start) {
        range.start -= 1;
    }
    // In a file of mixed endings, each line keeps its own.
    let replaced = file[range.clone()]
        .split_inclusive(is_newline)
        .filter(|line| line.ends_with(b"\n"));
    let mut endings = replaced
        .map(|line| line.ends_with(b"\r\n"))
        .chain(std::iter::repeat(crlf));
    let ended = |line: &str| {
        if endings.next() == Some(true) {
            line.replace('\n', "\r\n")
        } else {
            line.to_owned()
        }
    };
    let new: String = new.split_inclusive('\n').map(ended).collect();
    [&file[..range.start], new.as_bytes(), &file[range.end..]].concat()
}

/// Whether the text has at least `least` lines, and they start with rising numbers as in a listing.
fn is_numbered(text: &str, least: usize) -> bool {
    let number = |line: &str| {
        line.split_once(['|', '\t', ':', '→', '│'])
            .filter(|(_, rest)| least == 1 || !rest.ends_with(','))?
            .0
            .trim()
            .parse::<usize>()
            .ok()
    };
    let numbers: Option<Vec<_>> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(number)
        .collect();
    numbers.is_some_and(|numbers| {
        numbers.len() >= least && numbers.is_sorted_by(|a, b| a.checked_add(1) == Some(*b))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    #[test]
    fn every_recorded_patch_gives_its_result() {
        for line in include_str!("../tests/patches.jsonl").lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let bytes = |key: &str| {
                case[key]
                    .as_str()
                    .map(|text| BASE64_STANDARD.decode(text).unwrap())
            };
            let patched = apply(
                &bytes("before_b64").unwrap(),
                case["old_str"].as_str().unwrap(),
                case["new_str"].as_str().unwrap(),
            );
            assert_eq!(patched.ok(), bytes("after_b64"), "{}", case["name"]);
        }
    }

    #[test]
    fn line_ends_may_differ_and_are_kept() {
        for (file, old, new, patched) in [
            (
                "a\r\nb\nc\r\n",
                "a\r\nb\nc\r\n",
                "a\r\nB\nc\r\n",
                "a\r\nB\nc\r\n",
            ),
            ("x = f(1)\n", "f(1) ", "f(2) ", "x = f(2)\n"),
            ("x = 1", "= 1\n", "= 2\n", "x = 2"),
        ] {
            assert_eq!(apply(file.as_bytes(), old, new), Ok(patched.into()));
        }
    }

    #[test]
    fn refusals_say_where_to_look() {
        let file = b"a = 1\nlimit = 7\na = 1\n";
        assert!(
            matches!(apply(file, "a = 1", "a = 2"), Err(Refusal::Other(why)) if why.contains("lines 1, 3"))
        );
        assert_eq!(
            apply(file, "limit = 6", "x"),
            Err(Refusal::NoMatch(
                "The nearest text, from line 2:\nlimit = 7".into()
            ))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

        #[test]
        fn a_patch_changes_only_its_match(before: Vec<u8>, after: Vec<u8>, new in "[a-z ]{0,9}") {
            let text = |bytes: Vec<u8>| bytes.into_iter().filter(|byte| ![0, 0xfe, 0xff].contains(byte)).collect::<Vec<_>>();
            let (before, after) = (text(before), text(after));
            let patched = apply(&[&before[..], b"<MATCH>", &after].concat(), "<MATCH>", &new).unwrap();
            prop_assert_eq!(patched, [&before[..], new.as_bytes(), &after].concat());
        }

        #[test]
        fn a_loose_match_never_loses_other_lines(file in "[ab \t\r\n]{0,16}", old in "[ab \t\r\n]{1,6}") {
            if let Ok(patched) = apply(file.as_bytes(), &old, "X") {
                let letters = |bytes: &[u8]| bytes.iter().filter(|byte| b"ab".contains(byte)).count();
                prop_assert_eq!(letters(&patched) + letters(old.as_bytes()), letters(file.as_bytes()));
            }
        }
    }
}
