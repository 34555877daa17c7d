//! SARIF 2.1, which many checkers can write.

use super::diagnostic::{Diagnostic, Position, Span, ToolFix, Unit};
use super::json::{list, number, text};
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// `None` for any other JSON.
pub(super) fn read(log: &Value) -> Option<Vec<Diagnostic>> {
    let mut all = Vec::new();
    for run in log["runs"].as_array()? {
        all.extend(
            list(&run["results"])
                .iter()
                .filter_map(|result| diagnostic(run, result)),
        );
    }
    Some(all)
}

fn diagnostic(run: &Value, result: &Value) -> Option<Diagnostic> {
    let is_finding = result["kind"].is_null() || result["kind"] == "fail";
    if !is_finding || !list(&result["suppressions"]).is_empty() {
        return None;
    }
    let unit = if run["columnKind"] == "unicodeCodePoints" {
        Unit::Characters
    } else {
        Unit::Utf16
    };
    let place = &result["locations"][0]["physicalLocation"];
    let uri = place["artifactLocation"]["uri"].as_str()?;
    let path = percent_decode_str(uri.trim_start_matches("file://"))
        .decode_utf8()
        .ok()?;
    let edit = |one: &Value| {
        Some((
            span(&one["deletedRegion"], unit)?,
            text(&one["insertedContent"]["text"]).into(),
        ))
    };
    // SARIF cannot say that a fix is safe.
    let fix = |fix: &Value| match list(&fix["artifactChanges"]) {
        [change] if change["artifactLocation"]["uri"] == uri => Some(ToolFix {
            is_safe: false,
            edits: list(&change["replacements"])
                .iter()
                .map(edit)
                .collect::<Option<_>>()?,
        }),
        _ => None,
    };
    let rules = list(&run["tool"]["driver"]["rules"]);
    let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]);
    Some(Diagnostic {
        is_warning: result["level"] != "error",
        help: rule
            .map_or("", |rule| text(&rule["fullDescription"]["text"]))
            .into(),
        span: span(&place["region"], unit),
        fixes: list(&result["fixes"]).iter().filter_map(fix).collect(),
        ..Diagnostic::new(
            &path,
            number(&place["region"]["startLine"])?,
            text(&result["ruleId"]),
            text(&result["message"]["text"]),
        )
    })
}

fn span(region: &Value, unit: Unit) -> Option<Span> {
    for (offset, length, unit) in [
        ("byteOffset", "byteLength", Unit::Bytes),
        ("charOffset", "charLength", unit),
    ] {
        if let Some(start) = number(&region[offset]) {
            let end = start.checked_add(number(&region[length]).unwrap_or(0))?;
            return Some([Position::Offset(start, unit), Position::Offset(end, unit)]);
        }
    }
    let line = number(&region["startLine"])?;
    let column = |name: &str| number(&region[name])?.checked_sub(1);
    let end_line = number(&region["endLine"]).unwrap_or(line);
    Some([
        Position::Column(line, column("startColumn").unwrap_or(0), unit),
        Position::Column(end_line, column("endColumn").unwrap_or(usize::MAX), unit),
    ])
}
