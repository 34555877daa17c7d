//! What merged work must pass: a batch before it lands, and every task at the end.

use crate::prover::{Proof, Prover, Refuted};
use crate::yard::Yard;
use crate::{branch, merge, repository};
use anyhow::Result;
use git2::Oid;

use smallcode_protocol::event::{Phase, short};
use smallcode_protocol::{attempt::Work, graph::Task, text::one_line};

use std::sync::Arc;
use tracing::Span;

/// Work that passed alone, and asks to land.
pub struct Candidate {
    pub task: Arc<Task>,
    pub attempt: u32,
    pub model: Option<String>,
    pub work: Work,
    /// How many tasks had landed when its first attempt began.
    pub since: usize,
    /// The checks of other tasks that it has broken before.
    pub also_verify: Vec<Vec<String>>,
    pub span: Span,
}

/// What became of one candidate when its batch was stacked on the tip.
pub(crate) enum Stacked {
    /// No commit when it changes nothing.
    On {
        commit: Option<Oid>,
        files: Vec<String>,
    },
    Lost(String),
}

pub(crate) struct Trial {
    pub(crate) stacked: Vec<Stacked>,
    pub(crate) top: Oid,
    pub(crate) failed: Option<Refuted>,
    /// The command that failed is the graph's `check`, and fails without this work too.
    pub(crate) failed_before: bool,
}

pub(crate) struct Gate {
    yard: Arc<Yard>,
    pub(crate) prover: Prover,
}

impl Gate {
    pub(crate) fn new(yard: Arc<Yard>) -> Self {
        Self { prover: Prover::new(yard.clone()), yard }
    }

    /// Stacks a batch on the tip, and checks the top. `landed` are the run's landings from the earliest `since` on.
    pub(crate) async fn try_batch(
        &mut self,
        tip: Oid,
        batch: Vec<Arc<Candidate>>,
        (first, landed): (usize, Vec<Arc<Task>>),
    ) -> Result<Trial> {
        let check = Proof { commands: self.yard.graph.check.clone(), task: None };
        let binds = |task: &&Arc<Task>| task.recheck && !task.checks().is_empty();
        let last_binding = landed.iter().rposition(|task| binds(&task)).map(|at| first + at);
        let (has_check, stacking) = (!check.commands.is_empty(), batch.clone());
        let (stacked, top) = self
            .yard
            .git(move |git| stack(git, tip, &stacking, |since| has_check || last_binding >= Some(since)))
            .await?;
        let on: Vec<_> = batch
            .iter()
            .zip(&stacked)
            .filter(|(_, how)| matches!(how, Stacked::On { .. }))
            .map(|(one, _)| one)
            .collect();
        let Some(since) = on.iter().map(|one| one.since).min() else {
            return Ok(Trial { stacked, top, failed: None, failed_before: false });
        };
        let own = on.iter().map(|one| Proof::of(&one.task));
        let broken = on.iter().flat_map(|one| {
            one.also_verify.iter().map(|commands| Proof { commands: commands.clone(), task: Some(one.task.clone()) })
        });
        let newer = landed[since - first..].iter().filter(binds).map(Proof::of);
        let mut proofs: Vec<_> = own.chain(newer).collect();
        // These cannot say with `exclusive` what they must not run beside.
        let solitary: Vec<_> = broken.chain([check.clone()]).collect();
        self.prover.sift(top, &proofs, Phase::Landing, &on[0].span).await?;
        proofs.extend(solitary);
        let failed = self.prover.first_failure(top, &proofs, Phase::Landing, &on[0].span).await?;
        let failed_before = on.len() == 1
            && failed.as_ref().is_some_and(|refuted| refuted.commands == check.commands)
            && self.prover.first_failure(tip, &[check], Phase::Base, &on[0].span).await?.is_some();
        Ok(Trial { stacked, top, failed, failed_before })
    }

