//! A parsed file.

use crate::errors::{certain_error, error_line};
use crate::imports::{IMPORTS, Import};
use crate::item::{Item, Kind, docstring};
use crate::names::{Name, Role};
use crate::tree::parse;
use smallcode_languages::Language;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use tree_sitter::{Node, Tree};

/// Top-level nodes that must stay above the imports.
const HEADERS: &[&str] = &[
    "package_clause",
    "package_declaration",
    "inner_attribute_item",
    "hash_bang_line",
];

const FAILING: [&str; 5] = ["raise ", "throw ", "panic", "todo!", "unimplemented!"];
const MISSING: [&str; 5] = [
    "notimplemented",
    "not implemented",
    "unimplemented",
    "todo",
    "unsupportedoperation",
];
pub(crate) const NUMBERS: &[&str] = &[
    "integer",
    "float",
    "number",
    "integer_literal",
    "int_literal",
    "float_literal",
    "decimal_integer_literal",
    "number_literal",
];

/// A file's text and its parts, each list in the order of the text. Ranges are in bytes, and lines count from 1.
#[derive(Debug)]
pub struct Source {
    pub language: &'static Language,
    pub text: String,
    pub items: Vec<Item>,
    /// Those at the top level.
    pub imports: Vec<Import>,
    /// What else the top level does.
    pub statements: Vec<Range<usize>>,
    pub names: Vec<Name>,
    pub comments: Vec<Range<usize>>,
    /// Strings and numbers.
    pub literals: Vec<Range<usize>>,
    /// The clauses that catch an exception.
    pub handlers: Vec<Range<usize>>,
    /// String literals of several lines.
    pub long_strings: Vec<Range<usize>>,
    /// Where the file's licence, docstring and package line end.
    pub header_end: usize,
    pub first_error: Option<usize>,
    line_starts: Vec<usize>,
    tree: Tree,
}

impl Source {
    /// `None` for a text too far from the language to parse.
    pub fn parse(language: &'static Language, text: String) -> Option<Self> {
        let tree = parse(language, text.as_bytes())?;
        let mut source = Self {
            language,
            line_starts: std::iter::once(0)
                .chain(text.match_indices('\n').map(|(at, _)| at + 1))
                .collect(),
            text,
            items: Vec::new(),
            imports: Vec::new(),
            statements: Vec::new(),
            names: Vec::new(),
            comments: Vec::new(),
            literals: Vec::new(),
            handlers: Vec::new(),
            long_strings: Vec::new(),
            header_end: 0,
            first_error: error_line(tree.root_node()),
            tree: tree.clone(),
        };
        source.read_tree(tree.root_node());
        source.read_top_level(tree.root_node());
        Some(source)
    }

    fn read_tree(&mut self, root: Node) {
        let mut pending = vec![(root, Role::Read, None::<usize>, false)];
        while let Some((node, role, mut parent, mut in_function)) = pending.pop() {
            let kind = node.kind();
            if kind.ends_with("comment") {
                let length = self.text[node.byte_range()].trim_end().len();
                self.comments
                    .push(node.start_byte()..node.start_byte() + length);
                continue;
            }
            if kind.ends_with("identifier") && node.named_child_count() == 0
                || kind.ends_with("identifier_pattern")
            {
                self.names.push(Name {
                    range: node.byte_range(),
                    role,
                });
                continue;
            }
            let is_string = kind.ends_with("string") || kind.ends_with("string_literal");
            if is_string && node.start_position().row < node.end_position().row {
                self.long_strings.push(node.byte_range());
            }
            if is_string || NUMBERS.contains(&kind) {
                self.literals.push(node.byte_range());
            }
            if matches!(kind, "except_clause" | "catch_clause") {
                self.handlers.push(node.byte_range());
            }
            if let Some(mut item) = Item::read(node, &self.text, in_function) {
                let container = parent
                    .map(|at| &self.items[at])
                    .filter(|around| matches!(around.kind, Kind::Container | Kind::Type));
                item.owner = item
                    .owner
                    .or(container.map(|container| container.name.clone()));
                item.parent = parent.replace(self.items.len());
                in_function = item.kind != Kind::Container;
                self.items.push(item);
            }
            in_function |= kind.ends_with("_statement")
                && !matches!(kind, "expression_statement" | "export_statement");
            in_function |= kind == "arguments" || kind == "statement_block";
            let first = pending.len();
            let mut cursor = node.walk();
            let mut has_child = cursor.goto_first_child();
            while has_child {
                let child = cursor.node();
                if child.is_named() {
                    pending.push((
                        child,
                        role.inside(kind, cursor.field_name(), child.kind()),
                        parent,
                        in_function,
                    ));
                }
                has_child = cursor.goto_next_sibling();
            }
            pending[first..].reverse();
        }
    }

