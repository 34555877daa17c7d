//! Values as models write them: JSON with raw newlines and trailing commas, Python, and Gemma's quote tokens.
//!
//! Repair libraries complete unfinished JSON, which would run a call that was cut off. This never does.

use super::cursor::Cursor;
use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;
const GEMMA_QUOTES: [&str; 2] = ["<|\"|>", "<escape>"];

/// The language in which a literal is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flavor {
    Json,
    Python,
    Gemma,
}

pub(super) fn value(cursor: &mut Cursor, flavor: Flavor) -> Option<Value> {
    nested(cursor, flavor, 0)
}

fn nested(cursor: &mut Cursor, flavor: Flavor, depth: usize) -> Option<Value> {
    if depth > MAX_DEPTH {
        return None;
    }
    if cursor.eat("{") {
        let mut fields = Map::new();
        separated(cursor, "}", |cursor| {
            let key = if is_string(cursor, flavor) {
                string(cursor, flavor)?
            } else {
                (flavor == Flavor::Gemma).then(|| cursor.name())?.into()
            };
            cursor.expect(":")?;
            fields.insert(key, nested(cursor, flavor, depth + 1)?);
            Some(())
        })?;
        Some(fields.into())
    } else if cursor.eat("[") {
        let mut items = Vec::new();
        separated(cursor, "]", |cursor| {
            nested(cursor, flavor, depth + 1).map(|item| items.push(item))
        })?;
        Some(items.into())
    } else if is_string(cursor, flavor) {
        string(cursor, flavor).map(Value::String)
    } else {
        match cursor.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)) {
            "None" => Some(Value::Null),
            word => serde_json::from_str(&word.to_lowercase()).ok(),
        }
    }
}

/// Items with commas between them, and perhaps one after the last, up to the closer.
pub(super) fn separated(
    cursor: &mut Cursor,
    closer: &str,
    mut item: impl FnMut(&mut Cursor) -> Option<()>,
) -> Option<()> {
    while !cursor.eat(closer) {
        item(cursor)?;
        if !cursor.eat(",") && !cursor.sees(closer) {
            return None;
        }
    }
    Some(())
}

fn is_string(cursor: &mut Cursor, flavor: Flavor) -> bool {
    cursor.sees("\"")
        || cursor.sees("'")
        || (flavor == Flavor::Gemma && GEMMA_QUOTES.iter().any(|quote| cursor.sees(quote)))
}

fn string(cursor: &mut Cursor, flavor: Flavor) -> Option<String> {
    if let Some(quote) = GEMMA_QUOTES.into_iter().find(|quote| cursor.eat(quote)) {
        return cursor
            .until_followed(quote, &[",", "}", "]", ":"])
            .map(str::to_owned);
    }
    let quotes = ["\"\"\"", "'''", "\"", "'"];
    let quote = quotes[if flavor == Flavor::Python { 0 } else { 2 }..]
        .iter()
        .find(|quote| cursor.eat(quote))?;
    let mut text = String::new();
    loop {
        text.push_str(cursor.take_while(|c| !"\\\"'".contains(c)));
        if cursor.rest.starts_with(quote) {
            cursor.take(quote.len());
            return Some(text);
        }
        match cursor.next()? {
            '\\' => unescape(cursor, flavor == Flavor::Python, quote, &mut text)?,
            other => text.push(other),
        }
    }
}

fn unescape(cursor: &mut Cursor, python: bool, quote: &str, text: &mut String) -> Option<()> {
    let escaped = cursor.next()?;
    let meant = match escaped {
        'n' => Some('\n'),
        't' => Some('\t'),
        'r' => Some('\r'),
        'b' => Some('\u{8}'),
        'f' => Some('\u{c}'),
        '"' | '\\' => Some(escaped),
        '\'' if python || quote == "'" => Some(escaped),
        '/' if !python => Some(escaped),
        'x' if python => hex(cursor, 2).and_then(char::from_u32),
        'U' if python => hex(cursor, 8).and_then(char::from_u32),
        'u' => match hex(cursor, 4) {
            Some(high @ 0xd800..0xdc00) => {
                cursor.rest = cursor.rest.strip_prefix("\\u")?;
                Some(
                    char::decode_utf16([high as u16, hex(cursor, 4)? as u16])
                        .next()?
                        .ok()?,
                )
            }
            Some(code) => Some(char::from_u32(code)?),
            None => None,
        },
        _ => None,
    };
    match meant {
        Some(c) => text.push(c),
        // `\d` in a regular expression means both characters.
        None => text.extend(['\\', escaped]),
    }
    Some(())
}

fn hex(cursor: &mut Cursor, digits: usize) -> Option<u32> {
    cursor
        .rest
        .get(..digits)
        .filter(|text| text.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    u32::from_str_radix(cursor.take(digits), 16).ok()
}
