//! A `run` task: commands in place of a model.

use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::judge::{Judge, Judgment, Submission};
use crate::stop::{Stop, failure_of};
use smallcode_blocking::awake;
use smallcode_checks::CheckContext;
use smallcode_protocol::event::{Phase, Strategy};
use smallcode_protocol::{attempt::End, text::one_line};
use tracing::Span;

pub(crate) async fn command(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
) -> Result<End, Stop> {
    attempt.strategy = Some(Strategy::Command);
    attempt.show("running");
    let task = attempt.job.task.clone();
    let context = CheckContext {
        task: Some(&task),
        phase: Phase::Run,
        commit: base.commit,
        parent: &Span::current(),
    };
    let started = awake::Instant::now();
    let results = base.workspace.run(&task.run, context).await;
    attempt.models.spend(started.elapsed());
    if let Some(ran) = results?.failed {
        return Ok(End::Failed(failure_of(&ran)));
    }
    let summary = format!("Ran `{}`.", one_line(&task.run.join("; "), 200));
    submit(attempt, base, judge, summary).await
}

/// For a check that repairs files as it runs. The judge takes those repairs into the work.
pub(crate) async fn repair(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
) -> Result<End, Stop> {
    attempt.strategy = Some(Strategy::Command);
    submit(
        attempt,
        base,
        judge.allowing_no_change(),
        "Its check repaired the files itself.".into(),
    )
    .await
}

async fn submit(
    attempt: &Attempt,
    base: &CheckedBase,
    mut judge: Judge,
    summary: String,
) -> Result<End, Stop> {
    Ok(
        match judge
            .judge(
                &attempt.job,
                base,
                Submission::new(base.snapshot().await?, summary),
            )
            .await?
        {
            Judgment::Passed(passed) => passed.into_end(),
            Judgment::Refused { failure, .. } => End::Failed(failure),
        },
    )
}
