//! Where each task stands.

use super::answers::board_with_answers;
use crate::project::{PlannedTask, Project};
use crate::views::chores::ChoreCounts;
use anyhow::Result;
use serde_json::{Value, json};
use smallcode_ledger::Lock;
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::{event::FORMAT, small::Status};
use std::collections::HashMap;

/// The tasks of the latest run, and what the ledger says of them.
pub(crate) struct Standing {
    pub(crate) tasks: Vec<PlannedTask>,
    pub(crate) board: Board,
    pub(crate) is_running: bool,
    /// For each item's id, the id of its chore.
    chores: HashMap<String, String>,
}

impl Standing {
    pub(crate) fn read(project: &Project) -> Result<Self> {
        Ok(Self::new(
            project.plan()?,
            board_with_answers(project)?,
            Lock::is_held(&project.layout)?,
        ))
    }

    pub(crate) fn new(mut tasks: Vec<PlannedTask>, board: Board, is_running: bool) -> Self {
        // The plan learns of a revision only from the next run.
        for task in tasks
            .iter_mut()
            .filter(|task| task.status == Status::Completed)
        {
            task.status = board
                .tasks
                .get(&task.id)
                .filter(|record| record.is_sent_back)
                .map_or(task.status, |record| record.status);
        }
        let chores = board
            .chores()
            .into_iter()
            .map(|(item, chore)| (item, chore.to_owned()))
            .collect();
        Self {
            tasks,
            board,
            is_running,
            chores,
        }
    }

    pub(crate) fn record(&self, task: &str) -> &Record {
        self.board.record(task)
    }

    pub(crate) fn chore_of(&self, task: &str) -> Option<&str> {
        self.chores.get(task).map(String::as_str)
    }

    pub(crate) fn items_of<'a>(&'a self, chore: &'a str) -> impl Iterator<Item = &'a PlannedTask> {
        self.tasks
            .iter()
            .filter(move |task| self.chore_of(&task.id) == Some(chore))
    }

    /// `None` unless the task is a chore that has been listed.
    pub(crate) fn counts(&self, chore: &str) -> Option<ChoreCounts> {
        self.record(chore).listing.as_ref()?;
        Some(
            self.items_of(chore)
                .map(|item| (item.status, self.record(&item.id)))
                .collect(),
        )
    }

    /// The tasks that are work of their own: items, and not their chores.
    pub(crate) fn work(&self) -> impl Iterator<Item = &PlannedTask> {
        self.tasks.iter().filter(|task| {
            task.status != Status::Cancelled && self.record(&task.id).listing.is_none()
        })
    }

    pub(crate) fn to_json(&self) -> Value {
        let tasks: Vec<_> = self.tasks.iter().map(|task| self.task_json(task)).collect();
        json!({"format": FORMAT, "running": self.is_running, "branch": self.board.branch, "tasks": tasks})
    }

    fn task_json(&self, task: &PlannedTask) -> Value {
        let record = self.record(&task.id);
        let findings: Vec<_> = record.all_doubts().collect();
        let mut doubts = Vec::new();
        for doubt in &findings {
            if !doubts.contains(&doubt.kind) {
                doubts.push(doubt.kind);
            }
        }
        let counts = self.counts(&task.id);
        let diagnostics = record.diagnostics().or(counts
            .as_ref()
            .and_then(|counts| counts.diagnostics.clone()));
        let diagnostics = diagnostics.or(record
            .listing
            .as_ref()
            .filter(|listing| listing.is_counted())
            .map(|_| Default::default()));
        let covering = record
            .covering
            .as_ref()
            .or(counts.as_ref().and_then(|counts| counts.covering.as_ref()));
        let faults = covering.map(|one| {
            json!({
                "tried": one.faults,
                "caught_before": one.caught_before,
                "caught": one.caught_after,
                "tests": one.tests,
                "suspected_bugs": one.suspects,
            })
        });
        let work = record.held.as_ref().or(record.landed.as_ref());
        json!({
            "id": task.id, "title": task.title, "status": task.status, "dependencies": task.needs,
            "attempts": record.attempts, "commit": record.commit, "held": record.held_commit(),
            "reason": record.reason, "question": record.question,
            "model": work.and_then(|work| work.model.as_ref()),
            "doubts": doubts, "findings": findings, "usage": record.usage,
            "chore": self.chore_of(&task.id), "items": counts,
            "diagnostics": diagnostics, "faults": faults, "saved": record.saved,
        })
    }
}
