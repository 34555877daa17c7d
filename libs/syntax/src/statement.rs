//! Finds the statement that a line belongs to.

use crate::source::Source;
use std::ops::Range;

/// Nodes whose children are statements or definitions.
const SEQUENCES: &[&str] = &[
    "module",
    "program",
    "source_file",
    "translation_unit",
    "block",
    "statement_block",
    "statement_list",
    "compound_statement",
    "declaration_list",
    "class_body",
];

impl Source {
    /// The whole lines of the innermost statement that holds the line's first word. An `else` belongs to its `if`.
    pub fn statement_at(&self, line: usize) -> Option<Range<usize>> {
        let range = self.line(line);
        let first = range.start + self.slice(&range).find(|c: char| !c.is_whitespace())?;

        let word = self.root().descendant_for_byte_range(first, first + 1);
        let statement = std::iter::successors(word, |node| node.parent()).find(|node| {
            let is_in_sequence = node
                .parent()
                .is_some_and(|parent| SEQUENCES.contains(&parent.kind()));
            is_in_sequence && node.is_named() && !SEQUENCES.contains(&node.kind())
        })?;
        let last = statement.start_byte() + self.slice(&statement.byte_range()).trim_end().len();
        Some(
            self.line(self.line_of(statement.start_byte())).start
                ..self.line(self.line_of(last)).end,
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::Source;

    #[test]
    fn a_line_belongs_to_its_innermost_statement() {
        let python = "def f(a):\n    if a:\n        return g(\n            1)\n    else:\n        pass\n\n    h()\n";
        let go = "package a\nfunc f(a bool) {\n\tif a {\n\t\tg(1,\n\t\t\t2)\n\t} else {\n\t\th()\n\t}\n}\n";
        for (language, text, line, lines) in [
            (
                smallcode_languages::language_of("a.py").unwrap(),
                python,
                4,
                Some(3..=4),
            ),
            (
                smallcode_languages::language_of("a.py").unwrap(),
                python,
                5,
                Some(2..=6),
            ),
            (
                smallcode_languages::language_of("a.py").unwrap(),
                python,
                1,
                Some(1..=8),
            ),
            (
                smallcode_languages::language_of("a.py").unwrap(),
                python,
                7,
                None,
            ),
            (
                smallcode_languages::language_of("a.py").unwrap(),
                python,
                99,
                None,
            ),
            (
                smallcode_languages::language_of("a.go").unwrap(),
                go,
                5,
                Some(4..=5),
            ),
            (
                smallcode_languages::language_of("a.go").unwrap(),
                go,
                6,
                Some(3..=8),
            ),
        ] {
            let source = Source::parse(language, text.into()).unwrap();
            let found = source
                .statement_at(line)
                .map(|at| source.line_of(at.start)..=source.line_of(at.end - 1));
            assert_eq!(found, lines, "{line} of {text}");
        }
    }
}
