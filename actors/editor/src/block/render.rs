//! Writes a reply's definition in the file's own layout, with all that its namesake had and it left out.

use super::intent::Intent;
use super::modifiers;
use smallcode_languages::Methods;
use smallcode_protocol::words::{names, words};
use smallcode_syntax::{Item, Kind, Source};
use std::ops::Range;

/// Decorators of which a definition can have only one.
const RIVALS: [&[&str]; 2] = [
    &["staticmethod", "classmethod", "property", "cached_property"],
    &["lru_cache", "cache", "cached_property"],
];

/// Moves text from a reply to a place in a file.
pub(super) struct Renderer<'a> {
    pub(super) file: &'a Source,
    pub(super) reply: &'a Source,
    pub(super) intent: &'a Intent<'a>,
    /// That of the place. The text's first line comes without it.
    pub(super) indentation: String,
}

/// Some text, and whether it is a part of the file.
type Part = (Range<usize>, bool);

fn attribute_name(attribute: &str) -> &str {
    let path = attribute.split(['(', '=']).next().unwrap_or_default();
    names(path).next_back().unwrap_or_default()
}

impl Renderer<'_> {
    /// A new definition.
    pub(super) fn addition(&self, new: &Item) -> String {
        self.moved(new, new.whole())
    }

    /// What takes the place of the whole of `old`.
    pub(super) fn replacement(&self, old: &Item, new: &Item) -> String {
        self.preamble(old, new) + &self.with_inner_comments(old, new, &self.code(old, new))
    }

    /// Comments and attributes, each with what parts it from the next.
    pub(super) fn preamble(&self, old: &Item, new: &Item) -> String {
        let written = |source: &Source, ranges: &[Range<usize>]| {
            ranges
                .iter()
                .map(|range| source.slice(range))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let keeps_comments = self.keeps(
            &written(self.file, &old.comments),
            &written(self.reply, &new.comments),
        );
        let mut kept: Vec<Part> = Vec::new();
        let mut added: Vec<_> = new.attributes.iter().collect();
        for attribute in &old.attributes {
            let name = attribute_name(self.file.slice(attribute));
            match self.restatement(attribute, old, &added) {
                // Fewer arguments say nothing new.
                Some(at) if self.says_less(added[at], attribute) => {
                    added.remove(at);
                    kept.push((attribute.clone(), true));
                }
                Some(at) => kept.push((added.remove(at).clone(), false)),
                None if self.intent.drops(name) || self.is_superseded(name, new) => {}
                None => kept.push((attribute.clone(), true)),
            }
        }
        kept.extend(added.into_iter().map(|range| (range.clone(), false)));
        let comments = if keeps_comments {
            &old.comments
        } else {
            &new.comments
        };
        // A comment between two attributes stays there.
        for comment in comments.iter().rev() {
            let above = old
                .attributes
                .iter()
                .filter(|attribute| keeps_comments && attribute.start < comment.start)
                .count();
            kept.insert(above.min(kept.len()), (comment.clone(), keeps_comments));
        }
        let text = |(range, is_old): Part| {
            let source = if is_old { self.file } else { self.reply };
            let ends_line = source.text[range.end..]
                .trim_start_matches([' ', '\t', '\r'])
                .starts_with('\n');
            let text = if is_old {
                self.file.slice(&range).replace('\r', "")
            } else {
                self.moved(new, range)
            };
            if ends_line {
                format!("{text}\n{}", self.indentation)
            } else {
                text + " "
            }
        };
        kept.into_iter().map(text).collect()
    }

    /// Which of the reply's attributes stands for this one of `old`. Of several with one name, only the same does.
    fn restatement(
        &self,
        attribute: &Range<usize>,
        old: &Item,
        others: &[&Range<usize>],
    ) -> Option<usize> {
        let written = self.file.slice(attribute);
        let name = attribute_name(written);
        let same = others
            .iter()
            .position(|other| words(self.reply.slice(other)).eq(words(written)));
        let is_news = |other: &str| {
            !old.attributes
                .iter()
                .any(|range| words(self.file.slice(range)).eq(words(other)))
        };
        let changed = others
            .iter()
            .map(|other| self.reply.slice(other))
            .position(|other| attribute_name(other) == name && is_news(other));
        let is_only = old
            .attributes
            .iter()
            .filter(|range| attribute_name(self.file.slice(range)) == name)
            .count()
            == 1;
        same.or(changed.filter(|_| is_only || self.intent.drops(name)))
    }

    /// Whether the reply has something that cannot stand beside the old decorator of this name.
    fn is_superseded(&self, name: &str, new: &Item) -> bool {
        let has = |other: &&str| {
            *other != name
                && new
                    .attributes
                    .iter()
                    .any(|range| attribute_name(self.reply.slice(range)) == *other)
        };
        let first = self.reply.parameters(new).next();
        let binds_otherwise = matches!(
            (name, first),
            ("staticmethod", Some("self" | "cls")) | ("classmethod", Some("self"))
        );
        binds_otherwise
            || RIVALS
                .iter()
                .any(|rivals| rivals.contains(&name) && rivals.iter().any(has))
    }

    fn says_less(&self, new: &Range<usize>, old: &Range<usize>) -> bool {
        let is: Vec<_> = words(self.reply.slice(new)).collect();
        let was: Vec<_> = words(self.file.slice(old)).collect();
        let mut lost = was.iter().filter(|word| !is.contains(word)).peekable();
        is.iter().all(|word| was.contains(word))
            && lost.peek().is_some()
            && !lost.any(|word| self.intent.names(word))
    }

    /// Whether the file's note stays. Small models shorten a docstring as readily as they leave it out.
    fn keeps(&self, old: &str, new: &str) -> bool {
        let old_words: Vec<_> = words(old).collect();
        let new_words: Vec<_> = words(new).collect();
        match (old.is_empty(), new.is_empty()) {
            (true, _) => false,
            (_, true) => !self.intent.drops_notes(),
            _ => {
                old_words == new_words
                    || (!self.intent.edits_notes && new_words.len() < old_words.len())
            }
        }
    }

    /// The reply's code, with the file's docstring and modifiers.
    fn code(&self, old: &Item, new: &Item) -> String {
        let is_method = old.owner.is_some() && self.file.language.methods == Methods::NeedClass;
        let code = modifiers::restored(
            self.file.slice(&old.code),
            &self.with_docstring(old, new),
            is_method,
            self.intent,
        );
        self.with_qualifiers(old, new, code)
    }

    /// C++ and Java have more modifiers behind the parameters, such as `const` and `throws`.
    fn with_qualifiers(&self, old: &Item, new: &Item, code: String) -> String {
        let qualifiers = |source: &'_ Source, item: &Item| {
            let range = item.parameters.as_ref()?.end..item.body.as_ref()?.start;
            Some(source.text.get(range)?.trim_end().to_owned())
        };
        let was = qualifiers(self.file, old)
            .filter(|was| !words(was).any(|word| self.intent.names(word)));
        match (was, qualifiers(self.reply, new), &new.parameters) {
            (Some(was), Some(is), Some(list))
                if is.is_empty()
                    && self.file.language.has_overloads
                    && !was.contains([':', '\n']) =>
            {
                let list = self.moved(new, list.clone());
                code.replacen(&list, &format!("{list}{was}"), 1)
            }
            _ => code,
        }
    }

    fn with_docstring(&self, old: &Item, new: &Item) -> String {
        let restated = new
            .docstring
            .as_ref()
            .map_or("", |range| self.reply.slice(range));
        let kept = old
            .docstring
            .as_ref()
            .map(|range| self.file.slice(range))
            .filter(|text| self.keeps(text, restated));
        let (Some(kept), Some(body), Kind::Function) = (kept, &new.body, new.kind) else {
            return self.moved(new, new.code.clone());
        };
        let inner = old
            .docstring
            .as_ref()
            .map_or("", |range| self.file.indentation_at(range.start));
        // A comment at the start of a Python body lies before it.
        let comment = self.reply.comments.iter().find(|comment| {
            let starts_line = self.reply.text[..comment.start]
                .trim_end_matches([' ', '\t'])
                .ends_with('\n');
            let after_parameters = new
                .parameters
                .as_ref()
                .is_some_and(|list| list.end < comment.start);
            starts_line && after_parameters && comment.start < body.start
        });
        let first = comment.map_or(body.start, |comment| comment.start);
        let header = self.moved(new, new.code.start..first);
        // Small models go on with a docstring in further strings. Those stay only where the file has some.
        let replaced = if self.file.leading_strings(old) == old.docstring {
            self.reply.leading_strings(new)
        } else {
            new.docstring.clone()
        };
        let rest = match replaced {
            Some(strings) => self.moved(new, strings.end..new.code.end),
            None => format!("\n{inner}{}", self.moved(new, first..new.code.end)),
        };
        format!(
            "{}\n{inner}{}{rest}",
            header.trim_end(),
            kept.replace('\r', "")
        )
    }

    /// Puts each comment of the old body back above, or behind, its line of code, where the new body has that line.
    fn with_inner_comments(&self, old: &Item, new: &Item, code: &str) -> String {
        let said = self.reply.slice(&new.code);
        let is_left_out = |comment: &&Range<usize>| {
            old.code.contains(&comment.start) && !said.contains(self.file.slice(comment))
        };
        let mut lines: Vec<String> = code.split('\n').map(Into::into).collect();
        let code_of = |line: usize| {
            let line = self.file.line(line);
            let comment = self
                .file
                .comments
                .iter()
                .find(|comment| comment.end > line.start && comment.start < line.end);
            self.file.text
                [line.start..comment.map_or(line.end, |comment| comment.start.max(line.start))]
                .trim()
        };
        let mut behind = Vec::new();
        for comment in self
            .file
            .comments
            .iter()
            .filter(is_left_out)
            .filter(|_| !self.intent.drops_notes())
        {
            let own_line = self.file.line_of(comment.start);
            let Some(anchor) = (own_line..=self.file.line_of(old.code.end))
                .find(|line| !code_of(*line).is_empty())
            else {
                continue;
            };
            let Some(at) = successor(&lines, code_of(anchor), self.file.slice(&old.code)) else {
                continue;
            };
            let text = self.file.slice(comment).replace('\r', "");
            if anchor == own_line {
                let before = &self.file.text[..comment.start];
                behind.push((
                    code_of(anchor),
                    format!("{}{text}", &before[before.trim_end().len()..]),
                ));
            } else {
                let indentation = lines[at]
                    .strip_suffix(lines[at].trim_start())
                    .unwrap_or_default();
                lines.insert(at, format!("{indentation}{text}"));
            }
        }
        for (anchor, comment) in behind {
            if let Some(at) = successor(&lines, anchor, self.file.slice(&old.code)) {
                lines[at].push_str(&comment);
            }
        }
        lines.join("\n")
    }

    fn file_has(&self, line: &str) -> bool {
        let line = line.trim_end_matches('\n');
        self.file.text.lines().any(|own| own == line)
    }

    /// A part of the item, indented for its place.
    pub(super) fn moved(&self, item: &Item, range: Range<usize>) -> String {
        let from = self.reply.indentation_at(item.code.start);
        let steps = self
            .reply
            .indentation_step()
            .zip(self.file.indentation_step());
        let is_docstring = |string: &Range<usize>| {
            self.reply
                .items
                .iter()
                .any(|item| item.docstring.as_ref() == Some(string))
        };
        let is_in_string = |at: usize| {
            let mut strings = self.reply.long_strings.iter();
            strings.any(|string| string.start < at && at < string.end && !is_docstring(string))
        };
        let mut text = String::new();
        let mut at = range.start;
        for line in self.reply.slice(&range).split_inclusive('\n') {
            if at == range.start || is_in_string(at) {
                text.push_str(line);
            } else if line.trim().is_empty() && line.ends_with('\n') {
                text.push('\n');
            } else {
                let mut line = line.strip_prefix(from).unwrap_or(line);
                text.push_str(&self.indentation);
                while let Some((rest, step)) =
                    steps.and_then(|(theirs, ours)| Some((line.strip_prefix(theirs)?, ours)))
                {
                    text.push_str(step);
                    line = rest;
                }
                text.push_str(line);
            }
            at += line.len();
            // Spaces at a line's end are a habit of small models. Where the file has that line, it stays as it is.
            let is_padded = text.ends_with(" \n") && !is_in_string(at - 1);
            if is_padded && !self.file_has(line) {
                text.pop();
                text.truncate(text.trim_end_matches(' ').len());
                text.push('\n');
            }
        }
        text
    }
}

/// The line that stands for `old`: the same one, or else a new one that is nearly the same.
fn successor(lines: &[String], old: &str, old_code: &str) -> Option<usize> {
    let is_edited = |line: &String| {
        old_code.lines().all(|old| old.trim() != line.trim())
            && crate::similarity::likeness(line, old) > 0.7
    };
    lines
        .iter()
        .position(|line| line.trim() == old)
        .or_else(|| lines.iter().position(is_edited))
}
