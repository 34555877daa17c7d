//! Adds, removes, renames and reorders a function's parameters, and its callers' arguments with them.

use crate::change::Change;
use crate::list::List;
use crate::module::Module;
use crate::operation::{Alteration, NewParameter};
use crate::project::Project;
use crate::references::Reference;
use crate::rename::ensure_name;
use crate::scope::Qualifier;
use crate::target::Target;
use smallcode_languages::Parameters;
use smallcode_protocol::words::{is_name_char, names};
use smallcode_syntax::{Kind, outwards};
use std::ops::Range;
use tree_sitter::Node;

const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "new"];

/// One place where the function is declared.
struct Header<'a> {
    module: &'a Module,
    function: Node<'a>,
    list: List<'a>,
    /// How many of its parameters are the receiver, which callers do not pass.
    receivers: usize,
}

struct Call<'a> {
    module: &'a Module,
    list: List<'a>,
    /// How many of its arguments are the receiver, as in `Type::method(value)`.
    receivers: usize,
}

fn name_in(parameter: &str) -> &str {
    let is_modifier =
        |word: &&str| ["mut", "public", "private", "protected", "readonly"].contains(word);
    names(parameter)
        .find(|word| !is_modifier(word))
        .unwrap_or_default()
}

fn is_variadic(text: &str) -> bool {
    text.starts_with('*') || text.contains("...") && !text.contains('=') && !text.contains('[')
}

/// The name that an argument is passed by.
fn keyword_of<'a>(rules: &Parameters, argument: &'a str) -> Option<&'a str> {
    let (name, value) = argument.split_once('=').filter(|_| rules.has_keywords)?;
    (name.trim().chars().all(is_name_char) && !value.starts_with('=')).then(|| name.trim())
}

impl<'a> Header<'a> {
    fn new(Reference { module, range, .. }: &'a Reference) -> Option<Self> {
        let declaration = module.node(range).parent()?;
        let function = declaration
            .child_by_field_name("value")
            .unwrap_or(declaration);
        let list = List::new(module, function.child_by_field_name("parameters")?)?;
        let is_receiver = |first: &str| {
            ["self", "cls", "this"].contains(&name_in(
                first
                    .rsplit(' ')
                    .next()
                    .filter(|_| first.starts_with('&'))
                    .unwrap_or(first),
            ))
        };
        let receivers = list
            .texts()
            .first()
            .copied()
            .is_some_and(is_receiver)
            .into();
        Some(Self {
            module,
            function,
            list,
            receivers,
        })
    }

    fn position(&self, name: &str) -> Result<usize, String> {
        let known: Vec<_> = self.list.texts().into_iter().map(name_in).collect();
        known.iter().position(|one| *one == name).ok_or(format!(
            "it has no parameter `{name}`, only {}",
            known.join(", ")
        ))
    }

    /// Go lets several names share one type.
    fn standalone(&self, at: usize) -> String {
        let text = self.list.text(at);
        let shared =
            (at..self.list.items.len()).find_map(|later| self.list.text(later).split_once(' '));
        match shared.filter(|_| {
            self.module.source.language.parameters.before_type == Some(" ") && !text.contains(' ')
        }) {
            Some((_, kind)) => format!("{text} {kind}"),
            None => text.into(),
        }
    }

    /// The places in the function that mean this parameter, itself among them.
    fn uses_of(&self, at: usize) -> Vec<Range<usize>> {
        let module = self.module;
        let is_it = |range: &Range<usize>| {
            let scope = module.local_at(range).and_then(|local| {
                outwards(module.node(&local.range)).find(|node| crate::scope::is_function(*node))
            });
            let is_rebound = !module.dialect.has_function_scopes
                && module
                    .local_at(range)
                    .is_some_and(|local| !self.list.items[at].contains(&local.range.start));
            scope == Some(self.function)
                && !is_rebound
                && module.qualifier(range) == Qualifier::Nothing
        };
        let own = module
            .occurrences(name_in(self.list.text(at)))
            .filter(|name| {
                self.function.byte_range().contains(&name.range.start) && module.is_plain(name)
            });
        own.map(|name| name.range.clone()).filter(is_it).collect()
    }
}

