//! The places that list a function's parameters: its headers, and the arguments of its calls.

use crate::list::List;
use crate::module::Module;
use crate::references::Reference;
use crate::scope::Qualifier;
use smallcode_languages::Parameters;
use smallcode_protocol::words::{is_name_char, names};
use smallcode_syntax::outwards;
use std::ops::Range;
use tree_sitter::Node;

/// One place where the function is declared.
pub(super) struct Header<'a> {
    pub(super) module: &'a Module,
    pub(super) function: Node<'a>,
    pub(super) list: List<'a>,
    /// How many of its parameters are the receiver, which callers do not pass.
    pub(super) receivers: usize,
}

pub(super) struct Call<'a> {
    pub(super) module: &'a Module,
    pub(super) list: List<'a>,
    /// How many of its arguments are the receiver, as in `Type::method(value)`.
    pub(super) receivers: usize,
}

fn name_in(parameter: &str) -> &str {
    let is_modifier =
        |word: &&str| ["mut", "public", "private", "protected", "readonly"].contains(word);
    names(parameter)
        .find(|word| !is_modifier(word))
        .unwrap_or_default()
}

pub(super) fn is_variadic(text: &str) -> bool {
    text.starts_with('*') || text.contains("...") && !text.contains('=') && !text.contains('[')
}

/// The name that an argument is passed by.
pub(super) fn keyword_of<'a>(rules: &Parameters, argument: &'a str) -> Option<&'a str> {
    let (name, value) = argument.split_once('=').filter(|_| rules.has_keywords)?;
    (name.trim().chars().all(is_name_char) && !value.starts_with('=')).then(|| name.trim())
}

impl<'a> Header<'a> {
    pub(super) fn new(Reference { module, range, .. }: &'a Reference) -> Option<Self> {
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

    pub(super) fn position(&self, name: &str) -> Result<usize, String> {
        let known: Vec<_> = self.list.texts().into_iter().map(name_in).collect();
        known.iter().position(|one| *one == name).ok_or(format!(
            "it has no parameter `{name}`, only {}",
            known.join(", ")
        ))
    }

    /// Go lets several names share one type.
    pub(super) fn standalone(&self, at: usize) -> String {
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
    pub(super) fn uses_of(&self, at: usize) -> Vec<Range<usize>> {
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
    pub(super) fn new(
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
        let is_by_class = match module.qualifier(range) {
            Qualifier::Name(before) => [class, Some("Self")].contains(&Some(module.text(&before))),
            _ => false,
        };
        let passes_receiver =
            is_by_class && header.receivers > 0 && !header.list.text(0).starts_with("cls");
        Some(Self {
            module,
            list,
            receivers: passes_receiver.into(),
        })
    }

    pub(super) fn rules(&self) -> &'static Parameters {
        &self.module.source.language.parameters
    }

    /// How many arguments it passes by their place. `None` if it spreads some.
    pub(super) fn positional(&self) -> Option<usize> {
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

    pub(super) fn place(&self) -> String {
        self.module
            .place(self.list.items.first().map_or(0, |first| first.start))
    }

    /// The position of its argument for a parameter, if it has one.
    pub(super) fn argument_for(
        &self,
        header: &Header,
        parameter: usize,
    ) -> Result<Option<usize>, String> {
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
