//! The shape of each artifact, and the check of a tree against it.

use super::{Artifact, Status};
use crate::wording::did_you_mean;
use crate::yaml::Node;
use Shape::*;

/// The form that a value must have.
pub(super) enum Shape {
    Text,
    /// Text of at least one character.
    Filled,
    /// Text with more than white space.
    Words,
    OneOf(&'static [&'static str]),
    Hex {
        shortest: usize,
        longest: usize,
        upper: bool,
    },
    Evidence,
    Nullable(&'static Shape),
    List(&'static Shape),
    NonEmptyList(&'static Shape),
    Closed(&'static [Field]),
    Open(&'static [Field]),
}

/// A key, whether it is required, and its shape.
type Field = (&'static str, bool, Shape);

const VERSION: Field = ("small_version", true, OneOf(&["1.0.0"]));
const HUMAN: Field = ("owner", true, OneOf(&["human"]));
const AGENT: Field = ("owner", true, OneOf(&["agent"]));
const TEXTS: Shape = List(&Text);
const REPLAY_ID: Shape = Hex {
    shortest: 64,
    longest: 64,
    upper: true,
};

const INTENT: Shape = Closed(&[
    VERSION,
    HUMAN,
    ("intent", true, Words),
    (
        "scope",
        true,
        Closed(&[("include", true, TEXTS), ("exclude", true, TEXTS)]),
    ),
    ("success_criteria", true, TEXTS),
]);
const CONSTRAINT: Shape = Closed(&[
    ("id", true, Words),
    ("rule", true, Words),
    ("severity", true, OneOf(&["error", "warn"])),
]);
const CONSTRAINTS: Shape = Closed(&[
    VERSION,
    HUMAN,
    ("constraints", true, NonEmptyList(&CONSTRAINT)),
]);
const TASK: Shape = Open(&[
    ("id", true, Words),
    ("title", true, Words),
    ("steps", false, TEXTS),
    ("acceptance", false, TEXTS),
]);
const PLAN: Shape = Closed(&[VERSION, AGENT, ("tasks", true, NonEmptyList(&TASK))]);
pub(super) const ENTRY: Shape = Closed(&[
    ("task_id", true, Words),
    ("timestamp", true, Text),
    ("replayId", false, REPLAY_ID),
    ("status", false, OneOf(&Status::NAMES)),
    ("evidence", false, Evidence),
    ("verification", false, Evidence),
    ("test", false, Evidence),
    ("command", false, Filled),
    ("command_summary", false, Filled),
    ("command_ref", false, Filled),
    (
        "command_sha256",
        false,
        Hex {
            shortest: 64,
            longest: 64,
            upper: false,
        },
    ),
    ("link", false, Text),
    (
        "commit",
        false,
        Hex {
            shortest: 7,
            longest: 40,
            upper: false,
        },
    ),
    ("notes", false, Text),
]);
const PROGRESS: Shape = Closed(&[VERSION, AGENT, ("entries", true, List(&ENTRY))]);
const RUN: Shape = Closed(&[
    ("created_at", false, Text),
    (
        "transition_reason",
        false,
        OneOf(&["reset", "archive", "manual", "self_heal"]),
    ),
    ("previous_replay_id", false, REPLAY_ID),
    ("previous_run_ref", false, Text),
]);
const HANDOFF: Shape = Closed(&[
    VERSION,
    AGENT,
    ("summary", true, Words),
    (
        "resume",
        true,
        Closed(&[
            ("current_task_id", false, Nullable(&Words)),
            ("next_steps", true, TEXTS),
        ]),
    ),
    (
        "links",
        true,
        List(&Closed(&[
            ("url", false, Text),
            ("description", false, Text),
        ])),
    ),
    (
        "replayId",
        true,
        Closed(&[
            ("value", true, REPLAY_ID),
            ("source", true, OneOf(&["auto", "manual"])),
        ]),
    ),
    ("run", false, RUN),
]);

/// Takes a problem and its line.
pub(super) type Report<'a> = &'a mut dyn FnMut(usize, String);

pub(super) fn check_root(artifact: Artifact, root: &Node, report: Report) {
    let shape = match artifact {
        Artifact::Intent => &INTENT,
        Artifact::Constraints => &CONSTRAINTS,
        Artifact::Plan => &PLAN,
        Artifact::Progress => &PROGRESS,
        Artifact::Handoff => &HANDOFF,
        Artifact::Workspace => return check_workspace(root, report),
    };
    check(shape, root, "the file", report);
}

/// The reference decodes this file into a struct, so any scalar passes for a string and unknown keys are ignored.
fn check_workspace(root: &Node, report: Report) {
    if root.text_of("kind") != Some("repo-root") {
        report(
            root.get("kind").unwrap_or(root).line,
            "`kind` must be `repo-root`".into(),
        );
    }
    let run = root.get("run").filter(|run| !run.is_null());
    if let Some(run) = run.filter(|run| run.pairs().is_none()) {
        report(
            run.line,
            "`run` must be a mapping, such as `run: {replay_id: ...}`".into(),
        );
    }
    let scalars = ["small_version", "owner", "created_at", "updated_at"].map(|key| root.get(key));
    for node in scalars
        .into_iter()
        .chain([run.and_then(|run| run.get("replay_id"))])
        .flatten()
    {
        if node.text().is_none() && !node.is_null() {
            report(node.line, "this value must be text".into());
        }
    }
}

/// The pairs of a mapping whose keys are all strings; the reference takes no other for an object.
pub(super) fn object(node: &Node) -> Option<&[(Node, Node)]> {
    node.pairs()
        .filter(|pairs| pairs.iter().all(|(key, _)| key.string().is_some()))
}

pub(super) fn check(shape: &Shape, node: &Node, name: &str, report: Report) {
    let text = node.string();
    let wanted = match shape {
        Nullable(_) if node.is_null() => return,
        Nullable(inner) => return check(inner, node, name, report),
        List(item) | NonEmptyList(item) => match node.items() {
            Some([]) if matches!(shape, NonEmptyList(_)) => "a list of at least one item".into(),
            Some(items) => {
                return items
                    .iter()
                    .for_each(|node| check(item, node, name, report));
            }
            None => "a list; write `[]` for an empty one".into(),
        },
        Closed(fields) | Open(fields) => match object(node) {
            Some(pairs) => {
                return check_fields(fields, matches!(shape, Open(_)), node, pairs, report);
            }
            None => "a mapping with text keys".into(),
        },
        Evidence if object(node).is_some() => return,
        _ if text.is_none() && node.text().is_some() => "text; put it in quotes".into(),
        Text if text.is_some() => return,
        Filled | Evidence if text.is_some_and(|text| !text.is_empty()) => return,
        Words if text.is_some_and(|text| !text.trim().is_empty()) => return,
        Text => "text".into(),
        Filled | Words => "text that is not blank".into(),
        Evidence => "text that is not empty, or a mapping".into(),
        OneOf(allowed) if text.is_some_and(|text| allowed.contains(&text)) => return,
        OneOf(allowed) => format!("`{}`", allowed.join("` or `")),
        Hex {
            shortest,
            longest,
            upper,
        } => {
            let digit =
                |byte: u8| byte.is_ascii_hexdigit() && (*upper || !byte.is_ascii_uppercase());
            if text.is_some_and(|text| {
                (*shortest..=*longest).contains(&text.len()) && text.bytes().all(digit)
            }) {
                return;
            }
            let length = if shortest == longest {
                shortest.to_string()
            } else {
                format!("{shortest} to {longest}")
            };
            format!(
                "{length} {}hex digits",
                if *upper { "" } else { "lowercase " }
            )
        }
    };
    report(node.line, format!("{name} must be {wanted}"));
}

fn check_fields(fields: &[Field], open: bool, node: &Node, pairs: &[(Node, Node)], report: Report) {
    for (key, value) in pairs {
        let name = key.text().unwrap_or_default();
        match fields.iter().find(|field| field.0 == name) {
            Some((_, _, shape)) => check(shape, value, name, report),
            None if open => {}
            None => {
                let hint = did_you_mean(name, fields.iter().map(|field| field.0));
                report(
                    key.line,
                    format!("SMALL has no key `{name}` here, so remove it{hint}"),
                );
            }
        }
    }
    for (name, _, _) in fields
        .iter()
        .filter(|(name, required, _)| *required && node.get(name).is_none())
    {
        report(node.line, format!("`{name}` is missing; add it"));
    }
}
