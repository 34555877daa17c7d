//! Errors and warnings, each shown with its place and its source line.

use smallcode_protocol::{redact::redact, text::printable};
use std::ops::Range;

/// A range of bytes in the source.
pub(super) type Span = Range<usize>;

const SHOWN: usize = 100;

/// The errors and warnings so far.
#[derive(Default)]
pub(super) struct Diagnostics {
    errors: Vec<(Span, String)>,
    warnings: Vec<(Span, String)>,
}

impl Diagnostics {
    pub(super) fn error(&mut self, span: &Span, message: impl Into<String>) {
        if self.errors.len() < SHOWN {
            self.errors.push((span.clone(), message.into()));
        }
    }

    pub(super) fn warn(&mut self, span: &Span, message: impl Into<String>) {
        if self.warnings.len() < SHOWN {
            self.warnings.push((span.clone(), message.into()));
        }
    }

    /// The warnings or, if there are any, the errors.
    pub(super) fn render(self, file: &str, source: &str) -> Result<Vec<String>, String> {
        let all = |mut found: Vec<(Span, String)>, level: &str| {
            found.sort_by_key(|(span, _)| span.start);
            found.dedup_by_key(|(span, _)| span.start);
            found
                .iter()
                .map(|(span, message)| one(file, source, span, &format!("{level}: {message}")))
                .collect::<Vec<_>>()
        };
        if self.errors.is_empty() {
            Ok(all(self.warnings, "warning"))
        } else {
            Err(all(self.errors, "error").join("\n"))
        }
    }
}

fn one(file: &str, source: &str, span: &Span, message: &str) -> String {
    let before = &source[..span.start];
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let number = before.matches('\n').count() + 1;
    let column = before[start..].chars().count() + 1;
    let line: String = source[start..]
        .chars()
        .take_while(|c| *c != '\n')
        .take(200)
        .collect();
    let width = source[span.clone()]
        .chars()
        .take_while(|c| *c != '\n')
        .count()
        .clamp(1, 80);
    let carets = format!("{}{}", " ".repeat(column.min(200) - 1), "^".repeat(width));
    let line = redact(&line).replace('\t', " ");
    printable(&format!(
        "{file}:{number}:{column}: {message}\n{number:>5} | {line}\n      | {carets}"
    ))
}
