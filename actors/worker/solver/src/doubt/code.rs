//! Doubts that the syntax tree shows, with no run: lost definitions, special cases, stubs and catch-alls.

use super::change::{ChangedFile, Definition, definitions};
use crate::evidence::{Excerpt, is_stub};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::mentions;
use smallcode_protocol::words::names;
use smallcode_syntax::{Kind, Source};
use std::collections::BTreeSet;
use std::ops::Range;

/// What became of the definitions that the work no longer has.
#[derive(Default)]
pub(super) struct Departures {
    /// Each old name with its new one.
    pub(super) renamed: Vec<(String, String)>,
    /// The names of those that the task tells to remove.
    pub(super) removed: Vec<String>,
    /// The places of the others.
    lost: Vec<String>,
}

impl Departures {
    pub(super) fn new(files: &[ChangedFile], statement: &str) -> Self {
        let is_product = |definition: &Definition| !definition.is_test && definition.item.kind != Kind::Value;
        let old: Vec<_> = files.iter().flat_map(|file| definitions(&file.old)).filter(is_product).collect();
        let new: Vec<_> =
            files.iter().flat_map(|file| definitions(&file.new)).filter(|definition| !definition.is_test).collect();
        let names =
            |all: &[Definition]| all.iter().map(|definition| definition.item.name.clone()).collect::<BTreeSet<_>>();
        let (old_names, new_names) = (names(&old), names(&new));
        let is_clean_up = ["dead code", "unused", "deprecated", "obsolete"]
            .iter()
            .any(|words| statement.to_lowercase().contains(words));
        let mut departures = Self::default();
        for gone in old.iter().filter(|definition| !new_names.contains(&definition.item.name)) {
            let name = &gone.item.name;
            let is_renamed = |other: &&Definition| {
                !old_names.contains(&other.item.name) && gone.code().replace(name, &other.item.name) == other.code()
            };
            let is_named =
                [Some(name), gone.item.owner.as_ref(), Some(&gone.file.path)].into_iter().flatten().enumerate().any(
                    |(at, word)| {
                        // A file is named for a removal only if it goes as a whole, and so is a class.
                        let goes_too =
                            at == 0 || !(new_names.contains(word) || new.iter().any(|other| other.file.path == *word));
                        goes_too && mentions(statement, word)
                    },
                );
            // A helper may go when what used it no longer does.
            let was_helper = old.iter().any(|user| {
                user.item.kind == Kind::Function && new_names.contains(&user.item.name) && mentions(user.code(), name)
            }) && !new.iter().any(|user| mentions(user.code(), name));
            match new.iter().find(is_renamed) {
                Some(other) => departures.renamed.push((name.clone(), other.item.name.clone())),
                None if is_named || is_clean_up => departures.removed.push(name.clone()),
                None if was_helper => {}
                None => departures.lost.push(format!("{name} in {}", gone.file.path)),
            }
        }
        departures
    }

    pub(super) fn doubt(&self) -> Option<Doubt> {
        (!self.lost.is_empty()).then(|| Doubt::new(DoubtKind::LostDefinition, some_of(&self.lost, 5)))
    }
}

fn literals<'a>(source: &'a Source, within: &Range<usize>) -> impl Iterator<Item = (&'a str, &'a Range<usize>)> {
    let inside = source.literals.iter().filter(move |literal| within.contains(&literal.start));
    inside.map(|literal| (source.slice(literal).trim_matches(['"', '\'', '`']), literal))
}

/// New code whose only literals are some of a failing test's, of which it looks for one, and the task gives none.
pub(super) fn special_case(files: &[ChangedFile], tests: &[Excerpt], statement: &str) -> Option<Doubt> {
    let mut of_tests = BTreeSet::new();
    for (test, source) in tests.iter().filter_map(|test| Some((test, test.file.source.as_ref()?))) {
        let range = source.line(*test.lines.start()).start..source.line(*test.lines.end()).end;
        of_tests.extend(literals(source, &range).map(|(text, _)| text));
    }
    let is_special = |file: &ChangedFile, new: &Definition| {
        let old = definitions(&file.old).find(|old| old.is_namesake(new));
        let known: Vec<_> =
            old.iter().flat_map(|old| literals(old.source, &old.item.code)).map(|(text, _)| text).collect();
        let start = new.item.docstring.as_ref().map_or(new.item.header().end, |docstring| docstring.end);
        let body = start..new.item.code.end;
        let is_telling =
            |text: &str| text.contains(char::is_alphanumeric) && !matches!(text, "0" | "1") && !known.contains(&text);
        let added: Vec<_> = literals(new.source, &body).filter(|(text, _)| is_telling(text)).collect();
        let is_looked_for = |range: &Range<usize>| {
            let before = new.source.text[..range.start].trim_end_matches([' ', '(', '[']);
            let after = new.source.text[range.end..].trim_start();
            ["==", " in", "case", "equals"].iter().any(|sign| before.ends_with(sign))
                || ["==", "=>", ":"].iter().any(|sign| after.starts_with(sign))
        };
        let is_pair =
            added.iter().any(|(one, range)| is_looked_for(range) && added.iter().any(|(other, _)| one != other));
        let ignores_input =
            new.source.parameters(new.item).any(|name| name != "self") && new.source.names_in(&body).is_empty();
        let are_the_tests =
            !added.is_empty() && added.iter().all(|(text, _)| of_tests.contains(text) && !mentions(statement, text));
        let values: Vec<_> = added.iter().map(|(_, range)| new.source.slice(range)).collect();
        (are_the_tests && (is_pair || ignores_input)).then(|| format!("{} holds {}", new.place(), some_of(&values, 4)))
    };
    let found = files.iter().find_map(|file| written_functions(file).find_map(|new| is_special(file, &new)));
    found.map(|evidence| Doubt::new(DoubtKind::SpecialCase, evidence))
}

