//! One pass over a reply's text, which hands each marker to its dialect.

use super::dialects::{MARKERS, json_calls};
use super::{Written, cursor::Cursor};

const THOUGHTS: [(&str, &str); 3] = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

#[derive(Default)]
pub(super) struct Scanned {
    pub(super) calls: Vec<Written>,
    /// What was said before the first call, thought aside.
    pub(super) prose: String,
    pub(super) malformed: bool,
    /// Nothing follows the last call, so a token limit may have cut it.
    pub(super) ends_in_call: bool,
}

pub(super) fn scan(text: &str) -> Scanned {
    let (mut cursor, mut scanned) = (Cursor::new(text), Scanned::default());
    let mut thought_ended = false;
    while !cursor.is_done() {
        let at_start = scanned.prose.is_empty() && scanned.calls.is_empty();
        let bare = at_start && (cursor.sees("{") || cursor.rest.starts_with("[{") || cursor.rest.starts_with("[\n"));
        let (before, known) = (cursor.rest, scanned.calls.len());
        if let Some((_, closer)) = THOUGHTS.iter().find(|(opener, _)| before.starts_with(opener)) {
            cursor.until(closer);
            thought_ended = true;
            continue;
        }
        if before.starts_with("</think>") && !thought_ended {
            cursor.take("</think>".len());
            (scanned, thought_ended) = (Scanned::default(), true);
            continue;
        }
        // A marker in `inline code` is being talked about.
        let quoted = scanned.prose.ends_with('`') && !scanned.prose.ends_with("``");
        let marker = MARKERS.iter().find(|(marker, _)| !quoted && before.starts_with(marker));
        let read = if let Some((marker, parser)) = marker {
            cursor.take(marker.len());
            parser(&mut cursor, &mut scanned.calls)
        } else if bare {
            json_calls(&mut cursor, false, &mut scanned.calls)
                .filter(|()| cursor.rest.len() < 24 && (cursor.is_done() || cursor.sees("<|")))
        } else if before.starts_with("```") {
            fenced(&mut cursor, &mut scanned.calls)
        } else {
            cursor.next();
            cursor.take_while(|c| !"<[`".contains(c));
            None
        };
        let taken = &before[..before.len() - cursor.rest.len()];
        if read.is_some() {
            scanned.ends_in_call = scanned.calls.len() > known && cursor.is_done();
            continue;
        }
        scanned.calls.truncate(known);
        scanned.malformed |= marker.is_some()
            || (taken.len() > 20 && taken.contains("\"arguments\"") && (bare || taken.starts_with("```")));
        // A draft that was never closed must not hide the end of the thought that it was part of.
        if let Some(at) = taken.find("</think>").filter(|_| !thought_ended) {
            cursor.rest = &before[at..];
        } else if scanned.calls.is_empty() {
            scanned.prose.push_str(taken);
        }
    }
    // What is left of a dialect's wrapping, such as a section marker, is not speech.
    let wrapping =
        ["<|", "<｜"].iter().filter_map(|token| scanned.prose.find(token)).min().filter(|_| !scanned.calls.is_empty());
    scanned.prose = scanned.prose[..wrapping.unwrap_or(scanned.prose.len())].trim().to_owned();
    scanned
}

fn fenced(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    cursor.take_while(|c| c == '`');
    cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
    (cursor.sees("{") || (cursor.sees("[") && cursor.rest[1..].trim_start().starts_with('{'))).then_some(())?;
    json_calls(cursor, false, calls)?;
    cursor.expect("```")
}
