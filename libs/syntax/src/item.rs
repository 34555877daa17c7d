//! One definition, and where its parts lie.

use crate::symbols::{defined_name, field, innermost};
use std::ops::Range;
use tree_sitter::Node;

const CONTAINERS: &[&str] = &[
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "class_specifier",
    "impl_item",
    "trait_item",
    "mod_item",
    "namespace_definition",
];
/// Nodes that belong to the one definition which they hold.
const WRAPPERS: &[&str] = &[
    "decorated_definition",
    "export_statement",
    "template_declaration",
    "expression_statement",
    "lexical_declaration",
    "variable_declaration",
    "field_declaration",
    "type_declaration",
    "const_declaration",
    "var_declaration",
];
const VALUES: &[&str] = &[
    "assignment",
    "assignment_expression",
    "variable_declarator",
    "field_definition",
    "public_field_definition",
    "const_spec",
    "var_spec",
    "preproc_def",
];
const ATTRIBUTES: &[&str] = &[
    "decorator",
    "attribute_item",
    "annotation",
    "marker_annotation",
];

/// What an item defines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Function,
    /// A class, an `impl` or a module, whose members are items too.
    Container,
    /// A type that is read and replaced as one piece.
    Type,
    /// A constant, a variable or a field.
    Value,
    /// A call such as `test("title", ...)`. Its title is its name.
    TestCase,
}

/// A definition in a source file. Ranges are in bytes.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub kind: Kind,
    /// The type that it is a member of.
    pub owner: Option<String>,
    /// The position of the item around it.
    pub parent: Option<usize>,
    /// The comments directly above it.
    pub comments: Vec<Range<usize>>,
    /// Decorators, attributes and annotations.
    pub attributes: Vec<Range<usize>>,
    /// From its first keyword to its end.
    pub code: Range<usize>,
    pub parameters: Option<Range<usize>>,
    pub body: Option<Range<usize>>,
    pub docstring: Option<Range<usize>>,
}

impl Item {
    /// With its comments and attributes.
    pub fn whole(&self) -> Range<usize> {
        let starts = self
            .comments
            .iter()
            .chain(&self.attributes)
            .map(|part| part.start);
        starts.min().unwrap_or(self.code.start)..self.code.end
    }

    /// All before its body.
    pub fn header(&self) -> Range<usize> {
        self.code.start..self.body.as_ref().map_or(self.code.end, |body| body.start)
    }

    /// The item that the node defines, if any. Variables count only where `in_function` is false.
    pub(crate) fn read(node: Node, text: &str, in_function: bool) -> Option<Self> {
        let (name, kind) = identify(node, text, in_function)?;
        let function = field(node, &["value", "right"])
            .filter(|_| kind == Kind::Function)
            .unwrap_or(node);
        let body = field(function, &["body"]);
        let declarator =
            std::iter::successors(Some(function), |outer| field(*outer, &["declarator"]));
        let parameters = declarator
            .filter_map(|part| field(part, &["parameters", "parameter"]))
            .next();
        let outer = outermost(node);
        let (comments, mut attributes) = parts_above(outer, text);
        let start = skip_attributes(outer, &mut attributes).unwrap_or(outer.start_byte());
        // A `#define` ends with its line break.
        let end = start + text.get(start..outer.end_byte())?.trim_end().len();
        Some(Self {
            name,
            kind,
            owner: written_owner(node, text),
            parent: None,
            comments,
            attributes,
            code: start..end,
            parameters: parameters.map(|list| list.byte_range()),
            body: body.map(|body| body.byte_range()),
            docstring: body
                .filter(|_| node.kind().ends_with("_definition"))
                .and_then(docstring),
        })
    }
}

fn identify(node: Node, text: &str, in_function: bool) -> Option<(String, Kind)> {
    let written = |name: Node| text.get(name.byte_range()).map(str::to_owned);
    if CONTAINERS.contains(&node.kind()) {
        field(node, &["body"])?;
        return Some((
            written(innermost(field(node, &["name", "type"])?)?)?,
            Kind::Container,
        ));
    }
    if let Some(name) = defined_name(node) {
        let is_callable = ["function", "method", "constructor", "macro"]
            .iter()
            .any(|word| node.kind().contains(word));
        let kind = match node.kind() {
            "const_item" | "static_item" => Kind::Value,
            kind if is_callable || kind == "pair" || VALUES.contains(&kind) => Kind::Function,
            _ => Kind::Type,
        };
        return Some((written(name)?, kind));
    }
    if VALUES.contains(&node.kind()) && !in_function {
        return Some((
            written(field(node, &["name", "left", "property"])?)?,
            Kind::Value,
        ));
    }
    Some((test_title(node, text)?.into(), Kind::TestCase))
}

