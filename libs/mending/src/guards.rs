//! What no fix may do, whoever has written it.

use crate::fix::Fix;
use smallcode_languages::Language;
use smallcode_protocol::words::names;
use smallcode_syntax::Source;
use smallcode_syntax::edit::{Edit, applied, whole_lines};
use std::collections::HashMap;

/// The file with the fix in it, which gains the standard imports that it needs. An error says why it cannot be right.
pub(crate) fn sound(old: &Source, fix: &mut Fix) -> Result<Source, String> {
    let new = Source::parse(old.language, applied(&old.text, &fix.edits));
    let new = new
        .filter(|new| new.first_error.is_none() || old.first_error.is_some())
        .ok_or("it does not parse")?;
    let line = fix.finding.diagnostic.line;
    let Some((before, after)) = old.item_at(line).zip(new.item_at(line)) else {
        return Ok(new);
    };
    let was_missing = old.missing_imports(before);
    let mut imports = new.missing_imports(after);
    imports.retain(|import| !was_missing.contains(import));
    let was_unknown = old.unknown_names(before);
    let is_unknown = |name: &&str| {
        !was_unknown.contains(name)
            && !imports
                .iter()
                .any(|import| names(import).any(|word| word == *name))
    };
    if let Some(name) = new.unknown_names(after).into_iter().find(is_unknown) {
        return Err(format!("it uses `{name}`, which exists nowhere"));
    }
    if !imports.is_empty() {
        let last = old
            .imports
            .iter()
            .map(|import| import.range.end)
            .take_while(|end| *end < fix.scope.start)
            .last();
        let end = last.unwrap_or(old.header_end);
        let at = if end == 0 {
            0
        } else {
            whole_lines(&old.text, &(end - 1..end)).end
        };
        let ending = if old.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let text = imports
            .iter()
            .flat_map(|import| [import.as_str(), ending])
            .collect();
        if at < fix.edits[0].range.start {
            fix.edits.insert(
                0,
                Edit {
                    range: at..at,
                    text,
                },
            );
        }
    }
    Ok(new)
}

/// Whether the fix tells a checker to look away. That is never mending.
pub fn adds_directive(fix: &Fix, text: &str, language: Option<&Language>) -> bool {
    const ANYWHERE: [&str; 4] = ["noqa", "nolint", "disable", "ignore"];
    let mut growth = HashMap::<&str, isize>::new();
    for edit in &fix.edits {
        let lines = whole_lines(text, &edit.range);
        let new = [
            &text[lines.start..edit.range.start],
            &edit.text,
            &text[edit.range.end..lines.end],
        ]
        .concat();
        for directive in language.map_or(&ANYWHERE[..], |language| language.directives) {
            *growth.entry(directive).or_default() += new.matches(directive).count() as isize
                - text[lines.clone()].matches(directive).count() as isize;
        }
    }
    growth.values().any(|growth| *growth > 0)
}
