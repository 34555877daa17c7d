//! A test runner's command, taken apart: which tests it picks, and what else it says.

use smallcode_bash::{Command, Script, Word};
use smallcode_languages::is_test;
use smallcode_output::TestName;
use smallcode_protocol::words::is_name_char;

/// What is known of one runner's flags. Each list is parted by spaces.
pub(crate) struct Runner {
    /// The words that start it, each way.
    starts: &'static [&'static [&'static str]],
    /// Flags whose value picks tests.
    picks: &'static str,
    /// Other flags that take the next word as their value.
    takes_value: &'static str,
    /// Flags that end a run at its first failure, or only narrow what `picks` picked.
    dropped: &'static str,
    /// The flag that undoes an early end, which the project's own settings may ask for.
    pub(crate) runs_on: Option<&'static str>,
    pub(crate) targets: Targets,
}

/// What a runner makes of a word that is no flag.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Targets {
    /// A path, and after `::` a test in it.
    PytestIds,
    /// A dotted module, class or method.
    Modules,
    GoPackages,
    /// A part of tests' names.
    Filters,
    Paths,
}

const SCRIPT: Runner = Runner {
    starts: &[
        &["npm", "test"],
        &["pnpm", "test"],
        &["yarn", "test"],
        &["npm", "run", "test"],
        &["node", "--test"],
    ],
    picks: "-t -g -f --grep --fgrep --testNamePattern --test-name-pattern",
    takes_value: "-c -r --config --project --require --import --loader --reporter --test-reporter --root --dir --setupFiles --file",
    dropped: "-b --bail",
    runs_on: None,
    targets: Targets::Paths,
};

const CARGO: Runner = Runner {
    starts: &[&["cargo", "test"], &["cargo", "nextest", "run"]],
    picks: "--test -E --filterset --max-fail",
    takes_value: "-p -j -F -P --package --features --manifest-path --target --profile --exclude --bin --skip --test-threads",
    dropped: "--exact --fail-fast --no-fail-fast",
    runs_on: Some("--no-fail-fast"),
    targets: Targets::Filters,
};

const RUNNERS: &[Runner] = &[
    Runner {
        starts: &[&["pytest"], &["py.test"]],
        picks: "-k --maxfail",
        takes_value: "-p -c -o -m -n -r -W --rootdir --confcutdir --ignore --deselect --cov --basetemp --junitxml --junit-xml",
        dropped: "-x --exitfirst",
        runs_on: Some("--maxfail=0"),
        targets: Targets::PytestIds,
    },
    Runner {
        starts: &[&["-m", "unittest", "discover"], &["-m", "unittest"]],
        picks: "-k -p --pattern",
        takes_value: "-s -t --start-directory --top-level-directory",
        dropped: "-f --failfast",
        runs_on: None,
        targets: Targets::Modules,
    },
    Runner {
        starts: &[&["go", "test"]],
        picks: "-run --run",
        takes_value: "-C -p -tags -timeout -count -skip -cpu -parallel -coverpkg -coverprofile -covermode -ldflags -gcflags -mod -vet",
        dropped: "-failfast",
        runs_on: None,
        targets: Targets::GoPackages,
    },
    CARGO,
    Runner {
        starts: &[&["jest"], &["vitest", "run"], &["vitest"]],
        runs_on: Some("--bail=0"),
        ..SCRIPT
    },
    Runner {
        starts: &[&["mocha"]],
        runs_on: Some("--no-bail"),
        ..SCRIPT
    },
    SCRIPT,
];

/// These take a runner's name as data.
const NO_WRAPPERS: &str = "grep rg test [ echo printf pip pip3 which command type cat ls";

pub(crate) struct RunnerCommand {
    pub(crate) runner: &'static Runner,
    /// As they are written: all up to the runner's name, and then its flags that pick no tests.
    pub(crate) start: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) targets: Vec<Word>,
    /// The values of the flags that pick tests.
    pub(crate) picks: Vec<String>,
    pub(crate) is_captured: bool,
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

impl RunnerCommand {
    /// `None` for a command that starts no runner that is known here.
    pub(crate) fn read(command: &Command) -> Option<Self> {
        if lists(NO_WRAPPERS, command.program()) {
            return None;
        }
        let names: Vec<_> = command.words.iter().map(Word::file_name).collect();
        let (runner, end) = (0..names.len()).find_map(|at| {
            let mut starts = RUNNERS
                .iter()
                .flat_map(|runner| runner.starts.iter().map(move |start| (runner, start)));
            let (runner, start) = starts.find(|(_, start)| names[at..].starts_with(start))?;
            Some((runner, at + start.len()))
        })?;
        let mut start = command.assignments.clone();
        start.extend(command.words[..end].iter().map(|word| word.written.clone()));
        let mut read = Self {
            runner,
            start,
            flags: Vec::new(),
            targets: Vec::new(),
            picks: Vec::new(),
            is_captured: command.is_captured,
        };
        read.sort_arguments(&command.words[end..]);
        Some(read)
    }

