//! Changes around a function's body that alter what the code does, and in which no fault can be planted.

use crate::change::{ChangedFile, Definition};
use crate::inquiry::{Inquiry, Lab};
use smallcode_languages::is_test;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::words::names;
use smallcode_syntax::{Kind, Role, Source, descendants};
use std::collections::BTreeSet;

/// Decorators and bases that change nothing at run time.
const INERT: [&str; 3] = ["override", "final", "object"];

pub(crate) fn doubt(inquiry: &Inquiry<impl Lab>) -> Option<Doubt> {
    let evidence = format!(
        "{}, and no test turned green for that",
        first_change(inquiry)?
    );
    Some(Doubt::new(DoubtKind::Untested, evidence))
}

/// The first such change that the task does not name, in words.
fn first_change(inquiry: &Inquiry<impl Lab>) -> Option<String> {
    let is_unnamed = |name: &&str| !INERT.contains(name) && !inquiry.names(name);
    for file in inquiry.files.iter().filter(|file| !is_test(&file.path)) {
        for (old, new) in file.successors() {
            let Some(new) = new.filter(|new| !new.is_test && new.source.language.runs_top_level)
            else {
                continue;
            };
            if let Some(name) = trimmings(&old)
                .symmetric_difference(&trimmings(&new))
                .copied()
                .find(is_unnamed)
            {
                return Some(format!("{} gains or loses `{name}`", new.place()));
            }
        }
        let Some((old, new)) = sources(file) else {
            continue;
        };
        if let Some(name) = orphaned_name(old, new) {
            return Some(format!(
                "{} still uses `{name}`, and no longer imports it",
                file.path
            ));
        }
        if let Some(name) = top_level_calls(old)
            .difference(&top_level_calls(new))
            .copied()
            .find(is_unnamed)
            .filter(|_| new.statements.len() < old.statements.len())
        {
            return Some(format!(
                "{} no longer calls `{name}` as it loads",
                file.path
            ));
        }
    }
    None
}

fn sources(file: &ChangedFile) -> Option<(&Source, &Source)> {
    file.old
        .as_ref()?
        .source
        .as_ref()
        .zip(file.new.as_ref()?.source.as_ref())
}

/// The words of its decorators and, for a class, its bases.
fn trimmings<'a>(Definition { source, item, .. }: &Definition<'a>) -> BTreeSet<&'a str> {
    let decorators = item
        .attributes
        .iter()
        .flat_map(|range| names(source.slice(range)));
    let header = if item.kind == Kind::Container {
        source.names_in(&item.header())
    } else {
        &[]
    };
    let is_type_argument = |at: usize| source.text[item.code.start..at].contains(['[', '<']);
    let bases = header
        .iter()
        .filter(|name| !is_type_argument(name.range.start))
        .map(|name| source.slice(&name.range));
    decorators
        .chain(bases.filter(|name| *name != item.name))
        .collect()
}

fn orphaned_name<'a>(old: &'a Source, new: &Source) -> Option<&'a str> {
    let has = |name: &str, role: Role| {
        new.names
            .iter()
            .any(|other| other.role == role && new.slice(&other.range) == name)
    };
    let is_provided = |name: &str| {
        let is_imported = new
            .imports
            .iter()
            .flat_map(|import| import.names())
            .any(|other| other == name || other == "*");
        is_imported
            || has(name, Role::Bound)
            || new.items.iter().any(|item| item.name == name)
            || (new.language.may_provide)(name)
    };
    old.imports
        .iter()
        .flat_map(|import| import.names())
        .find(|name| has(name, Role::Read) && !is_provided(name))
}

fn top_level_calls(source: &Source) -> BTreeSet<&str> {
    let statements = source.statements.iter().filter_map(|range| {
        source
            .root()
            .descendant_for_byte_range(range.start, range.end)
    });
    let callees = statements
        .flat_map(|statement| descendants(statement, |_| false))
        .filter_map(|node| node.child_by_field_name("function"));
    callees.map(|callee| source.written(callee)).collect()
}
