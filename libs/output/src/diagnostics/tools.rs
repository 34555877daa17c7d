//! The JSON of ruff, mypy, pyright, ESLint, rustc and golangci-lint.

use super::diagnostic::{Diagnostic, Position, Span, ToolFix, Unit};
use super::json::{list, number, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub(super) fn read(value: &Value) -> Vec<Diagnostic> {
    let each = |entries: &Value, read: fn(&Value) -> Option<Diagnostic>| {
        list(entries).iter().filter_map(read).collect()
    };
    match value {
        _ if value[0]["messages"].is_array() => list(value).iter().flat_map(eslint).collect(),
        Value::Array(_) => each(value, ruff),
        _ if value["generalDiagnostics"].is_array() => each(&value["generalDiagnostics"], pyright),
        _ if value["Issues"].is_array() => each(&value["Issues"], golangci),
        _ if value["reason"] == "compiler-message" => Vec::from_iter(rustc(&value["message"])),
        _ if value["spans"].is_array() => Vec::from_iter(rustc(value)),
        _ => Vec::from_iter(mypy(value)),
    }
}

/// Both count from 1.
fn column(line: &Value, column: &Value, unit: Unit) -> Option<Position> {
    Some(Position::Column(
        number(line)?,
        number(column)?.checked_sub(1)?,
        unit,
    ))
}

fn offsets(start: &Value, end: &Value, unit: Unit) -> Option<Span> {
    Some([
        Position::Offset(number(start)?, unit),
        Position::Offset(number(end)?, unit),
    ])
}

fn ruff(entry: &Value) -> Option<Diagnostic> {
    // In a notebook the places are those of a cell.
    if !entry["cell"].is_null() {
        return None;
    }
    let span = |of: &Value| {
        let position = |at: &Value| column(&at["row"], &at["column"], Unit::Characters);
        Some([position(&of["location"])?, position(&of["end_location"])?])
    };
    let fix = &entry["fix"];
    let edits = list(&fix["edits"])
        .iter()
        .map(|edit| Some((span(edit)?, text(&edit["content"]).into())));
    let edits = edits
        .collect::<Option<Vec<_>>>()
        .filter(|edits| !edits.is_empty());
    let fixes = edits.map(|edits| ToolFix {
        is_safe: fix["applicability"] == "safe",
        edits,
    });
    Some(Diagnostic {
        help: text(&fix["message"]).into(),
        span: span(entry),
        fixes: Vec::from_iter(fixes),
        ..Diagnostic::new(
            entry["filename"].as_str()?,
            number(&entry["location"]["row"])?,
            text(&entry["code"]),
            text(&entry["message"]),
        )
    })
}

fn mypy(entry: &Value) -> Option<Diagnostic> {
    let line = number(&entry["line"]).filter(|_| entry["severity"] == "error")?;
    let position = |line: &Value, column: &Value| {
        Some(Position::Column(
            number(line)?,
            number(column)?,
            Unit::Bytes,
        ))
    };
    let start = position(&entry["line"], &entry["column"]);
    let end = position(&entry["end_line"], &entry["end_column"]).or(start);
    Some(Diagnostic {
        help: text(&entry["hint"]).into(),
        span: start.zip(end).map(Into::into),
        ..Diagnostic::new(
            entry["file"].as_str()?,
            line,
            text(&entry["code"]),
            text(&entry["message"]),
        )
    })
}

fn pyright(entry: &Value) -> Option<Diagnostic> {
    let position = |at: &Value| {
        Some(Position::Column(
            number(&at["line"])? + 1,
            number(&at["character"])?,
            Unit::Utf16,
        ))
    };
    let range = &entry["range"];
    let line = number(&range["start"]["line"]).filter(|_| entry["severity"] != "information")? + 1;
    Some(Diagnostic {
        is_warning: entry["severity"] == "warning",
        span: position(&range["start"])
            .zip(position(&range["end"]))
            .map(Into::into),
        ..Diagnostic::new(
            entry["file"].as_str()?,
            line,
            text(&entry["rule"]),
            text(&entry["message"]),
        )
    })
}

fn eslint(file: &Value) -> Vec<Diagnostic> {
    let fix = |fix: &Value, is_safe| {
        let span = offsets(&fix["range"][0], &fix["range"][1], Unit::Utf16)?;
        Some(ToolFix {
            is_safe,
            edits: vec![(span, text(&fix["text"]).into())],
        })
    };
    let diagnostic = |entry: &Value| {
        let start = column(&entry["line"], &entry["column"], Unit::Utf16);
        let end = column(&entry["endLine"], &entry["endColumn"], Unit::Utf16).or(start);
        let suggestions = list(&entry["suggestions"])
            .iter()
            .filter_map(|one| fix(&one["fix"], false));
        Some(Diagnostic {
            is_warning: entry["severity"] == 1,
            help: text(&entry["suggestions"][0]["desc"]).into(),
            span: start.zip(end).map(Into::into),
            fixes: fix(&entry["fix"], true)
                .into_iter()
                .chain(suggestions)
                .collect(),
            ..Diagnostic::new(
                file["filePath"].as_str()?,
                number(&entry["line"])?,
                text(&entry["ruleId"]),
                text(&entry["message"]),
            )
        })
    };
    list(&file["messages"])
        .iter()
        .filter_map(diagnostic)
        .collect()
}

fn rustc(entry: &Value) -> Option<Diagnostic> {
    let primary = list(&entry["spans"])
        .iter()
        .find(|span| span["is_primary"] == true);
    let primary = primary.filter(|_| matches!(text(&entry["level"]), "error" | "warning"))?;
    let span = |of: &Value| offsets(&of["byte_start"], &of["byte_end"], Unit::Bytes);
    let fix = |child: &Value| {
        let spans = list(&child["spans"]).iter();
        let spans: Vec<_> = spans
            .filter(|span| span["suggested_replacement"].is_string())
            .collect();
        let applicability = text(&spans.first()?["suggestion_applicability"]);
        let edit = |one: &&Value| {
            let span = span(one).filter(|_| one["file_name"] == primary["file_name"])?;
            Some((span, text(&one["suggested_replacement"]).into()))
        };
        let edits = spans.iter().map(edit).collect::<Option<_>>()?;
        (applicability != "HasPlaceholders").then_some(ToolFix {
            is_safe: applicability == "MachineApplicable",
            edits,
        })
    };
    let children = list(&entry["children"]);
    let helps = children
        .iter()
        .filter(|child| child["level"] == "help")
        .map(|child| text(&child["message"]));
    // The others are a link, and how to silence it.
    let helps = helps.filter(|help| !help.contains("://") && !help.contains("allow("));
    let help: Vec<_> = primary["label"].as_str().into_iter().chain(helps).collect();
    Some(Diagnostic {
        is_warning: entry["level"] == "warning",
        help: help.join("; "),
        span: span(primary),
        fixes: children.iter().filter_map(fix).collect(),
        ..Diagnostic::new(
            primary["file_name"].as_str()?,
            number(&primary["line_start"])?,
            text(&entry["code"]["code"]),
            text(&entry["message"]),
        )
    })
}

fn golangci(entry: &Value) -> Option<Diagnostic> {
    let edit = |edit: &Value| {
        let new = String::from_utf8(BASE64_STANDARD.decode(text(&edit["NewText"])).ok()?).ok()?;
        Some((offsets(&edit["Pos"], &edit["End"], Unit::Bytes)?, new))
    };
    // It does not say which of its fixes are safe.
    let fix = |fix: &Value| {
        let edits = list(&fix["TextEdits"])
            .iter()
            .map(edit)
            .collect::<Option<_>>()?;
        Some(ToolFix {
            is_safe: false,
            edits,
        })
    };
    let place = &entry["Pos"];
    let start = column(&place["Line"], &place["Column"], Unit::Bytes);
    let message = text(&entry["Text"]);
    let linter = text(&entry["FromLinter"]);
    // Some linters have many rules, and name each before its message.
    let rule = match message.split_once(": ") {
        Some((rule, _)) if !rule.contains(' ') => format!("{linter}/{rule}"),
        _ => linter.into(),
    };
    Some(Diagnostic {
        span: start.map(|start| [start; 2]),
        fixes: list(&entry["SuggestedFixes"])
            .iter()
            .filter_map(fix)
            .collect(),
        ..Diagnostic::new(
            place["Filename"].as_str()?,
            number(&place["Line"])?,
            &rule,
            message,
        )
    })
}
