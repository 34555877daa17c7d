//! A change as rows to show: numbered, with colours of syntax and the changed words marked.

use anyhow::Result;
use serde::Serialize;
use similar::{DiffOp, TextDiff};
use smallcode_git::Database;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::redact::{MARK, redact};
use smallcode_protocol::text::printable;
use smallcode_syntax::{Source, descendants};
use std::ops::Range;
use std::time::Duration;

pub(super) const MAX_FILE_BYTES: usize = 2 << 20;
/// So many unchanged lines can be opened on each side of a change.
const CONTEXT: usize = 40;
const LONGEST_COMPARISON: Duration = Duration::from_secs(2);

/// Its mark, its numbers before and after, and its parts, each with its classes. A gap has the mark `…`.
#[derive(Clone, Serialize)]
pub(crate) struct Row(
    pub(crate) char,
    pub(crate) Option<usize>,
    pub(crate) Option<usize>,
    pub(crate) Vec<(&'static str, String)>,
);

#[derive(Serialize)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// What the rows do not say.
    pub(crate) note: Option<&'static str>,
    pub(crate) rows: Vec<Row>,
}

/// Lines of the old text, and those that take their place.
pub(super) type Hunk = (Range<usize>, Range<usize>);

/// One version of a file.
pub(super) struct Side {
    pub(super) text: String,
    lines: Vec<Range<usize>>,
    /// For each byte, its place in `CLASSES`.
    colours: Vec<u8>,
    has_key: bool,
}

const CLASSES: [[&str; 2]; 4] = [
    ["", "word"],
    ["keyword", "keyword word"],
    ["literal", "literal word"],
    ["comment", "comment word"],
];

impl Side {
    pub(super) fn new(path: &str, text: String) -> Self {
        let mut colours = vec![0; text.len()];
        if let Some(source) = smallcode_languages::language_of(path)
            .and_then(|language| Source::parse(language, text.clone()))
        {
            let keywords = descendants(source.root(), |_| false)
                .filter(|node| !node.is_named() && node.kind().starts_with(char::is_alphabetic));
            keywords.for_each(|node| colours[node.byte_range()].fill(1));
            source
                .literals
                .iter()
                .for_each(|range| colours[range.clone()].fill(2));
            source
                .comments
                .iter()
                .for_each(|range| colours[range.clone()].fill(3));
        }
        let mut end = 0;
        let place = |line: &str| {
            end += line.len();
            end - line.len()..end
        };
        Self {
            lines: text.split_inclusive('\n').map(place).collect(),
            has_key: text.contains("PRIVATE KEY-----"),
            colours,
            text,
        }
    }

    pub(super) fn lines(&self, lines: &Range<usize>) -> &str {
        let start = |line: usize| {
            self.lines
                .get(line)
                .map_or(self.text.len(), |line| line.start)
        };
        &self.text[start(lines.start)..start(lines.end)]
    }

    /// `words` are bytes of the whole text. A secret hides no more than its own line.
    fn parts(&self, line: usize, words: &[Range<usize>]) -> Vec<(&'static str, String)> {
        let start = self.lines[line].start;
        let text = self.lines(&(line..line + 1)).trim_end_matches(['\r', '\n']);
        let is_key = |word: &str| word.len() >= 40 && word.contains(char::is_numeric);
        if self.has_key
            && text
                .split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c))
                .any(is_key)
        {
            return vec![("", MARK.into())];
        }
        let shown = printable(&redact(text));
        if shown != text {
            return vec![("", shown)];
        }
        let mut parts: Vec<(&str, String)> = Vec::new();
        for (at, letter) in text.char_indices() {
            let is_changed = words.iter().any(|word| word.contains(&(start + at)));
            let class = CLASSES[usize::from(self.colours[start + at])][usize::from(is_changed)];
            match parts.last_mut().filter(|(last, _)| *last == class) {
                Some((_, part)) => part.push(letter),
                None => parts.push((class, letter.into())),
            }
        }
        parts
    }
}