    fn sort_arguments(&mut self, arguments: &[Word]) {
        let mut rest = arguments.iter().peekable();
        while let Some(word) = rest.next() {
            if !word.text().starts_with('-') {
                self.targets.push(word.clone());
                continue;
            }
            for (flag, written) in self.flags_in(word) {
                let (name, attached) = flag
                    .split_once('=')
                    .map_or((&*flag, None), |(name, value)| (name, Some(value)));
                let value = rest.next_if(|next| attached.is_none() && self.is_value_of(name, next));
                if lists(self.runner.picks, name) {
                    self.picks
                        .extend(attached.or(value.map(Word::text)).map(Into::into));
                } else if !lists(self.runner.dropped, name) {
                    self.flags.push(written);
                    self.flags.extend(value.map(|value| value.written.clone()));
                }
            }
        }
    }

    /// Each flag, and how to write it. Python's runners read `-xq` as two flags, and `-kfoo` as one with its value.
    fn flags_in(&self, word: &Word) -> Vec<(String, String)> {
        let text = word.text();
        let has_clusters = matches!(self.runner.targets, Targets::PytestIds | Targets::Modules);
        if !has_clusters || text.starts_with("--") || text != word.written {
            return vec![(text.into(), word.written.clone())];
        }
        let mut flags = Vec::new();
        for (at, letter) in text.char_indices().skip(1) {
            let flag = format!("-{letter}");
            let value = &text[at + letter.len_utf8()..];
            if !value.is_empty() && self.takes_value(&flag) {
                flags.push((format!("{flag}={value}"), format!("{flag}{value}")));
                break;
            }
            flags.push((flag.clone(), flag));
        }
        flags
    }

    fn takes_value(&self, flag: &str) -> bool {
        lists(self.runner.picks, flag) || lists(self.runner.takes_value, flag)
    }

    /// A plugin may bring any long flag, so what follows one is its value unless it names tests.
    fn is_value_of(&self, flag: &str, next: &Word) -> bool {
        let text = next.text();
        if text.starts_with('-') {
            return false;
        }
        let takes_paths = matches!(self.runner.targets, Targets::PytestIds | Targets::Paths);
        let is_long = flag.len() > 2 && flag.starts_with("--");
        let names_tests =
            is_test(text.split("::").next().unwrap_or(text)) || is_test(&format!("{text}/a"));
        self.takes_value(flag)
            || text.parse::<f64>().is_ok()
            || (takes_paths && is_long && !names_tests)
    }
}

/// The runners' commands in a script, in their order.
pub(crate) fn runner_commands(script: &Script) -> Vec<RunnerCommand> {
    script
        .commands()
        .iter()
        .filter_map(RunnerCommand::read)
        .collect()
}

/// The single tests that a command asks for by name.
pub fn selected_tests(command: &str) -> Vec<TestName> {
    let mut tests = Vec::new();
    for command in runner_commands(&Script::parse(command)) {
        for target in command.targets.iter().map(Word::text) {
            match command.runner.targets {
                Targets::PytestIds if target.contains("::") => tests.push(TestName::parse(target)),
                Targets::Filters => tests.push(TestName::parse(target)),
                Targets::Modules => tests.push(TestName::parse(&target.replace('.', "::"))),
                _ => {}
            }
        }
        let titles = command
            .picks
            .iter()
            .map(|pick| pick.trim_matches(|c| !is_name_char(c)));
        tests.extend(titles.map(|title| TestName {
            name: title.into(),
            ..TestName::default()
        }));
    }
    tests
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_command_gives_the_test_that_it_selects() {
        for (command, name) in [
            ("pytest -q t/a.py::test_year", "test_year"),
            ("python -m unittest t.a.Dues.test_year", "test_year"),
            ("go test -run '^TestYear$' .", "TestYear"),
            ("cargo test -p a dues::year", "year"),
            ("npx jest -t 'a leap year'", "a leap year"),
        ] {
            let names: Vec<_> = selected_tests(command)
                .into_iter()
                .map(|test| test.name)
                .collect();
            assert_eq!(names, [name]);
        }
    }
}
