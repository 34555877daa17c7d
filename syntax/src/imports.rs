//! Import statements, taken apart into the names that they bring.

use crate::language::Language;
use std::ops::Range;

pub(crate) const IMPORTS: &[&str] = &[
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "import_declaration",
    "use_declaration",
    "preproc_include",
];

/// An import statement: what surrounds its list, and the entries of that.
#[derive(Clone, Debug)]
pub struct Import {
    pub range: Range<usize>,
    opening: String,
    entries: Vec<Entry>,
    closing: String,
}

/// One thing that a statement imports.
#[derive(Clone, Debug)]
struct Entry {
    written: String,
    name: String,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_$*".contains(c)).filter(|word| !word.is_empty())
}

/// Splits at the commas and line breaks that are outside braces.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && matches!(c, ',' | '\n')
    };
    let entries = list.split(is_separator).map(|entry| entry.split(" //").next().unwrap_or(entry));
    let entries = entries.map(|entry| entry.split('#').next().unwrap_or(entry).trim().trim_end_matches('\\'));
    entries.filter(|entry| !entry.is_empty() && !entry.starts_with("//")).collect()
}

impl Import {
    pub(crate) fn read(language: Language, text: &str, range: Range<usize>) -> Self {
        let whole = text[range.clone()].trim_end();
        let range = range.start..range.start + whole.len();
        let braces = whole.split_once('{').and_then(|(opening, rest)| Some((opening, rest.rsplit_once('}')?)));
        let (opening, written, closing) = match (language, whole.split_once("import"), braces) {
            (Language::Python | Language::Go, Some((from, list)), _) => {
                let list = list.trim().trim_start_matches('(').trim_end_matches(')');
                (format!("{from}import "), split_list(list), String::new())
            }
            (_, _, Some((opening, (list, closing)))) => {
                let padding = if list.starts_with(' ') { " " } else { "" };
                (format!("{opening}{{{padding}"), split_list(list), format!("{padding}}}{closing}"))
            }
            _ => (String::new(), vec![whole], String::new()),
        };
        let entry = |written: &str| Entry { written: written.into(), name: bound_name(language, written).into() };
        Self { range, opening, entries: written.into_iter().map(entry).collect(), closing }
    }

    /// `*` stands for names that cannot be known.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    /// Statements that import only the wanted names.
    pub fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted = self.entries.iter().filter(|entry| is_wanted(&entry.name));
        let wanted: Vec<_> = wanted.map(|entry| entry.written.as_str()).collect();
        let statement = |list: &str| format!("{}{list}{}", self.opening, self.closing);
        if self.opening == "import " || wanted.is_empty() {
            return wanted.into_iter().map(statement).collect();
        }
        vec![statement(&wanted.join(", "))]
    }
}

fn bound_name(language: Language, entry: &str) -> &str {
    let name = match language {
        Language::C | Language::Cpp => entry.split_whitespace().next_back(),
        Language::Python if !entry.contains(" as ") => words(entry).next(),
        Language::Go if !entry.starts_with('"') => words(entry).next(),
        _ if language.is_script() => {
            let bound = entry.split_once(" from ").or(entry.split_once('=')).map_or(entry, |(bound, _)| bound);
            words(bound).next_back()
        }
        _ => words(entry).next_back(),
    };
    name.unwrap_or(entry)
}
