//! Source text to tokens with spans.

use super::diagnostics::{Diagnostics, Span};

/// The kinds of token.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Word,
    /// Digits with any unit that follows them, as in `3s`.
    Number,
    Text(String),
    Symbol,
}

/// A token, and where it stands.
#[derive(Clone, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
    pub(super) starts_line: bool,
}

pub(super) fn lex(source: &str, diagnostics: &mut Diagnostics) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut starts_line = true;
    while let Some(first) = source[at..].chars().next() {
        let rest = &source[at..];
        let run = |keep: fn(char) -> bool| rest.find(|c| !keep(c)).unwrap_or(rest.len());
        let mut unclosed = |what: &str, length: usize| {
            diagnostics.error(&(at..at + 1), format!("this {what} is never closed"));
            length
        };
        let (kind, length) = if first.is_whitespace() {
            starts_line |= first == '\n';
            (None, first.len_utf8())
        } else if rest.starts_with("//") || first == '#' {
            (None, run(|c| c != '\n'))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (
                None,
                comment
                    .find("*/")
                    .map_or_else(|| unclosed("comment", rest.len()), |end| end + 4),
            )
        } else if let Some(block) = rest.strip_prefix("\"\"\"") {
            let end = block.find("\"\"\"");
            let text = dedent(&block[..end.unwrap_or(0)]);
            (
                Some(Kind::Text(text)),
                end.map_or_else(|| unclosed("string", rest.len()), |end| end + 6),
            )
        } else if first == '"' || first == '\'' {
            let (text, length) = quoted(rest, first)
                .unwrap_or_else(|| (String::new(), unclosed("string", run(|c| c != '\n'))));
            (Some(Kind::Text(text)), length)
        } else if first.is_ascii_digit() {
            (
                Some(Kind::Number),
                run(|c| c.is_alphanumeric() || c == '.' || c == '_'),
            )
        } else if first.is_alphabetic() || first == '_' {
            (Some(Kind::Word), run(|c| c.is_alphanumeric() || c == '_'))
        } else {
            let long = ["...", "->", "<=", ">=", "==", "!="]
                .into_iter()
                .find(|symbol| rest.starts_with(symbol));
            (Some(Kind::Symbol), long.map_or(first.len_utf8(), str::len))
        };
        if let Some(kind) = kind {
            tokens.push(Token {
                kind,
                span: at..at + length,
                starts_line: std::mem::take(&mut starts_line),
            });
        }
        at += length;
    }
    tokens
}

/// A one-line string's value and its length in the source.
fn quoted(rest: &str, quote: char) -> Option<(String, usize)> {
    let mut text = String::new();
    let mut chars = rest.char_indices().skip(1).take_while(|(_, c)| *c != '\n');
    while let Some((at, c)) = chars.next() {
        match c {
            _ if c == quote => return Some((text, at + 1)),
            '\\' => match chars.next()?.1 {
                'n' => text.push('\n'),
                't' => text.push('\t'),
                c @ ('"' | '\'' | '\\') => text.push(c),
                other => text.extend(['\\', other]),
            },
            _ => text.push(c),
        }
    }
    None
}

fn dedent(block: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let common = block
        .lines()
        .skip(1)
        .filter(|line| !line.trim().is_empty())
        .map(indent)
        .min()
        .unwrap_or(0);
    block
        .lines()
        .map(|line| &line[common.min(indent(line))..])
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}
