//! How much of a file a reply accounts for, and which of its parts are only there for show.

use super::namesake::Namesakes;
use crate::similarity::likeness;
use smallcode_languages::Blocks;
use smallcode_protocol::words::names;
use smallcode_syntax::{Item, Kind, Source};
use std::collections::HashSet;
use std::ops::Range;

/// Statements that are this alike are taken for one, before and after an edit.
const LEAST_LIKENESS: f32 = 0.7;

fn uses(source: &Source, range: &Range<usize>, name: &str) -> bool {
    source
        .names_in(range)
        .iter()
        .any(|used| source.slice(&used.range) == name)
}

/// A definition at the top level or in a class, and not one within a function.
pub(super) fn is_member(source: &Source, item: &Item) -> bool {
    !item.name.is_empty()
        && item
            .parent
            .is_none_or(|parent| source.items[parent].kind == Kind::Container)
}

impl<'a> Namesakes<'a> {
    /// Whether the reply accounts for everything in the file, so that it can only be meant as the file.
    pub(super) fn is_whole(&self) -> bool {
        let Self {
            file,
            reply,
            intent,
            ..
        } = *self;
        let is_script = file.items.iter().all(|item| item.kind == Kind::Value)
            && !file.statements.is_empty()
            && !reply.statements.is_empty();
        let is_scripts_own = |old: &Item| {
            is_script
                && old.name.contains(char::is_lowercase)
                && file
                    .statements
                    .iter()
                    .any(|statement| uses(file, statement, &old.name))
        };
        let restated = self.restated();
        let mut definitions = file
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| is_member(file, item));
        if !definitions.all(|(at, old)| {
            restated.contains(&at) || intent.lets_go(&old.name) || is_scripts_own(old)
        }) {
            return false;
        }
        if is_script {
            return true;
        }

