//! Text from outside: decoding it, shortening it, and making it safe to show.

use sha2::{Digest, Sha256};
use std::{fs::File, io, io::Read, path::Path, time::Duration};

/// The largest graph, `.marrow` or `.env` file that is read.
const MAX_TYPED_BYTES: u64 = 16 << 20;

/// Reads a file that a person saved: UTF-8 or, with a byte order mark, UTF-16. Line endings become LF.
pub fn read_typed(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TYPED_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TYPED_BYTES {
        return Err(io::Error::other("the file is larger than the limit of 16 MiB; split it"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let bad = if malformed { text.find(['\u{fffd}', '\0']) } else { text.find('\0') };
    if let Some(at) = bad {
        let line = text[..at].matches('\n').count() + 1;
        return Err(io::Error::other(format!("line {line} is not UTF-8 text; save the file as UTF-8")));
    }
    Ok(with_lf(&text))
}

pub fn parse_flag(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// `90s`, `20m`, `1h 30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    text.parse()
        .map_or_else(|_| humantime::parse_duration(&text).ok(), |seconds| Duration::try_from_secs_f64(seconds).ok())
}

pub(crate) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Drops escape sequences and control characters, keeping newlines and tabs.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\n' | '\t' => out.push(c),
            '\u{2028}' | '\u{2029}' => out.push(' '),
            // Direction overrides can make a line read as something it is not.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {}
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    out
}

/// Printable text on one line of at most `limit` bytes, plus an ellipsis.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() <= limit { line } else { format!("{}…", &line[..line.floor_char_boundary(limit)]) }
}

/// Keeps the head and the tail within about `limit` bytes, and says how much was left out.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

/// The last `count` lines that are not blank.
pub fn last_lines(text: &str, count: usize) -> String {
    let mut lines: Vec<_> = text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).collect();
    lines.reverse();
    lines.join("\n")
}

/// `; did you mean `x`?` for the nearest of `known`, or nothing when none is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= allowed * 4)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A file name for any text. Different texts get different names, on case-blind file systems too.
pub fn slug(text: &str) -> String {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    let name: String = text.to_lowercase().chars().take(40).map(|c| if plain(c) { c } else { '-' }).collect();
    if name == text { name } else { format!("{}-{}", name.trim_matches('-'), &digest(text)[..8]) }
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c)) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// `1 task`, `2 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>], shown: usize) -> String {
    let listed = names.iter().take(shown).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > shown { format!("{listed} and {} more", names.len() - shown) } else { listed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_are_dropped() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\x07\r\n\tok\u{9b}\u{202e}"), "red\n\tok");
    }

    #[test]
    fn clipping_keeps_both_ends_on_character_boundaries() {
        let clipped = clip(&format!("start{}end", "é".repeat(500)), 100);
        assert!(clipped.starts_with("start") && clipped.ends_with("end") && clipped.len() < 140);
    }

    #[test]
    fn slugs_are_distinct_and_stay_in_their_folder() {
        assert_eq!(slug("task-1"), "task-1");
        assert_ne!(slug("Task-1"), slug("task-1"));
        assert!(!slug("../../x").contains(['/', '.']));
    }

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(did_you_mean("verfy", ["verify", "files"]), "; did you mean `verify`?");
        assert_eq!(did_you_mean("banana", ["verify", "files"]), "");
    }
}