fn changes(operations: &[DiffOp]) -> impl Iterator<Item = Hunk> {
    let changed = operations
        .iter()
        .filter(|operation| !matches!(operation, DiffOp::Equal { .. }));
    changed.map(|operation| (operation.old_range(), operation.new_range()))
}

pub(super) fn hunks(old: &Side, new: &Side) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|side| side.text.split_inclusive('\n').collect::<Vec<_>>());
    changes(
        TextDiff::configure()
            .timeout(LONGEST_COMPARISON)
            .diff_slices(&old, &new)
            .ops(),
    )
    .collect()
}

/// The bytes of each side that the hunk changes. None are marked where it leaves little as it was.
pub(super) fn changed_words(old: &Side, new: &Side, (gone, come): &Hunk) -> [Vec<Range<usize>>; 2] {
    let tokens = |side: &Side, lines: &Range<usize>| {
        let start = side.lines.get(lines.start).map_or(0, |line| line.start);
        let mut tokens: Vec<Range<usize>> = Vec::new();
        let mut in_word = false;
        for (at, letter) in side.lines(lines).char_indices() {
            let is_word = smallcode_protocol::words::is_name_char(letter);
            match tokens.last_mut().filter(|_| in_word && is_word) {
                Some(last) => last.end += letter.len_utf8(),
                None => tokens.push(start + at..start + at + letter.len_utf8()),
            }
            in_word = is_word;
        }
        tokens
    };
    if gone.is_empty() || come.is_empty() || gone.len() + come.len() > CONTEXT {
        return Default::default();
    }
    let (before, after) = (tokens(old, gone), tokens(new, come));
    let old_words: Vec<_> = before
        .iter()
        .map(|range| &old.text[range.clone()])
        .collect();
    let new_words: Vec<_> = after.iter().map(|range| &new.text[range.clone()]).collect();
    let diff = TextDiff::configure()
        .timeout(LONGEST_COMPARISON)
        .diff_slices(&old_words, &new_words);
    let mut words: [Vec<_>; 2] = Default::default();
    for (gone, come) in changes(diff.ops()).filter(|_| diff.ratio() > 0.4) {
        words[0].extend(before[gone].iter().cloned());
        words[1].extend(after[come].iter().cloned());
    }
    words
}

/// The `shown` ones of `all` the file's hunks, with up to `context` unchanged lines around each.
pub(super) fn rows(
    old: &Side,
    new: &Side,
    all: &[Hunk],
    shown: &[usize],
    context: usize,
) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut next = None;
    for &at in shown {
        let hunk @ (gone, come) = &all[at];
        let floor = at.checked_sub(1).map_or(0, |before| all[before].1.end);
        let ceiling = all
            .get(at + 1)
            .map_or(new.lines.len(), |(_, after)| after.start);
        let start = come
            .start
            .saturating_sub(context)
            .max(floor)
            .max(next.unwrap_or(0));
        if next.is_some_and(|next| next < start) {
            rows.push(Row('…', None, None, Vec::new()));
        }
        let same = |line: usize, old_line: usize| {
            Row(
                ' ',
                Some(old_line + 1),
                Some(line + 1),
                new.parts(line, &[]),
            )
        };
        rows.extend(
            (start..come.start)
                .map(|line| same(line, gone.start - (come.start - line).min(gone.start))),
        );
        let [old_words, new_words] = changed_words(old, new, hunk);
        rows.extend(
            gone.clone()
                .map(|line| Row('-', Some(line + 1), None, old.parts(line, &old_words))),
        );
        rows.extend(
            come.clone()
                .map(|line| Row('+', None, Some(line + 1), new.parts(line, &new_words))),
        );
        let end = (come.end + context).min(ceiling);
        rows.extend((come.end..end).map(|line| same(line, gone.end + (line - come.end))));
        next = Some(end);
    }
    rows
}

