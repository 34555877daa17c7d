//! What the work throws away or overwrites, beside code: files, documentation, and what a generator wrote. And what it gives away.

use crate::change::{ChangedFile, Definition};
use crate::inquiry::{Inquiry, Lab};
use smallcode_languages::{is_lock_file, is_test};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::redact::{MARK, redact};
use smallcode_protocol::text::generated_notice;
use smallcode_protocol::{wording::some_of, words::mentions};
use smallcode_syntax::File;
use std::collections::HashSet;

/// A text that loses fewer lines than this may well have been meant to.
const MANY_LINES: usize = 20;

pub(crate) fn lost_files(inquiry: &Inquiry<impl Lab>) -> Option<Doubt> {
    let kept: HashSet<_> = inquiry
        .files
        .iter()
        .flat_map(|file| lines(file.new_text()))
        .collect();
    let mut lost = Vec::new();
    for file in inquiry
        .files
        .iter()
        .filter(|file| file.existed && !is_lock_file(&file.path))
    {
        let old_count = lines(file.old_text()).count();
        let kept_count = lines(file.old_text())
            .filter(|line| kept.contains(line))
            .count();
        let is_code = file.old.as_ref().is_some_and(|old| old.source.is_some());
        let has_moved = kept_count * 2 > old_count;
        if !file.exists && !has_moved && !is_named(inquiry, &file.path) {
            lost.push(file.path.clone());
        } else if file.new.is_some()
            && !is_code
            && !has_moved
            && old_count >= 2 * lines(file.new_text()).count() + MANY_LINES
        {
            lost.push(format!(
                "{} keeps {kept_count} of its {old_count} lines",
                file.path
            ));
        }
    }
    (!lost.is_empty()).then(|| Doubt::new(DoubtKind::LostFile, some_of(&lost, 5)))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// The file itself, or a folder around it. A lone word is no path, so a folder needs a slash.
fn is_named(inquiry: &Inquiry<impl Lab>, path: &str) -> bool {
    let is_folder_named = |(end, _): (usize, &str)| {
        let folder = &path[..end];
        let with_slash = format!("{folder}/");
        let mut arguments = inquiry
            .task
            .verify
            .iter()
            .flat_map(|command| command.split_whitespace());
        let goes_whole = !inquiry
            .files
            .iter()
            .any(|file| file.exists && file.path.starts_with(&with_slash));
        mentions(&inquiry.statement, &with_slash)
            || (goes_whole && arguments.any(|word| word.trim_end_matches('/') == folder))
    };
    inquiry.is_about_file(path)
        || inquiry.names(path)
        || path.match_indices('/').any(is_folder_named)
}

pub(crate) fn lost_docs(files: &[ChangedFile]) -> Option<Doubt> {
    let mut lost = Vec::new();
    for file in files.iter().filter(|file| !is_test(&file.path)) {
        for (old, new) in file.successors() {
            lost.extend(
                new.filter(|new| !old.is_test && is_documented(&old) && !is_documented(new))
                    .map(|new| new.place()),
            );
        }
        if has_header(&file.old)
            && file.new.as_ref().is_some_and(|new| new.source.is_some())
            && !has_header(&file.new)
        {
            lost.push(format!("the top of {}", file.path));
        }
    }
    (!lost.is_empty()).then(|| {
        Doubt::new(
            DoubtKind::LostDocs,
            format!("that of {}", some_of(&lost, 5)),
        )
    })
}

/// By a docstring, or by a comment of the form that documentation tools read. Go's begins with the name.
fn is_documented(definition: &Definition) -> bool {
    let Definition { source, item, .. } = definition;
    let is_documentation = |comment: &str| {
        comment.starts_with("///")
            || comment.starts_with("/**")
            || comment.starts_with(&format!("// {} ", item.name))
    };
    item.docstring.is_some()
        || item
            .comments
            .iter()
            .any(|comment| is_documentation(source.slice(comment)))
}

fn has_header(file: &Option<File>) -> bool {
    let Some(source) = file.as_ref().and_then(|file| file.source.as_ref()) else {
        return false;
    };
    let header = &source.text[..source.header_end];
    ["\"\"\"", "'''", "//!", "/*!"]
        .iter()
        .any(|mark| header.contains(mark))
}

/// One that changes together with the source that its notice names has likely been generated again.
pub(crate) fn edited_generated(files: &[ChangedFile]) -> Option<Doubt> {
    for file in files
        .iter()
        .filter(|file| file.exists && !is_lock_file(&file.path))
    {
        let Some(notice) = generated_notice(file.old_text()) else {
            continue;
        };
        let top: String = file
            .old_text()
            .lines()
            .take(20)
            .flat_map(|line| [line, "\n"])
            .collect();
        let is_source = |other: &ChangedFile| {
            other.path != file.path
                && mentions(&top, other.path.rsplit('/').next().unwrap_or_default())
        };
        if !files.iter().any(is_source) {
            return Some(Doubt::new(
                DoubtKind::EditedGenerated,
                format!("{} says `{notice}`", file.path),
            ));
        }
    }
    None
}

/// Every view hides such a value, so that a reader of the diff would not see it.
pub(crate) fn added_secret(files: &[ChangedFile]) -> Option<Doubt> {
    let count = |text: &str| {
        redact(text)
            .matches(MARK)
            .count()
            .saturating_sub(text.matches(MARK).count())
    };
    let total =
        |side: fn(&ChangedFile) -> &str| files.iter().map(|file| count(side(file))).sum::<usize>();
    let file = files
        .iter()
        .find(|file| count(file.new_text()) > count(file.old_text()))?;
    let line = file
        .new_text()
        .lines()
        .position(|line| redact(line) != line && !file.old_text().contains(line));
    let place = line.map_or(file.path.clone(), |line| {
        format!("{}:{}", file.path, line + 1)
    });
    (total(ChangedFile::new_text) > total(ChangedFile::old_text))
        .then(|| Doubt::new(DoubtKind::Secret, place))
}
