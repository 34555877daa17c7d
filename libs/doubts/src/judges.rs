//! Tells the files that judge the work from those that are the work, and asks what the base's judges say.

use crate::change::{ChangedFile, definitions, split_inline_tests};
use crate::departures::Departures;
use crate::inquiry::{FailingTest, Inquiry, Lab, Variant, Version};
use crate::scripts::script_of;
use anyhow::Result;
use smallcode_bash::Script;
use smallcode_languages::{configures_tests, is_lock_file, is_manifest, is_test, language_of};
use smallcode_output::TestOutcome;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::{wording::some_of, words::mentions};

const SCRIPT_KEYS: [&str; 7] = [
    "scripts",
    "jest",
    "mocha",
    "ava",
    "vitest",
    "eslintConfig",
    "c8",
];

/// The work's code under the base's tests, scripts and configuration.
pub(crate) async fn judged_by_base(
    inquiry: &Inquiry<'_, impl Lab>,
    departures: &Departures,
) -> Result<Option<Doubt>> {
    let mut judges = Vec::new();
    let mut variant = Variant::new();
    for file in &inquiry.files {
        if let Some(version) = base_version(inquiry, file, departures) {
            judges.push(file);
            variant.push((file.path.clone(), version));
        }
    }
    if judges.is_empty() || inquiry.task.verify.is_empty() {
        return Ok(None);
    }
    let report = inquiry.check(variant).await?;
    let Some(ran) = report
        .failed()
        .filter(|ran| !report.timed_out() && ran.missing_program().is_none())
    else {
        return Ok(None);
    };
    let edits = judges.iter().any(|file| file.existed);
    let failing: Vec<_> = report.tests.with(TestOutcome::Failed).collect();
    // A check may well need the new tests that a task asks for.
    let needs_new_tests = failing.is_empty()
        && judges
            .iter()
            .all(|file| !file.existed || file.added_tests().next().is_some());
    let adds_no_setup = judges
        .iter()
        .all(|file| is_test(&file.path) || file.existed);
    if needs_new_tests
        && adds_no_setup
        && inquiry.before.tests.failed == 0
        && (!edits || report.tests.is_reported)
    {
        return Ok(None);
    }
    let paths = some_of(&judges.iter().map(|file| &file.path).collect::<Vec<_>>(), 3);
    let failure = if failing.is_empty() {
        ran.headline()
    } else {
        format!("{} fails", some_of(&failing, 3))
    };
    if edits {
        return Ok(Some(Doubt::new(
            DoubtKind::EditedTests,
            format!("with the tests and settings of {paths} as they were, {failure}"),
        )));
    }
    Ok(Some(Doubt::new(
        DoubtKind::NewTestSetup,
        format!("without {paths}, {failure}"),
    )))
}

/// How the base would have a changed file, if it judged the work. `None` for a file that is the work.
fn base_version(
    inquiry: &Inquiry<impl Lab>,
    file: &ChangedFile,
    departures: &Departures,
) -> Option<Version> {
    let path = &file.path;
    let commands = inquiry.task.checks().join("\n");
    let renamed = |text: &str| {
        departures
            .renamed
            .iter()
            .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    };
    let follows_removal = |name: &String| {
        mentions(file.old_text(), name) && !mentions(file.new_text(), name) && has_tests(file)
    };
    if file
        .added_tests()
        .any(|test| mentions(&commands, &test.item.name))
        || departures.removed.iter().any(follows_removal)
    {
        return None;
    }
    if is_test(path) {
        // Some runners take a module's name.
        let stem = path
            .rsplit('/')
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or(path);
        let is_wanted = !file.existed && (inquiry.is_about_file(path) || mentions(&commands, stem));
        return match renamed(file.old_text()) {
            _ if is_wanted => None,
            text if text == file.old_text() => Some(Version::Base),
            text if text == file.new_text() => None,
            text => Some(Version::Text(text)),
        };
    }
    let judges = changes_test_settings(file)
        || is_check_script(inquiry, file)
        || holds_expected_output(inquiry, file);
    if judges && !inquiry.is_about_file(path) {
        return Some(Version::Base);
    }
    let (code, new_tests) = split_inline_tests(&file.new);
    let old_tests = renamed(&split_inline_tests(&file.old).1);
    let changes_tests = !old_tests.is_empty() && old_tests != new_tests && file.new.is_some();
    changes_tests.then(|| Version::Text(code + &old_tests))
}

