//! Holds a bug's fix to a test that fails without it.

use crate::base::CheckedBase;
use crate::prose::statement;
use crate::stop::{Stop, failure};
use smallcode_checks::Check;
use smallcode_git::{Change, Snapshot};
use smallcode_languages::is_test;
use smallcode_output::undefined_names;
use smallcode_protocol::words::mentions;
use smallcode_protocol::{attempt::Failure, event::Phase, graph::Task};
use std::sync::Arc;

const UNREPRODUCED: &str = "the bug could not be reproduced";

/// The new tests must fail on the base, without the fix.
pub(crate) async fn unreproduced(
    task: &Arc<Task>,
    base: &CheckedBase,
    snapshot: &Snapshot,
) -> Result<Option<Failure>, Stop> {
    let script = task.reproduction_script();
    let is_named = |name: &str| {
        task.verify.iter().any(|command| {
            command
                .split_whitespace()
                .any(|word| word.trim_start_matches("./") == name)
        })
    };
    let is_new = |name: &str| {
        snapshot
            .changes
            .iter()
            .any(|change| !change.existed && change.name() == name)
    };
    let is_own_test = |name: &str| is_test(name) || (is_named(name) && is_new(name));
    let reproduces = |name: String| {
        script
            .as_ref()
            .map_or_else(|| is_own_test(&name), |script| name == *script)
    };
    if !snapshot
        .changes
        .iter()
        .any(|change| reproduces(change.name()))
    {
        // A check that was red is the test, as long as the model left the tests alone.
        if base.report.failed().is_some() {
            return Ok(None);
        }
        let wanted = script.map_or(
            "a test that the check runs, in a test file of its own".into(),
            |script| format!("the script {script}"),
        );
        return Ok(Some(failure(
            format!("{UNREPRODUCED}: no test fails without the fix"),
            format!("Add {wanted}, which must fail because of the bug."),
        )));
    }
    let is_picked = |change: &&Change| is_test(&change.name()) || reproduces(change.name());
    let picked: Vec<_> = snapshot.changes.iter().filter(is_picked).cloned().collect();
    let from = base.commit;
    let work = snapshot.commit;
    let tests_only = base
        .workspace
        .git(move |git| git.part_of(from, work, &picked))
        .await?;
    base.workspace.restore(tests_only).await?;
    let without_fix = base
        .workspace
        .check(&Check::of(task), tests_only, Phase::Reproduction)
        .await?;
    base.workspace.restore(work).await?;
    let Some(ran) = without_fix.failed() else {
        return Ok(Some(failure(
            format!("{UNREPRODUCED}: the new test passes without the fix"),
            "Make the test fail because of the bug.".into(),
        )));
    };
    // A test that only misses a helper of the fix says nothing of the bug.
    let (tests, report) = (base.diff_to(tests_only).await?, statement(task));
    let mut missing = undefined_names(&ran.output).into_iter();
    let helper = missing.find(|name| mentions(&tests, name) && !mentions(&report, name));
    Ok(helper
        .filter(|_| base.report.failed().is_none())
        .map(|name| {
            failure(
                format!("{UNREPRODUCED}: without the fix, the new test only lacks `{name}`"),
                "Make the test fail because of the bug, using only what exists before the fix."
                    .into(),
            )
        }))
}
