//! Runs proofs on a commit, in worktrees that no model has touched, and none twice on one tree.

use crate::{commands::Occasion, lease::Lease, yard::Yard};
use anyhow::Result;
use git2::Oid;
use smallcode_protocol::{event::Phase, graph::Task};
use smallcode_shell::Ran;
use std::collections::{HashMap, HashSet, hash_map::Entry};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tracing::Span;

/// Another worktree costs a checkout, a `setup` and a build, so it takes this many proofs to earn one.
const PROOFS_PER_WORKTREE: usize = 4;

/// Commands, and the task that they prove. The graph's `check` proves none.
/// One command may build what the next one tests, so a list is only ever run whole.
#[derive(Clone)]
pub(crate) struct Proof {
    pub(crate) commands: Vec<String>,
    pub(crate) task: Option<Arc<Task>>,
}

/// A list of commands, and the one of them that failed.
pub struct Refuted {
    pub commands: Vec<String>,
    pub ran: Ran,
}

struct Booth {
    lease: Lease,
    head: Option<Oid>,
}

pub(crate) struct Prover {
    yard: Arc<Yard>,
    booths: Vec<Booth>,
    /// By tree and commands; `None` is a pass.
    results: HashMap<(Oid, Vec<String>), Option<Ran>>,
}

impl Proof {
    pub(crate) fn of(task: &Arc<Task>) -> Self {
        Self { commands: task.checks(), task: Some(task.clone()) }
    }
}

impl Booth {
    /// Runs it on the commit's files, with nothing that an earlier check left. Returns the command that failed.
    async fn run(&mut self, commit: Oid, proof: &Proof, phase: Phase, parent: &Span) -> Result<Option<Ran>> {
        let name = commit.to_string();
        match self.head.take() {
            Some(head) if head == commit => self.lease.restore(&name).await?,
            _ => self.lease.start_at(&name).await?,
        }
        self.head = Some(commit);
        let occasion = Occasion { task: proof.task.as_deref(), phase, commit: &name, parent };
        Ok(self.lease.check(&proof.commands, occasion).await?.failed)
    }
}

impl Prover {
    pub(crate) fn new(yard: Arc<Yard>) -> Self {
        Self { yard, booths: Vec::new(), results: HashMap::new() }
    }

    async fn tree_of(&self, commit: Oid) -> Result<Oid> {
        self.yard.git(move |git| Ok(git.find_commit(commit)?.tree_id())).await
    }

    /// Keeps only the passes on this tree: a failure may have been a fluke, and older trees do not come back.
    pub(crate) async fn forget_all_but(&mut self, tip: Oid) -> Result<()> {
        let tree = self.tree_of(tip).await?;
        self.results.retain(|(of, _), failure| *of == tree && failure.is_none());
        Ok(())
    }

    /// The distinct proofs without a result, up to the first that is known to fail.
    fn unknown<'a>(&self, tree: Oid, proofs: &'a [Proof]) -> Vec<&'a Proof> {
        let known = |proof: &Proof| self.results.get(&(tree, proof.commands.clone()));
        let (open, mut seen) =
            (proofs.iter().take_while(|proof| known(proof).is_none_or(Option::is_none)), HashSet::new());
        open.filter(|proof| !proof.commands.is_empty() && known(proof).is_none() && seen.insert(&proof.commands))
            .collect()
    }

    fn open_booths(&mut self, count: usize) {
        while self.booths.len() < count {
            self.booths.push(Booth { lease: self.yard.lend(true), head: None });
        }
    }

    /// Runs one proof at a time, except those whose result is known.
    pub(crate) async fn first_failure(
        &mut self,
        commit: Oid,
        proofs: &[Proof],
        phase: Phase,
        parent: &Span,
    ) -> Result<Option<Refuted>> {
        let tree = self.tree_of(commit).await?;
        self.open_booths(1);
        for proof in proofs {
            let result = match self.results.entry((tree, proof.commands.clone())) {
                _ if proof.commands.is_empty() => continue,
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.booths[0].run(commit, proof, phase, parent).await?),
            };
            if let Some(ran) = result {
                return Ok(Some(Refuted { commands: proof.commands.clone(), ran: ran.clone() }));
            }
        }
        Ok(None)
    }

    /// Runs many proofs side by side, to spare `first_failure` those that pass. Two checks may trip each other up, so
    /// a failure is not kept. Outside the final audit, it only stops more from starting.
    pub(crate) async fn sift(&mut self, commit: Oid, proofs: &[Proof], phase: Phase, parent: &Span) -> Result<()> {
        let tree = self.tree_of(commit).await?;
        let due = self.unknown(tree, proofs);
        let width = (due.len() / PROOFS_PER_WORKTREE).min(self.yard.gates_allowed());
        if width < 2 {
            return Ok(());
        }
        self.open_booths(width);
        let (next, mut working) = (AtomicUsize::new(0), Vec::new());
        for booth in &mut self.booths[..width] {
            working.push(async {
                let mut passes = Vec::new();
                while let Some(proof) = due.get(next.fetch_add(1, Ordering::Relaxed)) {
                    match booth.run(commit, proof, phase, parent).await? {
                        None => passes.push(((tree, proof.commands.clone()), None)),
                        Some(_) if phase == Phase::Final => {}
                        Some(_) => next.store(due.len(), Ordering::Relaxed),
                    }
                }
                anyhow::Ok(passes)
            });
        }
        self.results.extend(futures_util::future::try_join_all(working).await?.into_iter().flatten());
        Ok(())
    }
}
