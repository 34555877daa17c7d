//! Finds the definition in a file that one in a reply stands for.

use smallcode_languages::Methods;
use smallcode_syntax::{Item, Kind, Source};

/// The name of the class around a reply that holds only methods, which would not parse without one.
pub(super) const WRAPPER: &str = "SmallcodeMethods";

/// Picks some of several namesakes, each given with its position.
type Preference<'a> = &'a dyn Fn(usize, &Item) -> bool;

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn header(source: &Source, item: &Item) -> String {
    squeezed(source.slice(&item.header()))
}

/// The type that the reply gives as the item's owner.
pub(super) fn stated_owner(item: &Item) -> Option<&str> {
    item.owner.as_deref().filter(|owner| *owner != WRAPPER)
}

/// Whether the item can only be a member of some type.
pub(super) fn is_method(source: &Source, item: &Item) -> bool {
    let parameters = item.parameters.as_ref().map_or("", |list| source.slice(list));
    let first = parameters.split([',', ')', ':']).next().unwrap_or_default();
    let takes_self = first.rsplit(['(', ' ', '&']).next().is_some_and(|name| matches!(name, "self" | "cls"));
    item.owner.is_some()
        || takes_self
        || (source.language.methods == Methods::AreAllFunctions && item.kind == Kind::Function)
}

/// The position of the namesake of `new`, which is called `name` in the file. Of several, `focus` is the line of the
/// one that was asked for.
pub(super) fn find(
    file: &Source,
    reply: &Source,
    new: &Item,
    name: &str,
    focus: Option<usize>,
) -> Result<Option<usize>, String> {
    let focused = focus.and_then(|line| file.item_at(line));
    let is_focused = |at: usize| focused.is_some_and(|focused| file.outwards(focused).any(|around| around == at));
    let is_local = |old: &Item| old.parent.is_some_and(|parent| file.items[parent].kind != Kind::Container);
    let parent_header = |source: &Source, item: &Item| item.parent.map(|parent| header(source, &source.items[parent]));
    let may_be = |at: &usize| {
        let old = &file.items[*at];
        let owners_agree = match stated_owner(new) {
            Some(owner) => old.owner.as_deref() == Some(owner),
            None if is_method(reply, new) => old.owner.is_some(),
            // Only a script's or a Rust type's members look like plain functions.
            None => old.owner.is_none() || is_focused(*at) || file.language.methods != Methods::NameReceiver,
        };
        // Each `impl` block is a thing of its own, and so is a trait's method in it.
        let blocks_agree = match new.kind {
            Kind::Container => trait_of(file, old) == trait_of(reply, new),
            _ if stated_owner(new).is_none() => true,
            _ => {
                old.parent.and_then(|at| trait_of(file, &file.items[at]))
                    == new.parent.and_then(|at| trait_of(reply, &reply.items[at]))
            }
        };
        let kinds_agree = (old.kind == Kind::Container) == (new.kind == Kind::Container);
        old.name == name && owners_agree && blocks_agree && kinds_agree && (!is_local(old) || is_focused(*at))
    };
    let mut found: Vec<_> = (0..file.items.len()).filter(may_be).collect();
    let count = |source: &Source, item: &Item| source.parameters(item).count();
    let attributes = |source: &Source, item: &Item| {
        item.attributes.iter().map(|range| squeezed(source.slice(range))).collect::<Vec<_>>()
    };
    let preferences: [Preference; 7] = [
        &|_, old| !new.attributes.is_empty() && attributes(file, old) == attributes(reply, new),
        &|_, old| header(file, old) == header(reply, new),
        &|at, _| is_focused(at),
        &|_, old| old.owner.is_some() == is_method(reply, new),
        &|_, old| parent_header(file, old) == parent_header(reply, new),
        &|_, old| old.body.is_some(),
        &|_, old| count(file, old) == count(reply, new),
    ];
    for prefers in preferences {
        if found.iter().any(|at| prefers(*at, &file.items[*at])) {
            found.retain(|at| prefers(*at, &file.items[*at]));
        }
    }
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, ..] if new.kind == Kind::Container => Ok(Some(first)),
        _ => Err(format!(
            "the file defines `{name}` {} times. Give it inside its class, or use a SEARCH/REPLACE block",
            found.len()
        )),
    }
}

/// The trait of a Rust `impl`, without its path.
fn trait_of(source: &Source, block: &Item) -> Option<String> {
    let (before, _) = source.slice(&block.header()).split_once("impl")?.1.split_once(" for ")?;
    before.rsplit([' ', ':']).next().map(Into::into)
}
