//! Notices a "rest unchanged" comment that stands where code used to be.

use smallcode_protocol::words::words;
const OPENERS: [&str; 6] = ["#", "//", "/*", "{/*", "<!--", "-- "];
const UNTOUCHED: [&str; 8] = [
    "unchanged",
    "the same",
    "same as",
    "as before",
    "as is",
    "omitted",
    "keep",
    "goes here",
];
const REMAINDER: [&str; 8] = [
    "rest",
    "remaining",
    "remainder",
    "existing",
    "other",
    "previous",
    "original",
    "everything else",
];

fn comment_in(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("pass").map_or(line, str::trim_start);
    (OPENERS.iter().any(|opener| rest.starts_with(opener))
        || rest.starts_with("... ")
        || rest.starts_with('…'))
    .then_some(rest)
}

/// A new comment that stands for code which `old` has and `new` lacks.
pub(crate) fn placeholder<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let code_lines = |text: &str| {
        text.lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && comment_in(line).is_none())
            .count()
    };
    let shrinks = code_lines(new) < code_lines(old);
    let stands_in = |comment: &str| {
        let lower = comment.to_lowercase();
        let words: Vec<_> = words(&lower).collect();
        let spaced = format!(" {} ", words.join(" "));
        let says = |phrases: &[&str]| {
            phrases
                .iter()
                .any(|phrase| spaced.contains(&format!(" {phrase} ")))
        };
        let (dots, untouched, remainder) = (
            comment.contains("...") || comment.contains('…'),
            says(&UNTOUCHED),
            says(&REMAINDER),
        );
        let is_bare = (dots && words.is_empty())
            || (untouched && words.len() <= 3)
            || (says(&["rest of", "existing code"]) && words.len() <= 6);
        (untouched && remainder) || (dots && (untouched || remainder)) || (is_bare && shrinks)
    };
    let line = new
        .lines()
        .map(str::trim)
        .find(|line| comment_in(line).is_some_and(stands_in) && !old.contains(line))?;
    old.lines()
        .any(|kept| !new.contains(kept.trim()))
        .then_some(line)
}

/// A cloud model reads a file with its secrets redacted, and may write it back so.
pub(crate) fn blanks_a_secret(before: &[u8], after: &[u8]) -> bool {
    use smallcode_protocol::redact::{MARK, redact};
    let [before, after] = [before, after].map(String::from_utf8_lossy);
    let secrets = |text: &str| {
        redact(text)
            .matches(MARK)
            .count()
            .saturating_sub(text.matches(MARK).count())
    };
    after.matches(MARK).count() > before.matches(MARK).count() && secrets(&after) < secrets(&before)
}

#[cfg(test)]
mod tests {
    use super::placeholder;

    #[test]
    fn a_comment_in_place_of_code_is_noticed_and_one_beside_it_is_not() {
        for comment in [
            "# ... existing implementation ...",
            "// other code unchanged",
            "# (unchanged)",
            "# ...",
            "pass  # rest unchanged",
            "# keep the existing code",
        ] {
            assert_eq!(
                placeholder("a()\nb()\nc()", &format!("a2()\n{comment}")),
                Some(comment)
            );
        }
        for comment in [
            "# The rest of the code assumes UTC.",
            "# The interest rate is the same for all",
        ] {
            assert_eq!(placeholder("a()", &format!("{comment}\na2()")), None);
        }
    }

    #[test]
    fn the_mark_may_be_written_except_over_a_secret() {
        let before = b"url = 'postgres://app:hunter22@db'\n";
        assert!(super::blanks_a_secret(
            before,
            b"url = 'postgres://app:[redacted]@db'\n"
        ));
        assert!(!super::blanks_a_secret(
            before,
            &[&before[..], b"shown = '[redacted]'\n"].concat()
        ));
    }
}
