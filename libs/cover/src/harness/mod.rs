//! What differs between languages: where tests go, and how a probe and a test are written.

mod go;
mod javascript;
mod python;
mod rust;

use crate::bench::Bench;
use crate::case::Case;
use crate::seen::Seen;
use smallcode_languages::Language;
use smallcode_syntax::{Item, Source};
use std::collections::BTreeMap;

/// What a place and a style are chosen from.
pub(crate) struct Setting<'a> {
    pub(crate) path: &'a str,
    pub(crate) source: &'a Source,
    pub(crate) texts: &'a BTreeMap<String, String>,
    pub(crate) check: &'a str,
    /// The nearest test file, with its text.
    pub(crate) nearest: Option<(&'a str, &'a str)>,
    /// The test file that is named after this one.
    pub(crate) own: Option<&'a str>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Framework {
    /// pytest, or the language's own.
    #[default]
    Usual,
    Unittest,
    Vitest,
    Jest,
    Node,
}

#[derive(Default)]
pub(crate) struct Style {
    pub(crate) framework: Framework,
    /// What a test imports the file as.
    pub(crate) module: String,
}

pub(crate) trait Harness: Sync {
    fn comment_mark(&self) -> &'static str {
        "//"
    }

    /// Statements, as a text that parses.
    fn as_body(&self, code: &str) -> String {
        code.into()
    }

    fn can_call(&self, source: &Source, item: &Item) -> bool;

    /// The test file's path, and its style.
    fn settle(&self, setting: &Setting) -> Result<(String, Style), String>;

    /// A file name that the runner takes for a test's, as it does `like`.
    fn probe_name(&self, like: &str, extension: &str, probe: &str) -> String;

    /// `record` is a string literal.
    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String;

    fn test_name(&self, words: &[String]) -> String;

    fn test(&self, bench: &Bench, name: &str, case: &Case, seen: &Seen) -> String;

    fn grouped(&self, bench: &Bench, _function: &Item, tests: Vec<String>) -> String {
        tests.join(bench.source.language.gap)
    }

    /// The file's text, with the imports that its `added` part needs.
    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String;
}

impl dyn Harness {
    pub(crate) fn of(language: &Language) -> Option<&'static dyn Harness> {
        match language.family {
            "python" => Some(&python::Python),
            "javascript" => Some(&javascript::JavaScript),
            "go" => Some(&go::Go),
            "rust" => Some(&rust::Rust),
            _ => None,
        }
    }
}

fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>, by: &str) -> String {
    let mut text = String::new();
    for part in lines {
        text.extend(part.as_ref().lines().map(|line| {
            if line.is_empty() {
                "\n".into()
            } else {
                format!("{by}{line}\n")
            }
        }));
    }
    text
}

fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

/// The standard imports that the code's names ask for.
fn standard_imports(language: &'static Language, code: &str) -> Vec<String> {
    let Some(source) = Source::parse(language, code.into()) else {
        return Vec::new();
    };
    let mut imports: Vec<_> = (0..source.items.len())
        .flat_map(|item| source.missing_imports(item))
        .collect();
    imports.sort_by_key(|import| (import.starts_with("from"), import.clone()));
    imports.dedup();
    imports
}

/// The text with `names` imported. `statement` writes an import of some names, and `is_it` knows one from the same place.
fn importing(
    language: &'static Language,
    text: &str,
    names: &[&str],
    is_it: impl Fn(&str) -> bool,
    statement: impl Fn(&[&str]) -> String,
) -> String {
    let Some(source) = Source::parse(language, text.into()) else {
        return text.into();
    };
    let top: Vec<_> = source
        .imports
        .iter()
        .filter(|import| source.indentation_at(import.range.start).is_empty())
        .collect();
    let is_bound = |name: &str| {
        top.iter()
            .any(|import| import.names().any(|known| known == name))
    };
    let mut wanted: Vec<_> = names
        .iter()
        .copied()
        .filter(|name| !is_bound(name))
        .collect();
    if wanted.is_empty() {
        return text.into();
    }
    let is_plain = |written: &str| {
        !["#", "//", " as ", "*", "type "]
            .iter()
            .any(|mark| written.contains(mark))
    };
    if let Some(same) = top
        .iter()
        .find(|import| is_it(source.slice(&import.range)) && is_plain(source.slice(&import.range)))
    {
        wanted.extend(same.names());
        wanted.sort_by_key(|name| (!name.starts_with(char::is_uppercase), *name));
        return [
            &text[..same.range.start],
            &statement(&wanted),
            &text[same.range.end..],
        ]
        .concat();
    }
    match top.last() {
        Some(last) => {
            let end = smallcode_syntax::edit::whole_lines(text, &last.range).end;
            format!("{}{}\n{}", &text[..end], statement(&wanted), &text[end..])
        }
        None => {
            let (head, rest) = text.split_at(source.header_end);
            format!(
                "{head}{}{}{}{}",
                if head.is_empty() { "" } else { "\n\n" },
                statement(&wanted),
                language.gap,
                rest.trim_start()
            )
        }
    }
}
