//! What others may ask of the integrator, and what it answers.

use crate::audit::{BrokenTask, Completed};
use crate::gate::Trial;
use crate::reconcile::BranchClaims;
use crate::revert::{Reject, Revert};
use crate::stack::Candidate;
use anyhow::Result;
use smallcode_checks::{CheckReport, FailedCheck};
use smallcode_mailbox::{Gone, Handle, Reply};
use smallcode_protocol::mending::RuleCount;
use std::collections::HashMap;

use smallcode_protocol::event::{Event, Landed, Phase};
use smallcode_protocol::{board::Board, commit::CommitId, graph::ItemSource, graph::Task};
use std::sync::Arc;
use tracing::Span;

/// What became of a candidate.
pub enum Verdict {
    /// `count` tasks have landed in this run, and the ledger knows of them.
    Landed {
        landed: Landed,
        tip: CommitId,
        count: usize,
    },
    /// It passed, and waits beside the branch. The ledger knows of it.
    Held(Landed),
    /// It cannot be combined with newer work.
    Lost(String),
    Failed {
        check: FailedCheck,
        failed_before: bool,
    },
    Fatal(String),
}

/// What came of keeping one task's held work.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Kept {
    pub task: String,
    /// Why it did not land.
    pub refusal: Option<String>,
}

/// The branch and HEAD at the start of a run.
pub struct Settled {
    pub tip: CommitId,
    pub head: CommitId,
    /// What became of work that moved.
    pub events: Vec<Event>,
}

/// What a chore finds on the branch's tip.
pub struct FoundItems {
    pub items: Vec<String>,
    pub tip: CommitId,
    /// For a `mend` chore, each item's diagnostics.
    pub diagnostics: Option<HashMap<String, Vec<RuleCount>>>,
    /// The event that takes each task's work on the branch as its own, for a ledger that never saw it land.
    pub on_branch: Vec<Event>,
}

/// A rejection, and the way back to whoever asked for it.
pub(crate) type Rejecting = (Reject, Reply<Result<Vec<String>>>);

/// A candidate, and the way back to its scheduler.
pub(crate) type Waiting = (Arc<Candidate>, Reply<Verdict>);

/// The handle of the integrator.
#[derive(Clone, Default)]
pub struct Integrator(pub(crate) Handle<Message>);

/// A message to the integrator. Only its handle can make one.
pub struct Message(pub(crate) Msg);

/// What a message says.
pub(crate) enum Msg {
    Unrecorded(Box<Board>, Reply<Result<Vec<Event>>>),
    List(Arc<Task>, ItemSource, Reply<Result<FoundItems>>),
    Keep(Vec<String>, Reply<Result<Vec<Kept>>>),
    Reject(Rejecting),
    Reverted(Result<Revert>, Reply<Result<Vec<String>>>),
    Settle(BranchClaims, Reply<Result<Settled>>),
    Tip(Reply<CommitId>),

    CheckTip(Phase, Span, Reply<Result<Arc<CheckReport>>>),
    Land(Box<Candidate>, Reply<Verdict>),
    Tried(Vec<Waiting>, Result<Trial>),
    Audit(Completed, Span, Reply<Result<Vec<BrokenTask>>>),
}

impl Integrator {
    async fn ask<T>(&self, msg: impl FnOnce(Reply<T>) -> Msg) -> Result<T, Gone> {
        self.0.ask(|reply| Message(msg(reply))).await
    }

    /// Landings and rejections that the ledger never heard of.
    pub async fn unrecorded(&self, board: Board) -> Result<Vec<Event>> {
        self.ask(|reply| Msg::Unrecorded(Box::new(board), reply))
            .await?
    }

    pub async fn list_items(&self, chore: Arc<Task>, source: ItemSource) -> Result<FoundItems> {
        self.ask(|reply| Msg::List(chore, source, reply)).await?
    }

    /// Reverts a task's work through the gate. Returns the tasks that went, once the ledger knows.
    pub async fn reject(&self, wish: Reject) -> Result<Vec<String>> {
        self.ask(|reply| Msg::Reject((wish, reply))).await?
    }

    /// Lands held work through the gate.
    pub async fn keep(&self, tasks: Vec<String>) -> Result<Vec<Kept>> {
        self.ask(|reply| Msg::Keep(tasks, reply)).await?
    }

    /// Reconciles the branch with HEAD.
    pub async fn settle(&self, claims: BranchClaims) -> Result<Settled> {
        self.ask(|reply| Msg::Settle(claims, reply)).await?
    }

    pub async fn branch_tip(&self) -> Result<CommitId, Gone> {
        self.ask(Msg::Tip).await
    }

    pub async fn land(&self, candidate: Candidate) -> Result<Verdict, Gone> {
        self.ask(|reply| Msg::Land(Box::new(candidate), reply))
            .await
    }

    /// What `setup` and the graph's `check` say of the tip.
    pub async fn check_tip(&self, phase: Phase, span: Span) -> Result<Arc<CheckReport>> {
        self.ask(|reply| Msg::CheckTip(phase, span, reply)).await?
    }

    /// Those of the tasks whose checks fail on the tip.
    pub async fn broken_tasks(&self, completed: Completed, span: Span) -> Result<Vec<BrokenTask>> {
        self.ask(|reply| Msg::Audit(completed, span, reply)).await?
    }
}
