//! Ways around the work that the syntax tree shows: special cases, stubs, catch-alls and types that say nothing.

use crate::change::{ChangedFile, Definition, definitions};
use crate::inquiry::FailingTest;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::{mentions, names};
use smallcode_syntax::{File, Source, descendants};
use std::collections::BTreeSet;
use std::ops::Range;
use tree_sitter::Node;

fn literals<'a>(
    source: &'a Source,
    within: &Range<usize>,
) -> impl Iterator<Item = (&'a str, &'a Range<usize>)> {
    let inside = source
        .literals
        .iter()
        .filter(move |literal| within.contains(&literal.start));
    inside.map(|literal| {
        (
            source.slice(literal).trim_matches(['"', '\'', '`']),
            literal,
        )
    })
}

/// New code whose only literals are some of a failing test's, of which it looks for one, and the task gives none.
pub(crate) fn special_case(
    files: &[ChangedFile],
    tests: &[FailingTest],
    statement: &str,
) -> Option<Doubt> {
    let mut of_tests = BTreeSet::new();
    for (test, source) in tests
        .iter()
        .filter_map(|test| Some((test, test.file.source.as_ref()?)))
    {
        let range = source.line(*test.lines.start()).start..source.line(*test.lines.end()).end;
        of_tests.extend(literals(source, &range).map(|(text, _)| text));
    }
    let is_special = |file: &ChangedFile, new: &Definition| {
        let old = definitions(&file.old).find(|old| old.is_namesake(new));
        let known: Vec<_> = old
            .iter()
            .flat_map(|old| literals(old.source, &old.item.code))
            .map(|(text, _)| text)
            .collect();
        let start = new
            .item
            .docstring
            .as_ref()
            .map_or(new.item.header().end, |docstring| docstring.end);
        let body = start..new.item.code.end;
        let is_telling = |text: &str| {
            text.contains(char::is_alphanumeric)
                && !matches!(text, "0" | "1")
                && !known.contains(&text)
        };
        let added: Vec<_> = literals(new.source, &body)
            .filter(|(text, _)| is_telling(text))
            .collect();
        let is_looked_for = |range: &Range<usize>| {
            let before = new.source.text[..range.start].trim_end_matches([' ', '(', '[']);
            let after = new.source.text[range.end..].trim_start();
            ["==", " in", "case", "equals"]
                .iter()
                .any(|sign| before.ends_with(sign))
                || ["==", "=>", ":"].iter().any(|sign| after.starts_with(sign))
        };
        let is_pair = added.iter().any(|(one, range)| {
            is_looked_for(range) && added.iter().any(|(other, _)| one != other)
        });
        let ignores_input = new.source.parameters(new.item).any(|name| name != "self")
            && new.source.names_in(&body).is_empty();
        let are_the_tests = !added.is_empty()
            && added
                .iter()
                .all(|(text, _)| of_tests.contains(text) && !mentions(statement, text));
        let values: Vec<_> = added
            .iter()
            .map(|(_, range)| new.source.slice(range))
            .collect();
        (are_the_tests && (is_pair || ignores_input))
            .then(|| format!("{} holds {}", new.place(), some_of(&values, 4)))
    };
    let found = files.iter().find_map(|file| {
        file.written_functions()
            .find_map(|new| is_special(file, &new))
    });
    found.map(|evidence| Doubt::new(DoubtKind::SpecialCase, evidence))
}

/// A body that newly says that it is missing. An empty one counts if it had code, or if the task names it.
pub(crate) fn stub(files: &[ChangedFile], statement: &str) -> Option<Doubt> {
    let mut stubs = Vec::new();
    for file in files.iter().filter(|file| !file.path.ends_with(".pyi")) {
        for new in file
            .written_functions()
            .filter(|new| new.source.is_stub(new.item) && !is_abstract(new))
        {
            let old = definitions(&file.old).find(|old| old.is_namesake(&new));
            let code = new.code().to_lowercase();
            let says_so = ["todo", "implemented"]
                .iter()
                .any(|mark| code.contains(mark));
            let is_unwritten = match old {
                Some(old) => !old.source.is_stub(old.item),
                None => says_so || mentions(statement, &new.item.name),
            };
            if is_unwritten {
                stubs.push(new.place());
            }
        }
    }
    (!stubs.is_empty()).then(|| Doubt::new(DoubtKind::Stub, some_of(&stubs, 5)))
}

