//! What becomes of the operations that a model has named: they are all the work, or the start of it.

use super::question::ask;
use crate::context::Context;
use crate::judge::{Judgment, Passed, Submission};
use crate::operating::Made;
use crate::progress::{Checkpoint, breaks};
use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport};
use smallcode_protocol::attempt::End;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::event::Phase;
use smallcode_protocol::rung::WorkKind;

/// Operations that have been made. The context starts from them.
pub(in crate::strategy) struct Operated {
    made: Made,
    /// They alone, if they pass.
    passed: Option<Passed>,
}

/// `None` leaves the context as it was.
pub(in crate::strategy) async fn run(
    cx: &mut Context<'_>,
    kind: WorkKind,
) -> Result<Option<Operated>, Stop> {
    let task = cx.attempt.job.task.clone();
    // A failing test that fits the code as it is named today asks for other behaviour.
    let is_about_behaviour = !cx.evidence.tests.is_empty()
        && cx.evidence.missing.is_empty()
        && cx.evidence.callers.is_empty();
    let is_local = task.only_file().is_some() || task.item.is_some();
    if is_local || is_about_behaviour || task.debugs() || cx.start.commit != cx.base.commit {
        return Ok(None);
    }
    let Some(mut made) = ask(cx, kind).await? else {
        return Ok(None);
    };
    let workspace = &cx.base.workspace;
    workspace.restore(made.commit).await?;
    let snapshot = cx.base.tidied(&task, cx.base.snapshot().await?).await?;
    made.commit = snapshot.commit;
    cx.judge.trusted = Some(made.commit);
    let broken = broken_by(cx, made.commit).await?;
    let mut passed = None;
    if broken.is_none()
        && let Judgment::Passed(mut work) =
            cx.submit(Submission::new(snapshot, String::new())).await?
    {
        work.credit(&made.summary);
        passed = Some(work);
    }
    // A check that has gone from red to green says that nothing is missing.
    if passed.is_some() && cx.base.report.failed().is_some() {
        made.edits.clear();
        made.open.retain(|_| made.is_evident);
    }
    let operated = Operated { made, passed };
    if !operated.is_all() {
        let commit = operated.made.commit;
        let report = match broken {
            Some(report) => report,
            None => {
                workspace
                    .check_once(&Check::of(&task), commit, Phase::Attempt)
                    .await?
            }
        };
        let left = operated.made.edits.join("; ");
        let note = format!(
            "This much is done already: {} {}",
            operated.made.summary,
            if left.is_empty() {
                "Mend what still fails.".into()
            } else {
                format!("Still to do: {left}.")
            }
        );
        cx.attempt.done = Some(note);
        let start = Checkpoint { commit, report };
        cx.judge.best = start.report.failed().is_some().then(|| start.clone());
        cx.start_from(start).await?;
    }
    Ok(Some(operated))
}

/// What the graph's `check` says, if the work has broken it. From then on the judge runs it too.
async fn broken_by(cx: &mut Context<'_>, work: CommitId) -> Result<Option<CheckReport>, Stop> {
    let job = &cx.attempt.job;
    let workspace = &cx.base.workspace;
    let check = Check::new(job.project.check.clone(), Some(job.task.clone()));
    let after = workspace.check_once(&check, work, Phase::Attempt).await?;
    if after.failed().is_none() {
        return Ok(None);
    }
    workspace.restore(cx.base.commit).await?;
    let before = workspace
        .check_once(&check, cx.base.commit, Phase::Base)
        .await?;
    workspace.restore(work).await?;
    if before.failed().is_none() {
        cx.judge.also_verify.push(job.project.check.clone());
    }
    Ok(breaks(&after, &before).then_some(after))
}

impl Operated {
    /// Whether nothing is left for a model.
    pub(in crate::strategy) fn is_all(&self) -> bool {
        self.passed.is_some() && self.made.edits.is_empty()
    }

    /// The attempt's end, given how the rest of the work has ended, if there was any.
    pub(in crate::strategy) async fn conclude(
        self,
        cx: &Context<'_>,
        rest: Option<End>,
    ) -> Result<End, Stop> {
        let Self { made, passed } = self;
        let doubt = |left: &[String]| {
            (!left.is_empty()).then(|| Doubt::new(DoubtKind::Unfinished, left.join("; ")))
        };
        let own = made.commit;
        let has_gone_on = match &rest {
            Some(End::Passed(work)) => {
                let commit = work.carried.commit.unwrap_or(own);
                !cx.base
                    .workspace
                    .git(move |git| git.changes(own, commit))
                    .await?
                    .is_empty()
            }
            _ => false,
        };
        Ok(match (rest, passed) {
            (Some(End::Passed(mut work)), passed) if has_gone_on || passed.is_none() => {
                work.summary = format!("{} {}", made.summary, work.summary);
                work.doubts.extend(doubt(&made.open));
                End::Passed(work)
            }
            (None | Some(End::Passed(_) | End::Failed(_) | End::Hopeless(_)), Some(mut passed)) => {
                doubt(&[made.edits, made.open].concat())
                    .into_iter()
                    .for_each(|doubt| passed.add_doubt(doubt));
                match cx.attempt.job.task.refuses(&passed.doubts.all) {
                    true => End::Failed(
                        passed.to_failure("the check passes, but doubtful work is refused"),
                    ),
                    false => passed.into_end(),
                }
            }
            (Some(end), _) => end,
            (None, None) => return Err(Stop::failed("its operations do not pass the check")),
        })
    }
}