impl<'a> Call<'a> {
    fn new(
        Reference { module, range, .. }: &'a Reference,
        header: &Header,
        class: Option<&str>,
    ) -> Option<Self> {
        let ends_here =
            |node: &Node| node.end_byte() == range.end || node.kind() == "generic_function";
        let mut callees = outwards(module.node(range)).take_while(ends_here);
        let list = callees.find_map(|callee| {
            let next = std::iter::successors(callee.next_sibling(), Node::next_sibling)
                .find(|next| !matches!(next.kind(), "type_arguments" | "?."))?;
            List::new(module, next)
                .filter(|_| matches!(next.kind(), "argument_list" | "arguments" | "token_tree"))
        })?;
        let is_by_class = matches!(module.qualifier(range), Qualifier::Name(before) if Some(module.text(&before)) == class || module.text(&before) == "Self");
        let passes_receiver =
            is_by_class && header.receivers > 0 && !header.list.text(0).starts_with("cls");
        Some(Self {
            module,
            list,
            receivers: passes_receiver.into(),
        })
    }

    fn rules(&self) -> &'static Parameters {
        &self.module.source.language.parameters
    }

    /// How many arguments it passes by their place. `None` if it spreads some.
    fn positional(&self) -> Option<usize> {
        let texts = self.list.texts();
        let is_spread = |text: &&str| {
            text.starts_with("...")
                || text.ends_with("...")
                || (self.rules().has_keywords && text.starts_with('*') && !text.starts_with("**"))
        };
        let is_positional = |text: &&&str| {
            keyword_of(self.rules(), text).is_none()
                && !(self.rules().has_keywords && text.starts_with("**"))
        };
        (!texts.iter().any(is_spread)).then(|| texts.iter().filter(is_positional).count())
    }

    fn place(&self) -> String {
        self.module
            .place(self.list.items.first().map_or(0, |first| first.start))
    }

    /// The position of its argument for a parameter, if it has one.
    fn argument_for(&self, header: &Header, parameter: usize) -> Result<Option<usize>, String> {
        let name = name_in(header.list.text(parameter));
        if let named @ Some(_) = self
            .list
            .texts()
            .iter()
            .position(|text| keyword_of(self.rules(), text) == Some(name))
        {
            return Ok(named);
        }
        let count = self.positional().ok_or(format!(
            "the call at {} spreads its arguments",
            self.place()
        ))?;
        let is_keyword_only = header.list.texts()[..parameter]
            .iter()
            .any(|text| text.starts_with('*'));
        let markers = header.list.texts()[..parameter]
            .iter()
            .filter(|text| **text == "/")
            .count();
        Ok((parameter + self.receivers)
            .checked_sub(header.receivers + markers)
            .filter(|at| *at < count && !is_keyword_only))
    }
}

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

/// A model may write a constant as another language does.
fn in_language(rules: &Parameters, value: &str) -> String {
    let is_text = value.len() > 3
        && value.starts_with('\'')
        && value.ends_with('\'')
        && !value.contains(['"', '\\']);
    match value.to_lowercase().as_str() {
        "true" => rules.constants[0].into(),
        "false" => rules.constants[1].into(),
        "none" | "null" | "nil" => rules.constants[2].into(),
        _ if is_text && rules.needs_type => format!("\"{}\"", &value[1..value.len() - 1]),
        _ => value.into(),
    }
}

fn type_for(rules: &Parameters, new: &NewParameter) -> Option<String> {
    let kinds = [
        ["bool", "boolean"],
        ["int", "integer"],
        ["float", "number"],
        ["str", "string"],
    ];
    let named = |written: &String| {
        kinds
            .iter()
            .position(|names| names.contains(&written.as_str()))
            .map_or(written.clone(), |at| rules.types[at].into())
    };
    let value = in_language(
        rules,
        new.default
            .as_ref()
            .or(new.passed.as_ref())
            .map_or("", String::as_str),
    );
    let kind = match () {
        () if rules.constants[..2].contains(&value.as_str()) => Some(0),
        () if value.parse::<i64>().is_ok() => Some(1),
        () if value.parse::<f64>().is_ok() => Some(2),
        () => {
            (value.starts_with('"') || (value.starts_with('\'') && !rules.needs_type)).then_some(3)
        }
    };
    new.kind
        .as_ref()
        .map(named)
        .or(kind.map(|at| rules.types[at].into()))
}

