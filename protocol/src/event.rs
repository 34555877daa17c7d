//! The one stream of run events. The ledger stores the lasting ones, and everything a person sees is a view of them.

use crate::commit::ShortId;
use crate::covering::Covering;
use crate::doubt::{self, Doubt};
use crate::listing::Listing;
use crate::mending::Mending;
use crate::rung::RungTried;
use crate::small::Status;
pub use crate::usage::Usage;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// The version of events, in `--json` and in the ledger's evidence. Readers pass over what they do not know, so it
/// rises only for a change that an older reader would get wrong, such as a new event that sets a status.
pub const FORMAT: u32 = 1;
/// The highest format of any event.
pub(crate) const NEWEST_FORMAT: u32 = 2;

/// An event and its time.
#[derive(Clone, Debug)]
pub struct Stamped {
    pub at: Timestamp,
    pub event: Event,
}

impl Stamped {
    pub fn now(event: Event) -> Self {
        Self {
            at: Timestamp::now(),
            event,
        }
    }
}

/// Something that happened in a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        run: String,
        graph: String,
        branch: String,
        tip: ShortId,
        head: ShortId,
        traceparent: String,
    },
    RunFinished {
        exit: Exit,
        reason: Option<String>,
    },
    AttemptStarted {
        task: String,
        fingerprint: String,
        attempt: u32,
        stage: Stage,
        base: ShortId,
    },
    AttemptEnded(AttemptEnded),
    ModelCall(ModelCall),
    Checked(Checked),
    /// Work that passed alone was refused at the branch.
    Bounced {
        task: String,
        attempt: u32,
        reason: String,
        uses_attempt: bool,
    },
    Landed(Landed),
    /// Work that passed the gate and is in doubt. Its commit waits beside the branch.
    Held(Landed),
    /// Completed without landing now: the graph, a trailer or the user says so.
    Adopted {
        task: String,
        fingerprint: String,
        commit: Option<ShortId>,
        reason: String,
    },
    Blocked {
        task: String,
        fingerprint: String,
        reason: String,
    },
    /// Pending again. A fingerprint that differs makes it a new task under the old id.
    Reopened {
        task: String,
        fingerprint: String,
        reason: String,
        /// A chore is reopened each time that its items are listed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        listing: Option<Listing>,
        /// Its held work stays, and the task goes on with the rest.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        keeps_held: bool,
    },
    /// A person has refused the task's work.
    Rejected {
        task: String,
        fingerprint: String,
        reason: String,
        /// The commit that reverts it, if there was anything to revert.
        commit: Option<ShortId>,
    },
    Asked {
        task: String,
        fingerprint: String,
        question: Question,
    },
    Answered {
        task: String,
        text: String,
        meaning: Meaning,
        id: String,
        /// It sends landed or held work back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        revises: bool,
    },
    Escalated {
        task: String,
        provider: String,
        model: String,
    },
    Server {
        server: String,
        state: ServerState,
        detail: String,
    },
    Failover {
        task: Option<String>,
        from: String,
        to: String,
        reason: String,
    },
    Restarted {
        actor: String,
        reason: String,
    },
    Warning {
        text: String,
    },

    // The rest describe the present moment, and are not stored.
    Planned {
        tasks: Vec<TaskSummary>,
    },
    Activity {
        task: String,
        attempt: u32,
        model: Option<String>,
        turn: u32,
        doing: String,
    },
    Load {
        server: String,
        busy: usize,
        slots: usize,
        healthy: bool,
    },
    Queue {
        ready: usize,
        running: usize,
        landing: usize,
    },
    Synced {
        entries: usize,
        seconds: f64,
    },
    /// Only a person can move the run on, and it waits this long for one.
    Idle {
        seconds: u64,
    },
    /// A later version wrote it.
    #[serde(other)]
    Unknown,
}

impl Event {
    /// The task is pending again, and its held work is dropped.
    pub fn reopened(task: &str, fingerprint: String, reason: impl Into<String>) -> Self {
        Self::Reopened {
            task: task.into(),
            fingerprint,
            reason: reason.into(),
            listing: None,
            keeps_held: false,
        }
    }

    pub fn task(&self) -> Option<&str> {
        match self {
            Self::AttemptStarted { task, .. }
            | Self::AttemptEnded(AttemptEnded { task, .. })
            | Self::Bounced { task, .. }
            | Self::Landed(Landed { task, .. })
            | Self::Held(Landed { task, .. })
            | Self::Adopted { task, .. }
            | Self::Blocked { task, .. }
            | Self::Reopened { task, .. }
            | Self::Rejected { task, .. }
            | Self::Asked { task, .. }
            | Self::Answered { task, .. }
            | Self::Escalated { task, .. }
            | Self::Activity { task, .. } => Some(task),
            Self::ModelCall(ModelCall { task, .. })
            | Self::Checked(Checked { task, .. })
            | Self::Failover { task, .. } => task.as_deref(),
            _ => None,
        }
    }

    /// A reader of an earlier format would get this event wrong, and so must refuse it.
    pub fn format(&self) -> u32 {
        match self {
            Self::Rejected { .. } => 2,
            _ => FORMAT,
        }
    }

