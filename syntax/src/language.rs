//! The languages that have a grammar here.

use std::ops::ControlFlow;
use tree_sitter::{ParseOptions, Parser, Tree};

/// Error recovery can take very long on text that is far from the grammar. The parser reports after every hundred
/// steps, and counting those gives the same result on a busy machine. Real code takes about one step for two bytes.
const BYTES_PER_REPORT: usize = 10;
const LEAST_REPORTS: usize = 1000;

/// A language that can be parsed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
}

pub(crate) fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match extension(path) {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            _ => return None,
        })
    }

    /// The word that follows the opening fence of a code block.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript => "typescript",
            Self::Tsx => "tsx",
            Self::Go => "go",
            Self::Java => "java",
            Self::C => "c",
            Self::Cpp => "cpp",
        }
    }

    /// JavaScript, or a language that extends it.
    pub fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Rust => tree_sitter_rust::LANGUAGE.into(),
            Self::Python => tree_sitter_python::LANGUAGE.into(),
            Self::JavaScript => tree_sitter_javascript::LANGUAGE.into(),
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX.into(),
            Self::Go => tree_sitter_go::LANGUAGE.into(),
            Self::Java => tree_sitter_java::LANGUAGE.into(),
            Self::C => tree_sitter_c::LANGUAGE.into(),
            Self::Cpp => tree_sitter_cpp::LANGUAGE.into(),
        }
    }

    pub(crate) fn parse(self, source: &[u8]) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.grammar()).ok()?;
        let mut reports = 0..LEAST_REPORTS + source.len() / BYTES_PER_REPORT;
        let mut within_budget =
            |_: &tree_sitter::ParseState| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
        let options = ParseOptions::new().progress_callback(&mut within_budget);
        parser.parse_with_options(&mut |at, _| source.get(at..).unwrap_or_default(), None, Some(options))
    }
}
