//! What linters, type checkers and compilers say is wrong, in their text forms.

use super::diagnostic::Diagnostic;
use crate::line::{pattern, short_lines};
use regex::Regex;
use smallcode_protocol::text::one_line;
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

/// A rule's code before the message, as ruff, flake8, tsc and rustc print it.
static CODE_FIRST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?:error|warning)(?:\[|:? ))?([A-Z]+[0-9]+)\b"));
/// Its name after the message, as mypy, gcc, pyright and golangci-lint print it.
static NAME_LAST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r" (?:\[([\w@/=,:+.-]+)\]|\(([a-z][\w/-]+)\))$"));
/// What differs between two messages of one kind.
static PARTICULARS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"`[^`]*`|"[^"]*"|'[^']*'|‘[^’]*’|\b[0-9]+\b"#));
const RULE_BYTES: usize = 60;

/// Where a tool gives no code, the message without its particulars stands for one.
pub(super) fn rule_in(message: &str) -> String {
    let named = CODE_FIRST
        .captures(message)
        .or_else(|| NAME_LAST.captures(message));
    match named.and_then(|found| found.iter().skip(1).flatten().next()) {
        Some(rule) => rule.as_str().into(),
        None => one_line(&PARTICULARS.replace_all(message, "_"), RULE_BYTES),
    }
}

/// Notes never count.
pub(super) fn read(output: &str) -> Vec<Diagnostic> {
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
        let message = words.join(" ");
        // ESLint sets its rule apart from the message with several spaces.
        let rule = match text.trim_end().rsplit_once("  ") {
            Some((_, rule)) if BELOW_PATH.is_match(text) && !rule.contains(' ') => rule.into(),
            _ => rule_in(&message),
        };
        all.push(Diagnostic {
            is_warning: message.starts_with("warning"),
            ..Diagnostic::new(path, line, &rule, &message)
        });
    }
    all.retain(|one| {
        !["note", "help", "information"]
            .iter()
            .any(|word| one.message.starts_with(word))
    });
    all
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
