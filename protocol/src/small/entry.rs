//! A run event as a progress entry, and back.
//!
//! An entry is one line in flow style, so a torn one cannot be mistaken for a whole one. Its `evidence` is the event.

use super::{Artifact, acceptable, scan::unlike_a_secret};
use crate::event::{Event, FORMAT, NEWEST_FORMAT, Stamped};

use crate::layout::{Layout, if_found};
use crate::yaml::{self, Node};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::io;

/// How every line that the ledger appends begins, after its indentation.
const LINE_START: &str = "- {\"timestamp\":";

/// RFC 3339 with a fraction and a zone, which is all that the reference takes.
pub fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let (whole, rest) = text.trim().split_once('.')?;
    let (fraction, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
    let shaped = |text: &str, shape: &str| {
        text.len() == shape.len()
            && text.bytes().zip(shape.bytes()).all(|(c, s)| {
                if s == b'0' {
                    c.is_ascii_digit()
                } else {
                    c == s
                }
            })
    };
    let sound = shaped(whole, "0000-00-00T00:00:00")
        && &whole[17..] < "60"
        && fraction.bytes().all(|digit| digit.is_ascii_digit())
        && (zone == "Z" || shaped(&zone[1..], "00:00"));
    sound.then(|| {
        format!("{whole}.{}{zone}", &fraction[..fraction.len().min(9)])
            .parse()
            .ok()
    })?
}

pub fn format_timestamp(at: Timestamp) -> String {
    format!("{at:.9}")
}

/// The entry for an event, whatever text it holds.
pub fn encode(stamped: &Stamped, replay_id: &str) -> Value {
    let event = &stamped.event;
    let mut evidence = json!({"format": event.format()});
    if let (Value::Object(evidence), Value::Object(fields)) = (&mut evidence, json!(event)) {
        evidence.extend(
            fields
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| match key.as_str() {
                    // The graph's reader has made sure that ids pass as they are.
                    "task" => (key, value),
                    "branch" | "graph" => (key, value.as_str().map(unlike_a_secret).into()),
                    _ => (key, cleaned(value)),
                }),
        );
    }
    let mut entry = json!({"timestamp": format_timestamp(stamped.at), "task_id": event.task().unwrap_or("meta/run")});
    if let Some(status) = event.status() {
        entry["status"] = status.name().into();
    }
    if let Event::Landed(crate::event::Landed {
        commit: Some(commit),
        ..
    })
    | Event::Adopted {
        commit: Some(commit),
        ..
    } = event
    {
        entry["commit"] = json!(commit);
    }
    entry["evidence"] = evidence;
    entry["replayId"] = replay_id.into();
    entry
}

fn cleaned(value: Value) -> Value {
    match value {
        Value::String(text) => acceptable(&text, Artifact::Progress).into(),
        Value::Array(items) => items.into_iter().map(cleaned).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (key, cleaned(value)))
            .collect(),
        other => other,
    }
}

/// The event in an entry; `None` for another tool's entry.
pub fn decode(entry: &Node) -> Result<Option<Stamped>, yaml::Error> {
    let Some(evidence) = entry
        .get("evidence")
        .filter(|evidence| evidence.get("event").is_some())
    else {
        return Ok(None);
    };
    let Some(format) = evidence
        .text_of("format")
        .and_then(|format| format.parse::<u32>().ok())
    else {
        return Ok(None);
    };
    if format > NEWEST_FORMAT {
        return Err(too_new(entry, format));
    }
    let mut event = serde_json::from_value(evidence.to_json()).map_err(|error| yaml::Error {
        line: entry.line,
        problem: format!("this entry's evidence was altered: {error}; restore it from git"),
    })?;
    if format > FORMAT && matches!(event, Event::Unknown) {
        return Err(too_new(entry, format));
    }
    if let Event::RunStarted { branch, graph, .. } = &mut event {
        [branch, graph]
            .into_iter()
            .for_each(|name| name.truncate(name.trim_end().len()));
    }
    Ok(entry
        .text_of("timestamp")
        .and_then(parse_timestamp)
        .map(|at| Stamped { at, event }))
}

fn too_new(entry: &Node, format: u32) -> yaml::Error {
    let problem =
        format!("this entry has format {format}, from a newer smallcode-orch; upgrade this one");
    yaml::Error {
        line: entry.line,
        problem,
    }
}

/// Splits progress into what is whole, and the remains of an append that was cut short.
pub fn split_torn(bytes: &[u8]) -> (&[u8], &[u8]) {
    // After a power cut, a file can end in blocks that were never written.
    let written = bytes
        .iter()
        .rposition(|byte| *byte != 0)
        .map_or(0, |at| at + 1);
    let start = bytes[..written]
        .iter()
        .rposition(|byte| *byte == b'\n')
        .map_or(0, |at| at + 1);
    let last = bytes[start..written].trim_ascii_start();
    let ours = last.starts_with(LINE_START.as_bytes()) || LINE_START.as_bytes().starts_with(last);
    let whole = last
        .get(2..)
        .is_some_and(|json| serde_json::from_slice::<Value>(json).is_ok());
    bytes.split_at(if ours && !whole { start } else { written })
}

/// Every event in the workspace's progress, oldest first. It is safe beside a running ledger.
pub fn read_events(layout: &Layout, each: &mut dyn FnMut(Stamped)) -> io::Result<()> {
    let Some(bytes) = if_found(std::fs::read(layout.artifact(Artifact::Progress)))? else {
        return Ok(());
    };
    let text = String::from_utf8_lossy(split_torn(&bytes).0);
    let mut decoded = Ok(());
    let parsed = yaml::parse_streaming(&text, "entries", &mut |entry| match decode(&entry) {
        Ok(event) => event.into_iter().for_each(&mut *each),
        Err(error) => decoded = Err(error),
    });
    let fail = |remedy| {
        move |error| io::Error::other(format!(".small/progress.small.yml, {error}{remedy}"))
    };
    parsed.map_err(fail(
        "; it was left as it is, so mend it or restore it from git",
    ))?;
    decoded.map_err(fail(""))
}
