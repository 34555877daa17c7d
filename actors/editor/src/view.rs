//! How much of a file a model is shown.

use smallcode_protocol::text::clip;

/// The whole file or the range if that fits in `limit` bytes; otherwise an outline, or the start of the range.
pub(crate) fn view(
    path: &str,
    text: &str,
    (start, end): (Option<usize>, Option<usize>),
    limit: usize,
) -> String {
    let lines: Vec<_> = text.lines().collect();
    let total = lines.len();
    if start.is_none() && end.is_none() {
        if text.len() <= limit {
            return if text.is_empty() {
                format!("{path} is empty.")
            } else {
                text.to_owned()
            };
        }
        let headings = smallcode_syntax::outline(path, text);
        let outline: Vec<_> = headings
            .iter()
            .map(|heading| {
                format!(
                    "line {}: {}",
                    heading.line + 1,
                    clip(lines[heading.line].trim(), 100)
                )
            })
            .collect();
        let shown = if outline.is_empty() {
            clip(text, limit / 2)
        } else {
            clip(&outline.join("\n"), limit)
        };
        return format!(
            "{path} has {total} lines, too many to show. Call read_file with start_line and end_line.\n{shown}"
        );
    }
    let start = start.unwrap_or(1).max(1);
    let Some(range) = lines
        .get(start - 1..end.unwrap_or(total).min(total))
        .filter(|range| !range.is_empty())
    else {
        return format!("{path} has {total} lines. Give a range within them.");
    };
    let mut size = 0;
    let fitting = range.iter().take_while(|line| {
        size += line.len() + 1;
        size <= limit
    });
    let count = fitting.count().max(1);
    format!(
        "{path}, lines {start} to {} of {total}:\n{}",
        start + count - 1,
        clip(&range[..count].join("\n"), limit)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_gives_an_outline_and_then_a_range() {
        let text = format!(
            "def first():\n{}def second():\n    pass\n",
            "    x = 1\n".repeat(100)
        );
        assert!(
            view("a.py", &text, (None, None), 200)
                .ends_with("line 1: def first():\nline 102: def second():")
        );
        assert_eq!(
            view("a.py", &text, (Some(102), Some(999)), 200),
            "a.py, lines 102 to 103 of 103:\ndef second():\n    pass"
        );
        assert!(view("a.py", &text, (Some(9), Some(2)), 200).contains("Give a range"));
    }
}