fn add(
    change: &mut Change,
    headers: &[Header],
    calls: &[Call],
    new: &NewParameter,
) -> Result<(), String> {
    ensure_name(&new.name)?;
    let name = &new.name;
    let mut place = 0;
    for header in headers {
        let rules = &header.module.source.language.parameters;
        let texts = header.list.texts();
        if header.module.occurrences(name).any(|one| {
            header.function.byte_range().contains(&one.range.start)
                && header.module.qualifier(&one.range) == Qualifier::Nothing
                && header.module.is_plain(one)
        }) {
            return Err(format!(
                "`{name}` means something else already, at {}",
                header.module.place(header.function.start_byte())
            ));
        }
        let default = new
            .default
            .as_ref()
            .filter(|_| rules.has_defaults)
            .map(|value| in_language(rules, value));
        let is_annotated = !rules.has_keywords
            || texts.iter().any(|text| text.contains(':'))
            || header.function.child_by_field_name("return_type").is_some();
        let kind = rules
            .before_type
            .filter(|_| is_annotated)
            .zip(type_for(rules, new));
        if rules.needs_type && kind.is_none() {
            return Err(format!("`{name}` needs a `type`"));
        }
        let has_body = header.function.child_by_field_name("body").is_some();
        let optional = if default.is_some() && !has_body {
            "?"
        } else {
            ""
        };
        let sign = if kind.is_none() && rules.has_keywords {
            "="
        } else {
            " = "
        };
        let kind = kind
            .map(|(before, kind)| format!("{before}{kind}"))
            .unwrap_or_default();
        let ending = default
            .as_ref()
            .filter(|_| has_body)
            .map(|value| format!("{sign}{value}"))
            .unwrap_or_default();
        let comes_after = |text: &&str| match rules.has_keywords {
            true => {
                text.starts_with("**")
                    || (default.is_none() && (text.contains('=') || text.starts_with('*')))
            }
            false => {
                is_variadic(text)
                    || (default.is_none() && (text.contains("?:") || text.contains(" = ")))
            }
        };
        let at = texts.iter().position(comes_after).unwrap_or(texts.len());
        header
            .list
            .insert(change, at, &format!("{name}{optional}{kind}{ending}"));
        place = at - header.receivers;
    }
    for call in calls {
        let rules = call.rules();
        let passed = new
            .passed
            .as_ref()
            .filter(|_| new.callers.covers(&call.module.path));
        let position = place + call.receivers;
        let is_displacing = call.positional().is_some_and(|count| count > position)
            && (!rules.has_keywords || new.default.is_none());
        let Some(value) = passed.or(new
            .default
            .as_ref()
            .filter(|_| !rules.has_defaults || is_displacing))
        else {
            if new.default.is_none() {
                return Err(format!(
                    "`{name}` needs a `default`, or a value for callers to pass"
                ));
            }
            continue;
        };
        let value = in_language(rules, value);
        if rules.has_keywords && !is_displacing {
            let texts = call.list.texts();
            call.list.insert(
                change,
                texts
                    .iter()
                    .position(|text| text.starts_with("**"))
                    .unwrap_or(texts.len()),
                &format!("{name}={value}"),
            );
            continue;
        }
        let count = call.positional().ok_or(format!(
            "the call at {} spreads its arguments",
            call.place()
        ))?;
        if count < position && !rules.has_defaults {
            return Err(format!(
                "the call at {} does not list its arguments",
                call.place()
            ));
        }
        call.list.insert(
            change,
            position.min(count),
            &format!(
                "{}{value}",
                "undefined, ".repeat(position.saturating_sub(count))
            ),
        );
    }
    Ok(())
}

fn remove(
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

fn rename(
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
fn reorder(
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
