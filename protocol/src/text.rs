//! Text from outside: shortening it, and making it safe to show.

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
            '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {}
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    out
}

/// Printable text on one line of at most `limit` bytes, plus an ellipsis.
pub fn one_line(text: &str, limit: usize) -> String {
    let line = printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if line.len() <= limit {
        line
    } else {
        format!("{}…", &line[..line.floor_char_boundary(limit)])
    }
}

/// Keeps the head and the tail within about `limit` bytes, and says how much was left out.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    format!(
        "{}\n[… {} bytes left out …]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

/// The last `count` lines that are not blank.
pub fn last_lines(text: &str, count: usize) -> String {
    let mut lines: Vec<_> = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(count)
        .collect();
    lines.reverse();
    lines.join("\n")
}

/// The line near a file's top that says that a program wrote it, by the conventions of Go, Phabricator and protoc.
pub fn generated_notice(text: &str) -> Option<&str> {
    let is_notice = |line: &&str| {
        let is_comment = line
            .trim_start()
            .starts_with(['#', '/', '*', '-', '<', ';', '"']);
        is_comment && (line.contains("@generated") || line.contains("DO NOT EDIT"))
    };
    text.lines().take(12).find(is_notice).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_controls_are_dropped() {
        assert_eq!(
            printable("\x1b[31mred\x1b[0m\x07\r\n\tok\u{9b}\u{202e}"),
            "red\n\tok"
        );
    }

    #[test]
    fn clipping_keeps_both_ends_on_character_boundaries() {
        let clipped = clip(&format!("start{}end", "é".repeat(500)), 100);
        assert!(clipped.starts_with("start") && clipped.ends_with("end") && clipped.len() < 140);
    }
}