    fn read_top_level(&mut self, root: Node) {
        let top_level = self.items.iter().filter(|item| item.parent.is_none());
        let wholes: BTreeMap<_, _> = top_level
            .map(|item| (item.whole().start, item.code.end))
            .collect();
        let in_item = |at: usize| {
            wholes
                .range(..=at)
                .next_back()
                .is_some_and(|(_, end)| at < *end)
        };
        let docstring = docstring(root);
        let mut in_header = true;
        for node in root.named_children(&mut root.walk()) {
            let range = node.byte_range();
            let is_require = node.kind().ends_with("declaration")
                && self.text[range.clone()]
                    .split_once('=')
                    .is_some_and(|(_, value)| value.trim().starts_with("require("));
            if IMPORTS.contains(&node.kind()) || is_require {
                self.imports
                    .push(Import::read(self.language, &self.text, range));
            } else if in_item(range.start) {
            } else if HEADERS.contains(&node.kind())
                || node.kind().ends_with("comment")
                || docstring == Some(range.clone())
            {
                if in_header {
                    self.header_end = range.start + self.text[range].trim_end().len();
                }
                continue;
            } else {
                self.statements.push(range);
            }
            in_header = false;
        }
        // `const a = require("a")` is an import, and no definition.
        for item in &mut self.items {
            if self
                .imports
                .iter()
                .any(|import| import.range.contains(&item.code.start))
            {
                item.name.clear();
            }
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    /// The line of an error that is the code's, and not just the parser's.
    pub fn certain_error(&self) -> Option<usize> {
        certain_error(self.language, self.root())
    }

    pub fn written(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }

    /// Whether a function's body is empty, or only fails with the words that say it is missing.
    pub fn is_stub(&self, item: &Item) -> bool {
        let Some(body) = item.body.as_ref().filter(|_| item.kind == Kind::Function) else {
            return false;
        };
        let start = item
            .docstring
            .as_ref()
            .map_or(body.start, |docstring| docstring.end);
        let code = self.text[start..body.end].to_lowercase();
        let lines = code.trim_matches(['{', '}']).lines().map(str::trim);
        let lines: Vec<_> = lines
            .filter(|line| !line.is_empty() && !line.starts_with(['#', '/']))
            .collect();
        match lines[..] {
            [] | ["pass" | "..."] => true,
            [line] => {
                FAILING.iter().any(|start| line.starts_with(start))
                    && MISSING.iter().any(|mark| line.contains(mark))
            }
            _ => false,
        }
    }

    pub fn slice(&self, range: &Range<usize>) -> &str {
        &self.text[range.clone()]
    }

    pub fn line_of(&self, byte: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= byte)
    }

    /// The line's bytes, with its ending.
    pub fn line(&self, line: usize) -> Range<usize> {
        let start_of = |at: usize| self.line_starts.get(at).copied().unwrap_or(self.text.len());
        start_of(line.saturating_sub(1))..start_of(line)
    }

    /// The white space with which the line of this byte begins.
    pub fn indentation_at(&self, byte: usize) -> &str {
        let line = self.slice(&self.line(self.line_of(byte)));
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// One level of indentation, if any definition shows it.
    pub fn indentation_step(&self) -> Option<&str> {
        self.items
            .iter()
            .filter(|item| item.body.is_some())
            .find_map(|item| {
                let body = item.body.as_ref()?;
                let first = body.start
                    + self
                        .slice(body)
                        .find(|c: char| c != '{' && !c.is_whitespace())?;
                let step = self
                    .indentation_at(first)
                    .strip_prefix(self.indentation_at(item.code.start))?;
                Some(step).filter(|step| !step.is_empty())
            })
    }

    /// The positions of the items directly inside `parent`, or at the top level.
    pub fn members(&self, parent: Option<usize>) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.items.len())
            .filter(move |at| self.items[*at].parent == parent && !self.items[*at].name.is_empty())
    }

