//! Settles held fixes that no test would notice: calls are run on the code before and after each.

use super::mender::{Mender, held_on_base, parsed};
use super::proof::Change;
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::context::Context;
use crate::evidence::Evidence;
use crate::judge::Judge;
use crate::lab::WorktreeLab;
use crate::stop::{Stop, failure};
use crate::strategy::asker::Asker;
use crate::strategy::cover::{Prober, ask_for_calls, bench_for};
use smallcode_cover::{
    Bench, Case, Ending, Seen, documented_cases, faults_in, full_name, is_unsteady,
};
use smallcode_mutation::{Fault, Mutation};
use smallcode_protocol::attempt::{End, Pass};
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::mending::FixSource;
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::text::one_line;
use smallcode_syntax::Source;
use smallcode_syntax::edit::narrowed;
use std::collections::HashMap;

const QUESTIONS_PER_FIX: usize = 2;
const CALLS_PER_QUESTION: usize = 2;

enum Finding {
    /// With the calls.
    Same(String),
    /// With the call, and both results.
    Differs(String),
    Unknown,
}

/// What the calls of one file share.
struct Trial<'a> {
    bench: &'a Bench,
    prober: Prober<'a>,
    asker: Asker,
    /// By function.
    cases: HashMap<String, Vec<Case>>,
}

pub(super) async fn try_held(
    attempt: &mut Attempt,
    base: &CheckedBase,
    judge: Judge,
    checker: &str,
) -> Result<End, Stop> {
    let task = attempt.job.task.clone();
    let path = task.mends().map_or("", |(_, path)| path);
    let unsettled = || {
        Ok(End::Failed(failure(
            "no call shows its held fixes to be right or wrong".into(),
            String::new(),
        )))
    };
    let bench = bench_for(base, base.commit, path, &attempt.job.project.check).await?;
    let (Some(held), Ok(bench)) = (held_on_base(attempt, base).await?, bench) else {
        return unsettled();
    };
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
    let lab = WorktreeLab {
        base,
        task: &task,
        trusted: base.commit,
        work: base.commit,
        changes: &[],
    };
    let mut trial = Trial {
        bench: &bench,
        prober: Prober::new(&lab, &bench),
        asker: Asker::default(),
        cases: HashMap::new(),
    };
    let count = changes.len();
    let tried = trial.settle(&mut cx, &mender, &mut changes).await;
    cx.close().await?;
    if changes.len() == count && changes.iter().all(|change| task.holds(&change.doubts)) {
        return tried.and_then(|()| unsettled());
    }
    let mut files = mender.work_for(changes, None).await?;
    if files.is_empty() {
        files.push(mender.no_work(path).await?);
    }
    Ok(End::Mended(files))
}

