//! A check, and what comes of running it.

use crate::tests_run::TestsRun;
use serde::{Deserialize, Serialize};
use smallcode_protocol::event::Phase;
use smallcode_protocol::graph::{Graph, Task};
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
    /// For a hidden check, the globs of its files.
    pub hidden: Option<Vec<String>>,
    /// The later commands run after a failure too.
    pub keeps_going: bool,
}

impl Check {
    pub fn new(commands: Vec<String>, task: Option<Arc<Task>>) -> Self {
        Self { commands, task, hidden: None, keeps_going: false }
    }

    /// The task's own.
    pub fn of(task: &Arc<Task>) -> Self {
        Self::new(task.checks(), Some(task.clone()))
    }

    /// The graph's `check`.
    pub fn of_graph(graph: &Graph) -> Self {
        Self { keeps_going: graph.allows_old_failures(), ..Self::new(graph.check.clone(), None) }
    }

    /// The task's hidden check, if it has one.
    pub fn hidden_of(graph: &Graph, task: &Arc<Task>) -> Option<Self> {
        let hidden = graph.options(&task.id)?.hidden.as_ref()?;
        Some(Self { hidden: Some(hidden.files.clone()), ..Self::new(hidden.run.clone(), Some(task.clone())) })
    }

    /// The same, with no command allowed more than `limit`.
    pub fn within(self, limit: Duration) -> Self {
        let task = self.task.map(|task| Arc::new(Task { timeout: limit.min(task.timeout), ..Task::clone(&task) }));
        Self { task, ..self }
    }
}

/// A list of commands, and the one of them that failed.
pub struct FailedCheck {
    pub commands: Vec<String>,
    pub ran: CommandResult,
}

impl FailedCheck {
    /// A hidden check does not give its commands.
    pub fn is_hidden(&self) -> bool {
        self.commands.is_empty()
    }
}

/// What a check's commands did, and what they said of each test.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CheckReport {
    pub results: CommandResults,
    pub tests: TestsRun,
    /// Whether some command failed without naming a test that did.
    pub failed_otherwise: bool,
}

/// What one command did, and what it said of each test.
#[derive(Serialize, Deserialize)]
pub(crate) struct CommandRun {
    pub(crate) ran: CommandResult,
    pub(crate) tests: TestsRun,
}

impl CheckReport {
    pub(crate) fn of_failed_setup(ran: CommandResult) -> Self {
        let results = CommandResults { failed: Some(ran), ..CommandResults::default() };
        Self { results, failed_otherwise: true, ..Self::default() }
    }

    pub(crate) fn add(&mut self, CommandRun { ran, tests }: CommandRun) {
        self.results.output += &ran.output;
        self.results.took += ran.took;
        self.failed_otherwise |= !ran.passed() && (tests.failed == 0 || ran.exit_code.is_none());
        self.tests.add(tests);
        if !ran.passed() {
            self.results.failed.get_or_insert(ran);
        }
    }

    pub fn failed(&self) -> Option<&CommandResult> {
        self.results.failed.as_ref()
    }

    pub fn timed_out(&self) -> bool {
        self.failed().is_some_and(|ran| ran.exit_code.is_none())
    }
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
