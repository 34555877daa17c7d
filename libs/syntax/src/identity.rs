//! What tells a definition from others of its name.

use crate::item::{Item, Kind};
use crate::source::Source;
use crate::symbols::field;
use crate::tree::descendants;
use smallcode_protocol::words::names;
use std::ops::Range;
use tree_sitter::Node;

/// Words of a parameter or a trait that one may write or leave out.
const OPTIONAL_WORDS: [&str; 4] = ["final", "std", "core", "crate"];

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Its names, less the optional ones, and its signs that make another type.
fn essence(text: &str) -> String {
    let words = names(text)
        .filter(|word| !OPTIONAL_WORDS.contains(word) && !text.contains(&format!("'{word}")));
    let signs = text.matches(['*', '&', '[']).chain(text.matches("..."));
    words.chain(signs).collect::<Vec<_>>().join(" ")
}

impl Source {
    fn node_at(&self, range: &Range<usize>) -> Option<Node<'_>> {
        self.root()
            .named_descendant_for_byte_range(range.start, range.end)
    }

    /// The part that it plays among its namesakes: an accessor, a case of a dispatch, or the twin for one platform.
    pub fn variant(&self, item: &Item) -> Option<String> {
        let is_variant = |text: &String| {
            let called = text.split('(').next().unwrap_or_default();
            let is_marked = [".setter", ".deleter", ".register", "overload"]
                .iter()
                .any(|end| called.ends_with(end));
            is_marked || called == "#[cfg"
        };
        let marked = item
            .attributes
            .iter()
            .map(|range| squeezed(self.slice(range)))
            .find(is_variant);
        let before_name = self
            .slice(&item.header())
            .split('(')
            .next()
            .unwrap_or_default();
        let accessor = before_name
            .split_whitespace()
            .rev()
            .nth(1)
            .filter(|word| matches!(*word, "get" | "set"));
        marked.or(accessor
            .filter(|_| item.kind == Kind::Function && item.owner.is_some())
            .map(Into::into))
    }

    /// The types of its parameters, where those tell functions apart.
    pub fn overload(&self, item: &Item) -> Option<Vec<String>> {
        let list = self.node_at(
            item.parameters
                .as_ref()
                .filter(|_| self.language.has_overloads)?,
        )?;
        let type_of = |parameter: Node| {
            let own = descendants(parameter, |_| false).filter(|node| node.kind() == "identifier");
            let in_modifiers = |node: &Node| {
                node.parent()
                    .is_some_and(|parent| parent.kind().ends_with("annotation"))
            };
            let end = field(parameter, &["default_value"])
                .map_or(parameter.end_byte(), |value| value.start_byte());
            let start = descendants(parameter, |_| false)
                .find(|node| node.kind() == "modifiers")
                .map_or(parameter.start_byte(), |node| node.end_byte());
            let name = own
                .filter(|node| !in_modifiers(node) && (start..end).contains(&node.start_byte()))
                .last();
            let name = name.map_or(end..end, |name| name.byte_range());
            essence(&format!(
                "{} {}",
                &self.text[start..name.start],
                &self.text[name.end..end]
            ))
        };
        let parameters = list
            .named_children(&mut list.walk())
            .filter(|node| !node.kind().ends_with("comment"))
            .map(type_of)
            .collect::<Vec<_>>();
        Some(
            parameters
                .into_iter()
                .filter(|kind| kind != "void")
                .collect(),
        )
    }

    /// The trait of a Rust `impl` without its path, with its arguments and those of the type.
    pub fn implemented_trait(&self, block: &Item) -> Option<String> {
        let node = self.node_at(&block.code)?;
        let written = self.written(field(node, &["trait"])?);
        let (path, arguments) = written.split_once('<').unwrap_or((written, ""));
        let for_type = field(node, &["type"])
            .and_then(|kind| self.written(kind).split_once('<'))
            .map_or("", |(_, rest)| rest);
        Some(format!(
            "{} {} for {}",
            path.rsplit("::").next()?,
            essence(arguments),
            essence(for_type)
        ))
    }

    /// The names of all that stands between a type's braces: fields, variants and methods.
    pub fn member_names(&self, item: &Item) -> Vec<&str> {
        let is_body = |node: &Node| self.written(*node).starts_with('{');
        let Some(body) = self
            .node_at(&item.code)
            .and_then(|node| descendants(node, |_| false).find(is_body))
        else {
            return Vec::new();
        };
        let mut members: Vec<_> = body.named_children(&mut body.walk()).collect();
        // Java keeps an enum's methods in a list of their own.
        if let Some(rest) = members.pop_if(|last| last.kind() == "enum_body_declarations") {
            members.extend(rest.named_children(&mut rest.walk()));
        }
        let name_of = |member: Node| {
            let named =
                std::iter::successors(Some(member), |outer| field(*outer, &["declarator", "name"]))
                    .last()?;
            descendants(named, |_| false)
                .find(|node| node.kind().ends_with("identifier"))
                .map(|name| self.written(name))
        };
        members
            .into_iter()
            .filter(|member| {
                !member.kind().ends_with("_item") || field(*member, &["name"]).is_some()
            })
            .filter_map(name_of)
            .collect()
    }
}
