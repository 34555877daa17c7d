//! Makes a command that runs some tests into ones that run more of them.

use crate::runner_command::{RunnerCommand, Targets};
use smallcode_bash::{Script, Word};
use smallcode_protocol::wording::shell_word;

/// Commands that set the stage for those after them.
const PREPARING: [&str; 4] = ["cd", "export", "source", "."];

/// A command that runs more tests.
#[derive(Debug)]
pub struct Wider {
    pub command: String,
    /// As the user would write it, without the flag that makes it run past failures.
    pub plain: String,
}

/// The same files' tests, and then the whole suite. None for a command whose runner is not plain to see.
/// With pytest, the examples in the docstrings of `documented` files join the first.
pub fn wider_commands(command: &str, documented: &[String]) -> Vec<Wider> {
    let mut before = String::new();
    for command in Script::parse(command).commands() {
        if let Some(runner) = RunnerCommand::read(&command) {
            let documented = if before.is_empty() { documented } else { &[] };
            return widths(&runner, documented)
                .iter()
                .map(|targets| widened(&before, &runner, targets))
                .collect();
        }
        if PREPARING.contains(&command.program()) {
            before += &format!("{} && ", command.written());
        }
    }
    Vec::new()
}

/// The targets of each wider command.
fn widths(command: &RunnerCommand, documented: &[String]) -> Vec<Vec<String>> {
    let kind = command.runner.targets;
    let mut files: Vec<_> = command
        .targets
        .iter()
        .filter_map(|target| file_of(kind, target))
        .collect();
    files.dedup();
    if kind == Targets::PytestIds && !files.is_empty() && !documented.is_empty() {
        files.push("--doctest-modules".into());
        files.extend(documented.iter().map(|path| shell_word(path)));
    }
    let everything = if kind == Targets::GoPackages {
        vec!["./...".to_owned()]
    } else {
        Vec::new()
    };
    let mut widths = vec![files, everything];
    widths.dedup();
    // A pipe can hide a failure, so a run whose output went into one has shown nothing yet.
    if command.picks.is_empty() && !command.is_captured {
        widths.retain(|targets| {
            !targets
                .iter()
                .eq(command.targets.iter().map(|target| &target.written))
        });
    }
    widths
}

/// The file or the module of a target that may be one test.
fn file_of(kind: Targets, target: &Word) -> Option<String> {
    let text = target.text();
    let file = match kind {
        Targets::Filters => return None,
        Targets::Modules => {
            let parts: Vec<_> = text
                .split('.')
                .take_while(|part| !part.starts_with(char::is_uppercase))
                .collect();
            parts.join(".")
        }
        _ => text.split("::").next().unwrap_or(text).into(),
    };
    // What is written may be a glob, or hold a variable.
    if file == text || target.value.is_none() {
        Some(target.written.clone())
    } else {
        Some(shell_word(&file))
    }
}

fn widened(before: &str, command: &RunnerCommand, targets: &[String]) -> Wider {
    let written = |flags: &[String]| {
        format!(
            "{before}{}",
            [&command.start[..], flags, targets].concat().join(" ")
        )
    };
    let mut flags = command.flags.clone();
    let plain = written(&flags);
    // After `--` come the flags of another program.
    let end = flags
        .iter()
        .position(|flag| flag == "--")
        .unwrap_or(flags.len());
    flags.splice(end..end, command.runner.runs_on.map(Into::into));
    Wider {
        command: written(&flags),
        plain,
    }
}

#[cfg(test)]
mod tests {
    use super::wider_commands;

    #[test]
    fn a_runners_command_is_widened_to_its_files_and_then_to_all() {
        for (command, wider) in [
            (
                "A=b python -m pytest -x -p no:c t/a.py::B::c",
                &[
                    "A=b python -m pytest -p no:c --maxfail=0 t/a.py",
                    "A=b python -m pytest -p no:c --maxfail=0",
                ][..],
            ),
            ("pytest -xq test_a.py", &["pytest -q --maxfail=0"]),
            ("pytest -qkinc -ra", &["pytest -q -ra --maxfail=0"]),
            (
                "pytest --durations 5 --cov-report term --verbose test_a.py",
                &["pytest --durations 5 --cov-report term --verbose --maxfail=0"],
            ),
            (
                r#""$PY" -m pytest tests/test_a*.py"#,
                &[r#""$PY" -m pytest --maxfail=0"#],
            ),
            (
                "pytest a.py | tail -1",
                &["pytest --maxfail=0 a.py", "pytest --maxfail=0"],
            ),
            (
                "cd x && python3 -m unittest -vf t.a.B.c",
                &[
                    "cd x && python3 -m unittest -v t.a",
                    "cd x && python3 -m unittest -v",
                ],
            ),
            (
                "python -m unittest discover -s t -p test_a.py",
                &["python -m unittest discover -s t"],
            ),
            (
                "go test -run '^TestInc$' -failfast .",
                &["go test .", "go test ./..."],
            ),
            (
                "cargo test -p a name -- --exact --nocapture",
                &["cargo test -p a --no-fail-fast -- --nocapture"],
            ),
            (
                "cargo nextest run name",
                &["cargo nextest run --no-fail-fast"],
            ),
            (
                "npx vitest run --bail 1 a.test.ts",
                &["npx vitest run --bail=0"],
            ),
            (
                "export CI=1; mocha -b test/a.js",
                &["export CI=1 && mocha --no-bail"],
            ),
            ("npm test -- csv", &["npm test --"]),
            ("python3 -m pytest", &[]),
            ("go test ./...", &[]),
            ("grep -q pytest a.txt", &[]),
        ] {
            let commands: Vec<_> = wider_commands(command, &[])
                .into_iter()
                .map(|wider| wider.command)
                .collect();
            assert_eq!(commands, wider, "{command}");
        }
    }
}
