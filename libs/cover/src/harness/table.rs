//! The harness of each language.

use super::rules::Harness;
use super::{go, javascript, python, rust};
use smallcode_languages::Language;

pub(crate) fn harness_of(language: &Language) -> Option<&'static dyn Harness> {
    match language.family {
        "python" => Some(&python::Python),
        "javascript" => Some(&javascript::JavaScript),
        "go" => Some(&go::Go),
        "rust" => Some(&rust::Rust),
        _ => None,
    }
}
