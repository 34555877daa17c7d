//! Syntax trees: parsing within a bound on the work, and walking the result.

use smallcode_languages::Language;
use std::ops::ControlFlow;
use tree_sitter::{Node, ParseOptions, Parser, Tree};

/// Error recovery can take very long on text that is far from the grammar. The parser reports after every hundred
/// steps, and counting those gives the same result on a busy machine. Real code takes about one step for two bytes.
const BYTES_PER_REPORT: usize = 10;
const LEAST_REPORTS: usize = 1000;

pub(crate) fn parse(language: &Language, source: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&(language.grammar)()).ok()?;
    let mut reports = 0..LEAST_REPORTS + source.len() / BYTES_PER_REPORT;
    let mut within_budget = |_: &tree_sitter::ParseState| {
        reports
            .next()
            .map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()))
    };
    let options = ParseOptions::new().progress_callback(&mut within_budget);
    parser.parse_with_options(
        &mut |at, _| source.get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// Nodes whose children run one after the other.
const BLOCKS: [&str; 5] = [
    "block",
    "statement_block",
    "statement_list",
    "compound_statement",
    "constructor_body",
];

/// Whether its statements run one after the other, within some function or other statement.
pub fn is_block(node: Node) -> bool {
    // In Python a class has a block too, and that runs as the file loads.
    BLOCKS.contains(&node.kind())
        && node
            .parent()
            .is_none_or(|parent| parent.kind() != "class_definition")
}

/// The node and all below it, in the order of the text. It passes over what lies within a node that `is_closed`.
pub fn descendants<'a>(
    root: Node<'a>,
    is_closed: impl Fn(Node) -> bool,
) -> impl Iterator<Item = Node<'a>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        if node == root || !is_closed(node) {
            let first = pending.len();
            pending.extend(node.children(&mut node.walk()));
            pending[first..].reverse();
        }
        Some(node)
    })
}

/// The node, and each around it.
pub fn outwards(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}
