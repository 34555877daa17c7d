//! Variants of the work whose check should fail. Each is a list of files with their texts.

use super::change::{ChangedFile, split_inline_tests, without};
use super::expected::expected_value;
use crate::evidence::{Excerpt, Suspect};
use smallcode_languages::is_test;
use smallcode_languages::language_of;
use smallcode_protocol::words::mentions;
use smallcode_syntax::Kind;
use std::ops::Range;

/// Paths, each with its text. `None` removes the file.
pub(super) type Variant = Vec<(String, Option<String>)>;

/// Words of attributes that switch a check off. Any other attribute is code.
const SILENCING: [&str; 7] = ["allow", "expect", "ignore", "suppress", "skip", "xfail", "disable"];

/// The work with a wrong expected value on a line that failed on the base, and that line.
pub(super) fn spoiled(files: &[ChangedFile], tests: &[Excerpt]) -> Option<(Variant, String)> {
    tests.iter().find_map(|test| {
        let source = test.file.source.as_ref()?;
        let (line, value) = test.named_lines.iter().find_map(|line| Some((*line, expected_value(source, *line)?)))?;
        let range = source.line(line);
        let at = value.start + source.slice(&value).find(|c: char| c.is_ascii_digit() || "\"'`".contains(c))?;
        let at = at + source.text[at..value.end].chars().take_while(|c| "\"'`".contains(*c)).count().min(1);
        let spoiled = format!("{}7{}", &source.text[range.start..at], &source.text[at..range.end]);
        let text = files.iter().find(|file| file.path == test.file.path).map_or(&*source.text, ChangedFile::new_text);
        let variant = vec![(test.file.path.clone(), Some(text.replace(source.slice(&range), &spoiled)))];
        text.contains(source.slice(&range))
            .then(|| (variant, format!("{}:{line} as `{}`", test.file.path, spoiled.trim())))
    })
}

/// The work without the comments that it adds, and the attributes that switch a check off. Also the first of those.
pub(super) fn stripped(files: &[ChangedFile], statement: &str) -> Option<(Variant, String)> {
    let mut variant = Variant::new();
    let mut first = None;
    for (file, source) in files.iter().filter_map(|file| Some((file, file.new.as_ref()?.source.as_ref()?))) {
        let is_silencing =
            |range: &&Range<usize>| SILENCING.iter().any(|word| source.slice(range).to_lowercase().contains(word));
        let inner =
            source.text.match_indices("#![").filter_map(|(at, _)| Some(at..at + source.text[at..].find(']')? + 1));
        let inner: Vec<_> = inner.collect();
        let attributes = source.items.iter().flat_map(|item| &item.attributes).chain(&inner).filter(is_silencing);
        let is_added = |range: &&Range<usize>| {
            let text = source.slice(range);
            let words = text.trim_matches(|c: char| !c.is_alphanumeric());
            source.text.matches(text).count() > file.old_text().matches(text).count()
                && !mentions(statement, words)
                && !text.starts_with("#!/")
        };
        let mut added: Vec<_> = source.comments.iter().chain(attributes).filter(is_added).cloned().collect();
        added.sort_by_key(|range| range.start);
        if let Some(range) = added.first().filter(|_| file.change.existed) {
            first.get_or_insert(format!("`{}` in {}:{}", source.slice(range), file.path, source.line_of(range.start)));
            variant.push((file.path.clone(), Some(without(&source.text, &added))));
        }
    }
    Some((variant, first?))
}

/// Whether the work changes nothing but comments and white space.
pub(super) fn changes_only_comments(files: &[ChangedFile]) -> bool {
    let code = |file: &Option<crate::evidence::File>| {
        let source = file.as_ref()?.source.as_ref()?;
        Some(without(&source.text, &source.comments).split_whitespace().collect::<String>())
    };
    files.iter().all(|file| code(&file.new).is_some() && code(&file.new) == code(&file.old))
}

/// The work's tests on the base's code. `None` if the work changes only tests.
pub(super) fn without_code(files: &[ChangedFile]) -> Option<Variant> {
    let reverted = |file: &ChangedFile| {
        let (new_code, tests) = split_inline_tests(&file.new);
        let (old_code, _) = split_inline_tests(&file.old);
        let is_code = !is_test(&file.path) && language_of(&file.path).is_some() && old_code.trim() != new_code.trim();
        is_code.then(|| (file.path.clone(), file.change.existed.then(|| old_code + &tests)))
    };
    Some(files.iter().filter_map(reverted).collect::<Variant>()).filter(|variant| !variant.is_empty())
}

/// The work with the functions that the task names returning nothing, and their names.
pub(super) fn hollowed(files: &[ChangedFile], suspects: &[Suspect]) -> Option<(Variant, Vec<String>)> {
    let mut variant = Variant::new();
    let mut names = Vec::new();
    for suspect in suspects.iter().filter(|suspect| suspect.is_named) {
        let Some((source, item)) = suspect.excerpt.definition().filter(|(_, item)| item.kind == Kind::Function) else {
            continue;
        };
        let Some(body) = &item.body else { continue };
        let Some(nothing) = source.language.hollow_body else { continue };
        let path = &suspect.excerpt.file.path;
        let earlier = variant.iter().position(|(other, _)| other == path).and_then(|at| variant.remove(at).1);
        let text = earlier.unwrap_or_else(|| {
            files.iter().find(|file| file.path == *path).map_or(&*source.text, ChangedFile::new_text).into()
        });
        let hollow = format!("{}{nothing}", &source.text[item.code.start..body.start]);
        if text.contains(source.slice(&item.code)) {
            names.push(item.name.clone());
        }
        variant.push((path.clone(), Some(text.replace(source.slice(&item.code), &hollow))));
    }
    (!names.is_empty()).then_some((variant, names))
}
