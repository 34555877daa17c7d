//! Runs the tests beyond a task's own, and compares them with the base's.

use crate::change::{ChangedFile, definitions};
use crate::inquiry::{Inquiry, Lab, Trial};
use crate::scripts::called_scripts;
use anyhow::Result;
use smallcode_checks::{CheckReport, wider_commands};
use smallcode_output::{Comparison, TestOutcome};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::{text::one_line, wording::some_of};
use std::time::Duration;

/// A suite that takes longer than this is left to the graph's `check`.
const DEADLINE: Duration = Duration::from_secs(180);
/// How many scripts deep a runner is looked for.
const SCRIPT_DEPTH: usize = 3;
const TOO_SLOW: &str = "takes too long";
const UNREAD: &str = "runs no test that can be read";

/// What wider tests say of the work.
#[derive(Default)]
pub(crate) struct Wider {
    pub(crate) doubt: Option<Doubt>,
    /// Tests of a changed function failed on the base, and still do. Other work might mend them too.
    pub(crate) leaves_failures: bool,
    /// The widest command that was of use.
    pub(crate) widest: Option<String>,
}

pub(crate) async fn run(inquiry: &Inquiry<'_, impl Lab>) -> Result<Wider> {
    let lab = inquiry.lab;
    let mut wider = Wider::default();
    for command in commands(inquiry).await? {
        if [TOO_SLOW, UNREAD]
            .iter()
            .any(|why| lab.has_warned(&left_out(&command, why)))
        {
            break;
        }
        let trial = Trial {
            commands: vec![command.clone()],
            deadline: Some(DEADLINE),
            ..Trial::default()
        };
        let after = lab.run(trial.clone()).await?;
        if after.failed().is_none() && !after.tests.ran_none() {
            wider.widest = Some(command);
            continue;
        }
        let before = lab
            .run(Trial {
                variant: inquiry.without_work(),
                ..trial.clone()
            })
            .await?;
        if before.timed_out() || before.tests.count() + after.tests.count() == 0 {
            lab.warn_once(left_out(
                &command,
                if before.timed_out() { TOO_SLOW } else { UNREAD },
            ));
            break;
        }
        if after.tests.compare_with(&before.tests) == Comparison::CannotTell {
            lab.warn_once(format!(
                "the failing tests of `{command}` cannot be told apart, so only their number is compared"
            ));
        }
        if let Some(evidence) = breakage(&before, &after) {
            // A flaky test must not put the work in doubt.
            if after.timed_out()
                || breakage(
                    &before,
                    &lab.run(Trial {
                        is_repeat: true,
                        ..trial
                    })
                    .await?,
                )
                .is_some()
            {
                wider.doubt = Some(Doubt::new(
                    DoubtKind::BrokeTests,
                    format!("{evidence}, in `{command}`"),
                ));
                break;
            }
        } else {
            wider.note_old_failures(&inquiry.files, &after);
        }
        wider.widest = Some(command);
    }
    Ok(wider)
}

impl Wider {
    fn note_old_failures(&mut self, files: &[ChangedFile], after: &CheckReport) {
        let is_about_work = |test: &&str| {
            files
                .iter()
                .flat_map(ChangedFile::written_functions)
                .any(|new| is_about(test, &new.item.name))
        };
        let failing: Vec<_> = after
            .tests
            .with(TestOutcome::Failed)
            .filter(is_about_work)
            .collect();
        if !failing.is_empty() {
            self.doubt = files
                .iter()
                .any(fills_stub)
                .then(|| Doubt::new(DoubtKind::StillFailing, some_of(&failing, 3)));
            self.leaves_failures = true;
        }
    }
}

fn fills_stub(file: &ChangedFile) -> bool {
    file.written_functions().any(|new| {
        definitions(&file.old).any(|old| old.is_namesake(&new) && old.source.is_stub(old.item))
    })
}

fn left_out(command: &str, why: &str) -> String {
    format!(
        "`{}` {why}, so work is not compared on those tests; the graph's `check` can run them",
        one_line(command, 120)
    )
}

/// The wider forms of the first runner that `verify` starts, itself or through scripts. The gate runs the graph's own.
async fn commands(inquiry: &Inquiry<'_, impl Lab>) -> Result<Vec<String>> {
    let has_examples = |file: &&ChangedFile| {
        file.written_functions().any(|new| {
            new.item
                .docstring
                .as_ref()
                .is_some_and(|range| new.source.slice(range).contains(">>>"))
        })
    };
    let documented: Vec<_> = inquiry
        .files
        .iter()
        .filter(has_examples)
        .map(|file| file.path.clone())
        .collect();
    let mut scripts = inquiry.task.verify.clone();
    for _ in 0..SCRIPT_DEPTH {
        if let Some(found) = scripts
            .iter()
            .map(|script| wider_commands(script, &documented))
            .find(|found| !found.is_empty())
        {
            return Ok(found
                .into_iter()
                .filter(|wider| !inquiry.graph_check.contains(&wider.plain))
                .map(|wider| wider.command)
                .collect());
        }
        for script in std::mem::take(&mut scripts) {
            scripts.extend(called_scripts(inquiry.lab, &script).await?);
        }
    }
    Ok(Vec::new())
}

fn breakage(before: &CheckReport, after: &CheckReport) -> Option<String> {
    after.failed()?;
    match after.tests.compare_with(&before.tests) {
        Comparison::Broke(tests) => Some(format!("{} passed before", some_of(&tests, 3))),
        _ if after.timed_out() => Some("they now run out of time".into()),
        Comparison::FewerPass => Some(format!(
            "{} passed before, and now {} do",
            before.tests.passed, after.tests.passed
        )),
        Comparison::NoneBroke | Comparison::CannotTell => None,
    }
}

/// Whether the test, or its class, is named after the function.
fn is_about(test: &str, function: &str) -> bool {
    let folded = |text: &str| text.to_lowercase().replace('_', "");
    let is_named = |part: &str| {
        let part = folded(part);
        part.trim_start_matches("test")
            .trim_end_matches("tests")
            .trim_end_matches("test")
            == folded(function)
    };
    test.split([':', '.', ' ', '(', ')', '[', '/'])
        .any(is_named)
}