pub(super) fn written_functions(file: &ChangedFile) -> impl Iterator<Item = Definition<'_>> {
    file.written().filter(|new| !new.is_test && new.item.kind == Kind::Function)
}

/// A body that only says that it is missing. An empty one counts if the task names its function.
pub(super) fn stub(files: &[ChangedFile], statement: &str) -> Option<Doubt> {
    let is_wanted = ["stub", "abstract", "placeholder", "skeleton", "interface", "no-op", "base class"];
    let is_unwritten = |new: &Definition| {
        let code = new.code().to_lowercase();
        let around = new.item.parent.map_or("", |parent| new.source.slice(&new.source.items[parent].header()));
        let declaration = format!("{around} {}", &new.source.text[new.item.whole().start..new.item.code.start]);
        let is_abstract =
            ["abstract", "ABC", "Protocol", "overload", "trait "].iter().any(|word| declaration.contains(word));
        let says_so = ["todo", "implemented"].iter().any(|word| code.contains(word));
        is_stub(new.source, new.item)
            && !is_abstract
            && !new.file.path.ends_with(".pyi")
            && (says_so || mentions(statement, &new.item.name))
    };
    let stubs: Vec<_> = files.iter().flat_map(written_functions).filter(is_unwritten).map(|new| new.place()).collect();
    let is_asked_for = is_wanted.iter().any(|word| statement.to_lowercase().contains(word));
    (!stubs.is_empty() && !is_asked_for).then(|| Doubt::new(DoubtKind::Stub, some_of(&stubs, 5)))
}

fn swallows_everything(handler: &str, is_script: bool) -> bool {
    let (head, body) = handler.split_once([':', '{']).unwrap_or((handler, ""));
    let words: Vec<_> = names(head).collect();
    let catches_all = is_script
        || words.len() == 1
        || words.iter().any(|word| ["Exception", "BaseException", "Throwable"].contains(word));
    let uses_error = words.last().is_some_and(|name| words.len() > 1 && mentions(body, name));
    let reports = ["raise", "throw", "log", "print", "warn", "console", "reject", "exit", "traceback"]
        .iter()
        .any(|word| body.contains(word));
    catches_all && !uses_error && !reports
}

pub(super) fn catch_all(files: &[ChangedFile], statement: &str) -> Option<Doubt> {
    let statement = statement.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| statement.contains(word));
    let swallowing = |source: &'_ Source| {
        let found = source
            .handlers
            .iter()
            .filter(|handler| swallows_everything(source.slice(handler), source.language.catches_everything));
        found.cloned().collect::<Vec<_>>()
    };
    files.iter().find_map(|file| {
        let new = file.new.as_ref()?.source.as_ref()?;
        // JavaScript has no other kind of handler.
        let is_asked_for =
            says(&["any error", "all errors", "any exception", "all exceptions", "never raise", "never throw"])
                || (new.language.catches_everything
                    && says(&["catch", "throw", "invalid", "malformed", "null", "undefined", "fall back"]));
        let old_count = file.old.as_ref().and_then(|old| old.source.as_ref()).map_or(0, |old| swallowing(old).len());
        let handlers = swallowing(new);
        let added = handlers.iter().find(|handler| !file.old_text().contains(new.slice(handler))).or(handlers.last())?;
        let is_doubtful = handlers.len() > old_count && !is_asked_for && !file.is_in_test(added);
        is_doubtful.then(|| Doubt::new(DoubtKind::CatchAll, format!("{}:{}", file.path, new.line_of(added.start))))
    })
}

#[cfg(test)]
mod tests {
    use super::swallows_everything;

    #[test]
    fn a_handler_swallows_only_if_it_takes_everything_and_says_nothing() {
        assert!(
            ["except:\n pass", "except Exception as e:\n return {}", "catch (Throwable t) { }"]
                .iter()
                .all(|text| swallows_everything(text, false))
        );
        assert!(
            !["except ValueError:\n pass", "except Exception as e:\n return e", "except:\n raise"]
                .iter()
                .any(|text| swallows_everything(text, false))
        );
    }
}
