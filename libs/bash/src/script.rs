//! A parsed script.

use tree_sitter::{Node, Parser, Tree};

/// The parser recovers from errors, so any text gives a script, if one with few commands.
pub struct Script {
    pub(crate) text: String,
    tree: Tree,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .expect("the grammar fits the library");
        let tree = parser
            .parse(text, None)
            .expect("only a deadline or a missing grammar gives no tree");
        Self {
            text: text.into(),
            tree,
        }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(crate) fn written(&self, node: Node) -> &str {
        &self.text[node.byte_range()]
    }
}

/// The node and all below it, in the order of the text.
pub(crate) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        let first = pending.len();
        pending.extend(node.named_children(&mut node.walk()));
        pending[first..].reverse();
        Some(node)
    })
}

/// The node, and each around it.
pub(crate) fn outwards(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}
