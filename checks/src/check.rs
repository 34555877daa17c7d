//! A check, and what comes of running it.

use smallcode_protocol::{event::Phase, graph::Task};
use smallcode_shell::CommandResult;
use std::{sync::Arc, time::Duration};
use tracing::Span;

/// Commands, and the task that they prove. One may build what the next tests, so they are only ever run together.
#[derive(Clone)]
#[non_exhaustive]
pub struct Check {
    pub commands: Vec<String>,
    /// The graph's `check` proves none.
    pub task: Option<Arc<Task>>,
}

impl Check {
    pub fn new(commands: Vec<String>, task: Option<Arc<Task>>) -> Self {
        Self { commands, task }
    }

    /// The task's own.
    pub fn of(task: &Arc<Task>) -> Self {
        Self::new(task.checks(), Some(task.clone()))
    }
}

/// A list of commands, and the one of them that failed.
pub struct FailedCheck {
    pub commands: Vec<String>,
    pub ran: CommandResult,
}

/// What a list of commands did, up to the first that failed.
#[derive(Clone, Default)]
pub struct CommandResults {
    pub failed: Option<CommandResult>,
    pub output: String,
    pub took: Duration,
}

/// Why commands run, and on what.
#[derive(Clone, Copy)]
pub struct CheckContext<'a> {
    /// The graph's `check` belongs to none.
    pub task: Option<&'a Task>,
    pub phase: Phase,
    /// What the worktree holds.
    pub commit: &'a str,
    pub parent: &'a Span,
}
