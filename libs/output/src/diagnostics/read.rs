//! Tells the forms of diagnostics apart by their content.

use super::diagnostic::Diagnostic;
use super::{json, sarif, text, tools};
use std::collections::HashSet;

/// Errors and warnings alike. Paths are as the tool printed them.
pub fn all_diagnostics(output: &str) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    let (values, rest) = json::split(output);
    for value in &values {
        all.extend(sarif::read(value).unwrap_or_else(|| tools::read(value)));
    }
    if all.is_empty() {
        all = text::read(&rest);
    }
    for one in all.iter_mut().filter(|one| one.rule.is_empty()) {
        one.rule = text::rule_in(&one.message);
    }
    // cargo reports a file once for each target that builds it.
    let mut seen = HashSet::new();
    all.retain(|one| one.span.is_none() || seen.insert(format!("{one} {:?}", one.span)));
    all
}

/// Why a command failed: its errors, or its warnings if it has nothing else.
pub fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let (warnings, errors): (Vec<_>, Vec<_>) = all_diagnostics(output)
        .into_iter()
        .partition(|one| one.is_warning);
    if errors.is_empty() { warnings } else { errors }
}