    /// The position of the item, and of each around it.
    pub fn outwards(&self, item: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(item), |at| self.items[*at].parent)
    }

    /// The position of the innermost item on the line.
    pub fn item_at(&self, line: usize) -> Option<usize> {
        let line = self.line(line);
        self.items
            .iter()
            .rposition(|item| item.whole().start < line.end && line.start < item.code.end)
    }

    pub fn names_in(&self, range: &Range<usize>) -> &[Name] {
        let before = |byte: usize| self.names.partition_point(|name| name.range.start < byte);
        &self.names[before(range.start)..before(range.end)]
    }

    /// The names that an item's parameter list binds.
    pub fn parameters(&self, item: &Item) -> impl Iterator<Item = &str> {
        let names = item
            .parameters
            .as_ref()
            .map_or(&[][..], |list| self.names_in(list));
        names
            .iter()
            .filter(|name| name.role == Role::Bound)
            .map(|name| self.slice(&name.range))
    }

    /// The names that the item reads, and that neither it nor what surrounds it binds.
    fn unbound(&self, item: usize) -> Vec<&Name> {
        let around: Vec<_> = self.outwards(item).collect();
        let is_visible = |name: &&Name| {
            let holders = self
                .items
                .iter()
                .enumerate()
                .filter(|(_, other)| other.kind == Kind::Function);
            let mut holders = holders.filter(|(_, other)| other.code.contains(&name.range.start));
            holders
                .next()
                .is_none_or(|(outermost, _)| around.contains(&outermost))
        };
        let bound = self
            .names
            .iter()
            .filter(|name| name.role == Role::Bound)
            .filter(is_visible);
        let mut known: HashSet<_> = bound.map(|name| self.slice(&name.range)).collect();
        known.extend(
            self.items
                .iter()
                .filter(|other| other.owner.is_none())
                .map(|other| other.name.as_str()),
        );
        known.extend(self.imports.iter().flat_map(Import::names));
        let read = self
            .names_in(&self.items[item].code)
            .iter()
            .filter(|name| name.role == Role::Read);
        read.filter(|name| !known.contains(self.slice(&name.range)))
            .collect()
    }

    /// Whether some import brings names that cannot be known.
    fn imports_unknown_names(&self) -> bool {
        self.imports
            .iter()
            .flat_map(Import::names)
            .any(|name| name == "*")
    }

    /// The statements that would bring the names from the standard library which the item lacks.
    pub fn missing_imports(&self, item: usize) -> Vec<String> {
        let import = |name: &Name| {
            let is_qualifier = self.text[name.range.end..].starts_with('.');
            let is_qualified = [".", "::"]
                .iter()
                .any(|sign| self.text[..name.range.start].ends_with(sign));
            (self.language.standard_import)(self.slice(&name.range), is_qualifier)
                .filter(|_| !is_qualified)
        };
        let mut imports: Vec<_> = self.unbound(item).into_iter().filter_map(import).collect();
        imports.sort();
        imports.dedup();
        if self.imports_unknown_names() {
            Vec::new()
        } else {
            imports
        }
    }

    /// The names that the item reads, and that seem to exist nowhere.
    pub fn unknown_names(&self, item: usize) -> Vec<&str> {
        let unbound = self
            .unbound(item)
            .into_iter()
            .map(|name| self.slice(&name.range));
        unbound
            .filter(|name| !(self.language.may_provide)(name) && !self.imports_unknown_names())
            .collect()
    }
}

#[cfg(test)]
mod tests;
