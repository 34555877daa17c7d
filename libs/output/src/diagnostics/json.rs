//! Finds the JSON among what a command has printed, and reads its fields.

use serde_json::{Deserializer, Value};

/// The values that start a line, and all the other lines.
pub(super) fn split(mut output: &str) -> (Vec<Value>, String) {
    let mut values = Vec::new();
    let mut rest = String::new();
    while let Some(line) = output.split_inclusive('\n').next() {
        let mut stream = Deserializer::from_str(output).into_iter();
        let value = line
            .starts_with(['[', '{'])
            .then(|| stream.next())
            .flatten();
        if let Some(Ok(value)) = value {
            values.push(value);
            output = &output[stream.byte_offset()..];
        } else {
            rest.push_str(line);
            output = &output[line.len()..];
        }
    }
    (values, rest)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn number(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
