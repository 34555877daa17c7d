//! What a reply comes to.

use serde_json::Value;
use smallcode_protocol::attempt::Call;

pub(super) const MAX_CALLS: usize = 32;

/// The calls in a reply, and what else it says.
#[derive(Debug, Default)]
pub struct Reading {
    /// Valid calls, which have no ids yet.
    pub calls: Vec<Call>,
    /// What the model said beside them.
    pub prose: String,
    /// For the model: why something did not run.
    pub problems: Vec<String>,
}

/// A call as it was written, before its name and arguments are checked.
pub(super) struct Written {
    pub(super) name: String,
    pub(super) arguments: Value,
}
