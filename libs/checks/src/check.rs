//! A check, and what comes of running it.

use crate::paths::Files;
use serde::{Deserialize, Serialize};
use smallcode_output::{Diagnostic, Place, TestsRun, diagnostics, places, undefined_names};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Phase;
use smallcode_protocol::graph::{Graph, Task};
use smallcode_sandbox::CommandResult;
use std::{sync::Arc, time::Duration};
use tracing::Span;

/// Commands, and the task that they prove. One may build what the next tests, so they are only ever run together.
#[derive(Clone)]
pub struct Check {
    pub commands: Vec<String>,
    /// The graph's `check` proves none.
    pub task: Option<Arc<Task>>,
    /// For a hidden check, the globs of its files.
    pub hidden: Option<Vec<String>>,
    /// The later commands run after a failure too.
    pub keeps_going: bool,
    /// What its commands get beyond the variables of the machine that runs them.
    pub variables: Vec<(String, String)>,
}

impl Check {
    pub fn new(commands: Vec<String>, task: Option<Arc<Task>>) -> Self {
        Self {
            commands,
            task,
            hidden: None,
            keeps_going: false,
            variables: Vec::new(),
        }
    }

    /// The task's own.
    pub fn of(task: &Arc<Task>) -> Self {
        Self::new(task.checks(), Some(task.clone()))
    }

    /// The graph's `check`.
    pub fn of_graph(graph: &Graph) -> Self {
        Self {
            keeps_going: graph.allows_old_failures(),
            ..Self::new(graph.check.clone(), None)
        }
    }

    /// The task's hidden check, if it has one.
    pub fn hidden_of(task: &Arc<Task>) -> Option<Self> {
        let hidden = task.hidden.as_ref()?;
        Some(Self {
            hidden: Some(hidden.files.clone()),
            ..Self::new(hidden.run.clone(), Some(task.clone()))
        })
    }

    /// The same, with no command allowed more than `limit`.
    pub fn within(self, limit: Duration) -> Self {
        let task = self.task.map(|task| {
            Arc::new(Task {
                timeout: limit.min(task.timeout),
                ..Task::clone(&task)
            })
        });
        Self { task, ..self }
    }
}

/// A list of commands, and the one of them that failed.
pub struct FailedCheck {
    pub commands: Vec<String>,
    /// No model may learn its commands.
    pub is_hidden: bool,
    pub ran: CommandResult,
}

/// What a check's commands did, and all that they said.
#[derive(Clone, Default)]
pub struct CheckReport {
    pub results: CommandResults,
    pub tests: TestsRun,
    /// Those of the first command that failed.
    pub clues: Clues,
    /// Whether some command failed without naming a test that did.
    pub failed_otherwise: bool,
    /// The tracked files that it changed as it ran.
    pub rewritten: Vec<String>,
}

/// Where the output of a failed command points.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Clues {
    pub places: Vec<Place>,
    /// Each of a file in the worktree.
    pub diagnostics: Vec<Diagnostic>,
    /// Names that nothing defines.
    pub undefined: Vec<String>,
}

/// What one command did, and all that it said.
#[derive(Serialize, Deserialize)]
pub(crate) struct CommandRun {
    pub(crate) ran: CommandResult,
    pub(crate) tests: TestsRun,
    pub(crate) clues: Clues,
    pub(crate) rewritten: Vec<String>,
}

impl Clues {
    pub(crate) fn read(output: &str, files: &Files) -> Self {
        Self {
            places: files.locate_places(places(output)),
            diagnostics: files.locate_diagnostics(diagnostics(output)),
            undefined: undefined_names(output),
        }
    }
}

impl CheckReport {
    pub(crate) fn of_failed_setup(ran: CommandResult) -> Self {
        let results = CommandResults {
            failed: Some(ran),
            ..CommandResults::default()
        };
        Self {
            results,
            failed_otherwise: true,
            ..Self::default()
        }
    }

    pub(crate) fn add(
        &mut self,
        CommandRun {
            ran,
            tests,
            clues,
            rewritten,
        }: CommandRun,
    ) {
        self.rewritten = rewritten;
        self.results.last_output.clone_from(&ran.output);
        self.results.took += ran.took;
        self.failed_otherwise |= !ran.passed() && (tests.failed == 0 || ran.exit_code.is_none());
        self.tests.add(tests);
        if !ran.passed() && self.results.failed.is_none() {
            self.results.failed = Some(ran);
            self.clues = clues;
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

    pub last_output: String,
    pub took: Duration,
}

/// Why commands run, and on what.
#[derive(Clone, Copy)]
pub struct CheckContext<'a> {
    /// The graph's `check` belongs to none.
    pub task: Option<&'a Task>,
    pub phase: Phase,
    /// What the worktree holds.
    pub commit: CommitId,
    pub parent: &'a Span,
}
