//! Finds the definition in a file that one in a reply stands for.

use super::intent::Intent;
use smallcode_languages::Methods;
use smallcode_protocol::words::words;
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
    item.owner.is_some()
        || takes_self(source, item)
        || (source.language.methods == Methods::AreAllFunctions && item.kind == Kind::Function)
}

fn takes_self(source: &Source, item: &Item) -> bool {
    let parameters = item
        .parameters
        .as_ref()
        .map_or("", |list| source.slice(list));
    let first = parameters.split([',', ')', ':']).next().unwrap_or_default();
    first
        .rsplit(['(', ' ', '&'])
        .next()
        .is_some_and(|name| matches!(name, "self" | "cls"))
}

/// A reply beside the file that it is for.
#[derive(Clone, Copy)]
pub(super) struct Namesakes<'a> {
    pub(super) file: &'a Source,
    pub(super) reply: &'a Source,
    pub(super) intent: &'a Intent<'a>,
    /// A line of the definition that was asked for.
    pub(super) focus: Option<usize>,
}

fn attributes(source: &Source, item: &Item) -> Vec<String> {
    item.attributes
        .iter()
        .map(|range| squeezed(source.slice(range)))
        .collect()
}

fn parent<'a>(source: &'a Source, item: &Item) -> Option<&'a Item> {
    item.parent.map(|at| &source.items[at])
}

impl<'a> Namesakes<'a> {
    /// The position of the definition that `new` stands for, which is called `name` in the file.
    pub(super) fn find(&self, new: &Item, name: &str) -> Result<Option<usize>, String> {
        let Self { file, reply, .. } = *self;
        let may_be = |at: &usize| {
            let old = &file.items[*at];
            let is_local = parent(file, old)
                .is_some_and(|parent| !matches!(parent.kind, Kind::Container | Kind::Type));
            let kinds_agree = (old.kind == Kind::Container) == (new.kind == Kind::Container);
            old.name == name
                && kinds_agree
                && (!is_local || self.is_focused(*at))
                && self.owners_agree(*at, new)
                && self.signatures_agree(old, new)
        };
        let mut found: Vec<_> = (0..file.items.len()).filter(may_be).collect();

        let count = |source: &Source, item: &Item| source.parameters(item).count();
        let parent_header = |source: &Source, item: &Item| {
            parent(source, item).map(|parent| header(source, parent))
        };
        let preferences: [Preference; 8] = [
            &|_, old| !new.attributes.is_empty() && attributes(file, old) == attributes(reply, new),
            &|_, old| header(file, old) == header(reply, new),
            &|at, _| self.is_focused(at),
            &|_, old| old.owner.is_some() == is_method(reply, new),
            &|_, old| parent_header(file, old) == parent_header(reply, new),
            &|_, old| old.body.is_some(),
            &|_, old| count(file, old) == count(reply, new),
            &|_, old| file.variant(old) == reply.variant(new),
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

    fn is_focused(&self, at: usize) -> bool {
        let focused = self.focus.and_then(|line| self.file.item_at(line));
        focused.is_some_and(|focused| self.file.outwards(focused).any(|around| around == at))
    }

    /// For a method that comes without its type, the one type that the task names with it.
    pub(super) fn named_owner(&self, new: &Item) -> Option<&'a str> {
        let mut owners: Vec<_> = self
            .file
            .items
            .iter()
            .filter(|item| item.kind == Kind::Container)
            .map(|item| item.name.as_str())
            .collect();
        owners.retain(|owner| self.intent.names(&new.name) && self.intent.names(owner));
        if owners
            .iter()
            .any(|owner| self.intent.names_member(owner, &new.name))
        {
            owners.retain(|owner| self.intent.names_member(owner, &new.name));
        }
        owners
            .first()
            .copied()
            .filter(|first| owners.iter().all(|owner| owner == first))
    }

    fn owners_agree(&self, at: usize, new: &Item) -> bool {
        let old = &self.file.items[at];
        match (stated_owner(new), old.owner.as_deref()) {
            (Some(stated), owner) => owner == Some(stated),
            (None, None) => !is_method(self.reply, new),
            (None, Some(owner)) => {
                let is_other = self.named_owner(new).is_some_and(|named| named != owner);
                !is_other && (is_method(self.reply, new) || self.passes_for_member(at, new, owner))
            }
        }
    }

    /// Whether what looks like a plain function is meant as this member of a type.
    fn passes_for_member(&self, at: usize, new: &Item, owner: &str) -> bool {
        let Self {
            file,
            reply,
            intent,
            ..
        } = *self;
        let old = &file.items[at];
        let speaks_of_itself =
            words(reply.slice(&new.code)).any(|word| matches!(word, "this" | "Self"));
        let is_indented = !reply.indentation_at(new.code.start).is_empty();
        // A task that names it may be why it was asked for, and yet want another.
        let was_asked_for = self.is_focused(at) && !intent.names(&new.name);
        let is_apart = reply.items.iter().any(|other| other.name == owner);
        let is_restated = header(file, old) == header(reply, new)
            && !is_apart
            && (self.is_focused(at) || intent.names(&new.name));
        file.language.methods != Methods::NameReceiver
            && (speaks_of_itself
                || is_indented
                || was_asked_for
                || is_restated
                || intent.names(owner) && !takes_self(file, old))
    }

    fn signatures_agree(&self, old: &Item, new: &Item) -> bool {
        let Self { file, reply, .. } = *self;
        // Each `impl` block is a thing of its own, and so is a trait's method in it.
        let trait_around =
            |source: &Source, item: &Item| source.implemented_trait(parent(source, item)?);
        let traits_agree = match new.kind {
            Kind::Container => file.implemented_trait(old) == reply.implemented_trait(new),
            _ => stated_owner(new).is_none() || trait_around(file, old) == trait_around(reply, new),
        };
        let variants_agree = match (file.variant(old), reply.variant(new)) {
            (Some(was), Some(is)) => was == is,
            // A platform can be set for a definition that had none.
            (None, Some(is)) => is.starts_with("#["),
            (Some(was), None) => was.starts_with("#[") || new.attributes.is_empty(),
            (None, None) => true,
        };
        // Any number of definitions may go without a name.
        let is_same_blank = new.name != "_" || header(file, old) == header(reply, new);
        traits_agree && variants_agree && is_same_blank && file.overload(old) == reply.overload(new)
    }
}
