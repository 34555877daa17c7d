//! The text of the progress file: reading its entries, writing one, and merging two writers' lists.

use anyhow::{Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use smallcode_protocol::small::entry;
use smallcode_protocol::yaml::{self, Node};
use std::collections::HashSet;

pub(crate) const NAME: &str = ".small/progress.small.yml";

/// What one pass over the file finds.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) latest: Option<Timestamp>,
    /// How far entries are indented, if one can be added by adding a line.
    pub(crate) indent: Option<usize>,
}

pub(crate) fn survey(text: &str, each: &mut dyn FnMut(&Node)) -> Result<Survey> {
    let mut latest = None;
    let mut first = None;
    let root = yaml::parse_streaming(text, "entries", &mut |node| {
        latest = latest.max(node.text_of("timestamp").and_then(entry::parse_timestamp));
        first = first.or(Some(node.span.start));
        each(&node);
    });
    let root = root.map_err(|error| {
        anyhow!("{NAME}, {error}; it was left as it is, so mend it or restore it from git")
    })?;
    let known =
        |(key, _): &(Node, Node)| matches!(key.text(), Some("small_version" | "owner" | "entries"));
    let entries = root.get("entries");
    if !root.is_null()
        && (!root.pairs().is_some_and(|pairs| pairs.iter().all(known))
            || entries.is_some_and(|e| e.items().is_none() && !e.is_null()))
    {
        bail!(
            "{NAME} is not a SMALL progress file; it was left as it is, so mend it or restore it from git"
        );
    }
    let last = root
        .pairs()
        .and_then(<[_]>::last)
        .filter(|(key, list)| key.text() == Some("entries") && !list.is_flow());
    let open_ended = last.is_some_and(|(_, list)| text[list.span.end..].trim().is_empty());
    let line = first
        .filter(|_| open_ended)
        .and_then(|at| text[..at].rsplit('\n').next());
    Ok(Survey {
        latest,
        indent: line
            .filter(|line| line.trim() == "-")
            .and_then(|line| line.find('-')),
    })
}

pub(crate) fn entries_of(text: &str) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    survey(text, &mut |node| entries.push(node.to_json()))?;
    Ok(entries)
}

pub(crate) fn line(indent: usize, entry: &Value) -> String {
    format!("{:indent$}- {}\n", "", yaml::flow(entry))
}

pub(crate) fn after(latest: Option<Timestamp>, wanted: Timestamp) -> Timestamp {
    latest
        .and_then(|latest| latest.checked_add(SignedDuration::from_nanos(1)).ok())
        .map_or(wanted, |next| next.max(wanted))
}

/// Ours and theirs together in order of time, or `None` if theirs already holds all of ours in a valid order.
pub(crate) fn reunite(ours: Vec<Value>, theirs: Vec<Value>) -> Option<Vec<Value>> {
    let at = |entry: &Value| entry["timestamp"].as_str().and_then(entry::parse_timestamp);
    let key = |entry: &Value| (at(entry), entry["task_id"].to_string());
    let (known, present): (HashSet<_>, HashSet<_>) = (
        ours.iter().map(key).collect(),
        theirs.iter().map(key).collect(),
    );
    if known.is_subset(&present)
        && theirs.is_sorted_by(|a, b| at(a) < at(b) || at(a).is_none() || at(b).is_none())
    {
        return None;
    }
    let mut all: Vec<_> = ours
        .into_iter()
        .chain(
            theirs
                .into_iter()
                .filter(|entry| !known.contains(&key(entry))),
        )
        .collect();
    all.sort_by_cached_key(at);
    let mut latest = None;
    for entry in &mut all {
        if let Some(wanted) = at(entry) {
            let given = *latest.insert(after(latest, wanted));
            if given != wanted {
                entry["timestamp"] = entry::format_timestamp(given).into();
            }
        }
    }
    Some(all)
}
