//! One small parser for each family of models. Each starts just after its marker.

use super::literal::{self, Flavor};
use super::{cursor::Cursor, reading::Written, validate};
use serde_json::{Map, Value};

/// Adds the calls that it read, and gives `None` if the text after the marker is not a whole call.
pub(super) type Parser = fn(&mut Cursor, &mut Vec<Written>) -> Option<()>;

pub(super) const MARKERS: &[(&str, Parser)] = &[
    ("<tool_call>", tagged),
    ("<function_call>", tagged),
    ("<function=", qwen_xml),
    ("[TOOL_CALLS]", mistral),
    ("<|python_tag|>", llama),
    ("<|channel|>", harmony),
    ("<|start|>assistant to=", harmony_recipient),
    ("<｜tool▁call▁begin｜>", deepseek),
    ("<｜DSML｜invoke name=\"", |cursor, calls| {
        invoke(cursor, calls, "｜DSML｜")
    }),
    ("<|tool_call_begin|>", kimi),
    ("<|tool_call>", gemma),
    ("<start_function_call>", gemma),
    ("<|tool_call_start|>", pythonic),
    ("<|tool_call|>", tagged),
    ("<tools>", |cursor, calls| json_calls(cursor, false, calls)),
    ("<invoke name=\"", |cursor, calls| invoke(cursor, calls, "")),
];

fn add(calls: &mut Vec<Written>, name: &str, arguments: impl Into<Value>) -> Option<()> {
    (!name.is_empty()).then(|| {
        calls.push(Written {
            name: name.into(),
            arguments: arguments.into(),
        })
    })
}

fn named_json(name: &str, cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    cursor.sees("{").then_some(())?;
    add(calls, name, literal::value(cursor, Flavor::Json)?)
}

/// `{"name": ..., "arguments": ...}`, or a list of those. Untagged JSON is data unless it is plainly a call.
fn from_json(value: &Value, tagged: bool, calls: &mut Vec<Written>) -> Option<()> {
    for item in value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
    {
        let call = item
            .get("function")
            .filter(|function| function.is_object())
            .unwrap_or(item);
        let name = call["name"].as_str()?;
        let arguments = call.get("arguments").or(call.get("parameters"));
        if !tagged
            && (arguments.is_none() || !validate::exists(name) || call.get("description").is_some())
        {
            return None;
        }
        add(calls, name, arguments.unwrap_or(call).clone())?;
    }
    Some(())
}

/// JSON values one after another, with or without separators.
pub(super) fn json_calls(
    cursor: &mut Cursor,
    tagged: bool,
    calls: &mut Vec<Written>,
) -> Option<()> {
    loop {
        from_json(&literal::value(cursor, Flavor::Json)?, tagged, calls)?;
        let _separated = cursor.eat(";") || cursor.eat(",");
        if !cursor.sees("{") {
            return Some(());
        }
    }
}

/// Hermes, Qwen and GLM share the tag, and differ in what follows.
fn tagged(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let _fenced = cursor.eat("```json") || cursor.eat("```");
    if cursor.sees("{") || cursor.sees("[") {
        json_calls(cursor, true, calls)
    } else if cursor.eat("<function=") {
        qwen_xml(cursor, calls)
    } else {
        glm(cursor, calls)
    }
}

fn qwen_xml(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let name = cursor.name();
    cursor.expect(">")?;
    if cursor.sees("{") {
        return named_json(name, cursor, calls);
    }
    let mut arguments = Map::new();
    while cursor.eat("<parameter=") {
        let key = cursor.name();
        cursor.expect(">")?;
        let value = cursor.until_followed("</parameter>", &["<parameter=", "</function>"])?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        arguments.insert(key.into(), value.strip_suffix('\n').unwrap_or(value).into());
    }
    cursor.expect("</function>")?;
    add(calls, name, arguments)
}

fn glm(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let name = cursor.name();
    if cursor.sees("{") {
        return named_json(name, cursor, calls);
    }
    let mut arguments = Map::new();
    while cursor.eat("<arg_key>") {
        let key = cursor.until("</arg_key>")?;
        cursor.expect("<arg_value>")?;
        arguments.insert(
            key.trim().into(),
            cursor
                .until_followed("</arg_value>", &["<arg_key>", "</tool_call>"])?
                .into(),
        );
    }
    cursor.expect("</tool_call>")?;
    add(calls, name, arguments)
}

fn mistral(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let name = cursor.name();
    if name.is_empty() {
        return json_calls(cursor, true, calls);
    }
    if cursor.eat("[CALL_ID]") {
        cursor.name();
    }
    cursor.eat("[ARGS]");
    named_json(name, cursor, calls)
}

fn llama(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    if cursor.sees("{") {
        json_calls(cursor, true, calls)
    } else {
        pythonic(cursor, calls)
    }
}

fn harmony(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let channel = cursor.name();
    if cursor.eat("to=") {
        return harmony_recipient(cursor, calls);
    }
    // The analysis channel is thought. If it is never closed, nothing follows it.
    if channel == "analysis" {
        cursor.until("<|end|>");
    }
    Some(())
}

pub(super) fn harmony_recipient(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let name = cursor.name();
    cursor.until("<|message|>")?;
    named_json(name, cursor, calls)
}

fn deepseek(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let mut name = cursor.name();
    cursor.expect("<｜tool▁sep｜>")?;
    if name == "function" {
        name = cursor.name();
    }
    let _fenced = cursor.eat("```json") || cursor.eat("```");
    named_json(name, cursor, calls)
}

/// MiniMax, and DeepSeek with a prefix in each tag.
fn invoke(cursor: &mut Cursor, calls: &mut Vec<Written>, prefix: &str) -> Option<()> {
    let (parameter, closer, end) = (
        format!("<{prefix}parameter name=\""),
        format!("</{prefix}parameter>"),
        format!("</{prefix}invoke>"),
    );
    let name = cursor.name();
    cursor.until(">")?;
    let mut arguments = Map::new();
    while cursor.eat(&parameter) {
        let key = cursor.name();
        cursor.until(">")?;
        arguments.insert(
            key.into(),
            cursor.until_followed(&closer, &[&parameter, &end])?.into(),
        );
    }
    cursor.expect(&end)?;
    add(calls, name, arguments)
}

fn kimi(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let name = cursor.name();
    cursor.until("<|tool_call_argument_begin|>")?;
    named_json(name, cursor, calls)
}

fn gemma(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    cursor.expect("call:")?;
    let name = cursor.name();
    add(calls, name, literal::value(cursor, Flavor::Gemma)?)
}

pub(super) fn pythonic(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    let mut call = |cursor: &mut Cursor| {
        let name = cursor.name().to_owned();
        cursor.expect("(")?;
        let mut arguments = Map::new();
        literal::separated(cursor, ")", |cursor| {
            let key = cursor.name().to_owned();
            cursor.expect("=")?;
            arguments.insert(key, literal::value(cursor, Flavor::Python)?);
            Some(())
        })?;
        add(calls, &name, arguments)
    };
    if cursor.eat("[") {
        literal::separated(cursor, "]", call)
    } else {
        call(cursor)
    }
}
