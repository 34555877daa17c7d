//! The languages in which operations can be made.

use super::rules::Dialect;
use super::{go, javascript, python, rust};
use smallcode_languages::language_of;

pub(crate) fn dialect_of(path: &str) -> Option<&'static Dialect> {
    match language_of(path)?.family {
        "python" => Some(&python::DIALECT),
        "javascript" => Some(&javascript::DIALECT),
        "go" => Some(&go::DIALECT),
        "rust" => Some(&rust::DIALECT),
        _ => None,
    }
}
