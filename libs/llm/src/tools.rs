//! The tools that a worker offers, in each form that a model may be shown.

use serde_json::{Map, Value, json};
use std::sync::LazyLock;

/// A tool, as a model is told of it.
pub(crate) struct Tool {
    pub(crate) name: &'static str,
    about: &'static str,
    /// Required text arguments.
    pub(crate) needs: &'static [&'static str],
    /// Optional whole numbers.
    pub(crate) numbers: &'static [&'static str],
}

const fn tool(name: &'static str, about: &'static str, needs: &'static [&'static str]) -> Tool {
    Tool {
        name,
        about,
        needs,
        numbers: &[],
    }
}

pub(crate) const TOOLS: [Tool; 11] = [
    tool(
        "memory_load",
        "Recall past decisions, gotchas and workflows.",
        &["query"],
    ),
    tool(
        "memory_remember",
        "Save a lasting fact. kind: decision, gotcha or workflow.",
        &["kind", "text"],
    ),
    tool(
        "search",
        "Find code by words, \"exact text\" or /regex/.",
        &["query"],
    ),
    tool(
        "graph_search",
        "Find a symbol's definition, callers and callees.",
        &["symbol"],
    ),
    Tool {
        numbers: &["start_line", "end_line"],
        ..tool(
            "read_file",
            "Read a file, or a range of its lines.",
            &["path"],
        )
    },
    tool("read_repo", "Map the repository. Last resort.", &[]),
    tool(
        "patch",
        "Replace old_str, which must match exactly once, with new_str.",
        &["path", "old_str", "new_str"],
    ),
    tool(
        "write_file",
        "Create a file, or replace it whole.",
        &["path", "content"],
    ),
    tool(
        "refactor",
        "Change all files at once: rename(old, new), move([names], file), add_parameter(function, name, default=, callers_pass=), remove_parameter(function, name).",
        &["operations"],
    ),
    tool("bash", "Run a command in a persistent shell.", &["command"]),
    tool(
        "finish",
        "Say that the task is done, and what changed.",
        &["summary"],
    ),
];

impl Tool {
    fn schema(&self) -> Value {
        let typed = |names: &'static [&str], kind: &'static str| {
            names.iter().map(move |name| (*name, json!({"type": kind})))
        };
        let properties: Map<_, _> = typed(self.needs, "string")
            .chain(typed(self.numbers, "integer"))
            .map(|(k, v)| (k.into(), v))
            .collect();
        json!({"type": "object", "properties": properties, "required": self.needs})
    }

    pub(crate) fn example(&self) -> Value {
        json!({"name": self.name, "arguments": self.needs.iter().map(|name| ((*name).into(), "...".into())).collect::<Map<_, _>>()})
    }
}

pub(crate) fn openai() -> &'static Value {
    static TOOLS_JSON: LazyLock<Value> = LazyLock::new(|| {
        let function = |tool: &Tool| json!({"name": tool.name, "description": tool.about, "parameters": tool.schema()});
        TOOLS
            .iter()
            .map(|tool| json!({"type": "function", "function": function(tool)}))
            .collect()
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
pub fn call_schema() -> Value {
    let one = |tool: &Tool| {
        let mut arguments = tool.schema();
        arguments["additionalProperties"] = false.into();
        let properties = json!({"name": {"const": tool.name}, "arguments": arguments});
        json!({"type": "object", "properties": properties, "required": ["name", "arguments"], "additionalProperties": false})
    };
    json!({"oneOf": TOOLS.iter().map(one).collect::<Vec<_>>()})
}

pub fn listing() -> String {
    TOOLS
        .map(|tool| {
            format!(
                "{}({}): {}",
                tool.name,
                [tool.needs, tool.numbers].concat().join(", "),
                tool.about
            )
        })
        .join("\n")
}
