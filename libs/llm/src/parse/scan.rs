//! One pass over a reply's text, which hands each marker to its dialect.

use super::dialects::{MARKERS, harmony_recipient, json_calls, pythonic};
use super::{cursor::Cursor, reading::Written};

/// Going back is what could make the pass quadratic, so it happens only this often.
const MAX_REWINDS: usize = 4;
const THOUGHTS: [(&str, &str); 6] = [
    ("<|channel>thought", "<channel|>"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("[THINK]", "[/THINK]"),
];

/// The calls and the prose found in a reply's text.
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
    let mut cursor = Cursor::new(text);
    let mut scanned = Scanned::default();
    let mut rewinds = 0..MAX_REWINDS;
    while !cursor.is_done() {
        let at_start = scanned.prose.is_empty() && scanned.calls.is_empty();
        let bare = at_start
            && (cursor.sees("{") || starts_list_of(cursor.rest, |item| item.starts_with('{')));
        let before = cursor.rest;
        let known = scanned.calls.len();
        if let Some((_, closer)) = THOUGHTS
            .iter()
            .find(|(opener, _)| before.starts_with(opener))
        {
            cursor.until(closer);
            continue;
        }
        if before.starts_with("</think>") {
            cursor.take("</think>".len());
            scanned = Scanned::default();
            continue;
        }
        let marker = MARKERS
            .iter()
            .find(|(marker, _)| before.starts_with(marker));
        let is_all =
            |cursor: &mut Cursor| cursor.rest.len() < 24 && (cursor.sees("<") || cursor.is_done());
        let read = if let Some((marker, parser)) = marker {
            cursor.take(marker.len());
            parser(&mut cursor, &mut scanned.calls)
        } else if bare {
            json_calls(&mut cursor, false, &mut scanned.calls).filter(|()| is_all(&mut cursor))
        } else if at_start
            && starts_list_of(before, |item| {
                super::validate::exists(Cursor::new(item).name())
            })
        {
            pythonic(&mut cursor, &mut scanned.calls).filter(|()| is_all(&mut cursor))
        } else if at_start && cursor.eat("to=functions.") {
            harmony_recipient(&mut cursor, &mut scanned.calls)
        } else if before.starts_with("```") {
            fenced(&mut cursor, &mut scanned.calls)
        } else {
            prose(&mut cursor);
            None
        };
        let mut taken = &before[..before.len() - cursor.rest.len()];
        if read.is_some() {
            scanned.ends_in_call = scanned.calls.len() > known && cursor.is_done();
            continue;
        }
        scanned.calls.truncate(known);
        let is_fence = taken.starts_with("```");
        let is_call = marker.is_some()
            || (taken.len() > 20 && taken.contains("\"arguments\"") && (bare || is_fence));
        scanned.malformed |= is_call;
        // What remains of a broken call is its data, and may quote other calls.
        if taken.starts_with("<tool_call>")
            && taken.contains('{')
            && !taken.contains("</tool_call>")
        {
            cursor.until("</tool_call>");
            taken = &before[..before.len() - cursor.rest.len()];
        }
        // What was never closed must not hide the end of the thought, or of the code block, that it was part of.
        let thought_end = taken
            .find("</think>")
            .filter(|_| !taken.starts_with('`') || is_fence);
        let fence_end = taken
            .find("\n```")
            .filter(|_| is_fence && !is_call)
            .map(|at| at + "\n```".len());
        if let Some(at) = thought_end
            .or(fence_end)
            .filter(|_| rewinds.next().is_some())
        {
            (taken, cursor.rest) = before.split_at(at);
        }
        if scanned.calls.is_empty() {
            scanned.prose.push_str(taken);
        }
    }
    // What is left of a dialect's wrapping, such as a section marker, is not speech.
    let wrapping = ["<|", "<｜"]
        .iter()
        .filter_map(|token| scanned.prose.find(token))
        .min()
        .filter(|_| !scanned.calls.is_empty());
    scanned.prose = scanned.prose[..wrapping.unwrap_or(scanned.prose.len())]
        .trim()
        .to_owned();
    scanned
}

fn starts_list_of(text: &str, is_item: impl Fn(&str) -> bool) -> bool {
    text.strip_prefix('[')
        .is_some_and(|items| is_item(items.trim_start()))
}

/// Up to whatever may be a marker. One in `inline code` is being talked about.
fn prose(cursor: &mut Cursor) {
    if cursor.take_while(|c| c == '`').is_empty() {
        cursor.next();
        cursor.take_while(|c| !"<[`◁".contains(c));
    } else if let Some(end) = cursor
        .rest
        .find(['`', '\n'])
        .filter(|end| cursor.rest[*end..].starts_with('`'))
    {
        cursor.take(end);
        cursor.take_while(|c| c == '`');
    }
}

fn fenced(cursor: &mut Cursor, calls: &mut Vec<Written>) -> Option<()> {
    cursor.take_while(|c| c == '`');
    cursor.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
    (cursor.sees("{") || (cursor.sees("[") && cursor.rest[1..].trim_start().starts_with('{')))
        .then_some(())?;
    json_calls(cursor, false, calls)?;
    cursor.expect("```")
}
