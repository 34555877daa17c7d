//! The last check of a run: each completed task's own, on the final tip.

use crate::resources::Resources;
use anyhow::Result;
use smallcode_checks::{Check, CheckBatch, CheckReport};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task, text::one_line};
use smallcode_sandbox::CommandResult;
use std::sync::Arc;
use tracing::Span;

/// Completed tasks, each with the commit at which it was last known to be good.
pub(crate) type Completed = Vec<(Arc<Task>, Option<ShortId>)>;

/// A completed task whose check fails on the final tip.
pub struct BrokenTask {
    pub task: Arc<Task>,
    pub ran: CommandResult,
    /// The commit that broke it, and that commit's subject.
    pub(crate) culprit: Option<(CommitId, String)>,
}

impl BrokenTask {
    pub fn reason(&self) -> String {
        let since = self
            .culprit
            .as_ref()
            .map(|(commit, subject)| format!(", since {commit:.10} ({})", one_line(subject, 60)));
        format!(
            "its check fails on the final tip{}: {}",
            since.unwrap_or_default(),
            self.ran.headline()
        )
    }
}

/// An audit under way.
pub(crate) struct Audit<'a> {
    pub(crate) resources: &'a Resources,
    pub(crate) checker: &'a mut CheckBatch,
    pub(crate) tip: CommitId,
    pub(crate) span: &'a Span,
}

impl Audit<'_> {
    pub(crate) async fn run(mut self, completed: Completed) -> Result<Vec<BrokenTask>> {
        let tip = self.tip;
        let checks: Vec<_> = completed.iter().map(|(task, _)| Check::of(task)).collect();
        self.checker.forget_all_but(tip).await?;
        self.checker.set_up_afresh(tip).await?;
        self.checker
            .run_parallel(tip, &checks, Phase::Final, self.span)
            .await?;
        let mut failures = Vec::new();
        for (task, good) in completed {
            let checks = std::iter::once(Check::of(&task)).chain(Check::hidden_of(&task));
            for check in checks {
                if let Some(ran) =
                    confirmed_failure(self.checker, tip, &check, Phase::Final, self.span)
                        .await?
                        .failed()
                {
                    failures.push((task.clone(), good, check, ran.clone()));
                    break;
                }
            }
        }
        let mut broken = Vec::new();
        for (task, good, check, ran) in failures {
            let culprit = self.culprit(good, &check).await?;
            broken.push(BrokenTask { task, ran, culprit });
        }
        let branch = self.resources.branch();
        let repository = self.resources.repository.clone();
        self.resources
            .git(move |git| repository.ensure_unmoved(git, &branch, tip))
            .await?;
        Ok(broken)
    }

    /// Bisects the commits since the last good one.
    async fn culprit(
        &mut self,
        good: Option<ShortId>,
        check: &Check,
    ) -> Result<Option<(CommitId, String)>> {
        let tip = self.tip;
        let later = self
            .resources
            .git(move |git| match good.and_then(|good| git.cited(good)) {
                Some(good) => git.first_parents_since(good, tip),
                None => Ok(Vec::new()),
            });
        let mut suspects = &later.await?[..];
        // Newest first, and the first is known to fail.
        while suspects.len() > 1 {
            let (newer, older) = suspects.split_at(suspects.len() / 2);
            let report =
                confirmed_failure(self.checker, older[0], check, Phase::Landing, self.span).await?;
            suspects = if report.failed().is_some() {
                older
            } else {
                newer
            };
        }
        let Some(&culprit) = suspects.first() else {
            return Ok(None);
        };
        Ok(Some((
            culprit,
            self.resources.git(move |git| git.subject(culprit)).await?,
        )))
    }
}

/// The check's report. One that fails runs again before it is believed, unless it ran out of time.
pub(crate) async fn confirmed_failure(
    checker: &mut CheckBatch,
    commit: CommitId,
    check: &Check,
    phase: Phase,
    span: &Span,
) -> Result<Arc<CheckReport>> {
    let report = checker.report(commit, check, phase, span).await?;
    if report.failed().is_none() || report.timed_out() {
        return Ok(report);
    }
    checker.run_again(commit, check, phase, span).await
}
