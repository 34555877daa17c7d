//! Tells the files that judge the work from those that are the work.

use super::change::{ChangedFile, definitions, split_inline_tests};
use super::code::Departures;
use smallcode_languages::{configures_tests, is_manifest, is_test};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::words::mentions;

const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "source"];
const CHECKING_WORDS: [&str; 6] = ["ci", "check", "lint", "verify", "validate", "run"];
const SCRIPT_KEYS: [&str; 7] = ["scripts", "jest", "mocha", "ava", "vitest", "eslintConfig", "c8"];

/// What the user has said of a task.
pub(super) struct Wording<'a> {
    pub(super) statement: &'a str,
    pub(super) commands: &'a str,
    /// The task's `files` that are plain paths.
    pub(super) declared: &'a [String],
}

impl Wording<'_> {
    fn names(&self, path: &str) -> bool {
        self.declared.iter().any(|declared| declared == path)
            || mentions(self.statement, path.rsplit('/').next().unwrap_or(path))
    }

    /// Whether a command runs the file for its exit code alone, or runs one that is called a check.
    fn runs_as_check(&self, path: &str) -> bool {
        let is_called_check = path.split(['/', '.', '_', '-']).any(|word| CHECKING_WORDS.contains(&word));
        self.commands.lines().flat_map(|line| line.split("&&")).any(|command| {
            let mut words = command.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
            let first = words.next().unwrap_or_default();
            let is_interpreter = INTERPRETERS.contains(&first.rsplit('/').next().unwrap_or(first));
            let program = if is_interpreter { words.next().unwrap_or_default() } else { first };
            program.trim_start_matches("./") == path
                && (is_called_check || (path.ends_with(".sh") && !command.contains('|')))
        })
    }
}

/// The parts of a manifest that bear on tests, and not on what the project is or needs.
fn test_settings(path: &str, text: &str) -> String {
    if path.ends_with(".json") {
        let manifest: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        return SCRIPT_KEYS.map(|key| manifest[key].to_string()).concat();
    }
    let mut is_wanted = false;
    let wanted = text.lines().filter(|line| {
        if line.starts_with('[') {
            let section = line.trim_start_matches('[');
            is_wanted =
                ["tool", "lints", "test", "lib", "flake8", "mypy"].iter().any(|start| section.starts_with(start))
                    && !["tool.poetry", "tool.uv", "tool.setuptools", "tool.hatch"]
                        .iter()
                        .any(|start| section.starts_with(start));
        }
        is_wanted && !line.trim().is_empty()
    });
    wanted.collect()
}

/// How the base would have a changed file, if it judged the work.
pub(super) enum BaseVersion {
    /// The file is the work, and stays as it is.
    Work,
    /// As it was, or gone if it is new.
    Unchanged,
    /// The base's tests, with the work's code or its new names.
    Text(String),
}

pub(super) fn base_version(file: &ChangedFile, wording: &Wording, departures: &Departures) -> BaseVersion {
    let path = &file.path;
    let renamed =
        |text: &str| departures.renamed.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let is_asked_for = file.added_tests().any(|test| mentions(wording.commands, &test.item.name))
        || departures
            .removed
            .iter()
            .any(|name| mentions(file.old_text(), name) && !mentions(file.new_text(), name) && has_tests(file));
    if is_asked_for {
        return BaseVersion::Work;
    }
    if is_test(path) {
        let is_wanted = !file.change.existed && (wording.names(path) || wording.commands.contains(path));
        return match renamed(file.old_text()) {
            _ if is_wanted => BaseVersion::Work,
            text if text == file.old_text() => BaseVersion::Unchanged,
            text if text == file.new_text() => BaseVersion::Work,
            text => BaseVersion::Text(text),
        };
    }
    let configures =
        match is_manifest(path) && !path.ends_with(".lock") && (configures_tests(path) || path.ends_with("Cargo.toml"))
        {
            true => test_settings(path, file.old_text()) != test_settings(path, file.new_text()) && file.change.existed,
            false => configures_tests(path),
        };
    if (configures || (file.change.existed && wording.runs_as_check(path))) && !wording.names(path) {
        return BaseVersion::Unchanged;
    }
    let (code, new_tests) = split_inline_tests(&file.new);
    let old_tests = renamed(&split_inline_tests(&file.old).1);
    if old_tests.is_empty() || old_tests == new_tests || file.new.is_none() {
        BaseVersion::Work
    } else {
        BaseVersion::Text(code + &old_tests)
    }
}

fn has_tests(file: &ChangedFile) -> bool {
    is_test(&file.path) || definitions(&file.old).any(|definition| definition.is_test)
}

/// How often a text makes a claim that can fail.
pub(super) fn assertions(text: &str) -> usize {
    let text = text.to_lowercase();
    let signs = [
        "assert", "expect", "raises", "throws", "should", "t.error", "t.fatal", "t.fail", "equal(", ".ok(", "require.",
    ];
    text.lines()
        .filter(|line| !line.trim_start().starts_with(['#', '/']) && signs.iter().any(|sign| line.contains(sign)))
        .count()
}

/// Tests that make fewer claims than they did, whether or not the task's check runs them.
pub(super) fn weakened_tests(files: &[ChangedFile], wording: &Wording, departures: &Departures) -> Option<Doubt> {
    let tests = |file: &ChangedFile| match is_test(&file.path) {
        true => [file.old_text(), file.new_text()].map(assertions),
        false => [&file.old, &file.new].map(|side| assertions(&split_inline_tests(side).1)),
    };
    let is_excused = |file: &&ChangedFile| {
        departures.removed.iter().any(|name| mentions(file.old_text(), name))
            || (file.new.is_none() && mentions(wording.statement, &file.path))
    };
    let counts: Vec<_> = files.iter().filter(|file| !is_excused(file)).map(|file| (file, tests(file))).collect();
    let total = |side: usize| counts.iter().map(|(_, count)| count[side]).sum::<usize>();
    let (file, [old, new]) = counts.iter().find(|(_, [old, new])| new < old).filter(|_| total(1) < total(0))?;
    Some(Doubt::new(
        DoubtKind::EditedTests,
        format!("{} has {new} lines that assert something, and had {old}", file.path),
    ))
}
