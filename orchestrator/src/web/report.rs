//! The events, folded into what the page shows.

use crate::project::Project;
use crate::transcripts::{read_transcripts, render_message};
use crate::views::lines::{Line, describe};
use crate::views::summary::note_on;
use anyhow::Result;
use serde_json::{Value, json};
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::doubt::Extra;
use smallcode_protocol::event::{Event, Exit, ModelCall, ServerState, Stamped, TaskSummary};
use smallcode_protocol::redact::redact;
use smallcode_protocol::small::entry::read_events_with;
use smallcode_protocol::text::{clip, printable};
use std::collections::{HashMap, VecDeque};

/// The latest of each are kept.
const MAX_CALLS: usize = 10_000;
const MAX_MARKS: usize = 500;
const MAX_LINES_PER_TASK: usize = 200;
const MAX_TRANSCRIPTS: u32 = 12;

/// All that the page shows of a run.
#[derive(Default)]
pub(crate) struct ReportData {
    pub(super) cards: Vec<TaskSummary>,
    /// Rises with each change.
    pub(super) version: u64,
    board: Board,
    lines: HashMap<String, VecDeque<(i64, Line)>>,
    doing: HashMap<String, String>,
    // The rest is of the latest `up` alone.
    started: Option<i64>,
    latest: i64,
    exit: Option<Exit>,
    reason: Option<String>,
    calls: VecDeque<Value>,
    marks: VecDeque<Value>,
    model_seconds: f64,
    check_seconds: f64,
}

/// What is known of one task, apart from its files on disk.
pub(super) struct Dossier {
    task: String,
    record: Record,
    lines: Vec<Value>,
}

fn push<T>(kept: &mut VecDeque<T>, most: usize, item: T) {
    kept.push_back(item);
    kept.drain(..kept.len().saturating_sub(most));
}

impl ReportData {
    pub(crate) fn read(project: &Project, cards: Vec<TaskSummary>) -> Result<Self> {
        let mut report = Self { cards, ..Self::default() };
        read_events_with(&project.layout, &mut |stamped, extra| report.apply(&stamped, &extra))?;
        Ok(report)
    }

    pub(super) fn apply(&mut self, Stamped { at, event }: &Stamped, extra: &Extra) {
        let (at, line) = (at.as_millisecond(), describe(event));
        self.board.apply_with(event, extra);
        (self.version, self.latest) = (self.version + 1, at);
        let mut mark = |server: Option<&String>| {
            push(
                &mut self.marks,
                MAX_MARKS,
                json!({"at": at, "server": server, "task": event.task(), "text": line.as_ref().map(|line| &line.text)}),
            );
        };
        match event {
            Event::RunStarted { .. } => {
                let Self { cards, version, board, lines, .. } = std::mem::take(self);
                *self = Self { cards, version, board, lines, started: Some(at), latest: at, ..Self::default() };
            }
            Event::RunFinished { exit, reason } => (self.exit, self.reason) = (Some(*exit), reason.clone()),
            Event::ModelCall(ModelCall {
                task,
                attempt,
                prompt,
                model,
                server,
                slot,
                seconds,
                waited_seconds,
                error,
                ..
            }) => {
                self.model_seconds += seconds;
                let call = json!({
                    "end": at, "seconds": seconds, "waited": waited_seconds, "server": server, "slot": slot,
                    "task": task, "attempt": attempt, "prompt": prompt, "model": model, "error": error,
                });
                push(&mut self.calls, MAX_CALLS, call);
            }
            Event::Checked(check) => self.check_seconds += check.seconds,
            Event::Activity { task, doing, .. } => drop(self.doing.insert(task.clone(), redact(doing).into())),
            Event::AttemptEnded(ended) => drop(self.doing.remove(&ended.task)),
            Event::Failover { from: server, .. }
            | Event::Server {
                server, state: ServerState::Down | ServerState::Busy | ServerState::SteppedDown, ..
            } => {
                mark(Some(server));
            }
            Event::Restarted { .. } | Event::Warning { .. } | Event::Escalated { .. } => mark(None),
            _ => {}
        }
        if let Some((task, line)) = event.task().zip(line) {
            push(self.lines.entry(task.into()).or_default(), MAX_LINES_PER_TASK, (at, line));
        }
    }

    pub(super) fn overview(&self) -> Value {
        let unknown = Record::default();
        let task = |card: &TaskSummary| {
            let record = self.board.tasks.get(&card.id).unwrap_or(&unknown);
            json!({
                "id": card.id, "title": card.title, "needs": card.needs, "status": record.status, "attempts": record.attempts,
                "note": note_on(record, record.status), "question": record.question, "commit": record.commit,
                "usage": record.usage, "doing": self.doing.get(&card.id),
                "changed": self.lines.get(&card.id).and_then(|lines| lines.back()).map(|(at, _)| at),
            })
        };
        json!({
            "version": self.version, "branch": self.board.branch, "started": self.started, "latest": self.latest,
            "exit": self.exit, "reason": self.reason, "model_seconds": self.model_seconds, "check_seconds": self.check_seconds,
            "tasks": self.cards.iter().map(task).collect::<Vec<_>>(), "models": self.board.models, "calls": self.calls, "marks": self.marks,
        })
    }

    pub(super) fn dossier(&self, task: &str) -> Dossier {
        let lines = self
            .lines
            .get(task)
            .into_iter()
            .flatten()
            .map(|(at, line)| json!({"at": at, "tone": line.tone, "text": line.text, "detail": line.detail}));
        Dossier {
            task: task.into(),
            record: self.board.tasks.get(task).cloned().unwrap_or_default(),
            lines: lines.collect(),
        }
    }
}

impl Dossier {
    /// Adds the diff and the latest transcripts, in about `budget` bytes.
    pub(super) fn read(self, project: &Project, budget: usize) -> Result<Value> {
        let shown = |text: &str, limit: usize| printable(&redact(&clip(text, limit.clamp(200, 200_000))));
        let last = self.record.attempts;
        let transcripts =
            read_transcripts(&project.layout, &self.task, last.saturating_sub(MAX_TRANSCRIPTS) + 1..=last)?;
        let share = budget / 2 / transcripts.iter().map(|(_, messages)| messages.len()).sum::<usize>().max(1);
        let transcripts = transcripts.iter().map(|(attempt, messages)| {
            let messages = messages
                .iter()
                .map(render_message)
                .map(|(speaker, text)| json!({"speaker": speaker, "text": shown(&text, share)}));
            json!({"attempt": attempt, "messages": messages.collect::<Vec<_>>()})
        });
        let diff = project.diff_of(&self.task, &self.record)?.map(|diff| shown(&diff, budget / 2));
        Ok(json!({"lines": self.lines, "diff": diff, "transcripts": transcripts.collect::<Vec<_>>()}))
    }
}
