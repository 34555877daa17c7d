//! Reads diagnostics out of a check's output.

use regex::Regex;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `a.py:3:5: message`, and TypeScript's `a.ts(3,5): message`.
static ONE_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([^ :(][^:(]*)[:(]([0-9]+)(?:[:,][0-9]+)?\)?: +(.+)"));
/// rustc and ruff put the place below the message.
static ARROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *--> ([^:]+):([0-9]+)"));
/// ESLint puts `3:5 error message` below the file's path.
static BELOW_PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ +([0-9]+):[0-9]+ +((?:error|warning) .+)"));

/// What a tool says is wrong with one line.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Diagnostic {
    pub(super) path: String,
    pub(super) line: usize,
    pub(super) message: String,
}

/// Notes never count, and warnings only if there is nothing else.
pub(super) fn diagnostics(output: &str) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    let mut heading = "";
    for text in output.lines() {
        let (path, line, message) = if let Some((_, [path, line])) = ARROW.captures(text).map(|found| found.extract()) {
            (path, line, heading)
        } else if let Some((_, [path, line, message])) = ONE_LINE.captures(text).map(|found| found.extract()) {
            (path, line, message)
        } else if let Some((_, [line, message])) = BELOW_PATH.captures(text).map(|found| found.extract()) {
            (heading, line, message)
        } else {
            heading = text;
            continue;
        };
        let words: Vec<_> = message.split_whitespace().filter(|word| *word != "[*]").collect();
        let path = path.trim().trim_start_matches("./").to_owned();
        all.extend(line.parse().ok().map(|line| Diagnostic { path, line, message: words.join(" ") }));
    }
    all.retain(|one| !one.message.starts_with("note") && !one.message.starts_with("help"));
    let (warnings, errors): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| one.message.starts_with("warning"));
    if errors.is_empty() { warnings } else { errors }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_the_place_and_the_message() {
        for (output, path, message) in [
            ("a b.py:3:9: E711 [*] Use `is`\nFound 1 error.", "a b.py", "E711 Use `is`"),
            ("a.py:3: error: Bad\na.py:3: note: See there", "a.py", "error: Bad"),
            ("./a.go:3:2: unreachable code", "a.go", "unreachable code"),
            ("a.ts(3,5): error TS2322: Bad", "a.ts", "error TS2322: Bad"),
            (
                "warning: old\n --> b.rs:9:1\n  |\nerror: unneeded `return`\n  --> a.rs:3:5",
                "a.rs",
                "error: unneeded `return`",
            ),
            ("\na.js\n  1:1  warning  Old  no-old\n  3:7  error  Use ===  eqeqeq\n", "a.js", "error Use === eqeqeq"),
        ] {
            assert_eq!(diagnostics(output), [Diagnostic { path: path.into(), line: 3, message: message.into() }]);
        }
        assert_eq!(diagnostics("  File \"a.py\", line 3, in f\n    at f (a.js:3:1)\n\ta.go:3 +0x1d"), []);
    }
}
