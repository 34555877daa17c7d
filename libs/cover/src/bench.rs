//! One file under test: where its tests go, in what style, and how they are run.

use smallcode_syntax::Source;
use std::collections::BTreeMap;

pub struct Bench {
    pub path: String,
    pub source: Source,
    pub test_path: String,
    /// What that file holds, if it exists.
    pub tests: Option<String>,
    pub probe_path: String,
    /// Commands that may run the probe, the quickest first.
    pub runners: Vec<Vec<String>>,
    /// The functions that a test file names, each with the shortest test that does.
    pub(crate) examples: BTreeMap<String, Option<String>>,
    pub(crate) style: Style,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Framework {
    /// pytest, or the language's own.
    #[default]
    Usual,
    Unittest,
    Vitest,
    Jest,
    Node,
}

#[derive(Default)]
pub(crate) struct Style {
    pub(crate) framework: Framework,
    /// What a test imports the file as.
    pub(crate) module: String,
}

pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rfind('/')
        .map_or(("", path), |at| path.split_at(at + 1))
}

pub(crate) fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or_default()
}