fn test_title<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    let called = field(node, &["function"]).filter(|_| node.kind() == "call_expression")?;
    let arguments = field(node, &["arguments"]).filter(|list| list.named_child_count() > 1)?;
    let title = arguments
        .named_child(0)
        .filter(|title| title.kind().ends_with("string"))?;
    let is_test = text
        .get(called.byte_range())?
        .split(['.', '('])
        .take(2)
        .any(|word| matches!(word, "test" | "it"));
    text.get(title.start_byte() + 1..title.end_byte() - 1)
        .filter(|_| is_test)
}

fn outermost(mut node: Node) -> Node {
    while let Some(parent) = node
        .parent()
        .filter(|parent| WRAPPERS.contains(&parent.kind()))
    {
        let of_its_kind = parent
            .named_children(&mut parent.walk())
            .filter(|child| child.kind() == node.kind())
            .count();
        if of_its_kind > 1 {
            break;
        }
        node = parent;
    }
    node
}

/// The comments and the attributes that stand on their own lines directly above the node.
fn parts_above(node: Node, text: &str) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let mut comments = Vec::new();
    let mut attributes = Vec::new();
    let mut below = node.start_byte();
    // In Python, a comment above a block's first statement lies outside the block.
    let first = node
        .prev_named_sibling()
        .or_else(|| node.parent()?.prev_named_sibling());
    for above in std::iter::successors(first, Node::prev_named_sibling) {
        let written = text[above.byte_range()].trim_end();
        let range = above.start_byte()..above.start_byte() + written.len();
        let gap = &text[range.end..below];
        let is_adjacent = gap.trim().is_empty() && gap.matches('\n').count() <= 1;
        let starts_line = text[..range.start]
            .rsplit('\n')
            .next()
            .is_some_and(|before| before.trim().is_empty());
        let is_about_file = ["#!", "//!", "/*!"]
            .iter()
            .any(|mark| written.starts_with(mark));
        below = range.start;
        if ATTRIBUTES.contains(&above.kind()) && gap.trim().is_empty() {
            attributes.insert(0, range);
        } else if above.kind().ends_with("comment") && is_adjacent && starts_line && !is_about_file
        {
            comments.insert(0, range);
        } else {
            break;
        }
    }
    (comments, attributes)
}

/// Collects the attributes with which the node begins, and returns where the rest does.
fn skip_attributes(node: Node, attributes: &mut Vec<Range<usize>>) -> Option<usize> {
    for child in node.children(&mut node.walk()) {
        if ATTRIBUTES.contains(&child.kind()) {
            attributes.push(child.byte_range());
        } else if child.kind() == "modifiers" {
            if let Some(start) = skip_attributes(child, attributes) {
                return Some(start);
            }
        } else if !child.kind().ends_with("comment") {
            return Some(child.start_byte());
        }
    }
    None
}

/// A Go receiver, the `A` of `A::f`, or that of `A.prototype.f = ...`.
fn written_owner(node: Node, text: &str) -> Option<String> {
    if let Some(receiver) = field(node, &["receiver"]) {
        let kind = &text[field(receiver.named_child(0)?, &["type"])?.byte_range()];
        return kind
            .trim_start_matches('*')
            .split('[')
            .next()
            .map(Into::into);
    }
    let declared = text[field(node, &["declarator", "left"])?.byte_range()]
        .split('(')
        .next()?;
    let (owner, _) = declared
        .split_once(".prototype.")
        .or(declared.rsplit_once("::"))?;
    Some(owner.trim_start_matches(['*', '&', ' ']).into())
}

/// The string with which a block begins.
pub(crate) fn docstring(block: Node) -> Option<Range<usize>> {
    let first = block
        .named_children(&mut block.walk())
        .find(|child| child.kind() != "comment")?;
    let text = if first.kind() == "expression_statement" {
        first.named_child(0)?
    } else {
        first
    };
    (text.kind() == "string").then(|| first.byte_range())
}
