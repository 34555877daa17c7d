//! The tools that a worker offers, in each form that a model may be shown, and the check of a call against them.

use super::cursor::Cursor;
use super::literal::{self, Flavor};
use serde_json::{Map, Value, json};
use smallcode_protocol::{attempt::Call, text::one_line};
use std::sync::LazyLock;

struct Tool {
    name: &'static str,
    about: &'static str,
    /// Required text arguments.
    needs: &'static [&'static str],
    /// Optional whole numbers.
    numbers: &'static [&'static str],
}

const fn tool(name: &'static str, about: &'static str, needs: &'static [&'static str]) -> Tool {
    Tool { name, about, needs, numbers: &[] }
}

const TOOLS: [Tool; 10] = [
    tool("memory_load", "Recall past decisions, gotchas and workflows.", &["query"]),
    tool("memory_remember", "Save a lasting fact. kind: decision, gotcha or workflow.", &["kind", "text"]),
    tool("search", "Find code by words, \"exact text\" or /regex/.", &["query"]),
    tool("graph_search", "Find a symbol's definition, callers and callees.", &["symbol"]),
    Tool {
        numbers: &["start_line", "end_line"],
        ..tool("read_file", "Read a file, or a range of its lines.", &["path"])
    },
    tool("read_repo", "Map the repository. Last resort.", &[]),
    tool("patch", "Replace old_str, which must match exactly once, with new_str.", &["path", "old_str", "new_str"]),
    tool("write_file", "Create a file, or replace it whole.", &["path", "content"]),
    tool("bash", "Run a command in a persistent shell.", &["command"]),
    tool("finish", "Say that the task is done, and what changed.", &["summary"]),
];

const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename"]),
    ("content", &["contents", "filetext", "text"]),
    ("command", &["cmd"]),
    ("old_str", &["oldstring", "oldtext", "old"]),
    ("new_str", &["newstring", "newtext", "new"]),
    ("query", &["pattern", "q"]),
    ("symbol", &["name", "query"]),
    ("summary", &["message", "result"]),
];

impl Tool {
    fn schema(&self) -> Value {
        let typed =
            |names: &'static [&str], kind: &'static str| names.iter().map(move |name| (*name, json!({"type": kind})));
        let properties: Map<_, _> =
            typed(self.needs, "string").chain(typed(self.numbers, "integer")).map(|(k, v)| (k.into(), v)).collect();
        json!({"type": "object", "properties": properties, "required": self.needs})
    }

    fn example(&self) -> Value {
        json!({"name": self.name, "arguments": self.needs.iter().map(|name| ((*name).into(), "...".into())).collect::<Map<_, _>>()})
    }
}

pub(crate) fn openai() -> &'static Value {
    static TOOLS_JSON: LazyLock<Value> = LazyLock::new(|| {
        let function = |tool: &Tool| json!({"name": tool.name, "description": tool.about, "parameters": tool.schema()});
        TOOLS.iter().map(|tool| json!({"type": "function", "function": function(tool)})).collect()
    });
    &TOOLS_JSON
}

pub(crate) fn anthropic() -> Value {
    TOOLS
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.about, "input_schema": tool.schema()}))
        .collect()
}

/// A schema that only a well-formed call satisfies, for constrained decoding.
pub(crate) fn call_schema() -> Value {
    let one = |tool: &Tool| {
        let mut arguments = tool.schema();
        arguments["additionalProperties"] = false.into();
        let properties = json!({"name": {"const": tool.name}, "arguments": arguments});
        json!({"type": "object", "properties": properties, "required": ["name", "arguments"], "additionalProperties": false})
    };
    json!({"oneOf": TOOLS.iter().map(one).collect::<Vec<_>>()})
}

pub(crate) fn listing() -> String {
    TOOLS
        .map(|tool| format!("{}({}): {}", tool.name, [tool.needs, tool.numbers].concat().join(", "), tool.about))
        .join("\n")
}

fn find(written: &str) -> Option<&'static Tool> {
    // Harmony and Kimi wrap the name: `functions.bash:0`, `bash<|channel|>commentary`.
    let name = written.split(['<', ':']).next()?.trim().trim_start_matches("functions.");
    TOOLS.iter().find(|tool| tool.name.eq_ignore_ascii_case(name))
}

pub(super) fn exists(name: &str) -> bool {
    find(name).is_some()
}

/// The call with proper names and types, or what to tell the model.
pub(super) fn validate(name: &str, mut written: Value) -> Result<Call, String> {
    let tool = find(name).ok_or_else(|| {
        format!("There is no tool `{}`. The tools are {}.", one_line(name, 40), TOOLS.map(|tool| tool.name).join(", "))
    })?;
    let wrong = |what: &str| format!("{} did not run: {what}. The form is {}.", tool.name, tool.example());
    // Arguments come as an object, as JSON text, or as that text encoded once more.
    for _ in 0..2 {
        if let Value::String(text) = &written {
            let mut cursor = Cursor::new(text.trim());
            let parsed = if cursor.is_done() { Some(Value::Null) } else { literal::value(&mut cursor, Flavor::Json) };
            written = parsed.filter(|_| cursor.is_done()).ok_or_else(|| wrong("its arguments are not whole JSON"))?;
        }
    }
    let bare = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let given = |name: &str| {
        let aliases = ALIASES.iter().filter(|(proper, _)| *proper == name).flat_map(|(_, aliases)| aliases.iter());
        let spelled =
            |wanted: &str| written.as_object()?.iter().find(|(key, value)| bare(key) == wanted && !value.is_null());
        spelled(&bare(name)).or_else(|| aliases.clone().find_map(|alias| spelled(alias))).map(|(_, value)| value)
    };
    let mut arguments = Map::new();
    for name in tool.needs {
        let text = match given(name) {
            Some(Value::String(text)) => text.clone(),
            Some(scalar @ (Value::Number(_) | Value::Bool(_))) => scalar.to_string(),
            Some(_) => return Err(wrong(&format!("`{name}` must be a string"))),
            None if tool.name == "finish" => String::new(),
            None => return Err(wrong(&format!("`{name}` is missing"))),
        };
        arguments.insert((*name).into(), text.into());
    }
    for name in tool.numbers {
        if let Some(number) =
            given(name).and_then(|value| value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()))
        {
            arguments.insert((*name).into(), number.into());
        }
    }
    Ok(Call { id: String::new(), name: tool.name.into(), arguments })
}
