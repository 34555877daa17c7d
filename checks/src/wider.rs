//! Makes a command that runs some tests into ones that run more of them.

/// Flags of test runners that take the next word as their value.
const TAKES_VALUE: &str = "-p -c -o -m -n -W --tb --rootdir --config --project --package --features --manifest-path \
    --target --require --import --loader -r --reporter -tags -timeout -count --timeout --ignore --deselect";
/// Flags that pick tests, each with a value.
const PICKS: &str = "-k -t -g -run --grep --test --testNamePattern --test-name-pattern --maxfail";
const STOPS_EARLY: [&str; 5] = ["-x", "--exitfirst", "-failfast", "--bail", "--exact"];

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// The same files' tests, and then the whole suite. None for a command whose runner is not plain to see.
/// With pytest, the examples in the docstrings of `documented` files join the first.
pub fn wider_commands(command: &str, documented: &[String]) -> Vec<String> {
    let parts: Vec<_> = command.split(['\n', ';']).flat_map(|line| line.split("&&")).map(str::trim).collect();
    let Some((at, runner)) = parts.iter().enumerate().find_map(|(at, part)| Some((at, Runner::read(part)?))) else {
        return Vec::new();
    };
    let prepares = |part: &&&str| ["cd ", "export ", "source ", ". "].iter().any(|start| part.starts_with(start));
    let before: String = parts[..at].iter().filter(prepares).map(|part| format!("{part} && ")).collect();
    let mut files: Vec<_> = runner.targets.iter().map(|target| runner.file_of(target)).collect();
    files.dedup();
    if runner.name == "pytest" && before.is_empty() && !files.is_empty() && !documented.is_empty() {
        files.extend(std::iter::once("--doctest-modules".to_owned()).chain(documented.iter().cloned()));
    }
    let everything = if runner.name == "go" { vec!["./...".to_owned()] } else { Vec::new() };
    let mut widths = vec![files, everything];
    widths.dedup();
    widths.retain(|targets| runner.picks || *targets != runner.targets);
    widths.iter().filter_map(|targets| Some(format!("{before}{}", runner.command(targets)?))).collect()
}

/// A test runner's command, taken apart.
struct Runner {
    name: &'static str,
    /// The words up to its name, and its flags that pick no tests.
    start: Vec<String>,
    targets: Vec<String>,
    picks: bool,
}

impl Runner {
    fn read(command: &str) -> Option<Self> {
        let words = shlex::split(command).filter(|_| !command.contains(['|', '$', '`', '<', '>', '(', '*', '!']))?;
        let program = |at: usize| words.get(at).map_or("", |word| word.rsplit('/').next().unwrap_or(word));
        let (name, end) = (0..words.len()).find_map(|at| match (program(at), program(at + 1)) {
            ("pytest" | "py.test", _) => Some(("pytest", at + 1)),
            ("-m", "unittest") => Some(("unittest", at + 2)),
            ("go", "test") => Some(("go", at + 2)),
            ("cargo", "test") => Some(("cargo", at + 2)),
            ("vitest", "run") | ("node", "--test") | ("npm" | "pnpm" | "yarn", "test") => Some(("script", at + 2)),
            ("jest" | "mocha", _) => Some(("script", at + 1)),
            _ => None,
        })?;
        if ["grep", "test", "echo", "pip"].contains(&program(0)) || words.iter().any(|word| word == "discover") {
            return None;
        }
        let mut runner = Self { name, start: words[..end].to_vec(), targets: Vec::new(), picks: false };
        let mut rest = words[end..].iter();
        while let Some(word) = rest.next() {
            let flag = word.split('=').next().unwrap_or(word);
            if lists(PICKS, flag) {
                runner.picks = true;
                if flag == word {
                    rest.next();
                }
            } else if lists(TAKES_VALUE, word) {
                runner.start.extend(std::iter::once(word).chain(rest.next()).cloned());
            } else if !word.starts_with('-') {
                runner.targets.push(word.clone());
            } else if !STOPS_EARLY.contains(&word.as_str()) {
                runner.start.push(word.clone());
            }
        }
        if name == "cargo" {
            runner.picks |= !std::mem::take(&mut runner.targets).is_empty();
            runner.start.insert(end, "--no-fail-fast".into());
        }
        Some(runner)
    }

    /// The file or the module of a target that may be one test.
    fn file_of(&self, target: &str) -> String {
        match self.name {
            "unittest" => {
                target.split('.').take_while(|part| !part.starts_with(char::is_uppercase)).collect::<Vec<_>>().join(".")
            }
            _ => target.split("::").next().unwrap_or(target).into(),
        }
    }

    fn command(&self, targets: &[String]) -> Option<String> {
        let assignments = self.start.iter().take_while(|word| word.contains('=')).count();
        let quoted = |(at, word): (usize, &String)| match word.split_once('=').filter(|_| at < assignments) {
            Some((name, value)) => Some(format!("{name}={}", shlex::try_quote(value).ok()?)),
            None => shlex::try_quote(word).ok().map(Into::into),
        };
        Some(self.start.iter().chain(targets).enumerate().map(quoted).collect::<Option<Vec<_>>>()?.join(" "))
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
                &["A=b python -m pytest -p no:c t/a.py", "A=b python -m pytest -p no:c"][..],
            ),
            (
                "cd x && python3 -m unittest t.a.B.c",
                &["cd x && python3 -m unittest t.a", "cd x && python3 -m unittest"],
            ),
            ("go test -run TestA ./a", &["go test ./a", "go test ./..."]),
            ("cargo test -p a name", &["cargo test --no-fail-fast -p a"]),
            ("npm test -- csv", &["npm test --"]),
            ("python3 -m pytest", &[]),
            ("go test ./...", &[]),
            ("pytest a.py | tail -1", &[]),
            ("grep -q pytest a.txt", &[]),
        ] {
            assert_eq!(wider_commands(command, &[]), wider, "{command}");
        }
    }
}
