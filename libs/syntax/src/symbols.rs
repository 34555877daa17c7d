//! Definitions and calls from the syntax tree. The grammars share most node names, so one walk serves them all.

use crate::tree::parse;
use smallcode_languages::language_of;
use tree_sitter::Node;

const DEFINITIONS: &[&str] = &[
    "function_item",
    "function_signature_item",
    "struct_item",
    "enum_item",
    "trait_item",
    "type_item",
    "const_item",
    "static_item",
    "macro_definition",
    "function_definition",
    "class_definition",
    "function_declaration",
    "generator_function_declaration",
    "class_declaration",
    "abstract_class_declaration",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
    "interface_declaration",
    "enum_declaration",
    "record_declaration",
    "type_alias_declaration",
    "type_spec",
    "type_definition",
    "preproc_function_def",
];
const CALLS: &[&str] = &[
    "call",
    "call_expression",
    "method_invocation",
    "macro_invocation",
    "new_expression",
    "object_creation_expression",
];

/// A file's definitions and calls.
#[derive(Debug, Default)]
pub struct Symbols {
    pub definitions: Vec<Definition>,
    pub calls: Vec<Use>,
}

/// A named thing and its lines, which count from 1.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub start: usize,
    pub end: usize,
}

/// A call.
#[derive(Debug)]
pub struct Use {
    pub name: String,
    pub line: usize,
    /// The position of the innermost definition around it.
    pub within: Option<usize>,
}

/// `None` for a language that is not known.
pub fn symbols(path: &str, source: &str) -> Option<Symbols> {
    let tree = parse(language_of(path)?, source.as_bytes())?;
    let mut symbols = Symbols::default();
    let mut pending = vec![(tree.root_node(), None)];
    while let Some((node, mut within)) = pending.pop() {
        let line = node.start_position().row + 1;
        let text = |name: Node| source.get(name.byte_range()).map(str::to_owned);
        if let Some(name) = defined_name(node).and_then(text) {
            within = Some(symbols.definitions.len());
            symbols.definitions.push(Definition {
                name,
                start: line,
                end: node.end_position().row + 1,
            });
        } else if let Some(name) = called_name(node).and_then(text) {
            symbols.calls.push(Use { name, line, within });
        }
        let first = pending.len();
        pending.extend(
            node.named_children(&mut node.walk())
                .map(|child| (child, within)),
        );
        pending[first..].reverse();
    }
    Some(symbols)
}

pub(crate) fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// Follows `a.b.c`, `a::b`, `*f(x)` and `F<T>` down to the bare name.
pub(crate) fn innermost(mut node: Node) -> Option<Node> {
    while !node.kind().ends_with("identifier") || node.named_child_count() > 0 {
        let inner = field(
            node,
            &[
                "name",
                "field",
                "attribute",
                "property",
                "declarator",
                "function",
            ],
        );
        node = inner.or(node
            .named_child(0)
            .filter(|_| matches!(node.kind(), "reference_declarator" | "generic_type")))?;
    }
    Some(node)
}

pub(crate) fn defined_name(node: Node) -> Option<Node> {
    let is_function =
        |value: Node| matches!(value.kind(), "arrow_function" | "function_expression");
    let defines = match node.kind() {
        "struct_specifier" | "class_specifier" | "enum_specifier" => {
            field(node, &["body"]).is_some()
        }
        "variable_declarator"
        | "pair"
        | "assignment_expression"
        | "field_definition"
        | "public_field_definition" => field(node, &["value", "right"]).is_some_and(is_function),
        kind => DEFINITIONS.contains(&kind),
    };
    innermost(defines.then(|| field(node, &["name", "declarator", "key", "left", "property"]))??)
}

fn called_name(node: Node) -> Option<Node> {
    if CALLS.contains(&node.kind()) {
        return innermost(field(
            node,
            &["function", "name", "macro", "constructor", "type"],
        )?);
    }
    // Inside a Rust macro there are only tokens, and a call is a name directly before parentheses.
    let next = (node.kind() == "identifier").then(|| node.next_sibling())??;
    (next.kind() == "token_tree" && next.child(0)?.kind() == "(").then_some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_gives_definitions_and_callers() {
        for (path, source) in [
            ("a.rs", "fn outer() { assert!(m::inner(1)); }"),
            (
                "a.py",
                "class A:\n    def outer(self):\n        self.inner()\n",
            ),
            ("a.js", "const outer = () => lib.inner();"),
            ("a.ts", "class A { outer(): void { inner<string>(); } }"),
            ("a.go", "package a\nfunc (s *S) outer() { s.inner() }"),
            ("A.java", "class A { void outer() { this.inner(); } }"),
            ("a.c", "static char *outer(void) { return inner(); }"),
            ("a.cpp", "int A::outer() { return ns::inner(); }"),
        ] {
            let found = symbols(path, source).unwrap();
            let call = found
                .calls
                .iter()
                .find(|call| call.name == "inner")
                .expect(path);
            assert_eq!(
                found.definitions[call.within.unwrap()].name,
                "outer",
                "{path}"
            );
        }
    }
}
