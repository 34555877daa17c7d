//! Settles a task's work that would be held only for want of a test.

use super::comparing::{Comparer, Finding};
use super::probing::bench_for;
use crate::context::Context;
use crate::evidence::lists_diagnostics;
use crate::lab::{WorktreeLab, text};
use crate::stop::{Stop, failure};
use smallcode_protocol::attempt::{End, Work};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::DoubtKind;
use smallcode_syntax::Source;

/// Any other work is left as it is.
pub(in crate::strategy) async fn prove(cx: &mut Context<'_>, mut work: Work) -> Result<End, Stop> {
    let task = cx.attempt.job.task.clone();
    let is_provable =
        task.lacks_only_tests(&work.doubts) && !cx.attempt.job.project.check.is_empty();
    let Some(commit) = work.carried.commit.filter(|_| is_provable) else {
        return Ok(End::Passed(work));
    };
    let finding = match compare(cx, commit).await {
        Ok(finding) => finding,
        // The work has passed, and must not be lost for want of a model or of time.
        Err(stop)
            if matches!(
                *stop.0,
                End::Failed(_) | End::Hopeless(_) | End::ModelsAway(_)
            ) =>
        {
            Finding::Unknown
        }
        Err(stop) => return Err(stop),
    };
    cx.base.workspace.restore(commit).await?;
    match finding {
        Finding::Same(calls) => {
            work.doubts
                .retain(|doubt| doubt.kind != DoubtKind::Untested);
            work.summary += &format!(" Proven by calls: {calls}.");
        }
        Finding::Differs(how) if lists_diagnostics(&cx.base.report, &cx.judge.fence, &task) => {
            let reason = format!("the fix changes what the code does: {how}");
            return Ok(End::Failed(failure(reason, String::new())));
        }
        // Any other task may be meant to change the result, so a person is told of it.
        Finding::Differs(how) => {
            let doubts = work.doubts.iter_mut();
            for doubt in doubts.filter(|doubt| doubt.kind == DoubtKind::Untested) {
                doubt.evidence += &format!("; {how}");
            }
        }
        Finding::Unknown => {}
    }
    Ok(End::Passed(work))
}

/// Changes to several files may only work together, and calls are run on one file at a time.
async fn compare(cx: &mut Context<'_>, work: CommitId) -> Result<Finding, Stop> {
    let base = cx.base;
    let before = cx.judge.trusted.unwrap_or(base.commit);
    let changed = base
        .workspace
        .git(move |git| match &git.changes(before, work)?[..] {
            [change] => Ok(text(git, work, &change.path)?.map(|text| (change.name(), text))),
            _ => Ok(None),
        });
    let Some((path, new)) = changed.await? else {
        return Ok(Finding::Unknown);
    };
    let Ok(bench) = bench_for(base, before, &path, &cx.attempt.job.project.check).await? else {
        return Ok(Finding::Unknown);
    };
    let Some(new) = Source::parse(bench.source.language, new) else {
        return Ok(Finding::Unknown);
    };
    let task = cx.attempt.job.task.clone();
    let lab = WorktreeLab::at(base, &task, before);
    cx.attempt.show("trying calls on the old and the new code");
    Comparer::new(&lab, &bench).compare(&new, Some(cx)).await
}
