//! What a Python function says before its code.

use crate::tree::outwards;
use crate::{Item, Source};
use std::ops::Range;
use tree_sitter::Node;

const SUMMARY_LINES: usize = 4;

/// Whether it only spells out text, and so does nothing as a statement.
fn is_text(node: Node) -> bool {
    let mut cursor = node.walk();
    let mut parts = node.named_children(&mut cursor);
    match node.kind() {
        "string" => parts.all(|part| part.kind() != "interpolation"),
        "expression_statement" | "concatenated_string" | "binary_operator" => {
            parts.all(|part| part.is_extra() || is_text(part))
        }
        _ => false,
    }
}

impl Source {
    /// The docstring, and the bare strings that follow it.
    pub fn leading_strings(&self, item: &Item) -> Option<Range<usize>> {
        let body = item.body.as_ref()?;
        let inner = self
            .root()
            .descendant_for_byte_range(body.start, body.end)?;
        let block = outwards(inner).find(|node| node.kind() == "block")?;
        let strings: Vec<_> = block
            .named_children(&mut block.walk())
            .skip_while(Node::is_extra)
            .take_while(|statement| is_text(*statement))
            .collect();
        Some(strings.first()?.start_byte()..strings.last()?.end_byte())
    }

    /// The docstring's first sentence, in one line. A model that is given half a sentence goes on with it.
    pub fn summary(&self, docstring: &Range<usize>) -> String {
        let quoted = self.slice(docstring).trim_start_matches(['r', 'u']);
        let text = quoted.trim_matches(['"', '\'']).trim();
        let lines = text.lines().map(str::trim).take(SUMMARY_LINES);
        let paragraph: Vec<_> = lines
            .take_while(|line| !line.is_empty() && !line.starts_with(">>>"))
            .collect();
        let mut summary = paragraph.join(" ");
        if let Some(stop) = summary.find(". ") {
            summary.truncate(stop + 1);
        }
        summary
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(body: &str) -> Source {
        let python = smallcode_languages::language_of("a.py").unwrap();
        Source::parse(python, format!("def f():\n    {body}\n")).unwrap()
    }

    #[test]
    fn a_summary_is_a_whole_sentence() {
        for docstring in [
            "'Halves a number.'",
            "'''\n    Halves a\n    number. It rounds\n    down.'''",
            "'''Halves a number.\n\n    It rounds down.'''",
            "r'''Halves\n    a number.\n    >>> f()\n    '''",
        ] {
            let source = function(docstring);
            let range = source.items[0].docstring.as_ref().unwrap();
            assert_eq!(source.summary(range), "Halves a number.");
        }
    }

    #[test]
    fn leading_strings_end_at_the_first_statement_that_acts() {
        for (strings, code) in [
            ("'a'", ""),
            ("'a'\n    'b' + 'c'", "\n    return 'd'"),
            ("'a' \\\n    'b'", "\n    f'{g()}'"),
        ] {
            let source = function(&format!("{strings}{code}"));
            let range = source.leading_strings(&source.items[0]).unwrap();
            assert_eq!(source.slice(&range), strings);
        }
    }
}