    /// Runs each task's check on the final tip. Returns the tasks that fail there, each with the commit to blame.
    pub(crate) async fn audit(
        &mut self,
        tip: Oid,
        tasks: Vec<(Arc<Task>, Option<String>)>,
        span: &Span,
    ) -> Result<Vec<(String, String)>> {
        let proofs: Vec<_> = tasks.iter().map(|(task, _)| Proof::of(task)).collect();
        self.prover.forget_all_but(tip).await?;
        self.prover.sift(tip, &proofs, Phase::Final, span).await?;
        let mut failures = Vec::new();
        for (task, commit) in tasks {
            if let Some(Refuted { ran, .. }) =
                self.prover.first_failure(tip, &[Proof::of(&task)], Phase::Final, span).await?
            {
                failures.push((task, commit, ran));
            }
        }
        let mut broken = Vec::new();
        for (task, commit, ran) in failures {
            let blame = self.blame(tip, commit, Proof::of(&task), span).await?;
            broken.push((task.id.clone(), format!("its check fails on the final tip{blame}: {}", ran.headline())));
        }
        let name = self.yard.graph.branch();
        self.yard.git(move |git| branch::ensure_at(git, &name, tip)).await?;
        Ok(broken)
    }

    /// Bisects the commits since the task's own.
    async fn blame(&mut self, tip: Oid, good: Option<String>, proof: Proof, span: &Span) -> Result<String> {
        let later = self.yard.git(move |git| {
            let Some(good) = good.and_then(|good| repository::cited(git, &good)) else { return Ok(Vec::new()) };
            let mut walk = git.revwalk()?;
            walk.simplify_first_parent()?;
            walk.push(tip)?;
            walk.hide(good)?;
            Ok(if branch::reaches(git, tip, good)? { walk.collect::<Result<_, _>>()? } else { Vec::new() })
        });
        let mut suspects = &later.await?[..];
        // Newest first, and the first is known to fail.
        while suspects.len() > 1 {
            let (newer, older) = suspects.split_at(suspects.len() / 2);
            let fails =
                self.prover.first_failure(older[0], std::slice::from_ref(&proof), Phase::Final, span).await?.is_some();
            suspects = if fails { older } else { newer };
        }
        let Some(&culprit) = suspects.first() else { return Ok(String::new()) };
        let subject = self.yard.git(move |git| {
            Ok(String::from_utf8_lossy(git.find_commit(culprit)?.summary_bytes().unwrap_or_default()).into_owned())
        });
        Ok(format!(", since {} ({})", &short(&culprit.to_string())[..10], one_line(&subject.await?, 60)))
    }
}

/// One commit per candidate. `others_check` says whether anything but a task's own commands will run on the result.
fn stack(
    git: &git2::Repository,
    tip: Oid,
    batch: &[Arc<Candidate>],
    others_check: impl Fn(usize) -> bool,
) -> Result<(Vec<Stacked>, Oid)> {
    let (mut stacked, mut top) = (Vec::new(), tip);
    for one in batch {
        let carried = &one.work.carried;
        let span = (carried.base.parse()?, carried.commit.as_ref().unwrap_or(&carried.base).parse()?);
        let checked = !one.task.checks().is_empty() || !one.also_verify.is_empty() || others_check(one.since);
        stacked.push(match merge::combine(git, top, span, checked)? {
            Err(why) => Stacked::Lost(why),
            Ok(tree) if tree == git.find_commit(top)?.tree_id() => Stacked::On { commit: None, files: Vec::new() },
            Ok(tree) => {
                let (below, message) = (top, merge::message(&one.task, one.model.as_deref(), &one.work.summary));
                top = repository::commit(git, tree, &[below], &message)?;
                let files = repository::changes(git, below, top)?.iter().map(|change| change.name()).collect();
                Stacked::On { commit: Some(top), files }
            }
        });
    }
    Ok((stacked, top))
}
