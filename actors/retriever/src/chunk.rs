//! Cuts a file into snippets that follow its definitions, and lists the terms of each.

use crate::terms::{Analyzer, folded};
use std::ops::Range;

const SHORTEST: usize = 8;
const LONGEST: usize = 60;

/// The first character of a term says where it was found. Terms from the text have none.
pub(crate) const FILE_NAME: char = '@';
pub(crate) const FOLDER_OR_TAG: char = '/';
pub(crate) const DEFINES: char = '#';
pub(crate) const IN_SYMBOL: char = '=';

/// A snippet, as the index stores it.
pub(crate) struct Chunk {
    /// From 0.
    pub(crate) lines: Range<usize>,
    /// Separated by spaces.
    pub(crate) terms: String,
    pub(crate) length: usize,
}

/// Each snippet's lines, and the names that it defines.
pub(crate) fn cut<'a>(path: &str, text: &'a str) -> Vec<(Range<usize>, Vec<&'a str>)> {
    let lines: Vec<_> = text.lines().collect();
    let headings = smallcode_syntax::outline(path, text);
    let is_preamble = |line: &str| {
        ["//", "#", "@", "/*", "*"]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    };
    let mut starts = vec![0];
    let ends = headings
        .iter()
        .map(|heading| heading.line)
        .chain([lines.len()]);
    for line in ends {
        let mut from = starts[starts.len() - 1];
        let comments = lines[from..line]
            .iter()
            .rev()
            .take_while(|above| line < lines.len() && is_preamble(above));
        let start = line - comments.count();
        while start - from > LONGEST {
            let pause = (from + LONGEST / 2..from + LONGEST)
                .rev()
                .find(|at| lines[*at - 1].trim().is_empty());
            from = pause.unwrap_or(from + LONGEST);
            starts.push(from);
        }
        if start - from >= SHORTEST && line < lines.len() {
            starts.push(start);
        }
    }
    starts.push(lines.len());
    let mut defined = headings.iter().filter(|heading| heading.defines).peekable();
    let snippet = |pair: &[usize]| {
        let names = std::iter::from_fn(|| defined.next_if(|heading| heading.line < pair[1]));
        (
            pair[0]..pair[1],
            names.map(|heading| heading.name).collect(),
        )
    };
    starts.windows(2).map(snippet).collect()
}

/// At least one, so that an empty file is known to be indexed too.
pub(crate) fn chunks(analyzer: &mut Analyzer, path: &str, text: &str) -> Vec<Chunk> {
    let lines: Vec<_> = text.lines().collect();
    let mut chunks = Vec::new();
    for (range, names) in cut(path, text) {
        let mut terms = String::new();
        let mut length = 0;
        for line in &lines[range.clone()] {
            analyzer.each(line, |term| {
                terms.extend([term, " "]);
                length += 1;
            });
        }
        let mut mark = |mark: char, term: &str| {
            terms.extend([mark].into_iter().chain(term.chars()).chain([' ']))
        };
        for name in names {
            mark(DEFINES, &folded(name));
            analyzer.each(name, |term| mark(IN_SYMBOL, term));
        }
        if chunks.is_empty() && !text.is_empty() {
            let (folder, name, extension) = split_path(path);
            analyzer.each(name, |term| mark(FILE_NAME, term));
            analyzer.each(
                &format!("{folder} {extension} {}", language(extension)),
                |term| mark(FOLDER_OR_TAG, term),
            );
        }
        chunks.push(Chunk {
            lines: range,
            terms,
            length,
        });
    }
    chunks
}

/// The folder, the name and the extension. A `mod.rs` or an `index.js` is named by its folder.
pub(crate) fn split_path(path: &str) -> (&str, &str, &str) {
    let (folder, file) = path.rsplit_once('/').unwrap_or(("", path));
    let (name, extension) = file
        .rsplit_once('.')
        .filter(|(name, _)| !name.is_empty())
        .unwrap_or((file, ""));
    match name {
        "mod" | "index" | "__init__" if !folder.is_empty() => {
            let (above, name) = folder.rsplit_once('/').unwrap_or(("", folder));
            (above, name, extension)
        }
        _ => (folder, name, extension),
    }
}

fn language(extension: &str) -> &'static str {
    match extension {
        "rs" => "rust",
        "py" => "python",
        "js" | "jsx" | "mjs" | "cjs" => "javascript",
        "ts" | "tsx" => "typescript",
        "sh" => "shell",
        "md" | "rst" => "documentation",
        "yml" | "yaml" | "toml" | "ini" => "configuration",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snippet_starts_at_a_definitions_comment_and_every_line_is_in_one() {
        let text = format!(
            "def one():\n{}# about two\n@cached\ndef two():\n{}",
            "    x\n".repeat(9),
            "    y\n".repeat(70)
        );
        assert_eq!(
            cut("a.py", &text),
            [
                (0..10, vec!["one"]),
                (10..70, vec!["two"]),
                (70..83, vec![])
            ]
        );
        assert_eq!(cut("a.py", ""), [(0..0, vec![])]);
    }
}
