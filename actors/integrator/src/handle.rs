//! What others may ask of the integrator, and what it answers.

use crate::audit::{BrokenTask, Completed};
use crate::gate::Trial;
use crate::reconcile::BranchClaims;
use crate::revert::{Reject, Revert};
use crate::stack::{Candidate, Offer};
use anyhow::Result;
use smallcode_checks::{CheckReport, FailedCheck, Workspace};
use smallcode_mailbox::{Gone, Handle, Reply};
use smallcode_protocol::doubt::Finding;
use smallcode_protocol::event::{Event, Landed, Phase};
use smallcode_protocol::{board::Board, commit::CommitId, extra::Extra, graph::ItemSource, graph::Task};
use std::sync::Arc;
use tracing::Span;

/// What became of a candidate.
pub enum Verdict {
    /// `count` tasks have landed in this run, and the ledger knows of them.
    Landed {
        landed: Landed,
        tip: String,
        count: usize,
    },
    /// It cannot be combined with newer work.
    Lost(String),
    Failed {
        refuted: FailedCheck,
        failed_before: bool,
    },
    Fatal(String),
}

/// The branch and HEAD at the start of a run.
pub struct Settled {
    pub tip: String,
    pub head: String,
    /// What became of work that moved.
    pub events: Vec<Event>,
}

/// What a chore finds on the branch's tip.
#[non_exhaustive]
pub struct FoundItems {
    pub items: Vec<String>,
    /// The event that takes each task's work on the branch as its own, for a ledger that never saw it land.
    pub on_branch: Vec<(Event, Extra)>,
}

/// A rejection, and the way back to whoever asked for it.
pub(crate) type Rejecting = (Reject, Reply<Result<Vec<String>>>);

/// A candidate, and the way back to its scheduler.
pub(crate) type Waiting = (Arc<Offer>, Reply<Verdict>);

/// The handle of the integrator.
#[derive(Clone, Default)]
pub struct Integrator(pub(crate) Handle<Message>);

/// A message to the integrator. Only its handle can make one.
pub struct Message(pub(crate) Msg);

/// What a message says.
pub(crate) enum Msg {
    Unrecorded(Box<Board>, Reply<Result<Vec<(Event, Extra)>>>),
    List(Arc<Task>, ItemSource, Reply<Result<FoundItems>>),
    Reject(Rejecting),
    Reverted(Result<Revert>, Reply<Result<Vec<String>>>),
    Settle(BranchClaims, Reply<Result<Settled>>),
    Tip(Reply<CommitId>),
    Workspace(Reply<Workspace>),
    CheckTip(Phase, Span, Reply<Result<Arc<CheckReport>>>),
    Land(Box<Offer>, Reply<Verdict>),
    Tried(Vec<Waiting>, Result<Trial>),
    Audit(Completed, Span, Reply<Result<Vec<BrokenTask>>>),
}

impl Integrator {
    async fn ask<T>(&self, msg: impl FnOnce(Reply<T>) -> Msg) -> Result<T, Gone> {
        self.0.ask(|reply| Message(msg(reply))).await
    }

    /// Landings that the ledger never heard of.
    pub async fn unrecorded(&self, board: Board) -> Result<Vec<Event>> {
        let landings = self.unrecorded_with(board).await?.into_iter().filter(|(_, extra)| extra.rejection.is_none());
        Ok(landings.map(|(event, _)| event).collect())
    }

    /// The same with rejections, and each event's further fields.
    pub async fn unrecorded_with(&self, board: Board) -> Result<Vec<(Event, Extra)>> {
        self.ask(|reply| Msg::Unrecorded(Box::new(board), reply)).await?
    }

    pub async fn list_items(&self, chore: Arc<Task>, source: ItemSource) -> Result<FoundItems> {
        self.ask(|reply| Msg::List(chore, source, reply)).await?
    }

    /// Reverts a task's work through the gate. Returns the tasks that went, once the ledger knows.
    pub async fn reject(&self, wish: Reject) -> Result<Vec<String>> {
        self.ask(|reply| Msg::Reject((wish, reply))).await?
    }

    /// Reconciles the branch with HEAD.
    pub async fn settle(&self, claims: BranchClaims) -> Result<Settled> {
        self.ask(|reply| Msg::Settle(claims, reply)).await?
    }

    pub async fn branch_tip(&self) -> Result<CommitId, Gone> {
        self.ask(Msg::Tip).await
    }

    /// A workspace for an attempt.
    pub async fn workspace(&self) -> Result<Workspace, Gone> {
        self.ask(Msg::Workspace).await
    }

    pub async fn land(&self, candidate: Candidate) -> Result<Verdict, Gone> {
        let findings = candidate.work.doubts.iter().map(|doubt| (*doubt).into()).collect();
        self.land_with(candidate, findings).await
    }

    /// The same, with the evidence of each doubt for the commit's message.
    pub async fn land_with(&self, candidate: Candidate, findings: Vec<Finding>) -> Result<Verdict, Gone> {
        self.ask(|reply| Msg::Land(Box::new(Offer { candidate, findings }), reply)).await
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
