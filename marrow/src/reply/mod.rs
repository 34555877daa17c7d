//! Reads what a model meant to do. What was cut off, only mused about, or is mere data never runs.

mod blocks;
mod cursor;
mod dialects;
mod literal;
mod scan;
#[cfg(test)]
mod tests;
pub mod tools;

pub use blocks::{read_blocks, unfenced};

use crate::wire::Reply;
use cursor::Cursor;
use literal::Flavor;
use serde_json::Value;
use smallcode_protocol::attempt::Call;

const MAX_CALLS: usize = 32;
const CUT_OFF: &str = "The reply was cut off by the token limit, so its last call did not run. Make a smaller change.";
const MALFORMED: &str =
    r#"A call could not be read, and did not run. The form is {"name": "read_file", "arguments": {"path": "a.txt"}}."#;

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
struct Written {
    name: String,
    arguments: Value,
}

pub fn read_calls(reply: &Reply) -> Reading {
    let use_reasoning = reply.calls.is_empty() && reply.text.trim().is_empty() && !reply.is_cut();
    let scanned = scan::scan(if use_reasoning { &reply.reasoning } else { &reply.text });
    let (mut written, mut malformed) = (scanned.calls, scanned.malformed);
    let mut last_may_be_cut = scanned.ends_in_call;
    if !reply.calls.is_empty() {
        written = reply
            .calls
            .iter()
            .map(|call| Written { name: call.name.clone(), arguments: call.arguments.as_str().into() })
            .collect();
        (malformed, last_may_be_cut) = (false, true);
    }
    let mut reading =
        Reading { prose: if use_reasoning { String::new() } else { scanned.prose }, ..Reading::default() };
    if reply.is_cut() {
        written.truncate(written.len().saturating_sub(last_may_be_cut.into()));
        reading.problems.push(CUT_OFF.into());
    } else if malformed {
        reading.problems.push(MALFORMED.into());
    }
    if written.len() > MAX_CALLS {
        reading.problems.push(format!("Only the first {MAX_CALLS} calls ran."));
    }
    for call in written.into_iter().take(MAX_CALLS) {
        match tools::validate(&call.name, call.arguments) {
            Ok(call) => reading.calls.push(call),
            Err(problem) => reading.problems.push(problem),
        }
    }
    // Finishing rests on the calls beside it, so it waits until they all ran.
    if !reading.problems.is_empty() {
        reading.calls.retain(|call| call.name != "finish");
    }
    reading.problems.dedup();
    reading
}

/// The text after a leading stretch of thought, whether or not the template wrote the opening tag.
pub(crate) fn without_thinking(text: &str) -> &str {
    let opened = text.trim_start().starts_with("<think>");
    match text.split_once("</think>") {
        Some((thought, rest))
            if opened || (!thought.contains("<think>") && thought.matches("```").count() % 2 == 0) =>
        {
            rest.trim_start()
        }
        None if opened => "",
        _ => text,
    }
}

/// The first JSON object or list in a reply, with or without a fence or words around it.
pub(crate) fn first_json(text: &str) -> Option<Value> {
    let mut cursor = Cursor::new(text);
    loop {
        cursor.take_while(|c| c != '{' && c != '[');
        if cursor.is_done() {
            return serde_json::from_str(text).ok();
        }
        if let Some(value) = literal::value(&mut cursor, Flavor::Json) {
            return Some(value);
        }
    }
}
