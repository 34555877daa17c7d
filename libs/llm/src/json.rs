//! Reads fields of a server's JSON, any of which may be missing.

use serde_json::Value;

pub(crate) fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub(crate) fn count_at(value: &Value, pointer: &str) -> Option<u64> {
    value.pointer(pointer)?.as_u64()
}

pub(crate) fn list_at<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value
        .pointer(pointer)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

/// Servers write 0 for a size that they do not know.
pub(crate) fn size_at(value: &Value, pointer: &str) -> Option<usize> {
    count_at(value, pointer)
        .filter(|size| *size > 0)
        .map(|size| size as usize)
}
