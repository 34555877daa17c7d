//! Takes moved code out of its old file, and puts it into the new one.

use super::state::Move;
use crate::change::Change;
use smallcode_syntax::edit::whole_lines;
use smallcode_syntax::{Item, Name};
use std::ops::Range;

impl Move<'_> {
    pub(super) fn finish(mut self) -> Result<Change, String> {
        let (from, to) = (self.from.clone(), self.to.clone());
        for item in from
            .definitions()
            .filter(|item| self.published.contains(&item.name))
        {
            self.change.insert(
                &from.path,
                item.code.start,
                (from.dialect.publish)(&from.source, item)?,
            );
        }
        if self.takes_all {
            self.redirect_the_rest();
            self.imports.remove(&from.path);
        }
        for (path, edits) in &self.imports {
            self.project
                .module(path)
                .inspect(|module| self.project.edit_imports(&mut self.change, module, edits));
        }
        let text = &from.source.text;
        let mut pieces = Vec::new();
        for part in &self.parts {
            pieces.push(
                self.change
                    .take_within(&from.path, text, part)
                    .trim_end()
                    .to_owned(),
            );
            let end = text.len() - text[part.end..].trim_start_matches(['\r', '\n']).len();
            // The blank lines after it go with it or, at the file's end, those before it.
            let is_last = text[end..]
                .char_indices()
                .all(|(at, letter)| letter.is_whitespace() || self.is_moved(&from, end + at));
            let before = text[..part.start].trim_end();
            let start = if is_last && !before.is_empty() {
                whole_lines(text, &(before.len() - 1..before.len())).end
            } else {
                part.start
            };
            self.change.replace(&from.path, start..end, "");
        }
        let ending = to.line_ending();
        let gap = to.source.language.gap.replace('\n', ending);
        let code = pieces
            .join(&gap)
            .replace("\r\n", "\n")
            .replace('\n', ending);
        let has_text = !to.source.text.trim().is_empty()
            || self
                .imports
                .get(&to.path)
                .is_some_and(|edits| !edits.added.is_empty());
        match self.first_need_in_destination() {
            Some(at) => self.change.insert(&to.path, at, format!("{code}{gap}")),
            None => {
                let lead = if has_text {
                    &gap[if to.source.text.ends_with('\n') || to.source.text.is_empty() {
                        ending.len()
                    } else {
                        0
                    }..]
                } else {
                    ""
                };
                self.change.insert(
                    &to.path,
                    to.source.text.len(),
                    format!("{lead}{code}{ending}"),
                );
            }
        }
        Ok(self.change)
    }

    /// The code goes to the end of its new file, unless that file runs some of it as it loads, or ends in its tests.
    fn first_need_in_destination(&self) -> Option<usize> {
        let to = &self.to;
        let is_run_on_load = |name: &&Name| {
            let is_in_body = |item: &Item| {
                item.kind == smallcode_syntax::Kind::Function
                    && item
                        .body
                        .as_ref()
                        .is_some_and(|body| body.contains(&name.range.start))
            };
            self.names.contains(to.text(&name.range))
                && !to.is_in_import(name.range.start)
                && !to.source.items.iter().any(is_in_body)
        };
        let need = to
            .source
            .names
            .iter()
            .find(is_run_on_load)
            .filter(|_| to.source.language.runs_top_level)
            .map(|name| name.range.start);
        let is_ending = |range: &Range<usize>| {
            ["if __name__", "#[cfg(test)]"]
                .iter()
                .any(|start| to.text(range).starts_with(start))
        };
        let wholes = to
            .top_level()
            .map(Item::whole)
            .chain(to.source.statements.iter().cloned());
        wholes
            .filter(|whole| need.is_some_and(|need| whole.contains(&need)) || is_ending(whole))
            .map(|whole| whole.start)
            .min()
    }
}
