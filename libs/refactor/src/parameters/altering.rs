//! Removes, renames and reorders the parameters that a function has.

use super::sites::{Call, Header, keyword_of};
use crate::change::Change;
use crate::rename::ensure_name;
use crate::scope::Qualifier;
use std::ops::Range;

pub(super) fn remove(
    change: &mut Change,
    headers: &[Header],
    calls: &[Call],
    name: &str,
) -> Result<(), String> {
    for header in headers {
        let at = header.position(name)?;
        if let Some(used) = header.uses_of(at).get(1) {
            return Err(format!(
                "`{name}` is still used, at {}",
                header.module.place(used.start)
            ));
        }
        if let Some(before) = at
            .checked_sub(1)
            .filter(|before| header.standalone(*before) != header.list.text(*before))
        {
            change.replace(
                &header.module.path,
                header.list.items[before].clone(),
                header.standalone(before),
            );
        }
        header.list.remove(change, at);
    }
    let header = &headers[headers.len() - 1];
    for call in calls {
        if let Some(at) = call.argument_for(header, header.position(name)?)? {
            // It may have been passed for what it does.
            if call.list.text(at).ends_with(')') {
                change.uncertain.push(call.place());
            }
            call.list.remove(change, at);
        }
    }
    Ok(())
}

pub(super) fn rename(
    change: &mut Change,
    headers: &[Header],
    calls: &[Call],
    old: &str,
    new: &str,
) -> Result<(), String> {
    ensure_name(new)?;
    for header in headers {
        let module = header.module;
        let within = header.function.byte_range();
        if module.occurrences(new).any(|one| {
            within.contains(&one.range.start)
                && module.qualifier(&one.range) == Qualifier::Nothing
                && module.is_plain(one)
        }) {
            return Err(format!(
                "`{new}` means something else already, at {}",
                module.place(within.start)
            ));
        }
        for range in header.uses_of(header.position(old)?) {
            let node = module.node(&range);
            let is_shorthand = node.kind() == "shorthand_property_identifier"
                || node
                    .parent()
                    .is_some_and(|parent| parent.kind() == "shorthand_field_initializer");
            change.replace(
                &module.path,
                range,
                if is_shorthand {
                    format!("{old}: {new}")
                } else {
                    new.into()
                },
            );
        }
        let item = module
            .source
            .items
            .iter()
            .rfind(|item| item.code.contains(&within.start));
        for prose in item
            .iter()
            .flat_map(|item| item.comments.iter().chain(&item.docstring))
        {
            let text = module.text(prose);
            let is_marked = |at: &Range<usize>| {
                text[..at.start].ends_with('`')
                    || text[..at.start].ends_with("param ")
                    || text[at.end..].starts_with(':')
            };
            for at in crate::mentions::places(text, old)
                .into_iter()
                .filter(is_marked)
            {
                change.replace(
                    &module.path,
                    prose.start + at.start..prose.start + at.end,
                    new,
                );
            }
        }
    }
    for call in calls {
        let named = (0..call.list.items.len())
            .filter(|at| keyword_of(call.rules(), call.list.text(*at)) == Some(old));
        named
            .map(|at| call.list.items[at].start)
            .for_each(|start| change.replace(&call.module.path, start..start + old.len(), new));
    }
    Ok(())
}

/// The parameters that are named take the places of those same parameters, in this order.
pub(super) fn reorder(
    change: &mut Change,
    headers: &[Header],
    calls: &[Call],
    order: &[String],
) -> Result<(), String> {
    let moves = |header: &Header| {
        let from = order
            .iter()
            .map(|name| header.position(name))
            .collect::<Result<Vec<_>, _>>()?;
        let mut to = from.clone();
        to.sort_unstable();
        to.dedup();
        if to.len() < from.len() || from == to {
            return Err("that is no new order of its parameters".to_owned());
        }
        Ok(from.into_iter().zip(to).collect::<Vec<_>>())
    };
    for header in headers {
        let mut texts: Vec<_> = (0..header.list.items.len())
            .map(|at| header.standalone(at))
            .collect();
        moves(header)?
            .into_iter()
            .for_each(|(from, to)| texts[to] = header.standalone(from));
        header
            .list
            .items
            .iter()
            .zip(texts)
            .for_each(|(item, text)| change.replace(&header.module.path, item.clone(), text));
    }
    let header = &headers[headers.len() - 1];
    for call in calls {
        let count = call.positional().ok_or(format!(
            "the call at {} spreads its arguments",
            call.place()
        ))?;
        let mut swaps = Vec::new();
        for (from, to) in moves(header)? {
            let by_place = |parameter| {
                Ok::<_, String>(
                    call.argument_for(header, parameter)?
                        .filter(|at| *at < count),
                )
            };
            match (by_place(from)?, by_place(to)?) {
                (Some(from), Some(to)) => swaps.push((from, to)),
                (None, None) => {}
                _ => {
                    return Err(format!(
                        "the call at {} passes only some of them by their place",
                        call.place()
                    ));
                }
            }
        }
        swaps.into_iter().for_each(|(from, to)| {
            change.replace(
                &call.module.path,
                call.list.items[to].clone(),
                call.list.text(from),
            )
        });
    }
    Ok(())
}
