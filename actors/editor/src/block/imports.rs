//! Adds import statements where a file keeps them.

use super::text_edits::{apply, end_of_line};
use smallcode_syntax::{Kind, Source};

/// `text` is the file after changes below its imports.
pub(super) fn with_imports(file: &Source, text: String, statements: &[String]) -> String {
    if statements.is_empty() {
        return text;
    }
    let Some(file) = Source::parse(file.language, text.clone()) else {
        return text;
    };
    let first_function = file
        .items
        .iter()
        .find(|item| item.kind != Kind::Value)
        .map_or(usize::MAX, |item| item.code.start);
    let last = file
        .imports
        .iter()
        .rfind(|import| import.range.start < first_function);
    let lines = statements.join("\n");
    let edit = match last {
        Some(group) if is_group(file.slice(&group.range)) => {
            let entries: String = statements
                .iter()
                .map(|line| format!("\t{}\n", line.trim_start_matches("import ")))
                .collect();
            (group.range.end - 1, entries)
        }
        Some(last) => (end_of_line(&file, last.range.end), format!("\n{lines}")),
        None if file.header_end > 0 => (file.header_end, format!("\n\n{lines}")),
        None => (0, format!("{lines}{}", file.language.gap)),
    };
    apply(&file, vec![(edit.0..edit.0, edit.1)])
}

/// Whether one statement holds an import on each of its lines, as Go's do.
fn is_group(statement: &str) -> bool {
    statement.starts_with("import (") && statement.ends_with("\n)")
}
