//! What the known checkers must be told, so that they print JSON and change nothing.

use smallcode_bash::{Command, Script};
use smallcode_protocol::wording::shell_word;

struct Checker {
    /// The words that name it, in a row.
    words: &'static [&'static str],
    /// The options to add. A version that refuses the first is given the next.
    options: &'static [&'static str],
    /// Options that would get in the way. One that ends in `=` takes a value.
    dropped: &'static [&'static str],
    /// What follows the program to have a rule explained.
    explain: Option<&'static str>,
}

const CARGO: Checker = Checker {
    words: &["cargo", "clippy"],
    options: &["--message-format json"],
    dropped: &[
        "--message-format=",
        "--fix",
        "--allow-dirty",
        "--allow-staged",
    ],
    explain: Some("clippy --explain"),
};

const CHECKERS: &[Checker] = &[
    Checker {
        words: &["ruff", "check"],
        options: &["--output-format json --no-fix"],
        dropped: &[
            "--output-format=",
            "--fix",
            "--no-fix",
            "--fix-only",
            "--diff",
            "--statistics",
            "-q",
            "--quiet",
        ],
        explain: Some("rule"),
    },
    Checker {
        words: &["mypy"],
        options: &["--output json"],
        dropped: &["--output=", "-O="],
        explain: None,
    },
    Checker {
        words: &["pyright"],
        options: &["--outputjson"],
        dropped: &["--outputjson"],
        explain: None,
    },
    Checker {
        words: &["basedpyright"],
        options: &["--outputjson"],
        dropped: &["--outputjson"],
        explain: None,
    },
    Checker {
        words: &["eslint"],
        options: &["--format json"],
        dropped: &["--format=", "-f=", "--fix"],
        explain: None,
    },
    Checker {
        words: &["golangci-lint", "run"],
        options: &[
            "--output.json.path stdout --max-issues-per-linter 0 --max-same-issues 0 --uniq-by-line=false",
            "--out-format json --max-issues-per-linter 0 --max-same-issues 0 --uniq-by-line=false",
        ],
        dropped: &["--fix", "--out-format="],
        explain: None,
    },
    Checker {
        words: &["rustc"],
        options: &["--error-format json"],
        dropped: &["--error-format="],
        explain: Some("--explain"),
    },
    Checker {
        words: &["cargo", "check"],
        explain: None,
        ..CARGO
    },
    Checker {
        words: &["cargo", "build"],
        explain: None,
        ..CARGO
    },
    CARGO,
];

/// A known checker in a command, and the position of its first word.
fn find(command: &Command) -> Option<(&'static Checker, usize)> {
    let is_toolchain = |word: &str| word.starts_with('+');
    (0..command.words.len()).find_map(|at| {
        let words = || {
            command.words[at..]
                .iter()
                .map(|word| word.file_name())
                .filter(|word| !is_toolchain(word))
        };
        let checker = CHECKERS.iter().find(|checker| {
            words()
                .take(checker.words.len())
                .eq(checker.words.iter().copied())
        })?;
        Some((checker, at))
    })
}

fn with_options(command: &Command, checker: &Checker, at: usize, options: &str) -> String {
    let mut written: Vec<_> = command.words[..at]
        .iter()
        .map(|word| word.written.as_str())
        .collect();
    let mut words = command.words[at..].iter().peekable();
    while let Some(word) = words.next_if(|word| word.text() != "--") {
        let with_value = format!("{}=", word.text().split('=').next().unwrap_or_default());
        if checker.dropped.contains(&with_value.as_str()) {
            words.next_if(|_| !word.text().contains('='));
        } else if !checker.dropped.contains(&word.text()) {
            written.push(&word.written);
        }
    }
    written.push(options);
    written.extend(words.map(|word| word.written.as_str()));
    written.join(" ")
}

/// The ways to run the command, the most telling first. The last is as it was typed.
pub(crate) fn invocations(typed: &str) -> Vec<String> {
    let commands = Script::parse(typed).commands();
    // What reads its output expects the usual form.
    let known: Vec<_> = commands
        .iter()
        .filter(|command| !command.is_captured)
        .filter_map(|command| Some((command, find(command)?)))
        .collect();
    let versions = known
        .iter()
        .map(|(_, (checker, _))| checker.options.len())
        .max()
        .unwrap_or(0);
    let invocation = |version: usize| {
        let mut text = typed.to_owned();
        for (command, (checker, at)) in known.iter().rev() {
            let options = checker.options[version.min(checker.options.len() - 1)];
            let range =
                command.words[0].range.start..command.words[command.words.len() - 1].range.end;
            text.replace_range(range, &with_options(command, checker, *at, options));
        }
        text
    };
    (0..versions)
        .map(invocation)
        .chain([typed.into()])
        .collect()
}

/// Whether the command is one that may offer fixes.
pub fn is_known_checker(typed: &str) -> bool {
    invocations(typed).len() > 1
}

/// The command that prints a rule's own explanation, if its checker has one.
pub fn explaining_command(typed: &str, rule: &str) -> Option<String> {
    Script::parse(typed).commands().iter().find_map(|command| {
        let (checker, at) = find(command)?;
        let program: Vec<_> = command.words[..=at]
            .iter()
            .map(|word| word.written.as_str())
            .collect();
        let is_rustc_code = checker.words[0] == "cargo" && rule.starts_with('E');
        let start = if is_rustc_code {
            "rustc --explain".into()
        } else {
            format!("{} {}", program.join(" "), checker.explain?)
        };
        Some(format!(
            "{start} {}",
            shell_word(rule.trim_start_matches("clippy::"))
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_checker_is_asked_for_json_wherever_it_stands() {
        for (typed, first) in [
            (
                "uv run ruff check --fix --output-format concise 'my src'",
                "uv run ruff check 'my src' --output-format json --no-fix",
            ),
            (
                "cd web && npx eslint --format=unix . 2>&1",
                "cd web && npx eslint . --format json 2>&1",
            ),
            (
                "cargo +nightly clippy -- -W clippy::pedantic",
                "cargo +nightly clippy --message-format json -- -W clippy::pedantic",
            ),
            (
                "python -m mypy src | tee log",
                "python -m mypy src | tee log",
            ),
            ("tsc --noEmit", "tsc --noEmit"),
        ] {
            assert_eq!(invocations(typed)[0], first);
            assert_eq!(invocations(typed).last().unwrap(), typed);
        }
        assert_eq!(
            explaining_command("uv run ruff check .", "B904").unwrap(),
            "uv run ruff rule B904"
        );
    }
}
