//! How the shell reads the text at one place.

use crate::script::{Script, descendants, outwards};
use tree_sitter::Node;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    Single,
    /// In double quotes, or in a here-document that expands variables.
    Double,
    /// In a quoted here-document, where nothing expands.
    Verbatim,
    Comment,
}

impl Script {
    pub fn quoting_at(&self, byte: usize) -> Quoting {
        let innermost = self.root().descendant_for_byte_range(byte, byte + 1);
        for node in innermost.into_iter().flat_map(outwards) {
            match node.kind() {
                "raw_string" => return Quoting::Single,
                "string" => return Quoting::Double,
                "comment" => return Quoting::Comment,
                "command_substitution" => break,
                "heredoc_body" => return self.quoting_of_document(node, byte),
                _ => {}
            }
        }
        Quoting::Bare
    }

    fn quoting_of_document(&self, body: Node, byte: usize) -> Quoting {
        let mut earlier = std::iter::successors(body.prev_sibling(), Node::prev_sibling);
        let start = earlier.find(|node| node.kind() == "heredoc_start");
        if !start.is_some_and(|start| self.written(start).contains(['\'', '"', '\\'])) {
            return Quoting::Double;
        }
        let statement = body.parent().and_then(|redirect| redirect.parent());
        let before = statement
            .into_iter()
            .flat_map(descendants)
            .filter(|node| node.end_byte() <= body.start_byte());
        let reader = before.filter(|node| node.kind() == "command").last();
        if reader.is_some_and(|reader| self.command(reader).starts_shell()) {
            // The shell that reads the document has quotes of its own in it.
            return Script::parse(self.written(body)).quoting_at(byte - body.start_byte());
        }
        Quoting::Verbatim
    }
}
