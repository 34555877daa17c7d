//! The JSON in a reply.

use super::cursor::Cursor;
use super::literal::{self, Flavor};
use serde_json::Value;

/// The first JSON object or list in a reply, with or without a fence or words around it.
pub fn first_json(text: &str) -> Option<Value> {
    let mut cursor = Cursor::new(text);
    loop {
        cursor.take_while(|c| c != '{' && c != '[');
        if cursor.is_done() {
            return serde_json::from_str(text).ok();
        }
        if let Some(value) = literal::value(&mut cursor, Flavor::Json) {
            return Some(value);
        }
    }
}
