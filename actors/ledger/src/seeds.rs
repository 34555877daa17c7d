//! The two files that people own, as they are first written.

use crate::handoff::document;
use serde_json::json;
use smallcode_protocol::small::{Artifact, acceptable};

pub(crate) fn intent(intent: &str) -> String {
    let intent =
        Some(acceptable(intent, Artifact::Intent)).filter(|intent| !intent.trim().is_empty());
    let scope = json!({"include": [], "exclude": []});
    document(
        Artifact::Intent,
        &json!({"intent": intent.as_deref().unwrap_or(DEFAULT_INTENT), "scope": scope, "success_criteria": []}),
    )
}

pub(crate) const DEFAULT_INTENT: &str = "Complete the tasks in the plan.";
pub(crate) const DEFAULT_RULE: &str = "Never weaken a test to make a check pass.";

pub(crate) fn constraints() -> String {
    format!(
        "{}constraints:\n  - id: honest-checks\n    rule: {DEFAULT_RULE}\n    severity: error\n",
        Artifact::Constraints.header()
    )
}
