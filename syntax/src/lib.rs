//! What source files contain: definitions, calls and syntax errors.

mod outline;
mod symbols;

pub use outline::{Heading, outline};
pub use symbols::{Definition, Symbols, Use, symbols};

use std::ops::ControlFlow;
use std::time::{Duration, Instant};
use tree_sitter::{Language, Node, ParseOptions, Parser, Tree};

/// Error recovery can take very long on text that is far from the grammar.
const PARSE_DEADLINE: Duration = Duration::from_secs(2);

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn language(path: &str) -> Option<Language> {
    Some(match extension(path) {
        "rs" => tree_sitter_rust::LANGUAGE.into(),
        "py" | "pyi" => tree_sitter_python::LANGUAGE.into(),
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "go" => tree_sitter_go::LANGUAGE.into(),
        "java" => tree_sitter_java::LANGUAGE.into(),
        "c" => tree_sitter_c::LANGUAGE.into(),
        "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => tree_sitter_cpp::LANGUAGE.into(),
        _ => return None,
    })
}

fn parse(path: &str, source: &[u8]) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language(path)?).ok()?;
    let started = Instant::now();
    let mut patient = |_: &tree_sitter::ParseState| {
        if started.elapsed() < PARSE_DEADLINE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut patient);
    parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))
}

/// The line, from 1, of the first syntax error. `None` also for a language that is not known.
pub fn first_error(path: &str, source: &[u8]) -> Option<usize> {
    if extension(path) == "json" {
        return serde_json::from_slice::<serde_json::Value>(source).err().map(|error| error.line().max(1));
    }
    let tree = parse(path, source)?;
    let mut node = Some(tree.root_node()).filter(Node::has_error)?;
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
        assert_eq!(first_error("a.rs", b"fn a() {}\nfn b() { let = ; }\n"), Some(2));
        assert_eq!(first_error("a.json", b"{\n\"a\": }"), Some(2));
        assert_eq!((first_error("a.py", b"x = 1\n"), first_error("a.txt", b"((")), (None, None));
    }
}
