//! Settles fixes that no test would notice: calls are run on the code before and after each.

use super::mender::{Mender, held_on_base, parsed};
use super::proof::Change;
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::judge::Judge;
use crate::lab::WorktreeLab;
use crate::stop::Stop;
use crate::strategy::cover::{Comparer, Finding, bench_for};
use smallcode_cover::documented_uses;
use smallcode_protocol::attempt::{End, Pass};
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::mending::FixSource;
use smallcode_protocol::rung::{Rung, WorkKind};
use std::collections::BTreeSet;
use std::time::Instant;

const UNSETTLED: &str = "no call shows its held fixes to be right or wrong";

/// An attempt in which a model writes calls for the held fixes of one file.
pub(super) async fn try_held(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
    checker: &str,
) -> Result<End, Stop> {
    let task = attempt.job.task.clone();
    let path = task.mends().map_or("", |(_, path)| path);
    let held = held_on_base(attempt, base).await?;
    let held = held.ok_or_else(|| Stop::failed(UNSETTLED))?;
    // The held commit is taken apart into its fixes again.
    let mut mender =
        Mender::new(attempt, base, checker, base.commit, |other| other == path).await?;
    mender.apply_tools(Pass::Suggested).await?;
    base.workspace.restore(held).await?;
    mender.take_worktree(FixSource::Model).await?;
    let mut changes = mender.sound_changes().await?;
    mender.question(&mut changes).await?;
    base.workspace.restore(base.commit).await?;
    let start = base.checkpoint();
    let evidence = Evidence::gather(attempt, base, &judge.fence, &start).await?;
    let mut cx = Context::open(attempt, base, start, judge, evidence).await?;
    cx.attempt.models.local.release();
    cx.attempt.climb(WorkKind::Tests, Rung::Calls);
    let count = changes.len();
    let settled = mender.settle(path, &mut changes, Some(&mut cx)).await;
    cx.close().await?;
    if changes.len() == count && changes.iter().all(|change| task.holds(&change.doubts)) {
        return Err(settled.err().unwrap_or_else(|| Stop::failed(UNSETTLED)));
    }
    mender.is_probed = !changes.iter().any(|change| mender.awaits_calls(change));
    let mut files = mender.work_for(changes, None).await?;
    if files.is_empty() {
        files.push(mender.no_work(path).await?);
    }
    Ok(End::Mended(files))
}

impl Mender<'_> {
    fn is_unproven(&self, change: &Change) -> bool {
        self.job.task.lacks_only_tests(&change.doubts)
    }

    /// Whether it could be proven, and no model has been asked for that in this run.
    fn awaits_calls(&self, change: &Change) -> bool {
        let lessons = self.host.lessons();
        self.is_unproven(change) && !change.unit.fixes.iter().all(|fix| lessons.was_probed(fix))
    }

    /// Tries the examples in the files' docstrings, which takes no model.
    pub(super) async fn settle_by_examples(&self, changes: &mut Vec<Change>) -> Result<(), Stop> {
        let unproven = changes.iter().filter(|change| self.is_unproven(change));
        let paths: BTreeSet<_> = unproven.map(|change| change.path.clone()).collect();
        let started = Instant::now();
        for path in paths {
            let source = parsed(&path, &self.drafts[&path].original);
            let has_examples = source.is_some_and(|source| !documented_uses(&source).is_empty());
            if has_examples && started.elapsed() < self.job.task.timeout / 2 {
                self.settle(&path, changes, None).await?;
            }
        }
        Ok(())
    }

    /// A fix that is proven loses its doubt, and one that is refuted goes.
    async fn settle(
        &self,
        path: &str,
        changes: &mut Vec<Change>,
        mut cx: Option<&mut Context<'_>>,
    ) -> Result<(), Stop> {
        let check = &self.job.project.check;
        if check.is_empty() {
            return Ok(());
        }
        let Ok(bench) = bench_for(self.base, self.start, path, check).await? else {
            return Ok(());
        };
        let lab = WorktreeLab::at(self.base, &self.job.task, self.start);
        let mut comparer = Comparer::new(&lab, &bench);
        let mut has_settled_any = false;
        for at in (0..changes.len()).rev() {
            let change = &changes[at];
            if change.path != path || !self.is_unproven(change) {
                continue;
            }
            // Each is compared with the start, so that it is right whichever of the others land.
            let Some(new) = parsed(path, &self.drafts[path].text_with([&change.unit])) else {
                continue;
            };
            // What has been won lands soon, so that a night that is cut short loses little.
            let asking = cx.as_deref_mut().filter(|cx| {
                let should_land =
                    has_settled_any && comparer.questions >= cx.limits.samples.per_landing;
                !should_land && self.awaits_calls(change)
            });
            if asking.is_some() {
                change
                    .unit
                    .fixes
                    .iter()
                    .for_each(|fix| self.host.lessons().note_probed(fix));
            }
            match comparer.compare(&new, asking).await? {
                Finding::Same(calls) => {
                    changes[at]
                        .doubts
                        .retain(|doubt| doubt.kind != DoubtKind::Untested);
                    changes[at].proof = Some(calls);
                }
                Finding::Differs(how) => self.refuse(&changes.remove(at), how),
                Finding::Unknown => continue,
            }
            has_settled_any = true;
        }
        Ok(())
    }
}
