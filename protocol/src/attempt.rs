//! An attempt at a task: the job that it is given, and its outcome.

use crate::board::Advice;
use crate::commit::{CommitId, ShortId};
use crate::covering::Covering;
use crate::doubt::Doubt;
use crate::event::{Question, Saved, Stage, Strategy, Usage};
use crate::experience::Experience;
use crate::graph::Task;
use crate::mending::Mending;
use crate::rung::RungTried;
use crate::small::ProjectRules;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// A line of a script, such as `fi`, gives nothing away, and is in any code.
const SHORTEST_HIDDEN: usize = 8;

/// What the scheduler asks of one attempt.
#[derive(Clone, Debug)]
pub struct Job {
    pub task: Arc<Task>,
    pub attempt: u32,
    pub stage: Stage,
    pub base: CommitId,
    /// Failed attempts so far. They raise the temperature and the tier.
    pub failures: u32,
    /// Its place among attempts that run side by side, from 0.
    pub racer: u32,
    /// The length of the longest path that starts here; the greatest gets the next free slot.
    pub priority: u64,
    pub landed_before: bool,
    /// The task's own commit, if the user has sent that back.
    pub revises: Option<ShortId>,
    /// Its best work that has not passed, if the attempt is to go on from that.
    pub saved: Option<ShortId>,
    /// How many faults are left in its best work. Only work with fewer is saved.
    pub fewest_left: Option<u64>,
    /// For a file of a `mend` chore, its held fixes.
    pub held: Option<crate::event::Landed>,
    /// For a `mend` chore itself, what is done to all its files at once.
    pub sweep: Option<Sweep>,
    /// For a file of a `cover` chore, the functions that have had their turn.
    pub covered: Vec<String>,
    /// For a file of a `mend` chore, or each of a sweep, the fixes that a person has rejected.
    pub declined: std::collections::HashMap<String, Vec<crate::mending::Spot>>,
    pub experience: Arc<Experience>,
    pub notes: Notes,
    pub project: Arc<ProjectContext>,
}

/// One pass over a chore's files, which needs no model.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub pass: Pass,
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    /// The fixes that the checker calls safe.
    Safe,
    /// Its other suggestions, and learnt patterns.
    Suggested,
}

impl Job {
    /// Whether the attempt goes on from work that the gate has refused.
    pub fn is_resumed(&self) -> bool {
        self.notes.carried.is_some() && self.stage != Stage::Escalated
    }

    /// The text of the task's skill.
    pub fn skill(&self) -> Option<&String> {
        self.project.skills.get(self.task.skill.as_ref()?)
    }
}

/// What holds for every job of a run.
#[derive(Debug, Default)]
pub struct ProjectContext {
    pub rules: ProjectRules,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    /// The graph's `check`.
    pub check: Vec<String>,
    /// The commands of hidden checks, which the graph's file would give away.
    pub hidden_commands: Vec<String>,
    /// Each skill's text, by its name.
    pub skills: HashMap<String, String>,
}

impl ProjectContext {
    /// The text without the hidden commands, however a graph's file may quote them.
    pub fn concealed(&self, mut text: String) -> String {
        for line in self
            .hidden_commands
            .iter()
            .flat_map(|command| command.lines())
            .map(str::trim)
            .filter(|line| line.len() > SHORTEST_HIDDEN)
        {
            let escaped = serde_json::Value::from(line).to_string();
            for form in [
                line,
                &line.replace('\'', "''"),
                &escaped[1..escaped.len() - 1],
            ] {
                // YAML may fold a long command at any space.
                let words: Vec<_> = form.split_whitespace().map(regex::escape).collect();
                if let Ok(pattern) = regex::Regex::new(&words.join(r"(?:\s|\\|\d+[:|])+")) {
                    text = pattern.replace_all(&text, "[hidden]").into_owned();
                }
            }
        }
        text
    }
}