        let old_imports = || file.imports.iter().flat_map(|import| import.names());
        let is_imported = |name: &str| {
            reply
                .imports
                .iter()
                .any(|import| import.names().any(|other| other == name))
        };
        let has_imports = old_imports().all(is_imported);
        let lacks_import = old_imports().any(|name| {
            !is_imported(name) && (name == "*" || uses(reply, &(0..reply.text.len()), name))
        });
        // Statements below a file's definitions that are not the file's own are an example.
        let speaks_of_imports =
            has_imports || !reply.imports.is_empty() || !file.statements.is_empty();
        let changes_top =
            (!has_imports && !reply.imports.is_empty()) || (has_imports && self.rewrites_top());
        let only_file_can_say = if reply.statements.is_empty() {
            changes_top
        } else {
            speaks_of_imports
        };
        only_file_can_say && !lacks_import && self.has_statements()
    }

    /// Whether it has another docstring for the file, or its imports from other places or in another order.
    fn rewrites_top(&self) -> bool {
        let Self { file, reply, .. } = *self;
        let imports = |source: &'a Source| {
            source
                .imports
                .iter()
                .map(move |import| names(source.slice(&import.range)).collect::<Vec<_>>())
        };
        let mut restated = imports(reply);
        let keeps_imports =
            imports(file).all(|old| restated.any(|new| old.iter().all(|word| new.contains(word))));
        let header = &reply.text[..reply.header_end];
        let is_documentation = ["\"\"\"", "//!", "/**"]
            .iter()
            .any(|mark| header.contains(mark));
        !keeps_imports
            || (is_documentation && !names(header).eq(names(&file.text[..file.header_end])))
    }

    /// The file's definitions for which the reply has a full one.
    fn restated(&self) -> HashSet<usize> {
        let full = self
            .reply
            .items
            .iter()
            .filter(|new| is_member(self.reply, new))
            .filter_map(|new| {
                let at = Self {
                    focus: None,
                    ..*self
                }
                .find(new, &new.name)
                .ok()??;
                let old = &self.file.items[at];
                (!self.is_for_show(old, new) && self.left_out(old, new).is_empty()).then_some(at)
            });
        full.collect()
    }

    /// Each of the file's statements is in the reply in some form, or nearly all are there unchanged.
    fn has_statements(&self) -> bool {
        let Self { file, reply, .. } = *self;
        let best_likeness = |old: &Range<usize>| {
            reply
                .statements
                .iter()
                .map(|new| likeness(file.slice(old), reply.slice(new)))
                .fold(0.0, f32::max)
        };
        let is_kept = |old: &&Range<usize>| reply.text.contains(&file.slice(old).replace('\r', ""));
        let keeps_lines = |old: &Range<usize>| {
            let body: Vec<_> = file.slice(old).lines().skip(1).map(str::trim).collect();
            let has_like = |line: &&&str| {
                reply
                    .text
                    .lines()
                    .any(|other| likeness(line, other) >= LEAST_LIKENESS)
            };
            2 * body.iter().filter(has_like).count() >= body.len()
        };
        let all_have_kin = file
            .statements
            .iter()
            .all(|old| best_likeness(old) >= LEAST_LIKENESS && keeps_lines(old));
        all_have_kin
            || 3 * file.statements.iter().filter(is_kept).count() >= 2 * file.statements.len()
    }

    /// Whether `new` only holds the place of `old`, or lends its name to an example.
    pub(super) fn is_for_show(&self, old: &Item, new: &Item) -> bool {
        let Self {
            file,
            reply,
            intent,
            ..
        } = *self;
        let is_real = |other: &Item| other.kind == Kind::Function && !reply.is_stub(other);
        let is_placeholder =
            reply.is_stub(new) && !file.is_stub(old) && reply.items.iter().any(is_real);
        let defined_above = || {
            reply
                .items
                .iter()
                .filter(|other| other.kind != Kind::Value && other.code.end < new.code.start)
        };
        let is_tried_out = reply
            .statements
            .iter()
            .any(|statement| uses(reply, statement, &new.name));
        let is_result = new.name.contains(char::is_lowercase)
            && defined_above().any(|other| {
                uses(reply, &new.code, &other.name) && !uses(file, &old.code, &other.name)
            });
        let is_changed = reply.slice(&new.code) != file.slice(&old.code);
        let is_example = self.is_loose_value(new)
            && defined_above().next().is_some()
            && (is_tried_out || is_result)
            && is_changed
            && !self.has_own_statements();
        is_placeholder || (is_example && !intent.names(&new.name))
    }

    fn has_own_statements(&self) -> bool {
        !self.file.statements.is_empty() && self.has_statements()
    }

    /// A variable at the top level that is not exported, beside definitions that do not use it.
    pub(super) fn is_loose_value(&self, item: &Item) -> bool {
        let reply = self.reply;
        let mut others = reply
            .items
            .iter()
            .filter(|other| other.kind != Kind::Value)
            .peekable();
        let is_exported =
            item.name.contains("exports") || reply.slice(&item.code).starts_with("export");
        let is_loose = item.kind == Kind::Value
            && item.parent.is_none()
            && reply.language.runs_top_level
            && !is_exported;
        is_loose
            && others.peek().is_some()
            && !others.any(|other| uses(reply, &other.code, &item.name))
    }

    /// The members of a type that the reply lacks, and the task does not name. As many new ones may be their new names.
    pub(super) fn left_out(&self, old: &Item, new: &Item) -> Vec<&'a str> {
        if !matches!(old.kind, Kind::Type | Kind::Container)
            || self.file.language.blocks != Blocks::Braces
        {
            return Vec::new();
        }
        let before = self.file.member_names(old);
        let after = self.reply.member_names(new);
        let has_new = after.iter().any(|name| !before.contains(name));
        let is_renaming = has_new
            && after.len() >= before.len()
            && after.iter().filter(|name| before.contains(name)).count() * 2 >= before.len();
        let may_go = |name: &&str| self.intent.lets_go(name) || self.intent.drops(name);
        before
            .into_iter()
            .filter(|name| !after.contains(name) && !may_go(name) && !is_renaming)
            .collect()
    }

    /// Whether the reply's header of a class loses a base or a modifier, about which the task says nothing.
    pub(super) fn thins_header(&self, was: &str, is: &str) -> bool {
        let lacks = |text: &str, word: &str| !names(text).any(|other| other == word);
        let mut lost = names(was)
            .filter(|word| lacks(is, word) && *word != "object")
            .peekable();
        let lost_count = names(was)
            .filter(|word| lacks(is, word) && *word != "object")
            .count();
        let gained = names(is)
            .filter(|word| lacks(was, word) && *word != "object")
            .count();
        let is_swap = gained >= lost_count
            || names(is).any(|word| lacks(was, word) && self.intent.names(word));
        lost.peek().is_some()
            && !is_swap
            && !lost.all(|word| self.intent.drops(word) || self.intent.lets_go(word))
    }
}