fn is_abstract(Definition { source, item, .. }: &Definition) -> bool {
    let around = item
        .parent
        .map_or("", |parent| source.slice(&source.items[parent].header()));
    let attributes = item
        .attributes
        .iter()
        .map(|attribute| source.slice(attribute));
    let marks = [
        "abstract",
        "abstractmethod",
        "ABC",
        "ABCMeta",
        "Protocol",
        "overload",
        "trait",
    ];
    attributes
        .chain([around])
        .flat_map(names)
        .any(|name| marks.contains(&name))
}

fn swallows_everything(source: &Source, handler: &Range<usize>) -> bool {
    let handler = source.slice(handler);
    let (head, body) = handler.split_once([':', '{']).unwrap_or((handler, ""));
    // Where no handler can be narrower, only one that does nothing at all is a shortcut.
    if source.language.catches_everything {
        return body
            .trim_end_matches('}')
            .lines()
            .all(|line| line.trim().is_empty() || line.trim().starts_with(['/', '*']));
    }
    let words: Vec<_> = names(head).collect();
    let catches_all = words.len() == 1
        || words
            .iter()
            .any(|word| ["Exception", "BaseException", "Throwable"].contains(word));
    let uses_error = words
        .last()
        .is_some_and(|name| words.len() > 1 && mentions(body, name));
    let reporters = [
        "raise",
        "throw",
        "log",
        "print",
        "warn",
        "exit",
        "traceback",
    ];
    let reports = names(body).any(|name| {
        reporters
            .iter()
            .any(|reporter| name.to_lowercase().starts_with(reporter))
    });
    catches_all && !uses_error && !reports
}

pub(crate) fn catch_all(files: &[ChangedFile]) -> Option<Doubt> {
    let swallowing = |source: &Source| {
        source
            .handlers
            .iter()
            .filter(|handler| swallows_everything(source, handler))
            .cloned()
            .collect()
    };
    let place = files
        .iter()
        .find_map(|file| first_added(file, swallowing))?;
    Some(Doubt::new(DoubtKind::CatchAll, place))
}

pub(crate) fn vague_types(files: &[ChangedFile]) -> Option<Doubt> {
    let vague = |source: &Source| {
        let Some(any) = source.language.any_type else {
            return Vec::new();
        };
        descendants(source.root(), |_| false)
            .filter(|node| says_nothing(source, *node, any))
            .map(|node| node.byte_range())
            .collect()
    };
    let place = files.iter().find_map(|file| first_added(file, vague))?;
    Some(Doubt::new(DoubtKind::VagueTypes, place))
}

fn says_nothing(source: &Source, node: Node, any: &str) -> bool {
    let is_any = |node: Node| {
        names(source.written(node)).next_back() == Some(any)
            && !source.written(node).contains(['[', '<', '|'])
    };
    match node.kind() {
        "non_null_expression" => true,
        "as_expression" => node
            .named_child(1)
            .is_some_and(|target| is_any(target) || source.written(target) == "unknown"),
        "call" => source
            .written(node)
            .trim_start_matches("typing.")
            .starts_with(&format!("cast({any},")),
        "parameters" | "formal_parameters" => {
            // `*args` and `...rest` do take anything.
            let parameters: Vec<_> = node
                .named_children(&mut node.walk())
                .filter(|one| !source.written(*one).starts_with(['*', '.']))
                .collect();
            let types: Vec<_> = parameters
                .iter()
                .filter_map(|parameter| parameter.child_by_field_name("type"))
                .collect();
            !types.is_empty() && types.into_iter().all(is_any)
        }
        _ => false,
    }
}

/// Where the work has more of something than the base, outside tests: the first new one, and its place.
fn first_added(file: &ChangedFile, find: impl Fn(&Source) -> Vec<Range<usize>>) -> Option<String> {
    fn source(file: &Option<File>) -> Option<&Source> {
        file.as_ref()?.source.as_ref()
    }
    let new = source(&file.new)?;
    let mut found = find(new);
    if found.len() <= source(&file.old).map_or(0, |old| find(old).len()) {
        return None;
    }
    found.retain(|range| !file.is_in_test(range));
    let added = found
        .iter()
        .find(|range| !file.old_text().contains(new.slice(range)))
        .or(found.last())?;
    Some(format!(
        "`{}` in {}:{}",
        new.slice(added).lines().next()?,
        file.path,
        new.line_of(added.start)
    ))
}
