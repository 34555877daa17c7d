//! Code as the tokens that decide what it does: without comments, docstrings, annotations and layout.

use crate::source::{NUMBERS, Source};
use std::ops::Range;
use tree_sitter::Node;

/// Nodes that mean the same as their first named child.
const TRANSPARENT: [&str; 4] = [
    "parenthesized_expression",
    "as_expression",
    "satisfies_expression",
    "non_null_expression",
];
/// Code that is nested deeper is taken as one token, so that no input can overflow the stack.
const MAX_DEPTH: usize = 120;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: String,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// A plain name, which may be a local's.
    Name,
    Number,
    Text,
    /// A keyword, an operator or a member's name.
    Other,
    /// The start or the end of a block. Where indentation marks blocks, nothing is written for these.
    BlockStart,
    BlockEnd,
    /// The start or the end of any other construct. These stand for the parentheses that are left out.
    Grouping,
}

impl Source {
    /// The tokens of the smallest construct that holds the range.
    pub fn behaviour(&self, range: &Range<usize>) -> Vec<Token> {
        let mut tokens = Vec::new();
        if let Some(node) = self
            .root()
            .descendant_for_byte_range(range.start, range.end)
        {
            self.add_tokens(node, 0, &mut tokens);
        }
        tokens
    }

    fn add_tokens(&self, node: Node, depth: usize, tokens: &mut Vec<Token>) {
        if self.changes_nothing(node) {
            return;
        }
        if let Some(token) = self.as_one_token(node, depth) {
            return tokens.push(token);
        }
        if let Some(inner) = node
            .named_child(0)
            .filter(|inner| TRANSPARENT.contains(&node.kind()) && !inner.is_extra())
        {
            return self.add_tokens(inner, depth + 1, tokens);
        }
        let first = tokens.len();
        let mut parts = 0;
        for child in node.children(&mut node.walk()) {
            let before = tokens.len();
            self.add_tokens(child, depth + 1, tokens);
            parts += usize::from(tokens.len() > before);
        }
        let (start, end) = match node.kind() {
            "block" if parts > 0 => (TokenKind::BlockStart, TokenKind::BlockEnd),
            _ if parts > 1 => (TokenKind::Grouping, TokenKind::Grouping),
            _ => return,
        };
        let start_range = tokens[first].range.clone();
        let end_range = tokens[tokens.len() - 1].range.clone();
        tokens.insert(
            first,
            Token {
                kind: start,
                text: format!("<{start:?}"),
                range: start_range,
            },
        );
        tokens.push(Token {
            kind: end,
            text: format!("{end:?}>"),
            range: end_range,
        });
    }

    fn as_one_token(&self, node: Node, depth: usize) -> Option<Token> {
        let written = self.written(node);
        let is_string = node.kind().ends_with("string") || node.kind().ends_with("string_literal");
        let holds_code = |part: Node| {
            matches!(
                part.kind(),
                "interpolation" | "template_substitution" | "string"
            )
        };
        let (kind, text) = match node.kind() {
            _ if is_string && !node.named_children(&mut node.walk()).any(holds_code) => {
                (TokenKind::Text, with_double_quotes(written))
            }
            _ if node.child_count() > 0 && depth < MAX_DEPTH => return None,
            "identifier" => (TokenKind::Name, written.into()),
            kind if NUMBERS.contains(&kind) => (TokenKind::Number, written.into()),
            _ => (TokenKind::Other, written.into()),
        };
        Some(Token {
            kind,
            text,
            range: node.byte_range(),
        })
    }

    fn changes_nothing(&self, node: Node) -> bool {
        let is_annotation =
            |node: Node| node.is_named() && self.language.annotations.contains(&node.kind());
        let next = || node.next_sibling();
        match node.kind() {
            ":" | "->" => next().is_some_and(is_annotation),
            ";" => next().is_none(),
            // A lone value's comma makes a tuple of it.
            "," => {
                next().is_some_and(|next| matches!(next.kind(), ")" | "]" | "}"))
                    && node.parent().is_some_and(|list| {
                        list.named_child_count() > 1
                            || list.kind().ends_with("list")
                            || list.kind() == "parameters"
                    })
            }
            "expression_statement" => {
                node.named_child(0)
                    .is_some_and(|first| first.kind() == "string")
                    && self
                        .items
                        .iter()
                        .any(|item| item.docstring == Some(node.byte_range()))
            }
            kind => kind.ends_with("comment") || kind == "line_continuation" || is_annotation(node),
        }
    }
}

fn with_double_quotes(string: &str) -> String {
    match string
        .strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''))
    {
        Some(inside) => format!("\"{inside}\""),
        None => string.into(),
    }
}
