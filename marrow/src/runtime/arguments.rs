//! A prompt's arguments.

use serde_json::Value;

/// The values of a prompt's parameters, by name.
pub type Arguments<'a> = [(&'a str, Value)];

pub(super) fn argument<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a Value> {
    arguments
        .iter()
        .find(|(given, _)| *given == name)
        .map(|(_, value)| value)
}
