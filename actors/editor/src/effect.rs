//! Notices an edit that plainly will not do what was meant.

use smallcode_protocol::text::{generated_notice, one_line};
use smallcode_syntax::first_error;

/// A sentence for the model, if there is something to say.
pub(crate) fn warning(path: &str, before: &str, after: &str) -> Option<String> {
    if let Some(notice) = generated_notice(before) {
        return Some(format!(
            "But it is generated (`{}`), so change its source instead.",
            one_line(notice, 120)
        ));
    }
    let escaped_lines = |text: &str| {
        text.lines()
            .filter(|line| has_escaped_newlines(line))
            .count()
    };
    let line = first_error(path, after.as_bytes());
    let is_one_line = after.trim_end().lines().count() == 1
        && !path.ends_with(".json")
        && !path.ends_with(".jsonl");
    if (is_one_line || line.is_some()) && escaped_lines(after) > escaped_lines(before) {
        return Some(
            r"Its newlines are escaped: it holds the characters \n where lines should end. Send real line breaks."
                .into(),
        );
    }
    let line = line
        .filter(|_| before.trim().is_empty() || first_error(path, before.as_bytes()).is_none())?;
    Some(format!(
        "Its syntax is now broken at line {line}: {}",
        one_line(after.lines().nth(line - 1).unwrap_or_default(), 160)
    ))
}

/// Whether a `\n` stands outside quotes.
fn has_escaped_newlines(line: &str) -> bool {
    let is_unquoted = |before: &str| {
        ['"', '\'']
            .iter()
            .all(|quote| before.matches(*quote).count().is_multiple_of(2))
    };
    line.match_indices(r"\n")
        .take(20)
        .any(|(at, _)| is_unquoted(&line[..at]))
}

#[cfg(test)]
mod tests {
    use super::warning;

    #[test]
    fn escaped_newlines_and_broken_structure_are_named() {
        assert!(
            warning("a.py", "", r"def f():\n    return 1\n")
                .unwrap()
                .contains("escaped")
        );
        assert!(
            warning("notes.md", "", r"# Title\n\nText")
                .unwrap()
                .contains("escaped")
        );
        assert!(
            warning("a.toml", "a = 1\n", "a = 1\na = 2\n")
                .unwrap()
                .contains("line 2")
        );
        assert_eq!(warning("a.sh", "", r"printf 'a\nb\n'"), None);
        assert_eq!(warning("a.json", "{,}", "{,,}"), None);
    }
}
