//! Which names in a file are its locals, and what stands before a name.

use crate::module::Module;
use smallcode_protocol::words::is_name_char;
use smallcode_syntax::{Name, Role, outwards};
use std::ops::Range;
use tree_sitter::Node;

const FUNCTIONS: [&str; 13] = [
    "function_definition",
    "lambda",
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "arrow_function",
    "method_definition",
    "method_declaration",
    "func_literal",
    "function_item",
    "closure_expression",
    "function_signature",
    "function_type",
];
const PYTHON_SCOPES: [&str; 5] = [
    "class_definition",
    "list_comprehension",
    "set_comprehension",
    "dictionary_comprehension",
    "generator_expression",
];
const BLOCK_SCOPES: [&str; 14] = [
    "block",
    "statement_block",
    "for_statement",
    "for_in_statement",
    "for_expression",
    "if_statement",
    "if_expression",
    "while_expression",
    "match_arm",
    "catch_clause",
    "expression_switch_statement",
    "expression_case",
    "method_elem",
    "method_signature",
];
/// What these declare cannot be seen until they have ended.
const DECLARATIONS: [&str; 3] = ["let_declaration", "short_var_declaration", "var_spec"];

/// What a name is looked up in.
#[derive(Debug, PartialEq)]
pub(crate) enum Qualifier {
    Nothing,
    /// The name before it, as the `a` of `a.b`.
    Name(Range<usize>),
    /// Any other value, as in `f().b`.
    Value,
}

pub(crate) fn is_function(node: Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

impl Module {
    pub(crate) fn qualifier(&self, name: &Range<usize>) -> Qualifier {
        let node = self.node(name);
        let dot = outwards(node)
            .take(2)
            .find_map(|node| node.prev_sibling())
            .filter(|before| matches!(before.kind(), "." | "::" | "?." | "optional_chain"));
        let Some(dot) = dot else {
            return Qualifier::Nothing;
        };
        let before = self.source.text[..dot.start_byte()].trim_end();
        let start = before
            .trim_end_matches(|letter| is_name_char(letter) || letter == '$')
            .len();
        match &before[start..] {
            "" => Qualifier::Value,
            _ => Qualifier::Name(start..before.len()),
        }
    }

    /// Where the whole of `a.b.name` starts.
    pub(crate) fn start_of_path(&self, name: &Range<usize>) -> usize {
        match self.qualifier(name) {
            Qualifier::Name(before) => self.start_of_path(&before),
            _ => name.start,
        }
    }

    fn is_scope(&self, node: Node) -> bool {
        let others: &[&str] = if self.dialect.has_function_scopes {
            &PYTHON_SCOPES
        } else {
            &BLOCK_SCOPES
        };
        is_function(node) || others.contains(&node.kind())
    }

    /// The scope in which this name binds a local, if it does.
    fn scope_of(&self, name: &Name) -> Option<Node<'_>> {
        let node = self.node(&name.range);
        let parent = node.parent()?;
        let is_own_name = parent.child_by_field_name("name") == Some(node) && self.is_scope(parent);
        // In a Rust pattern, a capital letter starts a constant or a variant.
        let is_constant = self.dialect.separator == "::"
            && self.text(&name.range).starts_with(char::is_uppercase)
            && !parent.kind().ends_with("_item");
        let binds = name.role == Role::Bound
            && node.kind() != "type_identifier"
            && !is_constant
            && !self.is_in_import(name.range.start);
        let is_in_closure_head = outwards(node)
            .take(3)
            .any(|around| around.kind() == "closure_parameters");
        if !(binds || is_in_closure_head) || self.qualifier(&name.range) != Qualifier::Nothing {
            return None;
        }
        outwards(parent)
            .skip(is_own_name.into())
            .find(|around| self.is_scope(*around))
    }

    /// The innermost local of this name that is visible there.
    pub(crate) fn local_at(&self, at: &Range<usize>) -> Option<&Name> {
        let word = self.text(at);
        let node = self.node(at);
        let innermost = outwards(node).find(|around| self.is_scope(*around));
        let mut binders: Vec<_> = self
            .occurrences(word)
            .filter_map(|name| Some((self.scope_of(name)?, name)))
            .collect();
        binders.retain(|(scope, name)| {
            let declaration = outwards(self.node(&name.range))
                .take(4)
                .find(|around| DECLARATIONS.contains(&around.kind()));
            let is_declared = name.range == *at
                || declaration.is_none_or(|declaration| declaration.end_byte() <= at.start);
            // A class's names are not seen from within its methods.
            let is_hidden = scope.kind() == "class_definition"
                && innermost != Some(*scope)
                && name.range != *at;
            scope.byte_range().contains(&at.start) && is_declared && !is_hidden
        });
        let nearest = binders.iter().map(|(scope, _)| scope.start_byte()).max()?;
        binders.retain(|(scope, _)| scope.start_byte() == nearest);
        let is_global = |name: &Name| {
            self.node(&name.range)
                .parent()
                .is_some_and(|parent| parent.kind() == "global_statement")
        };
        if binders.iter().any(|(_, name)| is_global(name)) {
            return None;
        }
        let latest = binders
            .iter()
            .rfind(|(_, name)| name.range.start <= at.start)
            .or(binders.first());
        latest.map(|(_, name)| *name)
    }

    /// Whether the name, with nothing before it, is looked up among the file's own: it is no key, field or member's name.
    pub(crate) fn is_plain(&self, name: &Name) -> bool {
        let node = self.node(&name.range);
        let parent = node.parent().map_or("", |parent| parent.kind());
        let is_go_key = parent == "literal_element"
            && node
                .parent()
                .is_some_and(|key| key.next_sibling().is_some_and(|next| next.kind() == ":"));
        let names_member = |item: &&smallcode_syntax::Item| {
            item.owner.is_some() && item.code.contains(&name.range.start)
        };
        let is_members_name = name.role == Role::Bound
            && self
                .source
                .items
                .iter()
                .filter(names_member)
                .any(|item| self.name_of(item).as_ref() == Some(&name.range));
        let is_member = name.role == Role::Member
            && !parent.starts_with("jsx_")
            && node.kind() != "shorthand_property_identifier";
        !(is_member || is_go_key || is_members_name || parent == "enum_variant")
    }
}