impl Trial<'_> {
    /// A fix that is proven loses its doubt, and one that is refuted goes.
    async fn settle(
        &mut self,
        cx: &mut Context<'_>,
        mender: &Mender<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<(), Stop> {
        let path = &self.bench.path;
        for at in (0..changes.len()).rev() {
            let change = &changes[at];
            if change.doubts.is_empty()
                || change
                    .doubts
                    .iter()
                    .any(|doubt| doubt.kind != DoubtKind::Untested)
            {
                continue;
            }
            let draft = &mender.drafts[path];
            // Each is compared with the base, so that it is right whichever of the others land.
            let Some(new) = parsed(path, &draft.text_with([&change.unit])) else {
                continue;
            };
            match self.compare(cx, &draft.original, &new).await? {
                Finding::Same(calls) => {
                    (changes[at].doubts, changes[at].proof) = (Vec::new(), Some(calls))
                }
                Finding::Differs(how) => {
                    let change = changes.remove(at);
                    mender.give_up(&change);
                    change.unit.fixes.iter().for_each(|fix| {
                        mender
                            .host
                            .lessons()
                            .note_refuted(&fix.finding, how.clone())
                    });
                    mender
                        .host
                        .warn(format!("a fix in {path} was refused: {how}"));
                }
                Finding::Unknown => {}
            }
        }
        Ok(())
    }

    async fn compare(
        &mut self,
        cx: &mut Context<'_>,
        old: &str,
        new: &Source,
    ) -> Result<Finding, Stop> {
        let edit = narrowed(old, &new.text);
        let written = edit.range.start..edit.range.start + edit.text.len().max(1);
        let around = new
            .item_at(new.line_of(written.end - 1))
            .into_iter()
            .flat_map(|item| new.outwards(item));
        let outermost = around
            .map(|at| &new.items[at])
            .filter(|item| item.kind == smallcode_syntax::Kind::Function)
            .last();
        let is_callable = |name: &str| {
            self.bench
                .source
                .items
                .iter()
                .any(|item| full_name(item) == name && self.bench.can_call(item))
        };
        let Some(function) =
            outermost.filter(|item| is_callable(&full_name(item)) && !is_unsteady(new, item))
        else {
            return Ok(Finding::Unknown);
        };
        // Above the function, only imports may have changed.
        let is_import = |line: usize| {
            new.imports
                .iter()
                .any(|import| new.line_of(import.range.start) == line)
        };
        if written.start < function.code.start && !is_import(new.line_of(written.start)) {
            return Ok(Finding::Unknown);
        }
        let before = self
            .bench
            .source
            .items
            .iter()
            .find(|item| full_name(item) == full_name(function));
        let edit = narrowed(
            before.map_or("", |item| self.bench.source.slice(&item.code)),
            new.slice(&function.code),
        );
        let start = function.code.start + edit.range.start;
        let written = start.saturating_sub(1)..start + edit.text.len() + 1;
        let mut faults = faults_in(new, function, &written);
        faults.retain(|fault| {
            fault.fault == Fault::Planted
                || (fault.range.start < written.end && written.start < fault.range.end)
        });
        if faults.is_empty() {
            return Ok(Finding::Unknown);
        }
        let mut cases = self
            .cases
            .remove(&full_name(function))
            .unwrap_or_else(|| documented_cases(new, function));
        let mut fresh = cases.clone();
        let mut used = Vec::new();
        let mut finding = Finding::Unknown;
        for round in 0..=QUESTIONS_PER_FIX {
            if round > 0 {
                fresh = ask_for_calls(
                    cx,
                    &mut self.asker,
                    self.bench,
                    new,
                    function,
                    (faults.first(), &cases),
                    CALLS_PER_QUESTION,
                )
                .await?;
                cases.extend(fresh.iter().cloned());
            }
            if let Some(how) = self
                .difference(std::mem::take(&mut fresh), old, new, &mut faults, &mut used)
                .await?
            {
                finding = Finding::Differs(how);
                break;
            }
            if faults.is_empty() {
                finding = Finding::Same(one_line(&used.join(", "), 200));
                break;
            }
        }
        self.cases.insert(full_name(function), cases);
        Ok(finding)
    }

    /// Where the calls agree, the `faults` that they catch go, and they join those `used`.
    async fn difference(
        &mut self,
        cases: Vec<Case>,
        old: &str,
        new: &Source,
        faults: &mut Vec<Mutation>,
        used: &mut Vec<String>,
    ) -> Result<Option<String>, Stop> {
        let (cases, before): (Vec<_>, Vec<Seen>) =
            self.prober.steady(cases, old).await?.into_iter().unzip();
        if cases.is_empty() {
            return Ok(None);
        }
        let after = self.prober.observe(&cases, &new.text).await?;
        // How a wrong call fails is nothing that a caller relies on.
        let is_telling = |at: &usize| before[*at].ending != Ending::Misused;
        let telling: Vec<_> = (0..cases.len()).filter(is_telling).collect();
        if let Some(&at) = telling.iter().find(|at| before[**at] != after[**at]) {
            let call = one_line(&cases[at].code().replace('\n', "; "), 200);
            return Ok(Some(format!(
                "`{call}` gave {}, and then {}",
                before[at].describe(),
                after[at].describe()
            )));
        }
        for fault in std::mem::take(faults) {
            let faulty = self.prober.observe(&cases, &fault.apply(new)).await?;
            let is_stillborn =
                faulty[0].ending == Ending::Unreached && fault.fault != Fault::Planted;
            match telling
                .iter()
                .find(|at| faulty[**at].ending != Ending::Unreached && faulty[**at] != after[**at])
            {
                Some(&at) => used.extend(
                    Some(format!("`{}`", cases[at].call)).filter(|call| !used.contains(call)),
                ),
                None if is_stillborn => {}
                None => faults.push(fault),
            }
        }
        Ok(None)
    }
}
