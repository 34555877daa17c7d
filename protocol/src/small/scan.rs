//! Rules that apply to every value of an artifact, and the rewriting that makes any text pass them.

use super::{Artifact, schema::Report, schema::object};
use crate::{redact::redact, text::printable, yaml::Node};

pub(crate) fn looks_like_secret_key(key: &str) -> bool {
    let key = key.to_lowercase();
    [
        "api_key",
        "apikey",
        "password",
        "secret",
        "token",
        "private_key",
    ]
    .iter()
    .any(|word| key.contains(word))
}

fn looks_like_secret_value(text: &str) -> bool {
    let body = text.trim_end_matches('=');
    body.len() >= 32
        && text.len() - body.len() <= 2
        && body
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

fn is_insecure_link(after_scheme: &str, artifact: Artifact) -> bool {
    let local = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"]
        .iter()
        .any(|host| after_scheme.starts_with(host));
    let has_host = after_scheme.starts_with(|c| !" \t\n\r\"'>/".contains(c));
    has_host && !(local && artifact == Artifact::Progress)
}

fn has_insecure_link(text: &str, artifact: Artifact) -> bool {
    text.contains("http://")
        && text
            .match_indices("http://")
            .any(|(at, _)| is_insecure_link(&text[at + 7..], artifact))
}

/// Any text, changed as little as possible so that it may stand as a value in the artifact.
pub fn acceptable(text: &str, artifact: Artifact) -> String {
    let mut text = redact(&printable(text)).trim_start().to_owned();
    if has_insecure_link(&text, artifact) {
        text = text.replace("http://", "http[:]//");
    }
    unlike_a_secret(&text)
}

/// The text, with a space after it if it would look like a secret without.
pub(super) fn unlike_a_secret(text: &str) -> String {
    format!(
        "{text}{}",
        if looks_like_secret_value(text) {
            " "
        } else {
            ""
        }
    )
}

/// The strict secret rule. `path` is the mapping's own key, where that is a top-level one.
pub(super) fn check_secrets(node: &Node, path: Option<&str>, top: bool, report: Report) {
    for (key, value) in object(node).unwrap_or_default() {
        let name = key.text().unwrap_or_default();
        let exempt = matches!(
            (path, name),
            (Some("replayId"), "value") | (Some("run"), "previous_replay_id" | "replay_id")
        ) || name
            .rsplit('.')
            .next()
            .is_some_and(|last| last == "replayId" || last == "command_sha256");
        if !exempt && looks_like_secret_key(name) {
            report(
                key.line,
                format!("the key `{name}` looks like a secret's; rename it"),
            );
        } else if !exempt && value.string().is_some_and(looks_like_secret_value) {
            report(
                value.line,
                format!("the value of `{name}` looks like a secret; remove, shorten or prefix it"),
            );
        }
        check_secrets(value, top.then_some(name), false, report);
        value
            .items()
            .unwrap_or_default()
            .iter()
            .for_each(|item| check_secrets(item, None, false, report));
    }
}

pub(super) fn check_links(node: &Node, artifact: Artifact, report: Report) {
    if node
        .string()
        .is_some_and(|text| has_insecure_link(text, artifact))
    {
        report(
            node.line,
            "an http:// link is not allowed here; use https://".into(),
        );
    }
    let values = object(node)
        .unwrap_or_default()
        .iter()
        .map(|(_, value)| value);
    values
        .chain(node.items().unwrap_or_default())
        .for_each(|child| check_links(child, artifact, report));
}

/// The reference writes each artifact out and reads it back before it validates, which some block scalars do not survive.
pub(super) fn check_round_trip(node: &Node, in_list: bool, report: Report) {
    if node
        .string()
        .is_some_and(|text| breaks_as_block(text, in_list))
    {
        report(
            node.line,
            "text of several lines must not start with white space; trim it".into(),
        );
    }
    node.pairs()
        .unwrap_or_default()
        .iter()
        .for_each(|(_, value)| check_round_trip(value, in_list, report));
    node.items()
        .unwrap_or_default()
        .iter()
        .for_each(|item| check_round_trip(item, true, report));
}

fn breaks_as_block(text: &str, in_list: bool) -> bool {
    let quoted_instead = || {
        let special = |c: char| {
            (c.is_control() && c != '\n' && c != '\t') || c == '\u{feff}' || c > '\u{fffd}'
        };
        text.ends_with(' ') || text.contains(" \n") || text.contains(special)
    };
    let misread =
        text.starts_with('\t') || (in_list && text.starts_with([' ', '\n']) && misindented(text));
    misread && text.contains('\n') && !quoted_instead()
}

/// Inside a list the block is indented by two but announced as indented by four.
fn misindented(text: &str) -> bool {
    text.lines().any(|line| {
        !line.is_empty() && !line.starts_with("  ") && !line.trim_start().starts_with('#')
    })
}