/// What an attempt is told beyond its task.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub advice: Advice,
    /// What each dependency did.
    pub dependencies: Vec<String>,
    pub last_failure: Option<String>,
    /// A change that passed alone, and could not land.
    pub earlier_diff: Option<String>,
    /// Other checks that this task has broken before.
    pub also_verify: Vec<Vec<String>>,
    /// The attempt that an escalation goes on from.
    pub carried: Option<AttemptState>,
}

/// An attempt's files and conversation, for another to go on from.
#[derive(Clone, Debug)]
pub struct AttemptState {
    pub base: CommitId,
    pub commit: Option<CommitId>,
    pub history: Vec<Message>,
}

/// What came of an attempt, and what it cost.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub end: End,
    pub model: Option<String>,
    pub usage: Usage,
    /// Its own work, without the waiting.
    pub seconds: f64,
    /// `None` if it ended before one was chosen.
    pub strategy: Option<Strategy>,
    pub rungs: Vec<RungTried>,
    pub saved: Option<Saved>,
}

impl Outcome {
    /// Of an attempt that could not report for itself.
    pub fn interrupted(why: String) -> Self {
        Self {
            end: End::Interrupted(why),
            model: None,
            usage: Usage::default(),
            seconds: 0.0,
            strategy: None,
            rungs: Vec::new(),
            saved: None,
        }
    }
}

/// The ways in which an attempt can end.
#[derive(Clone, Debug)]
pub enum End {
    Passed(Work),
    /// Some files have fewer diagnostics.
    Mended(Vec<MendedFile>),
    Failed(Failure),
    Asked(Question),
    /// No further attempt can help.
    Hopeless(String),
    /// Escalation was refused after all.
    NotEscalated(String),
    ModelsAway(String),
    /// The run cannot go on until the user mends something.
    Fatal(String),
    Interrupted(String),
}

/// A commit on top of `base` that passed its own check.
#[derive(Clone, Debug)]
pub struct Work {
    pub carried: AttemptState,
    pub summary: String,
    pub diff: String,
    pub doubts: Vec<Doubt>,
    /// The first failure that the attempt got over, if any.
    pub stumble: Option<String>,
    pub mending: Option<Box<Mending>>,
    pub covering: Option<Box<Covering>>,
    /// Changed lines that no test runs.
    pub unrun: Vec<String>,
}

impl Work {
    pub fn new(carried: AttemptState, summary: String) -> Self {
        Self {
            carried,
            summary,
            diff: String::new(),
            doubts: Vec::new(),
            stumble: None,
            mending: None,
            covering: None,
            unrun: Vec::new(),
        }
    }
}

/// The fixes of one file, of which there is at least one.
#[derive(Clone, Debug)]
pub struct MendedFile {
    pub path: String,
    pub clean: Option<Work>,
    /// Those in doubt, on top of the others.
    pub doubtful: Option<Work>,
}

/// Why an attempt's work did not pass.
#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: String,
    /// The failing check's output.
    pub detail: String,
    pub diff: String,
    pub carried: Option<AttemptState>,
}

/// A message of a conversation, in no provider's form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
    },
    Assistant {
        text: String,
        calls: Vec<Call>,
        /// Reasoning that a provider wants back untouched.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        thinking: Vec<serde_json::Value>,
    },
    Tool {
        id: String,
        name: String,
        text: String,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into() }
    }

    pub fn assistant(text: impl Into<String>, calls: Vec<Call>) -> Self {
        Self::Assistant {
            text: text.into(),
            calls,
            thinking: Vec::new(),
        }
    }
}

/// A model's call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: serde_json::Map<String, serde_json::Value>,
}

impl Call {
    pub fn text(&self, argument: &str) -> &str {
        self.arguments
            .get(argument)
            .and_then(|value| value.as_str())
            .unwrap_or_default()
    }

    pub fn number(&self, argument: &str) -> Option<usize> {
        self.arguments.get(argument)?.as_u64()?.try_into().ok()
    }
}
