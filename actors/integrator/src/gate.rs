//! What a batch of merged work must pass before it lands.

use crate::audit::confirmed_failure;
use crate::resources::Resources;
use crate::stack::{Candidate, Stacked, stack};
use anyhow::Result;
use smallcode_checks::{Check, CheckBatch, CheckContext, FailedCheck};
use smallcode_git::Change;
use smallcode_languages::is_lock_of;
use smallcode_output::TestOutcome;
use smallcode_protocol::graph::Graph;
use smallcode_protocol::mending::total;
use smallcode_protocol::wording::some_of;
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task};
use smallcode_sandbox::CommandResult;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use tracing::Span;

/// A commit that has passed the gate. Only this file can make one, and the branch moves to no other.
pub(crate) struct CheckedCommit(CommitId);

impl CheckedCommit {
    pub(crate) fn id(&self) -> CommitId {
        self.0
    }
}

/// A batch that was tried.
pub(crate) struct Trial {
    /// For each candidate, in order.
    pub(crate) stacked: Vec<Stacked>,
    pub(crate) result: Result<CheckedCommit, Refusal>,
}

/// Why a batch cannot land.
pub(crate) struct Refusal {
    pub(crate) check: FailedCheck,
    /// It is the graph's `check`, and fails without this work too.
    pub(crate) failed_before: bool,
}

/// The tasks that have landed in this run, from some point on.
pub(crate) struct Landings {
    /// How many landed before these.
    pub(crate) skipped: usize,
    pub(crate) tasks: Vec<Arc<Task>>,
}

impl Landings {
    /// Those whose checks bind work that began when `since` tasks had landed.
    fn binding(&self, since: usize) -> impl Iterator<Item = &Arc<Task>> {
        self.tasks[since - self.skipped..]
            .iter()
            .filter(|task| task.is_rechecked() && !task.checks().is_empty())
    }
}

/// Stacks a batch on the tip, and checks the top. `landings` start at the batch's earliest `since`.
pub(crate) async fn try_batch(
    resources: &Resources,
    checker: &mut CheckBatch,
    tip: CommitId,
    batch: Vec<Arc<Candidate>>,
    landings: Arc<Landings>,
) -> Result<Trial> {
    let shared = Check::of_graph(&resources.steering.graph());
    let (stacked, top) = {
        let has_check = !shared.commands.is_empty();
        let batch = batch.clone();
        let landings = landings.clone();
        let others_check = move |since| has_check || landings.binding(since).next().is_some();
        let repository = resources.repository.clone();
        resources
            .git(move |git| stack(&repository, git, tip, &batch, others_check))
            .await?
    };
    let on = batch
        .iter()
        .zip(&stacked)
        .filter(|(_, how)| matches!(how, Stacked::On { .. }));
    let on: Vec<_> = on.map(|(one, _)| one).collect();
    // Held fixes have passed the checker and the tests together, and come here again if they are kept.
    let is_only_held = on
        .iter()
        .all(|one| one.is_held() && one.work.mending.is_some());
    let Some(since) = on
        .iter()
        .map(|one| one.since)
        .min()
        .filter(|_| !is_only_held)
    else {
        return Ok(Trial {
            stacked,
            result: Ok(CheckedCommit(top)),
        });
    };
    let span = &on[0].span;
    let mut checks: Vec<_> = on
        .iter()
        .map(|one| &one.task)
        .chain(landings.binding(since))
        .map(Check::of)
        .collect();
    checker
        .run_parallel(top, &checks, Phase::Landing, span)
        .await?;
    // These cannot say with `exclusive` what they must not run beside.
    for one in &on {
        checks.extend(
            one.also_verify
                .iter()
                .map(|commands| Check::new(commands.clone(), Some(one.task.clone()))),
        );
    }
    checks.extend(on.iter().filter_map(|one| Check::hidden_of(&one.task)));
    let refusal = match checker
        .first_failure(top, &checks, Phase::Landing, span)
        .await?
    {
        Some(check) => Some(Refusal {
            check,
            failed_before: false,
        }),
        None => refusal_by_checkers(checker, &on, (tip, top)).await?,
    };
    let refusal = match refusal {
        None => refusal_by_graph(checker, &shared, (tip, top), span).await?,
        refusal => refusal,
    };
    let refusal = match refusal {
        None => repair_by_graph(resources, checker, &shared, (tip, top), span).await?,
        refusal => refusal,
    };
    Ok(Trial {
        stacked,
        result: refusal.map_or(Ok(CheckedCommit(top)), Err),
    })
}

