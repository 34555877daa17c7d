//! Adds, removes, renames and reorders a function's parameters, and its callers' arguments with them.

mod adding;
mod altering;
mod sites;

use crate::change::Change;
use crate::operation::Alteration;
use crate::project::Project;
use crate::references::Reference;
use crate::target::Target;
use adding::add;
use altering::{remove, rename, reorder};
use sites::{Call, Header};
use smallcode_syntax::{Kind, outwards};

const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "new"];

impl Project {
    pub(crate) fn alter_parameters(
        &self,
        target: &Target,
        alteration: &Alteration,
    ) -> Result<Change, String> {
        let mut references = self.references(target);
        let mut class = target.item.owner.as_deref();
        if target.item.kind != Kind::Function {
            let items = &target.module.source.items;
            let constructor = items.iter().find(|item| {
                CONSTRUCTORS.contains(&item.name.as_str())
                    && item.owner.as_ref() == Some(&target.item.name)
            });
            let constructor = constructor.ok_or(format!(
                "`{}` is no function, and has no constructor",
                target.item.name
            ))?;
            if constructor.name == "new" {
                return self.alter_parameters(
                    &Target {
                        item: constructor.clone(),
                        ..target.clone()
                    },
                    alteration,
                );
            }
            references.sure.retain(Reference::is_use);
            let own = target.module.name_of(constructor).map(|range| Reference {
                module: target.module.clone(),
                range,
                via: Vec::new(),
                is_definition: true,
            });
            references.sure.extend(own);
            class = None;
        }
        let headers: Vec<_> = references
            .sure
            .iter()
            .filter(|one| one.is_definition)
            .filter_map(Header::new)
            .collect();
        let first = headers.last().ok_or(format!(
            "the parameters of `{}` are not in brackets",
            target.item.name
        ))?;
        let mut change = Change {
            uncertain: references.uncertain.clone(),
            ..Change::default()
        };
        let mut calls = Vec::new();
        for reference in references.sure.iter().filter(|one| one.is_use()) {
            match Call::new(reference, first, class) {
                Some(call) => calls.push(call),
                None if target.item.kind != Kind::Function
                    || alteration.spares_callers(&first.module.source.language.parameters)
                    || is_listing(reference) => {}
                None => change
                    .uncertain
                    .push(reference.module.place(reference.range.start)),
            }
        }
        change.uses = calls.len();
        match alteration {
            Alteration::Add(new) => add(&mut change, &headers, &calls, new)?,
            Alteration::Remove(name) => remove(&mut change, &headers, &calls, name)?,
            Alteration::Rename(old, new) => rename(&mut change, &headers, &calls, old, new)?,
            Alteration::Reorder(order) => reorder(&mut change, &headers, &calls, order)?,
        }
        Ok(change)
    }
}

/// As in `export { name }`, which calls nothing.
fn is_listing(Reference { module, range, .. }: &Reference) -> bool {
    outwards(module.node(range)).take(4).any(|node| {
        node.kind() == "export_clause" || module.source.written(node).starts_with("module.exports")
    })
}
