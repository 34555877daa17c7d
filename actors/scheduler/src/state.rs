//! The scheduler's settings, its messages and its state.

use crate::ids::{AttemptId, TaskIndex};
use crate::schedule::{QueueLengths, Schedule};
use crate::tip::Tip;
use ractor::ActorCell;
use smallcode_integrator::{BrokenTask, FoundItems, Verdict};
use smallcode_mailbox::Jobs;
use smallcode_protocol::attempt::Outcome;
use smallcode_protocol::event::{Event, Exit};

use smallcode_worker::Services;
use std::collections::HashMap;
use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;
use tokio::{sync::mpsc, task::AbortHandle};
use tracing::Span;

/// What the command line asks of a run.
#[derive(Clone)]
pub struct Options {
    pub only: Vec<usize>,
    pub redo: Vec<usize>,
    pub assume_merged: bool,
    pub workers: usize,
    pub jobs: usize,
    pub race: u32,
    /// How long to wait when only answers are missing, if somebody may be there to give one.
    pub patience: Option<Duration>,
    /// Whether blocked tasks are tried afresh when nothing else is left.
    pub retries: bool,
    /// Whether a blocked task is a reason to wait, since somebody may give it a hint or keep its work.
    pub awaits_hints: bool,
}

/// How a run ends, and why.
pub type Finish = (Exit, Option<String>);

/// The owner of every task's state.
#[derive(Clone)]
pub struct SchedulerActor {
    pub services: Arc<Services>,
    pub options: Options,
    pub span: Span,
    /// Set once the run is on record, so that a restarted scheduler does not open it again.
    pub begun: Arc<AtomicBool>,
    /// The first message counts.
    pub finished: mpsc::Sender<Finish>,
}

/// A message to the scheduler. Only the scheduler itself can make one.
pub struct Message(pub(crate) Msg);

/// What a message says.
pub(crate) enum Msg {
    Started(Box<anyhow::Result<Schedule>>),
    Heard(Box<Event>),
    /// The slots or the graph have changed.
    LookAgain,
    Listed {
        chore: TaskIndex,
        source: String,
        found: anyhow::Result<FoundItems>,
    },
    Ended {
        attempt: AttemptId,
        outcome: Box<Outcome>,
    },
    Judged {
        task: TaskIndex,
        verdict: Box<Verdict>,
        diff: String,
    },
    NobodyAnswered,
    /// With the audit's number.
    Audited(u32, anyhow::Result<(Vec<BrokenTask>, Tip)>),
}

/// What the run as a whole is doing.
pub(crate) enum Phase {
    Working,
    AwaitingAnswers(AbortHandle),
    Auditing(AbortHandle),
    Finished,
}

/// The schedule, and the workers that run for it.
pub struct State {
    pub(crate) phase: Phase,
    pub(crate) schedule: Option<Schedule>,
    /// What people have said, and the schedule has yet to hear.
    pub(crate) unheard: Vec<Event>,
    /// How many audits have begun.
    pub(crate) audits: u32,

    pub(crate) workers: HashMap<AttemptId, ActorCell>,
    pub(crate) spans: HashMap<TaskIndex, Span>,
    pub(crate) queue: QueueLengths,
    pub(crate) jobs: Jobs,
}

impl State {
    pub(crate) fn stop_worker(&mut self, attempt: AttemptId) {
        if let Some(worker) = self.workers.remove(&attempt) {
            worker.stop(None);
        }
    }
}

impl SchedulerActor {
    pub(crate) fn finish(&self, state: &mut State, exit: Exit, reason: Option<String>) {
        state.phase = Phase::Finished;
        // A full channel already holds an ending.
        drop(self.finished.try_send((exit, reason)));
    }
}
