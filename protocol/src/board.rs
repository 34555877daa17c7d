//! What the events add up to. The ledger, the scheduler and every view fold them with this one function.

use crate::commit::ShortId;
use crate::event::{Ending, Event, Exit, Landed, Question, Usage};
use crate::experience::Experience;
use crate::graph::{Graph, item_id};
pub use crate::record::{Advice, Record};
use crate::small::Status;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

/// The state of every task, folded from events.
#[derive(Clone, Debug, Default)]
pub struct Board {
    /// Records are large, and a growing table would hold room for twice as many.
    pub tasks: HashMap<String, Box<Record>>,
    pub models: BTreeMap<String, ModelRecord>,
    pub experience: Arc<Experience>,
    /// The SMALL run that `escalations` belong to.
    pub run: String,
    pub escalations: u32,
    pub graph: Option<String>,
    pub branch: Option<String>,
    /// The user's HEAD when the latest `up` started.
    pub head: Option<ShortId>,
    /// The branch's latest commit that the ledger knows of.
    pub tip: Option<ShortId>,
    /// The tip on which the latest finished run checked every completed task.
    pub audited_tip: Option<ShortId>,
    /// The id of the latest answer.
    pub last_answer: Option<String>,
}

/// What the events say of one model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ModelRecord {
    pub calls: u32,
    pub usage: Usage,
    pub seconds: f64,
    pub passed: u32,
    pub failed: u32,
    /// Seconds per call lately, on each server.
    #[serde(skip)]
    pub pace: HashMap<String, f64>,
}

impl ModelRecord {
    /// The share of attempts that pass. Two imagined passes keep one early failure from condemning a model.
    pub fn pass_rate(&self) -> f64 {
        f64::from(self.passed + 2) / f64::from(self.passed + self.failed + 2)
    }
}

/// A running mean that favours recent calls.
pub fn paced(before: Option<f64>, seconds: f64) -> f64 {
    before.map_or(seconds, |before| before * 0.8 + seconds * 0.2)
}

impl Board {
    /// An empty one for a task that no event has named.
    pub fn record(&self, task: &str) -> &Record {
        static UNKNOWN: LazyLock<Record> = LazyLock::new(Record::default);
        self.tasks.get(task).map_or(&UNKNOWN, |record| record)
    }

    pub fn status(&self, task: &str) -> Status {
        self.record(task).status
    }

    /// What the task waits to have answered.
    pub fn question(&self, task: &str) -> Option<&Question> {
        self.tasks.get(task)?.question.as_ref()
    }

    /// For each item's id, the id of its chore.
    pub fn chores(&self) -> HashMap<String, &str> {
        let mut chores = HashMap::new();
        for (chore, listing) in self
            .tasks
            .iter()
            .filter_map(|(id, record)| Some((id, record.listing.as_ref()?)))
        {
            chores.extend(
                listing
                    .found()
                    .chain(listing.kept())
                    .map(|item| (item_id(chore, &item), chore.as_str())),
            );
        }
        chores
    }

    /// Gives the graph's chores the items that they last had.
    pub fn recall_items(&self, graph: &mut Graph) {
        let listed = graph
            .tasks
            .iter()
            .filter(|task| graph.chore(&task.id).is_some());
        let listed = listed
            .filter_map(|task| Some((task.id.clone(), self.tasks.get(&task.id)?.listing.clone()?)));
        for (chore, listing) in listed.collect::<Vec<_>>() {
            // A chore that no longer takes them is listed anew, which reports why.
            drop(graph.set_items(&chore, &listing));
        }
    }