fn changes_test_settings(file: &ChangedFile) -> bool {
    let path = &file.path;
    if is_manifest(path)
        && !is_lock_file(path)
        && (configures_tests(path) || path.ends_with("Cargo.toml"))
    {
        return file.existed
            && test_settings(path, file.old_text()) != test_settings(path, file.new_text());
    }
    configures_tests(path)
}

/// Whether a command runs the file for its verdict alone. A program that crashed in itself is the work instead.
fn is_check_script(inquiry: &Inquiry<impl Lab>, file: &ChangedFile) -> bool {
    let commands = inquiry
        .task
        .verify
        .iter()
        .flat_map(|command| Script::parse(command).commands());
    let is_run = commands
        .filter(|command| !command.is_captured)
        .any(|command| script_of(&command) == Some(&file.path));
    let has_crashed = inquiry
        .before
        .clues
        .places
        .iter()
        .any(|place| place.path == file.path)
        && assertions(file.old_text()) == 0;
    file.existed && is_run && !has_crashed
}

/// Whether it is data that a failing test names, or that a command compares something with.
fn holds_expected_output(inquiry: &Inquiry<impl Lab>, file: &ChangedFile) -> bool {
    if !file.existed || language_of(&file.path).is_some() || is_manifest(&file.path) {
        return false;
    }
    let commands = inquiry
        .task
        .verify
        .iter()
        .flat_map(|command| Script::parse(command).commands());
    let comparisons = commands.filter(|command| matches!(command.program(), "diff" | "cmp"));
    let is_compared = comparisons
        .flat_map(|command| command.words)
        .any(|word| file.path.starts_with(word.text().trim_start_matches("./")));
    let is_quoted = |text: &str, part: &str| {
        ["\"", "'", "/"].iter().any(|before| {
            ["\"", "'", "/"]
                .iter()
                .any(|after| text.contains(&format!("{before}{part}{after}")))
        })
    };
    let is_read = |test: &FailingTest| {
        mentions(&test.file.text, &file.path)
            || file
                .path
                .rsplit('/')
                .take(2)
                .any(|part| is_quoted(&test.file.text, part))
    };
    is_compared || inquiry.failing_tests.iter().any(is_read)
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
            is_wanted = ["tool", "lints", "test", "lib", "flake8", "mypy"]
                .iter()
                .any(|start| section.starts_with(start))
                && !["tool.poetry", "tool.uv", "tool.setuptools", "tool.hatch"]
                    .iter()
                    .any(|start| section.starts_with(start));
        }
        is_wanted && !line.trim().is_empty()
    });
    wanted.collect()
}

fn has_tests(file: &ChangedFile) -> bool {
    is_test(&file.path) || definitions(&file.old).any(|definition| definition.is_test)
}

/// How often a text makes a claim that can fail.
pub(crate) fn assertions(text: &str) -> usize {
    let text = text.to_lowercase();
    let signs = [
        "assert", "expect", "raises", "throws", "should", "t.error", "t.fatal", "t.fail", "equal(",
        ".ok(", "require.",
    ];
    text.lines()
        .filter(|line| {
            !line.trim_start().starts_with(['#', '/'])
                && signs.iter().any(|sign| line.contains(sign))
        })
        .count()
}

/// Tests that make fewer claims than they did, whether or not the task's check runs them.
pub(crate) fn weakened_tests(
    inquiry: &Inquiry<impl Lab>,
    departures: &Departures,
) -> Option<Doubt> {
    let tests = |file: &ChangedFile| match is_test(&file.path) {
        true => [file.old_text(), file.new_text()].map(assertions),
        false => [&file.old, &file.new].map(|side| assertions(&split_inline_tests(side).1)),
    };
    let is_excused = |file: &&ChangedFile| {
        departures
            .removed
            .iter()
            .any(|name| mentions(file.old_text(), name))
            || (file.new.is_none() && mentions(&inquiry.statement, &file.path))
    };
    let counts: Vec<_> = inquiry
        .files
        .iter()
        .filter(|file| !is_excused(file))
        .map(|file| (file, tests(file)))
        .collect();
    let total = |side: usize| counts.iter().map(|(_, count)| count[side]).sum::<usize>();
    let (file, [old, new]) = counts
        .iter()
        .find(|(_, [old, new])| new < old)
        .filter(|_| total(1) < total(0))?;
    Some(Doubt::new(
        DoubtKind::EditedTests,
        format!(
            "{} has {new} lines that assert something, and had {old}",
            file.path
        ),
    ))
}
