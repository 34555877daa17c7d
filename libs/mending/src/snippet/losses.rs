//! What an answer has dropped of its snippet. Code that is gone has no diagnostics, and a linter cannot tell.

use super::Snippet;
use crate::indentation::dedented;
use smallcode_protocol::words::names;
use smallcode_syntax::{Role, Source};
use std::collections::BTreeSet;

/// Shorter words of a string may be parts of a format, such as the `02d` of `%02d`.
const SHORTEST_WORD: usize = 4;

impl Snippet<'_> {
    /// As when an f-string loses its `f`.
    pub(super) fn names_turned_to_text(&self, old: &Source, new: &Source) -> Vec<String> {
        let is_in_literal = |at: usize| old.literals.iter().any(|literal| literal.contains(&at));
        let uses = |source: &Source, word: &str| {
            source
                .names
                .iter()
                .filter(|name| source.slice(&name.range) == word)
                .count()
        };
        let filled = old
            .names_in(&self.range)
            .iter()
            .filter(|name| is_in_literal(name.range.start));
        let words = filled.map(|name| old.slice(&name.range));
        let turned = words.filter(|word| {
            uses(new, word) < uses(old, word)
                && new.text.matches(word).count() >= old.text.matches(word).count()
        });
        turned.map(|word| format!("`{word}`")).collect()
    }

    pub(super) fn lost_words(&self, source: &Source, written: &str, allowed: &str) -> Vec<String> {
        let diagnostic = &self.finding.diagnostic;
        let spared: BTreeSet<_> = [written, allowed, &diagnostic.message, &diagnostic.help]
            .into_iter()
            .flat_map(names)
            .collect();
        // A fix may drop a member, as in `.keys()`. One that swaps it for a member of its own choice changes the meaning.
        let known = [
            &self.text[self.range.clone()],
            allowed,
            &diagnostic.message,
            &diagnostic.help,
        ]
        .concat();
        let is_new = |member: &str| !names(&known).any(|word| word == member);
        let calls_another = members(source, written).iter().any(|member| is_new(member));
        let used = source
            .names_in(&self.range)
            .iter()
            .filter(|name| name.role != Role::Member || calls_another);
        let used = used.map(|name| source.slice(&name.range));
        let parts = source
            .literals
            .iter()
            .chain(&source.comments)
            .filter(|part| self.range.contains(&part.start));
        let words = parts.flat_map(|part| {
            let text = source.slice(part);
            names(text).filter(move |word| {
                word.len() >= SHORTEST_WORD || *word == text || text.starts_with(['#', '/'])
            })
        });
        let lost: BTreeSet<_> = used
            .chain(words)
            .filter(|word| !spared.contains(word))
            .collect();
        lost.into_iter().map(|word| format!("`{word}`")).collect()
    }
}

fn members(like: &Source, code: &str) -> Vec<String> {
    let Some(source) = Source::parse(like.language, dedented(code)) else {
        return Vec::new();
    };
    let members = source
        .names_in(&(0..source.text.len()))
        .iter()
        .filter(|name| name.role == Role::Member);
    members
        .map(|name| source.slice(&name.range).to_owned())
        .collect()
}
