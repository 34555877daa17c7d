//! The ways of asking a model, from the cheapest, and what each has yielded.

use crate::usage::Usage;
use serde::{Deserialize, Serialize};

/// One way of asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rung {
    /// One question, whose answer names renames, moves and changes of parameters.
    Operations,
    /// Short questions, without tools and without thinking.
    Quick,
    /// The same, after a capped thought.
    Thought,
    Conversation,
    Steps,
    /// Short questions for calls of a function, from which tests are made.
    Calls,
    #[serde(other)]
    Unknown,
}

/// What the evidence says that a task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkKind {
    /// A function that exists is wrong.
    Fault,
    /// A function is missing, or has no body.
    Unwritten,
    Diagnostics,
    /// It has no clear place in the code.
    Unplaced,
    Tests,
    #[serde(other)]
    Unknown,
}

/// What one rung cost an attempt.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RungTried {
    pub kind: WorkKind,
    pub rung: Rung,
    pub usage: Usage,
    pub solved: bool,
}

impl Rung {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Operations => "operations",
            Self::Quick => "short questions",
            Self::Thought => "questions with a thought",
            Self::Conversation => "conversations",
            Self::Steps => "steps",
            Self::Calls => "questions for calls",
            Self::Unknown => "other ways of asking",
        }
    }
}

impl WorkKind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fault => "a faulty function",
            Self::Unwritten => "an unwritten function",
            Self::Diagnostics => "diagnostics",
            Self::Unplaced => "work with no clear place",
            Self::Tests => "tests",
            Self::Unknown => "other work",
        }
    }
}
