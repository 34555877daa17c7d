//! The edits of one operation, to any number of files.

use smallcode_protocol::wording::counted;
use smallcode_syntax::edit::{Edit, applied, collide};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Change {
    pub(crate) edits: BTreeMap<String, Vec<Edit>>,
    /// Each old path with its new one, or with none for a file that goes.
    pub(crate) moves: Vec<(String, Option<String>)>,
    /// Places that it has left alone, though they may mean what has changed.
    pub(crate) uncertain: Vec<String>,
    pub(crate) uses: usize,
}

impl Change {
    pub(crate) fn replace(&mut self, path: &str, range: Range<usize>, text: impl Into<String>) {
        self.edits.entry(path.into()).or_default().push(Edit {
            range,
            text: text.into(),
        });
    }

    pub(crate) fn insert(&mut self, path: &str, at: usize, text: impl Into<String>) {
        self.replace(path, at..at, text);
    }

    pub(crate) fn paths(&self) -> BTreeSet<String> {
        self.edits.keys().cloned().collect()
    }

    /// Takes out the edits within a range of a file, and returns its text with them.
    pub(crate) fn take_within(&mut self, path: &str, text: &str, range: &Range<usize>) -> String {
        let own = self.edits.entry(path.into()).or_default();
        let within = own.extract_if(.., |edit| {
            range.start <= edit.range.start
                && edit.range.end <= range.end
                && edit.range.start < range.end
        });
        let shifted = within.map(|edit| Edit {
            range: edit.range.start - range.start..edit.range.end - range.start,
            ..edit
        });
        applied(&text[range.clone()], &shifted.collect::<Vec<_>>())
    }

    /// The file's new text. Insertions at one place keep their order, and removals may overlap.
    pub(crate) fn text_of(&self, path: &str, old: &str) -> Result<String, String> {
        let mut edits = self.edits.get(path).cloned().unwrap_or_default();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        let mut joined: Vec<Edit> = Vec::new();
        for edit in edits {
            match joined.last_mut().filter(|last| {
                collide(&last.range, &edit.range) && edit.range.start < last.range.end
            }) {
                Some(last)
                    if last.text.is_empty() && (edit.text.is_empty() || edit.range.is_empty()) =>
                {
                    last.range.end = last.range.end.max(edit.range.end);
                    last.text = edit.text;
                }
                Some(_) => {
                    return Err(format!(
                        "two of its edits overlap in {path}:{}",
                        old[..edit.range.start].lines().count()
                    ));
                }
                None => joined.push(edit),
            }
        }
        Ok(applied(old, &joined))
    }

    /// `41 uses in 12 files`
    pub(crate) fn extent(&self) -> String {
        let files = self
            .edits
            .values()
            .filter(|edits| !edits.is_empty())
            .count();
        format!(
            "{} in {}",
            counted(self.uses, "use"),
            counted(files, "file")
        )
    }
}
