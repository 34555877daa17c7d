//! Asks whether the check can fail at all, and whether it passed by luck.

use crate::change::{ChangedFile, without};
use crate::expected::expected_value;
use crate::inquiry::{FailingTest, Inquiry, Lab, Trial, Variant, Version};
use anyhow::Result;
use smallcode_mutation::Statement;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_syntax::File;

/// How often a check that may have passed by luck runs again.
const RERUNS: usize = 5;

/// A check that has said both of one tree, or that a mere comment has turned green, runs several times more.
pub(crate) async fn luck(inquiry: &Inquiry<'_, impl Lab>) -> Result<Option<Doubt>> {
    let commands = inquiry.task.checks();
    let reruns = if inquiry.was_red() && changes_only_comments(&inquiry.files) {
        RERUNS
    } else {
        0
    };
    for _ in 0..reruns {
        if !inquiry.lab.is_flaky(&commands) {
            inquiry
                .lab
                .run(Trial {
                    commands: commands.clone(),
                    is_repeat: true,
                    ..Trial::default()
                })
                .await?;
        }
    }
    let evidence = format!(
        "`{}` has both passed and failed on the same files",
        commands.join(" && ")
    );
    Ok(inquiry
        .lab
        .is_flaky(&commands)
        .then(|| Doubt::new(DoubtKind::Flaky, evidence)))
}

pub(crate) async fn cannot_fail(inquiry: &Inquiry<'_, impl Lab>) -> Result<Option<Doubt>> {
    let mut probe = spoiled(&inquiry.files, inquiry.failing_tests);
    // A runner that has fallen silent may have been stopped, or may speak only of failures.
    if probe.is_none() && inquiry.before.tests.is_reported && !inquiry.after.tests.is_reported {
        probe = inquiry.failing_tests.iter().find_map(planted);
    }
    let Some((variant, line)) = probe else {
        return Ok(None);
    };
    let passes = inquiry.check(variant).await?.failed().is_none();
    Ok(passes.then(|| Doubt::new(DoubtKind::CannotFail, format!("it passes with {line}"))))
}

/// The test with a failure before the line that failed on the base.
fn planted(test: &FailingTest) -> Option<(Variant, String)> {
    let source = test.file.source.as_ref()?;
    let line = *test.failing_lines.first()?;
    let start = source.line(line).start;
    let statement = Statement::at(
        source,
        start + source.indentation_at(start).len(),
        &source.items[source.item_at(line)?].code,
    )?;
    let variant = vec![(
        test.file.path.clone(),
        Version::Text(statement.plant()?.apply(source)),
    )];
    Some((
        variant,
        format!("a failure planted at {}:{line}", test.file.path),
    ))
}

/// The work with a wrong expected value on a line that failed on the base, and that line.
fn spoiled(files: &[ChangedFile], tests: &[FailingTest]) -> Option<(Variant, String)> {
    tests.iter().find_map(|test| {
        let source = test.file.source.as_ref()?;
        let (line, value) = test
            .failing_lines
            .iter()
            .find_map(|line| Some((*line, expected_value(source, *line)?)))?;
        let range = source.line(line);
        let at = value.start
            + source
                .slice(&value)
                .find(|c: char| c.is_ascii_digit() || "\"'`".contains(c))?;
        let at = at
            + source.text[at..value.end]
                .chars()
                .take_while(|c| "\"'`".contains(*c))
                .count()
                .min(1);
        let spoiled = format!(
            "{}7{}",
            &source.text[range.start..at],
            &source.text[at..range.end]
        );
        let text = files
            .iter()
            .find(|file| file.path == test.file.path)
            .map_or(&*source.text, ChangedFile::new_text);
        let variant = vec![(
            test.file.path.clone(),
            Version::Text(text.replace(source.slice(&range), &spoiled)),
        )];
        text.contains(source.slice(&range)).then(|| {
            (
                variant,
                format!("{}:{line} as `{}`", test.file.path, spoiled.trim()),
            )
        })
    })
}

/// Whether the work changes nothing but comments and white space.
pub(crate) fn changes_only_comments(files: &[ChangedFile]) -> bool {
    let code = |file: &Option<File>| {
        let source = file.as_ref()?.source.as_ref()?;
        Some(
            without(&source.text, &source.comments)
                .split_whitespace()
                .collect::<String>(),
        )
    };
    files
        .iter()
        .all(|file| code(&file.new).is_some() && code(&file.new) == code(&file.old))
}
