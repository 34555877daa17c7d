//! Runs the tests beyond a task's own, and compares them with the base's.

use super::change::{ChangedFile, definitions};
use super::code::written_functions;
use crate::base::CheckedBase;
use crate::evidence::is_stub;
use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport, wider_commands};
use smallcode_output::Comparison;
use smallcode_output::TestOutcome;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task, wording::some_of};
use std::{sync::Arc, time::Duration};

/// A suite that takes longer than this is left to the graph's `check`.
const DEADLINE: Duration = Duration::from_secs(180);

/// What wider tests say of the work.
#[derive(Default)]
pub(super) struct Wider {
    pub(super) doubt: Option<Doubt>,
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
    for command in commands.into_iter().flatten().filter(|wider| !graph_check.contains(&wider.plain)) {
        let command = command.command;
        let check = Check::new(vec![command.clone()], Some(task.clone())).within(DEADLINE);
        if base.workspace.has_given_up(&command) {
            break;
        }
        let after = base.workspace.check_once(&check, work, Phase::Variant).await?;
        if after.failed().is_none() {
            continue;
        }
        let before = base.check_variant(&check, base.commit, work).await?;
        if before.timed_out() {
            base.workspace.give_up(&command, "takes too long");
            break;
        }
        if before.tests.count() == 0 && after.tests.count() == 0 {
            base.workspace.give_up(&command, "runs no test that can be read");
            break;
        }
        if after.tests.compare_with(&before.tests) == Comparison::CannotTell {
            base.workspace.warn(format!(
                "the failing tests of `{command}` cannot be told apart, so only their number is compared"
            ));
        }
        if let Some(evidence) = breakage(&before, &after) {
            // A flaky test must not put the work in doubt.
            let again =
                if after.timed_out() { after } else { base.workspace.check(&check, work, Phase::Variant).await? };
            if breakage(&before, &again).is_some() {
                let doubt = Doubt::new(DoubtKind::BrokeTests, format!("{evidence}, in `{command}`"));
                return Ok(Wider { doubt: Some(doubt), ..wider });
            }
            continue;
        }
        let is_about_work = |test: &&str| written.iter().any(|(_, new)| is_about(test, &new.item.name));
        let failing: Vec<_> = after.tests.with(TestOutcome::Failed).filter(is_about_work).collect();
        if !failing.is_empty() {
            wider.doubt = fills_stub.then(|| Doubt::new(DoubtKind::StillFailing, some_of(&failing, 3)));
            wider.leaves_failures = true;
        }
    }
    Ok(wider)
}

fn breakage(before: &CheckReport, after: &CheckReport) -> Option<String> {
    after.failed()?;
    match after.tests.compare_with(&before.tests) {
        Comparison::Broke(tests) => Some(format!("{} passed before", some_of(&tests, 3))),
        _ if after.timed_out() => Some("they now run out of time".into()),
        Comparison::FewerPass => {
            Some(format!("{} passed before, and now {} do", before.tests.passed, after.tests.passed))
        }
        Comparison::NoneBroke | Comparison::CannotTell => None,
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
