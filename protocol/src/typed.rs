//! What people type and save, in the forms that they use.

use std::{fs::File, io, io::Read, path::Path, time::Duration};

/// The largest graph, `.marrow` or `.env` file that is read.
const MAX_TYPED_BYTES: u64 = 16 << 20;

/// A file's text with LF line endings, and whether some of it was neither UTF-8 nor, after a byte order mark, UTF-16.
pub fn read_decoded(path: &Path) -> io::Result<(String, bool)> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_TYPED_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TYPED_BYTES {
        return Err(io::Error::other(
            "the file is larger than the limit of 16 MiB; split it",
        ));
    }
    Ok(decoded(&bytes))
}

/// The same of bytes.
pub fn decoded(bytes: &[u8]) -> (String, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (with_lf(&text), malformed)
}

/// Reads a file that a person saved, all of which must be text.
pub fn read_typed(path: &Path) -> io::Result<String> {
    let (text, malformed) = read_decoded(path)?;
    let bad = if malformed {
        text.find(['\u{fffd}', '\0'])
    } else {
        text.find('\0')
    };
    if let Some(at) = bad {
        let line = text[..at].matches('\n').count() + 1;
        return Err(io::Error::other(format!(
            "line {line} is not UTF-8 text; save the file as UTF-8"
        )));
    }
    Ok(text)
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
    text.parse().map_or_else(
        |_| humantime::parse_duration(&text).ok(),
        |seconds| Duration::try_from_secs_f64(seconds).ok(),
    )
}

pub(crate) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}
