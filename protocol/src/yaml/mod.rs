//! YAML as a tree with positions, read as the SMALL reference CLI reads it.
//!
//! Serde cannot say where a value stood or how it was typed (`1.10`), and diagnostics and in-place edits need both.

mod load;
mod scalar;

pub use load::{Error, parse, parse_streaming};
pub use scalar::Type;

use serde_json::Value;
use std::ops::Range;

/// A YAML value, and where it stands.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub column: usize,
    /// Bytes of the source. An alias has its own place, not its anchor's.
    pub span: Range<usize>,
    pub kind: Kind,
}

/// What a node holds.
#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(String, Type),
    List {
        items: Vec<Node>,
        flow: bool,
    },
    Map {
        pairs: Vec<(Node, Node)>,
        flow: bool,
    },
}

impl Node {
    /// A scalar's text as it was typed, whatever its type, unless it is null.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, kind) if *kind != Type::Null => Some(text),
            _ => None,
        }
    }

    /// The text of a scalar that YAML takes for a string.
    pub fn string(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, Type::String) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(_, Type::Null))
    }

    pub fn is_flow(&self) -> bool {
        matches!(
            self.kind,
            Kind::List { flow: true, .. } | Kind::Map { flow: true, .. }
        )
    }

    pub fn items(&self) -> Option<&[Node]> {
        match &self.kind {
            Kind::List { items, .. } => Some(items),
            _ => None,
        }
    }

    pub fn pairs(&self) -> Option<&[(Node, Node)]> {
        match &self.kind {
            Kind::Map { pairs, .. } => Some(pairs),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.pairs()?
            .iter()
            .find(|(name, _)| name.text() == Some(key))
            .map(|(_, value)| value)
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn items_of(&self, key: &str) -> &[Node] {
        self.get(key).and_then(Node::items).unwrap_or_default()
    }

    pub fn texts_of(&self, key: &str) -> Vec<String> {
        self.items_of(key)
            .iter()
            .filter_map(Node::text)
            .map(str::to_owned)
            .collect()
    }

    pub fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Scalar(_, Type::Null) => Value::Null,
            Kind::Scalar(text, Type::Bool) => text.eq_ignore_ascii_case("true").into(),
            Kind::Scalar(text, Type::Number) => text
                .parse()
                .map_or_else(|_| text.as_str().into(), Value::Number),
            Kind::Scalar(text, _) => text.as_str().into(),
            Kind::List { items, .. } => items.iter().map(Node::to_json).collect(),
            Kind::Map { pairs, .. } => pairs
                .iter()
                .map(|(key, value)| (key.text().unwrap_or_default(), value.to_json()))
                .collect(),
        }
    }
}

/// A value on one line that is both JSON and YAML: JSON lets through characters that YAML refuses or folds.
pub fn flow(value: &Value) -> String {
    let json = value.to_string();
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    let mut line = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                line.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => line.push(c),
        }
    }
    line
}
