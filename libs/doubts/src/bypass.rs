//! Finds a fix that goes around a faulty function, and so leaves the fault for its other callers.

use crate::change::{Definition, definitions};
use crate::inquiry::{Inquiry, Lab};
use crate::rewrites::Rewrite;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_syntax::{Kind, Role};
use std::collections::BTreeSet;

/// The functions of its own file that it calls.
fn callees<'a>(Definition { source, item, .. }: &Definition<'a>) -> BTreeSet<&'a str> {
    let is_function = |name: &&str| {
        source
            .items
            .iter()
            .any(|other| other.kind == Kind::Function && other.name == *name)
    };
    let names = source.names_in(&item.code).iter();
    let called = names
        .filter(|name| name.role != Role::Bound && source.text[name.range.end..].starts_with('('));
    called
        .map(|name| source.slice(&name.range))
        .filter(is_function)
        .filter(|name| *name != item.name)
        .collect()
}

/// A function that calls another in place of the old one may just have had the wrong callee.
pub(crate) fn bypass(inquiry: &Inquiry<impl Lab>, rewrites: &[Rewrite]) -> Option<Doubt> {
    rewrites.iter().find_map(|rewrite| {
        let (old, new) = rewrite.definitions?;
        let (before, after) = (callees(&old), callees(&new));
        let is_untouched = |name: &&&str| {
            let mut written = rewrite.file.written();
            definitions(&rewrite.file.new).any(|other| other.item.name == **name)
                && !written.any(|other| other.item.name == **name)
        };
        let mut dropped = before.difference(&after).filter(is_untouched);
        let dropped = dropped.find(|name| !inquiry.names(name) && after.is_subset(&before))?;
        Some(Doubt::new(
            DoubtKind::Bypass,
            format!("{} no longer calls `{dropped}`", new.place()),
        ))
    })
}
