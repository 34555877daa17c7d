//! A rewrite that two landed fixes of one rule have in common, found on their syntax trees.

use crate::finding::Finding;
use crate::fix::Fix;
use crate::guards::sound;
use smallcode_languages::Language;
use smallcode_protocol::mending::{Example, FixSource};
use smallcode_protocol::words::names;
use smallcode_syntax::edit::{Edit, collide, whole_lines};
use smallcode_syntax::{Source, descendants};
use std::collections::BTreeSet;
use tree_sitter::Node;

/// These mean one thing, so no other code can stand in for them.
const CONSTANTS: [&str; 7] = [
    "none",
    "true",
    "false",
    "null",
    "nil",
    "undefined",
    "boolean_literal",
];

#[derive(Debug, PartialEq)]
pub struct Pattern {
    shape: Shape,
    template: Vec<Part>,
}

/// What a node must look like.
#[derive(Debug, PartialEq)]
enum Shape {
    /// Any code. The fix carries it over.
    Hole(usize),
    Word(String),
    Node(u16, Vec<Shape>),
}

#[derive(Debug, PartialEq)]
enum Part {
    Hole(usize),
    Text(String),
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

fn is_leaf(node: Node) -> bool {
    node.child_count() == 0
        || node.kind().ends_with("string")
        || node.kind().ends_with("string_literal")
}

/// The smallest nodes that hold all the difference, and each pair around them, from the smallest.
fn differing<'a>(before: &'a Source, after: &'a Source) -> Vec<(Node<'a>, Node<'a>)> {
    let mut pairs = vec![(before.root(), after.root())];
    while let Some((old, new)) = pairs.last().copied().filter(|(old, new)| {
        old.kind_id() == new.kind_id() && old.child_count() == new.child_count() && !is_leaf(*old)
    }) {
        let mut changed = children(old)
            .into_iter()
            .zip(children(new))
            .filter(|(old, new)| before.written(*old) != after.written(*new));
        match (changed.next(), changed.next()) {
            (Some(only), None) if only.0.is_named() && only.1.is_named() => pairs.push(only),
            _ => break,
        }
    }
    pairs.into_iter().skip(1).rev().collect()
}

impl Pattern {
    /// The fix with holes for the code that it carries over.
    fn of_example(example: &Example, language: &'static Language) -> Option<Self> {
        let before = Source::parse(language, example.before.clone())?;
        let after = Source::parse(language, example.after.clone())?;
        let pairs = differing(&before, &after)
            .into_iter()
            .filter(|(old, new)| !old.has_error() && !new.has_error());
        let mut patterns = pairs.map(|(old, new)| Self::between((&before, old), (&after, new)));
        // A bare hole would fit anything.
        patterns.find(|pattern| matches!(pattern.shape, Shape::Node(..)))
    }

    fn between((before, old): (&Source, Node), (after, new): (&Source, Node)) -> Self {
        let is_code = |node: &Node| node.is_named() && !CONSTANTS.contains(&node.kind());
        let carried: BTreeSet<_> = descendants(new, is_leaf)
            .filter(is_code)
            .map(|node| after.written(node))
            .collect();
        let mut holes = Vec::new();
        let shape = shape_of(
            before,
            old,
            &|node| is_code(&node) && carried.contains(before.written(node)),
            &mut holes,
        );
        let hole_of = |node: Node| {
            holes
                .iter()
                .position(|text| node.is_named() && *text == after.written(node))
        };
        let mut template = Vec::new();
        let mut done = new.start_byte();
        for node in descendants(new, |node| is_leaf(node) || hole_of(node).is_some()) {
            if let Some(hole) = hole_of(node).filter(|_| node.start_byte() >= done) {
                template.extend([
                    Part::Text(after.text[done..node.start_byte()].into()),
                    Part::Hole(hole),
                ]);
                done = node.end_byte();
            }
        }
        template.push(Part::Text(after.text[done..new.end_byte()].into()));
        let indentation = after.indentation_at(new.start_byte());
        for part in &mut template {
            if let Part::Text(text) = part {
                *text = text.replace(&format!("\n{indentation}"), "\n");
            }
        }
        Self { shape, template }
    }

    /// Those that at least two of the examples share, and that no other contradicts.
    pub fn learnt(examples: &[Example], language: &'static Language) -> Vec<Self> {
        let mut all: Vec<_> = examples
            .iter()
            .filter_map(|example| Self::of_example(example, language))
            .collect();
        let mut learnt = Vec::new();
        while let Some(pattern) = all.pop() {
            let alike: Vec<_> = all
                .extract_if(.., |other| other.shape == pattern.shape)
                .collect();
            if !alike.is_empty() && alike.iter().all(|other| *other == pattern) {
                learnt.push(pattern);
            }
        }
        learnt
    }

    /// Its fix for the finding, if some code there has its shape.
    pub fn fix(&self, finding: &Finding, source: &Source) -> Option<Fix> {
        let statement = source.statement_at(finding.diagnostic.line)?;
        let around = source
            .root()
            .descendant_for_byte_range(statement.start, statement.end.saturating_sub(1))?;
        let lines = whole_lines(&source.text, &finding.range);
        let is_elsewhere = |node: Node| !collide(&node.byte_range(), &lines);
        let matches = descendants(around, is_elsewhere)
            .filter(|node| lines.contains(&node.start_byte()))
            .filter_map(|node| {
                let mut bound = Vec::new();
                self.shape
                    .fits(source, node, &mut bound)
                    .then_some((node, bound))
            });
        let (node, bound) =
            matches.min_by_key(|(node, _)| node.start_byte().abs_diff(finding.range.start))?;
        let edit = Edit {
            range: node.byte_range(),
            text: self.filled(source, node, &bound),
        };
        let mut fix = Fix::new(finding, FixSource::Pattern, vec![edit], &source.text);
        fix.scope = statement;
        sound(source, &mut fix).ok()?;
        Some(fix)
    }

