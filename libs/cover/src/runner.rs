//! Narrows the command that runs a project's tests to one file.

use smallcode_bash::Script;
use smallcode_protocol::wording::shell_word;

/// The name that a probe's test has.
pub(crate) const PROBE: &str = "smallcode_probe";

/// `None` if no command starts a runner that is known to take a file. `is_path` tells the paths that choose tests.
pub(crate) fn for_file(
    check: &[String],
    file: &str,
    is_path: impl Fn(&str) -> bool,
) -> Option<String> {
    let mut commands = check
        .iter()
        .filter(|line| !line.contains("cd "))
        .flat_map(|line| Script::parse(line).commands());
    commands.find_map(|command| {
        let words: Vec<_> = command
            .words
            .iter()
            .map(|word| word.text().to_owned())
            .collect();
        let name = |at: usize| {
            words
                .get(at)
                .map_or("", |word| word.rsplit('/').next().unwrap_or(word))
        };
        let (at, runner) = (0..words.len()).find_map(|at| match (name(at), name(at + 1)) {
            ("go" | "cargo" | "npm" | "pnpm" | "yarn", "test") | ("node", "--test") => {
                Some((at + 2, name(at)))
            }
            ("pytest" | "unittest" | "vitest" | "jest", _) => Some((at + 1, name(at))),
            _ => None,
        })?;
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let is_option =
            |word: &&String| !is_path(word) && !word.contains('*') && !word.starts_with("--cov");
        let options = words[at..].iter().filter(is_option).cloned();
        let rest = match runner {
            "go" => vec![
                "-vet=off".into(),
                "-count=1".into(),
                "-run=TestSmallcodeProbe".into(),
                format!("./{folder}"),
            ],
            "cargo" => vec!["--test".into(), PROBE.into()],
            "unittest" => vec![file.into()],
            "npm" => vec!["--".into(), file.into()],
            _ => options.chain([file.into()]).collect(),
        };
        let start = command.words[..at].iter().map(|word| word.written.clone());
        let line = command.assignments.iter().cloned().chain(start);
        let line = line.chain(rest.iter().map(|word| shell_word(word)));
        Some(line.collect::<Vec<_>>().join(" "))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_runner_keeps_its_options_and_loses_its_paths() {
        let narrowed = |check: &str| {
            super::for_file(&["ruff check".into(), check.into()], "t/p.py", |word| {
                word == "t"
            })
        };
        assert_eq!(
            narrowed("uv run pytest -p no:x t").unwrap(),
            "uv run pytest -p no:x t/p.py"
        );
        assert_eq!(
            narrowed("python -m unittest discover -s t").unwrap(),
            "python -m unittest t/p.py"
        );
        assert_eq!(narrowed("tsc && npm test").unwrap(), "npm test -- t/p.py");
        assert_eq!(
            narrowed("A=src $PY -m pytest").unwrap(),
            "A=src $PY -m pytest t/p.py"
        );
        assert_eq!(narrowed("make test"), None);
    }
}