/// Fixes that were made apart must not leave any file with more diagnostics when they come together.
async fn refusal_by_checkers(
    gate: &mut CheckBatch,
    batch: &[&Arc<Candidate>],
    (tip, top): (CommitId, CommitId),
) -> Result<Option<Refusal>> {
    let checkers: BTreeMap<_, _> = batch
        .iter()
        .filter_map(|one| Some((one.task.mend.as_ref()?, one)))
        .collect();
    for (checker, one) in checkers {
        let context = |phase, commit| CheckContext {
            task: Some(&one.task),
            phase,
            commit,
            parent: &one.span,
        };
        let before = gate
            .diagnose(checker, context(Phase::Base, tip))
            .await?
            .unwrap_or_default();
        let own = batch
            .iter()
            .filter(|one| one.task.mend.as_ref() == Some(checker));
        let own: HashMap<_, _> = own
            .filter_map(|one| Some((one.task.mends()?.1, one.work.mending.as_ref()?)))
            .collect();
        let ran = match gate.diagnose(checker, context(Phase::Landing, top)).await? {
            Err(ran) => ran,
            Ok(_) if own.values().any(|mending| mending.opens_phase) => continue,
            Ok(after) => {
                let allowed = |path: &str| {
                    before
                        .get(path)
                        .map_or(0, Vec::len)
                        .max(own.get(path).map_or(0, |mending| total(&mending.left)))
                };
                let worse = after
                    .iter()
                    .filter(|(path, listed)| listed.len() > allowed(path));
                let output: String = worse
                    .flat_map(|(_, listed)| listed)
                    .take(50)
                    .map(|one| format!("{one}\n"))
                    .collect();
                if output.is_empty() {
                    continue;
                }
                CommandResult {
                    command: checker.clone(),
                    exit_code: Some(1),
                    output,
                    took: Default::default(),
                }
            }
        };
        let check = FailedCheck {
            commands: vec![checker.clone()],
            is_hidden: false,
            ran,
        };
        return Ok(Some(Refusal {
            check,
            failed_before: false,
        }));
    }
    Ok(None)
}

/// A `check` that repairs the work as it runs has not passed the work that would land.
async fn repair_by_graph(
    resources: &Resources,
    checker: &mut CheckBatch,
    check: &Check,
    (tip, top): (CommitId, CommitId),
    span: &Span,
) -> Result<Option<Refusal>> {
    let after = checker.report(top, check, Phase::Landing, span).await?;
    if after.rewritten.is_empty() {
        return Ok(None);
    }
    let changes = resources.git(move |git| git.changes(tip, top)).await?;
    let changed: Vec<_> = changes.iter().map(Change::name).collect();
    let before = checker.report(tip, check, Phase::Base, span).await?;
    let is_repair = |path: &&String| {
        (changed.contains(path) || is_lock_of(path, &changed)) && !before.rewritten.contains(path)
    };
    let repaired: Vec<_> = after.rewritten.iter().filter(is_repair).collect();
    if repaired.is_empty() {
        return Ok(None);
    }
    let ran = CommandResult {
        command: check.commands.join(" && "),
        exit_code: Some(1),
        output: format!(
            "It FAILED to pass the work as it is: it had to rewrite {}. Run it, and keep what it changes.",
            some_of(&repaired, 5)
        ),
        took: after.results.took,
    };
    Ok(Some(Refusal {
        check: FailedCheck {
            commands: check.commands.clone(),
            is_hidden: false,
            ran,
        },
        failed_before: false,
    }))
}

