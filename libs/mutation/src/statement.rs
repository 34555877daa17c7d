//! A statement, as the place for a fault.

use crate::faults;
use crate::mutation::{Fault, Mutation};
use smallcode_languages::Blocks;
use smallcode_syntax::{Source, descendants, is_block, outwards};
use std::ops::Range;
use tree_sitter::Node;

/// What a planted failure says when it is run.
pub const PLANTED: &str = "planted failure";

const CASES: [&str; 4] = [
    "switch_case",
    "switch_default",
    "case_statement",
    "switch_block_statement_group",
];
/// Leaving one of these out often changes nothing, or is no small fault.
const JUMPS: [&str; 4] = ["return", "continue", "break", "pass"];

/// A statement without the blocks within it. Outside any function it is a whole declaration.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    source: &'a Source,
    node: Node<'a>,
}

fn is_in_block(node: Node) -> bool {
    let Some(parent) = node
        .parent()
        .filter(|_| node.is_named() && !node.is_extra() && !is_block(node))
    else {
        return false;
    };
    is_block(parent) || (CASES.contains(&parent.kind()) && node.kind().ends_with("statement"))
}

impl<'a> Statement<'a> {
    /// The innermost one that holds the byte, within the definition at `bounds`.
    pub fn at(source: &'a Source, byte: usize, bounds: &Range<usize>) -> Option<Self> {
        let definition = source
            .root()
            .descendant_for_byte_range(bounds.start, bounds.end)?;
        let mut around = outwards(definition.descendant_for_byte_range(byte, byte + 1)?);
        let node = around.find(|node| *node == definition || is_in_block(*node))?;
        Some(Self { source, node })
    }

    pub fn range(&self) -> Range<usize> {
        self.node.byte_range()
    }

    /// Whoever reaches a statement has reached those before it in its block.
    pub fn is_before_in_block(&self, other: &Self) -> bool {
        is_in_block(self.node)
            && self.node.parent() == other.node.parent()
            && self.range().start < other.range().start
    }

    /// A failure just before it or, for a function's header, at the start of the body. `None` outside any function.
    pub fn plant(&self) -> Option<Mutation> {
        self.preceded_by(self.source.language.failure)
    }

    /// Another statement in the place that a failure would have.
    pub fn preceded_by(&self, statement: &str) -> Option<Mutation> {
        // In Java nothing may come before a call of `super`.
        let may_follow =
            |node: &Node| is_in_block(*node) && node.kind() != "explicit_constructor_invocation";
        let place = descendants(self.node, |_| false).find(may_follow)?;
        let start = place.start_byte();
        let language = self.source.language;
        let indentation = self.source.indentation_at(start);
        let starts_line =
            self.source.line(self.source.line_of(start)).start + indentation.len() == start;
        let separator = match language.blocks {
            Blocks::Indentation if starts_line => format!("\n{indentation}"),
            Blocks::Indentation => "; ".into(),
            Blocks::Braces => " ".into(),
        };
        Some(Mutation {
            fault: Fault::Planted,
            range: start..start,
            replacement: format!("{statement}{separator}"),
        })
    }

    /// Its small faults, in the order of the text. Some may not compile.
    pub fn mutations(&self) -> Vec<Mutation> {
        self.parts()
            .flat_map(|node| faults::of(self.source, node))
            .collect()
    }

    /// Tests that pass with one of these have never seen that operand decide anything.
    pub fn ignored_operands(&self) -> Vec<Mutation> {
        self.parts()
            .filter_map(|node| faults::ignored_operand(self.source, node))
            .collect()
    }

    fn parts(&self) -> impl Iterator<Item = Node<'a>> {
        let annotations = self.source.language.annotations;
        let is_apart = move |node: Node| is_block(node) || annotations.contains(&node.kind());
        descendants(self.node, is_apart)
    }

    /// `None` for one that holds others, or only jumps.
    pub fn removal(&self) -> Option<Mutation> {
        let written = self.source.written(self.node);
        let is_simple = is_in_block(self.node) && !descendants(self.node, |_| false).any(is_block);
        let replacement = if self.source.language.blocks == Blocks::Indentation {
            "pass"
        } else {
            ""
        };
        let is_jump = JUMPS.contains(&written.trim_end_matches(';'));
        (is_simple && !is_jump).then(|| Mutation {
            fault: Fault::RemovedStatement,
            range: self.range(),
            replacement: replacement.into(),
        })
    }
}
