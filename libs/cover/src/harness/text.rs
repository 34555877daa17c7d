//! Indentation, names and imports, for every harness.

use smallcode_languages::Language;
use smallcode_syntax::{Source, descendants};
use tree_sitter::Node;

pub(super) fn indented(lines: impl IntoIterator<Item = impl AsRef<str>>, by: &str) -> String {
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

pub(super) fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.ceil_char_boundary(1));
    first.to_uppercase() + rest
}

/// The standard imports that the code's names ask for.
pub(super) fn standard_imports(language: &'static Language, code: &str) -> Vec<String> {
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
pub(super) fn importing(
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

/// The call, with each argument of these kinds of node put after `watch` and before a closing bracket.
/// The probe can then see what the call has done to it.
pub(super) fn with_watched_arguments(
    language: &'static Language,
    call: &str,
    kinds: &[&str],
    watch: &str,
) -> String {
    let Some(source) = Source::parse(language, call.into()) else {
        return call.into();
    };
    let is_watched = |node: Node| {
        let parent = node.parent().map_or("", |parent| parent.kind());
        kinds.contains(&node.kind()) && parent.contains("argument")
    };
    let arguments: Vec<_> = descendants(source.root(), is_watched)
        .filter(|node| is_watched(*node))
        .collect();
    let mut call = call.to_owned();
    for argument in arguments.iter().rev() {
        call.insert(argument.end_byte(), ')');
        call.insert_str(argument.start_byte(), watch);
    }
    call
}
