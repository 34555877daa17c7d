//! Runs proofs on a commit, in worktrees that no model has touched, and none twice on one tree.

use crate::{commands::Occasion, lease::Lease, yard::Yard};
use anyhow::Result;
use git2::Oid;
use smallcode_protocol::{event::Phase, graph::Task};
use smallcode_shell::Ran;
use std::collections::{HashMap, HashSet};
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

    pub(crate) async fn first_failure(
        &mut self,
        commit: Oid,
        proofs: &[Proof],
        phase: Phase,
        parent: &Span,
    ) -> Result<Option<Refuted>> {
        let tree = self.tree_of(commit).await?;
        let result =
            |results: &HashMap<_, Option<Ran>>, proof: &Proof| results.get(&(tree, proof.commands.clone())).cloned();
        let open = proofs.iter().take_while(|proof| result(&self.results, proof).flatten().is_none()).count();
        self.settle((commit, tree), &proofs[..open], phase, parent).await?;
        let refuted = |proof| Some(Refuted { ran: result(&self.results, proof)??, commands: proof.commands.clone() });
        Ok(proofs.iter().find_map(refuted))
    }

    /// Runs the proofs side by side on the final tip. Only passes are kept, since two checks may trip each other up.
    pub(crate) async fn sift(&mut self, tip: Oid, proofs: &[Proof], parent: &Span) -> Result<()> {
        self.forget_all_but(tip).await?;
        if self.width(proofs.len()) > 1 {
            self.settle((tip, self.tree_of(tip).await?), proofs, Phase::Final, parent).await?;
        }
        self.forget_all_but(tip).await
    }

    fn width(&self, proofs: usize) -> usize {
        (proofs / PROOFS_PER_WORKTREE).clamp(1, self.yard.gates_allowed())
    }

    /// Starts the proofs that have no result, in order. Outside the final audit, a failure stops it from starting more.
    async fn settle(
        &mut self,
        (commit, tree): (Oid, Oid),
        proofs: &[Proof],
        phase: Phase,
        parent: &Span,
    ) -> Result<()> {
        let mut seen = HashSet::new();
        let is_due =
            |proof: &&Proof| !proof.commands.is_empty() && !self.results.contains_key(&(tree, proof.commands.clone()));
        let due: Vec<_> = proofs.iter().filter(is_due).filter(|proof| seen.insert(&proof.commands)).collect();
        let (width, next) = (self.width(due.len()), AtomicUsize::new(0));
        while self.booths.len() < width {
            self.booths.push(Booth { lease: self.yard.lend(true), head: None });
        }
        let mut working = Vec::new();
        for booth in &mut self.booths[..width] {
            working.push(async {
                let mut results = Vec::new();
                while let Some(proof) = due.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let failure = booth.run(commit, proof, phase, parent).await?;
                    if failure.is_some() && phase != Phase::Final {
                        next.store(due.len(), Ordering::Relaxed);
                    }
                    results.push(((tree, proof.commands.clone()), failure));
                }
                anyhow::Ok(results)
            });
        }
        self.results.extend(futures_util::future::try_join_all(working).await?.into_iter().flatten());
        Ok(())
    }
}
