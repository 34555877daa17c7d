//! What linters, type checkers and compilers say is wrong, in their text forms.

use crate::line::{pattern, short_lines};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// `a.py:3:5: message`, and TypeScript's `a.ts(3,5): message`. An indented one is a test's log.
static ONE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:vet: )?([^ \t:][^:]*\.\w+)[:(]([0-9]+)(?:[:,][0-9]+)?\)?: +(.+)")
});
/// pyright and `tsc --pretty` print `a.py:3:5 - error`.
static DASHED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ *([^:]+\.\w+):([0-9]+):[0-9]+ - (.+)"));
/// rustc and ruff put the place below the message.
static ARROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *--> ([^:]+):([0-9]+)"));
/// ESLint puts `3:5 error message` below the file's path.
static BELOW_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ +([0-9]+):[0-9]+ +((?:error|warning) .+)"));

/// What a tool says is wrong with one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub path: String,
    pub line: usize,
    pub message: String,
}

/// Notes never count, and warnings only if there is nothing else. Paths are as the tool printed them.
pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    let mut heading = "";
    for text in short_lines(output).filter(|text| !quotes_source(text)) {
        let Some([path, line, message]) = parts(text, heading) else {
            heading = text;
            continue;
        };
        let Ok(line) = line.parse() else { continue };
        let words: Vec<_> = message
            .split_whitespace()
            .filter(|word| *word != "[*]")
            .collect();
        all.push(Diagnostic {
            path: path.trim().trim_start_matches("./").into(),
            line,
            message: words.join(" "),
        });
    }
    all.retain(|one| {
        !["note", "help", "information"]
            .iter()
            .any(|word| one.message.starts_with(word))
    });
    let (warnings, errors): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|one| one.message.starts_with("warning"));
    if errors.is_empty() { warnings } else { errors }
}

/// The path, the line and the message. `heading` is the last line that was none of these.
fn parts<'a>(text: &'a str, heading: &'a str) -> Option<[&'a str; 3]> {
    // Most output has no place in it, and then no pattern need be compiled.
    if !text.contains(':') || !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if let Some((_, [path, line])) = ARROW.captures(text).map(|found| found.extract()) {
        return Some([path, line, heading]);
    }
    if let Some((_, [line, message])) = BELOW_PATH.captures(text).map(|found| found.extract()) {
        return Some([heading, line, message]);
    }
    DASHED
        .captures(text)
        .or_else(|| ONE_LINE.captures(text))
        .map(|found| found.extract().1)
}

/// As in `12 | for _ in range(3):`.
fn quotes_source(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_ascii_digit() || " >".contains(c))
        .starts_with('|')
}
