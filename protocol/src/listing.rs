//! The items of a chore, as the ledger stores them.

use crate::mending::RuleCount;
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
    /// For a `mend` chore, those of each item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    diagnostics: Option<Vec<Vec<RuleCount>>>,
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
            diagnostics: None,
            left_out: None,
        }
    }

    /// Notes the diagnostics of each item that was found.
    pub fn count(&mut self, of_item: impl FnMut(String) -> Vec<RuleCount>) {
        self.diagnostics = Some(self.found().map(of_item).collect());
    }

    pub fn is_counted(&self) -> bool {
        self.diagnostics.is_some()
    }

    /// Each item with its diagnostics, if they were counted.
    pub fn diagnostics(&self) -> impl Iterator<Item = (String, Vec<RuleCount>)> {
        self.diagnostics.iter().flat_map(|counts| {
            let clean = self.kept().map(|item| (item, Vec::new()));
            self.found().zip(counts.iter().cloned()).chain(clean)
        })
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
