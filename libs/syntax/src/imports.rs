//! Import statements, taken apart into the names that they bring.

use smallcode_languages::ImportList;
use smallcode_languages::Language;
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

/// Splits at the commas and line breaks that are outside braces.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0 && matches!(c, ',' | '\n')
    };
    let entries = list
        .split(is_separator)
        .map(|entry| entry.split(" //").next().unwrap_or(entry));
    let entries = entries.map(|entry| {
        entry
            .split('#')
            .next()
            .unwrap_or(entry)
            .trim()
            .trim_end_matches('\\')
    });
    entries
        .filter(|entry| !entry.is_empty() && !entry.starts_with("//"))
        .collect()
}

impl Import {
    pub(crate) fn read(language: &'static Language, text: &str, range: Range<usize>) -> Self {
        let whole = text[range.clone()].trim_end();
        let range = range.start..range.start + whole.len();
        let braces = whole
            .split_once('{')
            .and_then(|(opening, rest)| Some((opening, rest.rsplit_once('}')?)));
        let (opening, written, closing) =
            match (language.import_list, whole.split_once("import"), braces) {
                (ImportList::AfterKeyword, Some((from, list)), _) => {
                    let list = list.trim().trim_start_matches('(').trim_end_matches(')');
                    (format!("{from}import "), split_list(list), String::new())
                }
                (_, _, Some((opening, (list, closing)))) => {
                    let padding = if list.starts_with(' ') { " " } else { "" };
                    (
                        format!("{opening}{{{padding}"),
                        split_list(list),
                        format!("{padding}}}{closing}"),
                    )
                }
                _ => (String::new(), vec![whole], String::new()),
            };
        let entry = |written: &str| Entry {
            written: written.into(),
            name: (language.imported_name)(written).unwrap_or(written).into(),
        };
        Self {
            range,
            opening,
            entries: written.into_iter().map(entry).collect(),
            closing,
        }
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