/// What fails on `merged`, which the user's `head` would become: a check of one of these tasks, or the graph's.
pub async fn failure_of_merge(
    checker: &mut CheckBatch,
    graph: &Graph,
    tasks: &[Arc<Task>],
    (head, merged): (CommitId, CommitId),
) -> Result<Option<CommandResult>> {
    let span = &Span::none();
    if let Some(refusal) =
        refusal_by_graph(checker, &Check::of_graph(graph), (head, merged), span).await?
    {
        return Ok(Some(refusal.check.ran));
    }
    let mut checks: Vec<_> = tasks.iter().map(Check::of).collect();
    checker
        .run_parallel(merged, &checks, Phase::Final, span)
        .await?;
    checks.extend(tasks.iter().filter_map(Check::hidden_of));
    for check in &checks {
        if let Some(ran) = confirmed_failure(checker, merged, check, Phase::Final, span)
            .await?
            .failed()
        {
            return Ok(Some(ran.clone()));
        }
    }
    Ok(None)
}

/// What a commit that takes work off the branch breaks.
pub(crate) enum Breakage {
    Tasks(Vec<String>),
    GraphCheck(Box<Refusal>),
}

/// Checks a revert against the tasks that stay. What fails on `tip` too is not its doing.
pub(crate) async fn try_revert(
    resources: &Resources,
    checker: &mut CheckBatch,
    (tip, top): (CommitId, CommitId),
    staying: &[Arc<Task>],
) -> Result<Result<CheckedCommit, Breakage>> {
    if top == tip {
        return Ok(Ok(CheckedCommit(top)));
    }
    let graph = resources.steering.graph();
    let span = &Span::none();
    let mut checks: Vec<_> = staying
        .iter()
        .filter(|task| task.is_rechecked())
        .map(Check::of)
        .collect();
    checker
        .run_parallel(top, &checks, Phase::Landing, span)
        .await?;
    checks.extend(staying.iter().filter_map(Check::hidden_of));
    let mut broken = Vec::new();
    for check in checks {
        let fails = confirmed_failure(checker, top, &check, Phase::Landing, span)
            .await?
            .failed()
            .is_some();
        if fails
            && checker
                .report(tip, &check, Phase::Landing, span)
                .await?
                .failed()
                .is_none()
        {
            broken.extend(check.task.map(|task| task.id.clone()));
        }
    }
    if !broken.is_empty() {
        return Ok(Err(Breakage::Tasks(broken)));
    }
    Ok(
        match refusal_by_graph(checker, &Check::of_graph(&graph), (tip, top), span).await? {
            Some(refusal) if !refusal.failed_before => Err(Breakage::GraphCheck(Box::new(refusal))),
            _ => Ok(CheckedCommit(top)),
        },
    )
}

/// What the graph's `check` has against `top`. Under `old_failures: allow`, that is only what `tip` does not share.
async fn refusal_by_graph(
    checker: &mut CheckBatch,
    check: &Check,
    (tip, top): (CommitId, CommitId),
    span: &Span,
) -> Result<Option<Refusal>> {
    let after = checker.report(top, check, Phase::Landing, span).await?;
    let Some(mut ran) = after.failed().cloned() else {
        return Ok(None);
    };
    let before = checker.report(tip, check, Phase::Base, span).await?;
    let is_comparable = check.keeps_going && !before.failed_otherwise;
    if is_comparable && !after.failed_otherwise && after.tests.has_only_old_failures(&before.tests)
    {
        return Ok(None);
    }
    let new: Vec<_> = after
        .tests
        .with(TestOutcome::Failed)
        .filter(|test| !before.tests.has_failed(test))
        .collect();
    if is_comparable && before.failed().is_some() && !new.is_empty() {
        ran.output += &format!(
            "\nThese FAILED only after the change: {}",
            some_of(&new, 10)
        );
    }
    if is_comparable && !after.tests.tells_failures_apart() {
        ran.output += "\nIts tests that FAILED cannot be told apart, so none can be taken for an old failure.";
    }
    let failed_before = before.failed().is_some() && !is_comparable;
    Ok(Some(Refusal {
        check: FailedCheck {
            commands: check.commands.clone(),
            is_hidden: false,
            ran,
        },
        failed_before,
    }))
}
