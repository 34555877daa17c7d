//! Fields of events that their released types have no place for.

use crate::doubt::Finding;
use crate::event::Strategy;
use crate::small::Status;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The name under which a rejection is stored and printed.
pub(crate) const REJECTED: &str = "rejected";
/// A release that passed over a rejection would take the work for landed, so it must refuse the entry.
pub(crate) const REJECTED_FORMAT: u32 = 2;
/// The fields that are read back. Most entries have none, and need not be converted.
pub(crate) const STORED_FIELDS: [&str; 3] = ["findings", "listing", "node"];

/// An event's further fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Extra {
    /// Of `attempt_ended`.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// Of `landed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// Of a chore's `reopened`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<Listing>,
    /// Of `checked`, unless the command ran on the orchestrator's machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// It turns `reopened` into `rejected`.
    #[serde(skip)]
    pub rejection: Option<Rejection>,
}

/// The items of a chore, as they were found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    /// A digest of the chore's `each`.
    source: String,
    items: Vec<String>,
    /// Completed items that were not found again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    kept: Vec<String>,
}

/// A person's refusal of a task's work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rejection {
    /// The commit that reverts it, if there was anything to revert.
    pub commit: Option<String>,
}

impl Extra {
    pub fn listed(listing: Listing) -> Self {
        Self { listing: Some(listing), ..Self::default() }
    }

    pub fn rejected(commit: Option<String>) -> Self {
        Self { rejection: Some(Rejection { commit }), ..Self::default() }
    }

    /// Adds the fields to an event's JSON object.
    pub fn add_to(&self, event: &mut Value) {
        if let (Some(event), Value::Object(fields)) = (event.as_object_mut(), json!(self)) {
            event.extend(fields);
        }
        if !self.findings.is_empty() {
            event["doubts"] = self.findings.iter().map(|finding| finding.name.name()).collect();
        }
        if let Some(Rejection { commit }) = &self.rejection {
            event["event"] = REJECTED.into();
            event["format"] = REJECTED_FORMAT.into();
            event["commit"] = json!(commit);
        }
    }

    /// The status that it gives the event's task, whatever the event says.
    pub fn status(&self) -> Option<Status> {
        self.rejection.as_ref().map(|_| Status::Cancelled)
    }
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
        Self { source, items: store(items), kept: store(kept) }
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
