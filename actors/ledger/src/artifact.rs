//! Reads one of SMALL's files.

use anyhow::{Context, Result, anyhow};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::small::{self, Artifact};
use smallcode_protocol::yaml::{self, Node};

pub(crate) fn read(layout: &Layout, artifact: Artifact) -> Result<Option<String>> {
    if_found(std::fs::read_to_string(layout.artifact(artifact)))
        .with_context(|| format!("cannot read .small/{}", artifact.file_name()))
}

fn unreadable(artifact: Artifact, error: yaml::Error) -> anyhow::Error {
    anyhow!(
        ".small/{}, {error}; it was left as it is, so mend it or restore it from git",
        artifact.file_name()
    )
}

pub(crate) fn parse(artifact: Artifact, text: &str) -> Result<Node> {
    small::parse(text).map_err(|error| unreadable(artifact, error))
}

/// Returns the plan without its tasks. A large plan's whole tree would take ten times the room of its text.
pub(crate) fn each_planned_task(text: &str, visit: &mut dyn FnMut(Node)) -> Result<Node> {
    yaml::parse_streaming(text, "tasks", visit).map_err(|error| unreadable(Artifact::Plan, error))
}
