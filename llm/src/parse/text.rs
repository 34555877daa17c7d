//! The part of a reply that is its answer.

use super::cursor::Cursor;
use super::literal::{self, Flavor};
use serde_json::Value;

/// The text after a leading stretch of thought, whether or not the template wrote the opening tag.
pub fn without_thinking(text: &str) -> &str {
    let opened = text.trim_start().starts_with("<think>");
    match text.split_once("</think>") {
        Some((thought, rest))
            if opened || (!thought.contains("<think>") && thought.matches("```").count() % 2 == 0) =>
        {
            rest.trim_start()
        }
        None if opened => "",
        _ => text,
    }
}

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