    fn filled(&self, source: &Source, node: Node, bound: &[Node]) -> String {
        let ending = if source.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let margin = source.indentation_at(node.start_byte());
        let mut text = String::new();
        for part in &self.template {
            match part {
                Part::Text(words) => text += &words.replace('\n', &format!("{ending}{margin}")),
                Part::Hole(hole) => {
                    let code = bound[*hole];
                    let line = text.rsplit_once('\n').map_or(margin, |(_, line)| line);
                    let new_margin = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
                    text += &source.written(code).replace(
                        &format!("\n{}", source.indentation_at(code.start_byte())),
                        &new_margin,
                    );
                }
            }
        }
        text
    }
}

fn shape_of<'a>(
    source: &'a Source,
    node: Node,
    is_carried: &dyn Fn(Node) -> bool,
    holes: &mut Vec<&'a str>,
) -> Shape {
    let text = source.written(node);
    if is_carried(node) {
        if !holes.contains(&text) {
            holes.push(text);
        }
        return Shape::Hole(
            holes
                .iter()
                .position(|known| *known == text)
                .unwrap_or_default(),
        );
    }
    if is_leaf(node) {
        return Shape::Word(text.into());
    }
    Shape::Node(
        node.kind_id(),
        children(node)
            .into_iter()
            .map(|child| shape_of(source, child, is_carried, holes))
            .collect(),
    )
}

impl Shape {
    fn fits<'a>(&self, source: &Source, node: Node<'a>, bound: &mut Vec<Node<'a>>) -> bool {
        match self {
            Self::Hole(hole) => match bound.get(*hole) {
                Some(earlier) => source.written(*earlier) == source.written(node),
                None => {
                    bound.push(node);
                    node.is_named() && !node.is_extra()
                }
            },
            Self::Word(word) => source.written(node) == word,
            Self::Node(kind, parts) => {
                node.kind_id() == *kind
                    && children(node).len() == parts.len()
                    && parts
                        .iter()
                        .zip(children(node))
                        .all(|(part, child)| part.fits(source, child, bound))
            }
        }
    }
}

/// The one that shares the most words with the code.
pub fn nearest_example<'a>(examples: &'a [Example], code: &str) -> Option<&'a Example> {
    let words: BTreeSet<_> = names(code).collect();
    examples.iter().max_by_key(|example| {
        let own: BTreeSet<_> = names(&example.before).collect();
        1000 * own.intersection(&words).count() / own.union(&words).count().max(1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::findings;
    use smallcode_output::Diagnostic;
    use smallcode_syntax::edit::applied;

    /// The file, with its second line mended as the examples teach.
    fn mended(path: &str, examples: &[(&str, &str)], file: &str) -> Option<String> {
        let language = smallcode_languages::language_of(path).unwrap();
        let example = |(before, after): &(&str, &str)| Example {
            rule: "R".into(),
            before: format!("{before}\n"),
            after: format!("{after}\n"),
        };
        let patterns = Pattern::learnt(&examples.iter().map(example).collect::<Vec<_>>(), language);
        let found = findings(&[Diagnostic::new(path, 2, "R", "wrong")], file);
        let fix = patterns
            .first()?
            .fix(&found[0], &Source::parse(language, file.into()).unwrap())?;
        Some(applied(file, &fix.edits))
    }

    const KEYS: [(&str, &str); 2] = [
        ("return a in b.keys()", "return a in b"),
        ("x = [k for k in self.t.keys()]", "x = [k for k in self.t]"),
    ];
    const FILE: &str = "def f(g):\n    print(1 in g(2).keys())\n";

    #[test]
    fn two_fixes_give_a_pattern_and_one_does_not() {
        assert_eq!(
            mended("a.py", &KEYS, FILE).unwrap(),
            "def f(g):\n    print(1 in g(2))\n"
        );
        assert_eq!(mended("a.py", &KEYS[..1], FILE), None);
        assert_eq!(
            mended("a.py", &KEYS, "def f(g):\n    print(1 in g.values())\n"),
            None
        );
    }

    #[test]
    fn fixes_that_disagree_give_none() {
        let raises = [
            ("raise A(1)", "raise A(1) from None"),
            ("raise B", "raise B from None"),
            ("raise C", "raise C from e"),
        ];
        let file = "def f():\n    raise KeyError(\n        3)\n";
        assert_eq!(
            mended("a.py", &raises[..2], file).unwrap(),
            "def f():\n    raise KeyError(\n        3) from None\n"
        );
        assert_eq!(mended("a.py", &raises, file), None);
    }

    #[test]
    fn a_pattern_that_needs_a_name_is_not_used_where_that_is_missing() {
        let raises = [
            ("raise A(1)", "raise A(1) from e"),
            ("raise B", "raise B from e"),
        ];
        assert_eq!(
            mended("a.py", &raises, "def f():\n    raise KeyError\n"),
            None
        );
    }

    #[test]
    fn patterns_serve_languages_with_braces() {
        let lengths = [
            ("if a.len() == 0 { b() }", "if a.is_empty() { b() }"),
            ("let x = c.d.len() == 0;", "let x = c.d.is_empty();"),
        ];
        assert_eq!(
            mended("a.rs", &lengths, "fn f() {\n    g(h[1].len() == 0);\n}\n").unwrap(),
            "fn f() {\n    g(h[1].is_empty());\n}\n"
        );
    }
}
