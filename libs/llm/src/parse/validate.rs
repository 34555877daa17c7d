//! Checks a call against the tools, and gives it their proper names and types.

use super::cursor::Cursor;
use super::literal::{self, Flavor};
use crate::tools::{TOOLS, Tool};
use serde_json::{Map, Value};
use smallcode_protocol::{attempt::Call, text::one_line};

const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename"]),
    ("content", &["contents", "filetext", "text"]),
    ("command", &["cmd"]),
    ("old_str", &["oldstring", "oldtext", "old"]),
    ("new_str", &["newstring", "newtext", "new"]),
    ("query", &["pattern", "q"]),
    ("symbol", &["name", "query"]),
    ("summary", &["message", "result"]),
    (
        "start_line",
        &["start", "from", "fromline", "linestart", "offset"],
    ),
    ("end_line", &["end", "to", "toline", "lineend"]),
];
/// Arguments that would change what an edit means, and that no tool takes.
const UNSUPPORTED: &[(&str, &[&str], &str)] = &[
    (
        "write_file",
        &[
            "append",
            "mode",
            "insert",
            "insertline",
            "line",
            "startline",
            "endline",
            "lines",
            "range",
            "offset",
        ],
        "it only replaces a whole file. To add or change lines, use patch",
    ),
    (
        "write_file",
        &["oldstr", "oldstring", "dryrun"],
        "it only replaces a whole file, at once. To change a part, use patch",
    ),
    (
        "patch",
        &[
            "replaceall",
            "all",
            "count",
            "regex",
            "occurrence",
            "dryrun",
        ],
        "it replaces one literal match, at once. Make one call for each place",
    ),
    (
        "bash",
        &[
            "cwd",
            "workdir",
            "directory",
            "background",
            "runinbackground",
        ],
        "put that into the command, with `cd` or `&`",
    ),
];

fn find(written: &str) -> Option<&'static Tool> {
    // Harmony and Kimi wrap the name: `functions.bash:0`, `bash<|channel|>commentary`.
    let name = written
        .split(['<', ':'])
        .next()?
        .trim()
        .trim_start_matches("functions.");
    TOOLS
        .iter()
        .find(|tool| tool.name.eq_ignore_ascii_case(name))
}

pub(super) fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// Whether an argument only asks for what happens without it.
fn is_usual(value: &Value) -> bool {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_lowercase);
    [
        "false",
        "",
        ".",
        "w",
        "write",
        "overwrite",
        "replace",
        "create",
    ]
    .contains(&text.as_str())
}

fn is_json(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    [".json", ".jsonc", ".ipynb", ".webmanifest"]
        .iter()
        .any(|end| name.ends_with(end))
        || (name.starts_with('.') && name.ends_with("rc"))
}

/// The call with proper names and types, or what to tell the model.
pub(super) fn validate(name: &str, mut written: Value) -> Result<Call, String> {
    let tool = find(name).ok_or_else(|| {
        format!(
            "There is no tool `{}`. The tools are {}.",
            one_line(name, 40),
            TOOLS.map(|tool| tool.name).join(", ")
        )
    })?;
    let wrong = |what: &str| {
        format!(
            "{} did not run: {what}. The form is {}.",
            tool.name,
            tool.example()
        )
    };
    // Arguments come as an object, as JSON text, or as that text encoded once more.
    for _ in 0..2 {
        if let Value::String(text) = &written {
            let mut cursor = Cursor::new(text.trim());
            let parsed = if cursor.is_done() {
                Some(Value::Null)
            } else {
                literal::value(&mut cursor, Flavor::Json)
            };
            written = parsed
                .filter(|_| cursor.is_done())
                .ok_or_else(|| wrong("its arguments are not whole JSON"))?;
        }
    }
    let bare = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let given = |name: &str| {
        let aliases = ALIASES
            .iter()
            .filter(|(proper, _)| *proper == name)
            .flat_map(|(_, aliases)| aliases.iter());
        let spelled = |wanted: &str| {
            written
                .as_object()?
                .iter()
                .find(|(key, value)| bare(key) == wanted && !value.is_null())
        };
        spelled(&bare(name))
            .or_else(|| aliases.clone().find_map(|alias| spelled(alias)))
            .map(|(_, value)| value)
    };
    for (_, names, remedy) in UNSUPPORTED.iter().filter(|(name, ..)| *name == tool.name) {
        if let Some(name) = names
            .iter()
            .find(|name| given(name).is_some_and(|value| !is_usual(value)))
        {
            return Err(format!(
                "{} did not run, as it takes no `{name}`: {remedy}.",
                tool.name
            ));
        }
    }
    let mut arguments = Map::new();
    for name in tool.needs {
        let text = match given(name) {
            Some(Value::String(text)) => text.clone(),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
            Some(json)
                if *name == "content"
                    && given("path").and_then(Value::as_str).is_some_and(is_json) =>
            {
                format!("{json:#}\n")
            }
            Some(_) => return Err(wrong(&format!("`{name}` must be a string"))),
            None if tool.name == "finish" => String::new(),
            None => return Err(wrong(&format!("`{name}` is missing"))),
        };
        arguments.insert((*name).into(), text.into());
    }
    for name in tool.numbers {
        if let Some(number) = given(name).and_then(|value| {
            value
                .as_u64()
                .or_else(|| value.as_str()?.trim().parse().ok())
        }) {
            arguments.insert((*name).into(), number.into());
        }
    }
    if let Some(count) = given("limit")
        .and_then(Value::as_u64)
        .filter(|_| tool.name == "read_file")
    {
        let start = arguments
            .get("start_line")
            .and_then(Value::as_u64)
            .unwrap_or(1)
            .max(1);
        arguments
            .entry("end_line")
            .or_insert(start.saturating_add(count.saturating_sub(1)).into());
    }
    Ok(Call {
        id: String::new(),
        name: tool.name.into(),
        arguments,
    })
}
