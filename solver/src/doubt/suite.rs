//! Runs the tests beyond a task's own, and compares them with the base's.

use super::change::{ChangedFile, definitions};
use super::code::written_functions;
use crate::base::CheckedBase;
use crate::evidence::is_stub;
use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport, TestOutcome, wider_commands};
use smallcode_protocol::doubt::{DoubtName, Finding};
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task, wording::some_of};
use std::{sync::Arc, time::Duration};

/// A suite that takes longer than this is left to the graph's `check`.
const DEADLINE: Duration = Duration::from_secs(180);

/// What wider tests say of the work.
#[derive(Default)]
pub(super) struct Wider {
    pub(super) finding: Option<Finding>,
    /// Tests of a changed function failed on the base, and still do. Other work might mend them too.
    pub(super) leaves_failures: bool,
}

pub(super) async fn run(
    base: &CheckedBase,
    work: CommitId,
    task: &Arc<Task>,
    files: &[ChangedFile],
    graph_check: &[String],
) -> Result<Wider, Stop> {
    let written: Vec<_> = files.iter().flat_map(|file| written_functions(file).map(move |new| (file, new))).collect();
    let has_examples = |(_, new): &&(_, super::change::Definition)| {
        new.item.docstring.as_ref().is_some_and(|range| new.source.slice(range).contains(">>>"))
    };
    let mut documented: Vec<_> = written.iter().filter(has_examples).map(|(file, _)| file.path.clone()).collect();
    documented.dedup();
    let fills_stub = written
        .iter()
        .any(|(file, new)| definitions(&file.old).any(|old| old.is_namesake(new) && is_stub(old.source, old.item)));
    let mut wider = Wider::default();
    let commands =
        task.verify.iter().map(|command| wider_commands(command, &documented)).find(|commands| !commands.is_empty());
    for command in commands.into_iter().flatten().filter(|command| !graph_check.contains(command)) {
        let check = Check::new(vec![command.clone()], Some(task.clone())).within(DEADLINE);
        if base.workspace.is_too_slow(&command) {
            break;
        }
        let after = base.workspace.check_once(&check, work, Phase::Unknown).await?;
        if after.failed().is_none() {
            continue;
        }
        let before = base.check_variant(&check, base.commit, work).await?;
        if before.timed_out() {
            base.workspace.note_too_slow(command);
            break;
        }
        if let Some(evidence) = breakage(&before, &after) {
            // A flaky test must not put the work in doubt.
            let again =
                if after.timed_out() { after } else { base.workspace.check(&check, work, Phase::Unknown).await? };
            if breakage(&before, &again).is_some() {
                let finding = Finding::new(DoubtName::BrokeTests, format!("{evidence}, in `{command}`"));
                return Ok(Wider { finding: Some(finding), ..wider });
            }
            continue;
        }
        let is_about_work = |test: &&str| written.iter().any(|(_, new)| is_about(test, &new.item.name));
        let failing: Vec<_> = after.tests.with(TestOutcome::Failed).filter(is_about_work).collect();
        if !failing.is_empty() {
            wider.finding = fills_stub.then(|| Finding::new(DoubtName::StillFailing, some_of(&failing, 3)));
            wider.leaves_failures = true;
        }
    }
    Ok(wider)
}

fn breakage(before: &CheckReport, after: &CheckReport) -> Option<String> {
    let broken = after.tests.broken_since(&before.tests);
    match after.failed()? {
        _ if !broken.is_empty() => Some(format!("{} passed before", some_of(&broken, 3))),
        _ if after.timed_out() => Some("they now run out of time".into()),
        _ if before.tests.passed > 0 && after.tests.passed == 0 => Some("they ran before, and now do not".into()),
        _ => None,
    }
}

/// Whether the test, or its class, is named after the function.
fn is_about(test: &str, function: &str) -> bool {
    let folded = |text: &str| text.to_lowercase().replace('_', "");
    let is_named = |part: &str| {
        let part = folded(part);
        part.trim_start_matches("test").trim_end_matches("tests").trim_end_matches("test") == folded(function)
    };
    test.split([':', '.', ' ', '(', ')', '[', '/']).any(is_named)
}
