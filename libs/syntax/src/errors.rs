//! Where a file stops making sense.

use crate::tree::parse;
use smallcode_languages::language_of;
use smallcode_languages::{Language, extension};
use tree_sitter::Node;

/// The line, from 1, of the first syntax error. `None` also for a format that is not known.
pub fn first_error(path: &str, source: &[u8]) -> Option<usize> {
    let text = &*encoding_rs::UTF_8.decode(source).0;
    match extension(path) {
        "json" | "ipynb" => serde_json::from_str::<serde_json::Value>(text)
            .err()
            .map(|error| error.line().max(1)),
        "yml" | "yaml" => smallcode_protocol::yaml::parse(text)
            .err()
            .map(|error| error.line.max(1)),
        "toml" => {
            let at = toml::de::DeTable::parse(text)
                .err()?
                .span()
                .map_or(0, |span| span.start);
            Some(text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1)
        }
        _ => {
            let language = language_of(path)?;
            certain_error(language, parse(language, source)?.root_node())
        }
    }
}

/// Most grammars stumble over some valid code, and recover close by. The compiler is the judge of that.
pub(crate) fn certain_error(language: &Language, root: Node) -> Option<usize> {
    let line = error_line(root)?;

    (language.has_exact_grammar || root.is_error() || !is_balanced(root)).then_some(line)
}

/// Whether each bracket that opens in it closes too.
fn is_balanced(node: Node) -> bool {
    let mut open = 0;
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        match node.kind() {
            _ if node.is_missing() => {}
            "(" | "[" | "{" | "${" => open += 1,
            ")" | "]" | "}" => open -= 1,
            _ => pending.extend(node.children(&mut node.walk())),
        }
    }
    open == 0
}

pub(crate) fn error_line(root: Node) -> Option<usize> {
    let mut node = Some(root).filter(Node::has_error)?;
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    Some(node.start_position().row + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_placed() {
        assert_eq!(
            first_error("a.rs", b"fn a() {}\nfn b() { let a = (1; }\n"),
            Some(2)
        );
        assert_eq!(
            first_error("a.tsx", b"const a = <p>Terms & privacy</p>;\n"),
            None
        );
        assert_eq!(
            first_error(
                "a.c",
                b"void f(va_list ap) { g(va_arg(ap, const char *)); }\n"
            ),
            None
        );
        assert_eq!(first_error("a.json", b"{\n\"a\": }"), Some(2));
        assert_eq!(first_error("a.toml", b"a = 1\nb = = 2\n"), Some(2));
        assert_eq!(first_error("a.yml", b"a: 1\nb: c: d\n"), Some(2));
        assert_eq!(
            (first_error("a.py", b"x = 1\n"), first_error("a.txt", b"((")),
            (None, None)
        );
    }
}
