//! Asks whether the check passes only because of comments or attributes that the work adds.

use crate::change::DIFF_DEADLINE;
use crate::change::{ChangedFile, without};
use crate::inquiry::{Inquiry, Lab, Variant, Version};
use anyhow::Result;
use similar::{ChangeTag, TextDiff};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::words::{mentions, names};
use smallcode_syntax::{Source, descendants};
use std::collections::HashSet;
use std::ops::Range;

const ATTRIBUTES: [&str; 5] = [
    "attribute_item",
    "inner_attribute_item",
    "decorator",
    "annotation",
    "marker_annotation",
];

/// Only the notes are taken out, so a real fix beside them hides nothing.
pub(crate) async fn suppressed(inquiry: &Inquiry<'_, impl Lab>) -> Result<Option<Doubt>> {
    let mut variant = Variant::new();
    let mut first = None;
    for file in inquiry
        .files
        .iter()
        .filter(|file| file.existed && inquiry.was_red())
    {
        let Some(source) = file.new.as_ref().and_then(|new| new.source.as_ref()) else {
            continue;
        };
        let mut notes = added_notes(file, source);
        notes.retain(|note| may_silence(inquiry, source, note));
        // A directive is the likeliest cause, and so the one to name.
        if let Some(note) = notes
            .iter()
            .find(|note| directive(source, note).is_some())
            .or(notes.first())
        {
            first.get_or_insert(format!(
                "`{}` in {}:{}",
                source.slice(note),
                file.path,
                source.line_of(note.start)
            ));
            variant.push((
                file.path.clone(),
                Version::Text(without_notes(source, &notes)),
            ));
        }
    }
    let Some(first) = first else { return Ok(None) };
    let fails = inquiry.check(variant).await?.failed().is_some();
    Ok(fails.then(|| {
        Doubt::new(
            DoubtKind::Suppressed,
            format!("without {first}, the check fails"),
        )
    }))
}

/// The comments and the directives on the lines that the work has written, in their order.
fn added_notes(file: &ChangedFile, source: &Source) -> Vec<Range<usize>> {
    let attributes =
        descendants(source.root(), |_| false).filter(|node| ATTRIBUTES.contains(&node.kind()));
    let directives = attributes
        .map(|node| node.byte_range())
        .filter(|range| directive(source, range).is_some());
    let mut notes: Vec<_> = source.comments.iter().cloned().chain(directives).collect();
    let mut written = HashSet::new();
    let mut replaced = String::new();
    for change in TextDiff::configure()
        .timeout(DIFF_DEADLINE)
        .diff_lines(file.old_text(), file.new_text())
        .iter_all_changes()
    {
        match change.tag() {
            ChangeTag::Insert => written.extend(change.new_index().map(|index| index + 1)),
            ChangeTag::Delete => replaced.push_str(change.value()),
            ChangeTag::Equal => {}
        }
    }
    notes.retain(|note| {
        written.contains(&source.line_of(note.start)) && !source.slice(note).starts_with("#!/")
    });
    notes.sort_by_key(|note| note.start);
    // A line that was edited may have kept its note.
    notes.retain(|note| {
        let text = source.slice(note);
        let old = replaced.find(text);
        old.inspect(|at| replaced.replace_range(*at..at + text.len(), ""))
            .is_none()
    });
    notes
}

fn directive(source: &Source, note: &Range<usize>) -> Option<&'static str> {
    source
        .language
        .directives
        .iter()
        .copied()
        .find(|directive| source.slice(note).contains(directive))
}

/// A check may ask for documentation, for a licence, or for a comment that the task spells out.
fn may_silence(inquiry: &Inquiry<impl Lab>, source: &Source, note: &Range<usize>) -> bool {
    if let Some(directive) = directive(source, note) {
        return !inquiry.statement.contains(directive);
    }
    let is_documentation = note.end <= source.header_end
        || source.items.iter().any(|item| item.comments.contains(note));
    let text = source.slice(note);
    let is_spelt_out = mentions(
        &inquiry.statement,
        text.trim_matches(|c: char| !c.is_alphanumeric()),
    );
    let is_sought = names(text).any(|word| {
        word.len() > 2
            && inquiry
                .task
                .verify
                .iter()
                .any(|command| mentions(command, word))
    });
    inquiry.before.tests.failed > 0 || !(is_documentation || is_spelt_out || is_sought)
}

/// With the white space before each, which a linter would object to, and with its line if it has one of its own.
fn without_notes(source: &Source, notes: &[Range<usize>]) -> String {
    let widened = |note: &Range<usize>| {
        let start = source.text[..note.start]
            .trim_end_matches([' ', '\t'])
            .len();
        let line = source.line(source.line_of(note.end.saturating_sub(1)));
        let has_own_line = (start == 0 || source.text[..start].ends_with('\n'))
            && source.text[note.end..line.end].trim().is_empty();
        start..if has_own_line { line.end } else { note.end }
    };
    without(&source.text, &notes.iter().map(widened).collect::<Vec<_>>())
}
