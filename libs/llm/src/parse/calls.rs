//! Tool calls, whether the server parsed them or they stand in the text.

use super::reading::{MAX_CALLS, Reading, Written};
use super::{scan, validate::validate};
use crate::Reply;

const CUT_OFF: &str = "The reply was cut off by the token limit, so its last call did not run. Make a smaller change.";
const MALFORMED: &str = r#"A call could not be read, and did not run. The form is {"name": "read_file", "arguments": {"path": "a.txt"}}."#;

pub fn read_calls(reply: &Reply) -> Reading {
    let use_reasoning = reply.calls.is_empty() && reply.text.trim().is_empty() && !reply.is_cut();
    let scanned = scan::scan(if use_reasoning {
        &reply.reasoning
    } else {
        &reply.text
    });
    let mut written = scanned.calls;
    let mut malformed = scanned.malformed;
    let mut last_may_be_cut = scanned.ends_in_call;
    if !reply.calls.is_empty() {
        written = reply
            .calls
            .iter()
            .map(|call| Written {
                name: call.name.clone(),
                arguments: call.arguments.as_str().into(),
            })
            .collect();
        malformed = false;
        last_may_be_cut = true;
    }
    let mut reading = Reading {
        prose: if use_reasoning {
            String::new()
        } else {
            scanned.prose
        },
        ..Reading::default()
    };
    if reply.is_cut() {
        written.truncate(written.len().saturating_sub(last_may_be_cut.into()));
        reading.problems.push(CUT_OFF.into());
    } else if malformed {
        reading.problems.push(MALFORMED.into());
    }
    if written.len() > MAX_CALLS {
        reading
            .problems
            .push(format!("Only the first {MAX_CALLS} calls ran."));
    }
    for call in written.into_iter().take(MAX_CALLS) {
        match validate(&call.name, call.arguments) {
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