    pub fn apply(&mut self, event: &Event) {
        if Experience::is_changed_by(event) {
            Arc::make_mut(&mut self.experience).apply(event);
        }
        match event {
            Event::Reopened {
                task,
                listing: Some(listing),
                ..
            } => {
                for (item, open) in listing.diagnostics() {
                    self.tasks.entry(item_id(task, &item)).or_default().open = Some(open);
                }
            }
            Event::RunStarted {
                run,
                graph,
                branch,
                tip,
                head,
                ..
            } => {
                if *run != self.run {
                    self.run = run.clone();
                    self.escalations = 0;
                }
                if self.head.as_ref() != Some(head) {
                    self.outdate_listings();
                }
                self.graph = Some(graph.clone());
                self.branch = Some(branch.clone());
                self.head = Some(*head);
                self.tip = Some(*tip);
                self.stand_down();
            }
            Event::RunFinished { exit, .. } => {
                if *exit <= Exit::Blocked {
                    self.audited_tip = self.tip;
                    self.outdate_listings();
                }
                self.stand_down();
            }
            Event::Escalated { .. } => self.escalations += 1,
            Event::Answered { id, .. } => self.last_answer = Some(id.clone()),
            Event::Landed(Landed {
                commit: Some(commit),
                ..
            })
            | Event::Rejected {
                commit: Some(commit),
                ..
            } => self.tip = Some(*commit),
            // Done again with nothing to change: its work is in the tip, wherever its first commit went.
            Event::Landed(Landed { task, .. }) => {
                if let Some(record) = self.tasks.get_mut(task) {
                    record.passed_on = self.tip;
                    if record.commit.is_some() {
                        record.commit = self.tip;
                    }
                }
            }
            Event::ModelCall(call) if call.error.is_none() => {
                let model = self.models.entry(call.model.clone()).or_default();
                model.calls += 1;
                model.usage += call.usage;
                model.seconds += call.seconds;
                model.pace.insert(
                    call.server.clone(),
                    paced(model.pace.get(&call.server).copied(), call.seconds),
                );
            }
            Event::AttemptEnded(ended) => {
                if let Some(model) = ended
                    .model
                    .as_ref()
                    .and_then(|name| self.models.get_mut(name))
                {
                    model.passed += u32::from(ended.ending == Ending::Passed);
                    model.failed += u32::from(ended.ending == Ending::Failed);
                }
            }
            _ => {}
        }

        if let Some(task) = event.task() {
            let record = self.tasks.entry(task.to_owned()).or_default();
            record.apply(event);
            if matches!(event, Event::AttemptStarted { .. } | Event::Landed(_)) {
                record.graph = self.graph.as_deref().map(Into::into);
            }
        }
    }

    fn outdate_listings(&mut self) {
        self.tasks
            .values_mut()
            .for_each(|record| record.is_listing_current = false);
    }

    /// Nothing runs between two runs.
    fn stand_down(&mut self) {
        for record in self.tasks.values_mut() {
            record.failures.clear();
            record.audited = None;
            if record.status == Status::InProgress {
                record.status = Status::Pending;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::Meaning;
    use crate::event::{Approach, Stage};

    fn asked(board: &mut Board, fingerprint: &str) {
        let approaches = ["one", "two", "three"].map(|name| Approach {
            name: name.into(),
            tradeoff: String::new(),
        });
        let question = Question {
            approaches: approaches.into(),
            ..Question::default()
        };
        board.apply(&Event::Asked {
            task: "t".into(),
            fingerprint: fingerprint.into(),
            question,
        });
    }

    fn answer(board: &mut Board, text: &str) -> Record {
        let meaning = Meaning::of(text, board.question("t"));
        board.apply(&Event::Answered {
            task: "t".into(),
            text: text.into(),
            meaning,
            id: String::new(),
            revises: false,
        });
        board.record("t").clone()
    }

    #[test]
    fn rejecting_all_asks_what_is_missing_and_the_reply_refines() {
        let mut board = Board::default();
        asked(&mut board, "f");
        assert!(
            answer(&mut board, "None")
                .question
                .unwrap()
                .problem
                .contains("missing")
        );
        let record = answer(&mut board, "must be fast");
        assert_eq!(
            (
                record.question,
                record.advice.hints,
                record.advice.rejected.len()
            ),
            (None, vec!["must be fast".into()], 3)
        );
        asked(&mut board, "f");
        assert_eq!(answer(&mut board, "2").advice.chosen.unwrap().name, "two");
    }

    #[test]
    fn a_new_task_under_an_old_id_keeps_only_the_attempt_number() {
        let mut board = Board::default();
        let task = "t".to_owned();
        board.apply(&Event::AttemptStarted {
            task,
            fingerprint: "f".into(),
            attempt: 4,
            stage: Stage::Direct,
            base: crate::commit::CommitId::from([1; 20]).short(),
        });
        asked(&mut board, "f");
        answer(&mut board, "1");
        asked(&mut board, "g");
        assert_eq!(
            (board.tasks["t"].attempts, &board.tasks["t"].advice.chosen),
            (4, &None)
        );
    }
}
