//! The items of a chore, as the ledger stores them.

use serde::{Deserialize, Serialize};

/// The items of a chore, as they were found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// A digest of the chore's `each`.
    source: String,
    items: Vec<String>,
    /// Completed items that were not found again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kept: Vec<String>,
    /// What was found and could not become a task, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<String>,
}

/// SMALL stores no `http://`, and may add a space to a long word.
fn stored(item: &str) -> String {
    item.replace('%', "%25").replace("http:", "http%3A")
}

fn restored(item: &str) -> String {
    item.trim().replace("http%3A", "http:").replace("%25", "%")
}

impl Listing {
    pub fn new(source: String, items: &[String], kept: &[String]) -> Self {
        let store = |items: &[String]| items.iter().map(|item| stored(item)).collect();
        Self {
            source,
            items: store(items),
            kept: store(kept),
            left_out: None,
        }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn found(&self) -> impl Iterator<Item = String> {
        self.items.iter().map(|item| restored(item))
    }

    pub fn kept(&self) -> impl Iterator<Item = String> {
        self.kept.iter().map(|item| restored(item))
    }
}