    /// The status that the event gives its task.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::AttemptStarted { .. } => Some(Status::InProgress),
            // Each improvement of a file lands, and the file is done only when nothing is left.
            Self::Landed(Landed {
                mending: Some(mending),
                is_kept,
                ..
            }) if !mending.left.is_empty() => Some(if *is_kept {
                Status::Blocked
            } else {
                Status::Pending
            }),
            Self::Landed(Landed {
                covering: Some(covering),
                ..
            }) if covering.functions_left > 0 => Some(Status::Pending),
            Self::Landed(_) | Self::Adopted { .. } => Some(Status::Completed),
            Self::Blocked { .. } => Some(Status::Blocked),
            Self::Rejected { .. } => Some(Status::Cancelled),
            Self::Reopened { .. } | Self::Asked { .. } => Some(Status::Pending),
            _ => None,
        }
    }
}

/// How `up` ends. Of several reasons, the greatest counts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Exit {
    Completed,
    Waiting,
    Blocked,
    ModelsAway,
    BadInput,
    Interrupted,
}

impl Exit {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Completed => 0,
            Self::Blocked => 1,
            Self::BadInput => 2,
            Self::Waiting => 3,
            Self::ModelsAway => 4,
            Self::Interrupted => 130,
        }
    }
}

/// The rung of the ladder that an attempt is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Brainstorm,
    Direct,
    Decomposed,
    Escalated,
    /// Looks for calls that show held fixes to be right or wrong.
    Proof,
}

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Passed,
    Failed,
    Asked,
    /// Not the model's doing: a faster racer, a crash or an absent server.
    Cancelled,
}

/// The record of one attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptEnded {
    pub task: String,
    pub attempt: u32,
    pub ending: Ending,
    pub reason: String,
    pub model: Option<String>,
    pub usage: Usage,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// The ways in which it asked its model, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rungs: Vec<RungTried>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<Saved>,
}

/// Work that fails its check, and is nearer to passing than any before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    pub commit: ShortId,
    /// Failing tests, or diagnostics.
    pub mended: u64,
    pub left: u64,
    /// What it mended and what is left, in words.
    pub summary: String,
}

/// How an attempt was made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Agent,
    Sample,
    Steps,
    Command,
    Brainstorm,
    /// One diagnostic at a time, each from the cheapest source.
    Mend,
    /// Tests from a model's calls.
    Cover,
    #[serde(other)]
    Unknown,
}

/// One request to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelCall {
    pub task: Option<String>,
    pub attempt: u32,
    pub prompt: String,
    pub provider: String,
    pub model: String,
    pub server: String,
    pub slot: usize,
    pub traceparent: String,
    pub usage: Usage,
    pub seconds: f64,
    pub first_chunk_seconds: Option<f64>,
    /// How long the call waited for a slot.
    pub waited_seconds: f64,
    /// The kind of failure.
    pub error: Option<String>,
}

/// The occasion on which a command ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    Base,
    Run,
    Reproduction,
    Attempt,
    Landing,
    Final,
    /// On a variant of the work, to question its pass.
    Variant,
    #[serde(other)]
    Unknown,
}

/// The record of one command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub task: Option<String>,
    pub phase: Phase,
    pub command: String,
    /// `None` when the command ran out of time.
    pub exit_code: Option<i32>,
    pub commit: ShortId,
    pub seconds: f64,
    /// The failures in its output or, if it passed, the end of that.
    pub output: Option<String>,
    /// Where the rest is, from the repository's root.
    pub log: Option<String>,
    /// Where it ran, unless that was the orchestrator's machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

/// The record of work that passed the gate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Landed {
    pub task: String,
    pub fingerprint: String,
    /// `None` when the task had nothing to change.
    pub commit: Option<ShortId>,
    pub attempt: u32,
    pub model: Option<String>,
    pub summary: String,
    /// The first of those that it changed.
    pub files: Vec<String>,
    #[serde(default)]
    pub more_files: usize,
    #[serde(flatten, with = "doubt::in_event")]
    pub doubts: Vec<Doubt>,
    /// It was held before.
    #[serde(default, rename = "kept", skip_serializing_if = "std::ops::Not::not")]
    pub is_kept: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mending: Option<Box<Mending>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covering: Option<Box<Covering>>,
    /// As `path:line`, changed lines that no test runs, in work that has turned a test green.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrun: Vec<String>,
}

impl Landed {
    /// `a.py, b.py and 3 more`
    pub fn some_files(&self, shown: usize) -> String {
        crate::wording::some_among(&self.files, self.files.len() + self.more_files, shown)
    }
}

/// A change in a server's health.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Started,
    Up,
    Down,
    Busy,
    SteppedDown,
    #[serde(other)]
    Unknown,
}

/// Approaches to choose from or, with none, an open question.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub problem: String,
    pub approaches: Vec<Approach>,
    pub recommendation: String,
}

/// What an answer says about a question.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Meaning {
    /// An approach, counted from 1.
    Choice {
        number: usize,
    },
    /// None of the approaches, and nothing more.
    Refusal,
    Hint,
}

/// One way in which a task could be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approach {
    pub name: String,
    pub tradeoff: String,
}

/// What views need to know of a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskSummary {
    pub id: String,
    pub title: String,
    #[serde(rename = "dependencies")]
    pub needs: Vec<String>,
    #[serde(skip)]
    pub is_chore: bool,
}

/// A duration for an event: seconds, to the millisecond.
pub fn seconds(duration: std::time::Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