/// An empty text where there is no such file, and `None` where it is no text that can be shown.
pub(super) fn text_at(git: &Database, commit: CommitId, path: &str) -> Result<Option<String>> {
    if !git.has_path(commit, path.as_ref())? {
        return Ok(Some(String::new()));
    }
    let bytes = git.file(commit, path.as_ref(), MAX_FILE_BYTES)?;
    Ok(bytes
        .filter(|bytes| !bytes.contains(&0))
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Every changed file is listed. Rows use up `bytes`, and a file whose rows do not fit says so.
pub(crate) fn files_between(
    git: &Database,
    from: CommitId,
    to: CommitId,
    bytes: &mut usize,
) -> Result<Vec<FileDiff>> {
    let mut files = Vec::new();
    for change in git.changes(from, to)? {
        let path = change.name();
        let mut file = FileDiff {
            path: printable(&path),
            added: 0,
            removed: 0,
            note: None,
            rows: Vec::new(),
        };
        match text_at(git, from, &path)?.zip(text_at(git, to, &path)?) {
            None => file.note = Some("It is binary, a link, or too large to show."),
            Some((old, new)) => {
                let (old, new) = (Side::new(&path, old), Side::new(&path, new));
                let all = hunks(&old, &new);
                file.removed = all.iter().map(|(gone, _)| gone.len()).sum();
                file.added = all.iter().map(|(_, come)| come.len()).sum();
                file.rows = rows(&old, &new, &all, &Vec::from_iter(0..all.len()), CONTEXT);
                file.note = match () {
                    () if !change.existed => Some("It is new."),
                    () if !git.has_path(to, path.as_ref())? => Some("It is deleted."),
                    () => all.is_empty().then_some("Only its mode has changed."),
                };
            }
        }
        let size = file
            .rows
            .iter()
            .flat_map(|row| &row.3)
            .map(|(_, part)| part.len() + 16)
            .sum();
        match bytes.checked_sub(size) {
            Some(left) => *bytes = left,
            None => {
                (file.rows, file.note) = (
                    Vec::new(),
                    Some("Its change is too long to show here; `smallcode-orch diff` prints it."),
                )
            }
        }
        files.push(file);
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(old: &str, new: &str) -> Vec<String> {
        let (old, new) = (Side::new("a.py", old.into()), Side::new("a.py", new.into()));
        let all = hunks(&old, &new);
        let part = |(class, text): &(&str, String)| {
            if class.is_empty() {
                text.clone()
            } else {
                format!("<{class}:{text}>")
            }
        };
        let line = |Row(mark, old, new, parts): &Row| {
            format!(
                "{mark}{},{} {}",
                old.unwrap_or(0),
                new.unwrap_or(0),
                parts.iter().map(part).collect::<String>()
            )
        };
        rows(&old, &new, &all, &Vec::from_iter(0..all.len()), 1)
            .iter()
            .map(line)
            .collect()
    }

    #[test]
    fn rows_have_numbers_colours_and_changed_words() {
        assert_eq!(
            shown("a\nif b: c(1)\nd\ne\nf\n", "a\nif b: g(1)\nd\ne\nf\nh\n"),
            [
                " 1,1 a",
                "-2,0 <keyword:if> b: <word:c>(<literal:1>)",
                "+0,2 <keyword:if> b: <word:g>(<literal:1>)",
                " 3,3 d",
                "…0,0 ",
                " 5,5 f",
                "+0,6 h"
            ]
        );
    }

    #[test]
    fn a_key_is_hidden_and_the_code_after_it_is_not() {
        let rows = shown(
            "",
            &format!(
                "# -----BEGIN PRIVATE KEY-----\n# {}\nrun\n",
                "MII3".repeat(16)
            ),
        );
        assert_eq!(rows[1..], ["+0,2 [redacted]", "+0,3 run"]);
    }
}
