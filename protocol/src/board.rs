//! What the events add up to. The ledger, the scheduler and every view fold them with this one function.

use crate::doubt::Finding;
use crate::event::{Approach, Ending, Event, Exit, Landed, Phase, Question, Stage, Usage};
use crate::extra::{Extra, Listing};
use crate::graph::{Graph, item_id};
use crate::{answer::Meaning, small::Status};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// The state of every task, folded from events.
#[derive(Clone, Debug, Default)]
pub struct Board {
    pub tasks: HashMap<String, Record>,
    pub models: BTreeMap<String, ModelRecord>,
    /// The SMALL run that `escalations` belong to.
    pub run: String,
    pub escalations: u32,
    pub graph: Option<String>,
    pub branch: Option<String>,
    /// The user's HEAD when the latest `up` started.
    pub head: Option<String>,
    /// The branch's latest commit that the ledger knows of.
    pub tip: Option<String>,
    /// The id of the latest answer.
    pub last_answer: Option<String>,
}

/// What the events say of one task.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    pub status: Status,
    pub fingerprint: Option<String>,
    /// The highest attempt number given out under this id.
    pub attempts: u32,
    /// Why it is blocked, or how it was adopted.
    pub reason: Option<String>,
    pub commit: Option<String>,
    pub landed: Option<Landed>,
    pub question: Option<Question>,
    pub usage: Usage,
    /// The length of its latest attempt.
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub advice: Advice,
    /// The stages that failed since the task was last opened, so that a restarted scheduler goes on from there.
    #[serde(skip)]
    pub failures: Vec<Stage>,
    /// The commit and the command of this run's latest final check, if that passed.
    #[serde(skip)]
    pub audited: Option<(String, String)>,
    /// The doubts about each of its landings, with that landing's commit.
    #[serde(skip)]
    pub findings: Vec<(Option<String>, Finding)>,
    /// Why it was last blocked, until it lands.
    #[serde(skip)]
    pub blocked_for: Option<String>,
    /// Whether some work of its has failed since it last landed.
    #[serde(skip)]
    pub has_failed: bool,
    /// Whether a person has spoken of it since it last landed.
    #[serde(skip)]
    pub is_sent_back: bool,
    /// A chore's latest items.
    #[serde(skip)]
    pub listing: Option<Arc<Listing>>,
    /// Whether the run that listed them is still to be finished, on the same HEAD.
    #[serde(skip)]
    pub is_listing_current: bool,
    /// The graph file for which it was last worked on.
    #[serde(skip)]
    graph: Option<Arc<str>>,
    /// The tasks that other graphs completed under this id.
    #[serde(skip)]
    namesakes: Vec<Record>,
    #[serde(skip)]
    stage: Option<Stage>,
}

/// What a person has said about a task.
#[derive(Clone, Debug, Default, Serialize, serde::Deserialize)]
pub struct Advice {
    pub hints: Vec<String>,
    pub chosen: Option<Approach>,
    pub rejected: Vec<String>,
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
    pub fn status(&self, task: &str) -> Status {
        self.tasks.get(task).map_or(Status::Pending, |record| record.status)
    }

    /// What the task waits to have answered.
    pub fn question(&self, task: &str) -> Option<&Question> {
        self.tasks.get(task)?.question.as_ref()
    }

    /// For each item's id, the id of its chore.
    pub fn chores(&self) -> HashMap<String, &str> {
        let mut chores = HashMap::new();
        for (chore, listing) in self.tasks.iter().filter_map(|(id, record)| Some((id, record.listing.as_ref()?))) {
            chores.extend(listing.found().chain(listing.kept()).map(|item| (item_id(chore, &item), chore.as_str())));
        }
        chores
    }

    /// Gives the graph's chores the items that they last had. One that no longer takes them is listed anew anyway.
    pub fn recall_items(&self, graph: &mut Graph) {
        let listed = graph.tasks.iter().filter(|task| graph.chore(&task.id).is_some());
        let listed = listed.filter_map(|task| Some((task.id.clone(), self.tasks.get(&task.id)?.listing.clone()?)));
        for (chore, listing) in listed.collect::<Vec<_>>() {
            drop(graph.set_items(&chore, &listing));
        }
    }

    pub fn apply(&mut self, event: &Event) {
        self.apply_with(event, &Extra::default());
    }

    /// The same for an event whose further fields are known.
    pub fn apply_with(&mut self, event: &Event, extra: &Extra) {
        match event {
            Event::RunStarted { run, graph, branch, tip, head, .. } => {
                if *run != self.run {
                    (self.run, self.escalations) = (run.clone(), 0);
                }
                if self.head.as_ref() != Some(head) {
                    self.outdate_listings();
                }
                (self.graph, self.branch) = (Some(graph.clone()), Some(branch.clone()));
                (self.head, self.tip) = (Some(head.clone()), Some(tip.clone()));
                self.stand_down();
            }
            Event::RunFinished { exit, .. } => {
                if *exit <= Exit::Blocked {
                    self.outdate_listings();
                }
                self.stand_down();
            }
            Event::Escalated { .. } => self.escalations += 1,
            Event::Answered { id, .. } => self.last_answer = Some(id.clone()),
            Event::Landed(Landed { commit: Some(commit), .. }) => self.tip = Some(commit.clone()),
            // Done again with nothing to change: its work is in the tip, wherever its first commit went.
            Event::Landed(Landed { task, .. }) => {
                if let Some(record) = self.tasks.get_mut(task).filter(|record| record.commit.is_some()) {
                    record.commit.clone_from(&self.tip);
                }
            }
            Event::ModelCall(call) if call.error.is_none() => {
                let model = self.models.entry(call.model.clone()).or_default();
                model.calls += 1;
                model.usage += call.usage;
                model.seconds += call.seconds;
                model.pace.insert(call.server.clone(), paced(model.pace.get(&call.server).copied(), call.seconds));
            }
            Event::AttemptEnded(ended) => {
                if let Some(model) = ended.model.as_ref().and_then(|name| self.models.get_mut(name)) {
                    model.passed += u32::from(ended.ending == Ending::Passed);
                    model.failed += u32::from(ended.ending == Ending::Failed);
                }
            }
            _ => {}
        }
        if let Some(commit) = extra.rejection.as_ref().and_then(|rejection| rejection.commit.clone()) {
            self.tip = Some(commit);
        }
        if let Some(task) = event.task() {
            let record = self.tasks.entry(task.to_owned()).or_default();
            record.apply(event, extra);
            if matches!(event, Event::AttemptStarted { .. } | Event::Landed(_)) {
                record.graph = self.graph.as_deref().map(Into::into);
            }
        }
    }

    fn outdate_listings(&mut self) {
        self.tasks.values_mut().for_each(|record| record.is_listing_current = false);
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

impl Record {
    /// What this graph had completed under the id, before another graph used it.
    pub fn namesake(&self, graph_file: &str, fingerprint: &str) -> Option<&Record> {
        let is_own = |record: &Record| record.graph.as_deref() == Some(graph_file);
        let fits = |record: &&Record| is_own(record) && record.fingerprint.as_deref() == Some(fingerprint);
        self.namesakes.iter().find(fits).filter(|_| !is_own(self))
    }

    /// Doing a task again does not undo its earlier commit, nor the doubts about that.
    fn land(&mut self, landed: &Landed, extra: &Extra) {
        self.findings.retain(|(commit, _)| commit.is_some());
        let released = landed.doubts.iter().map(|doubt| Finding::from(*doubt)).filter(|_| extra.findings.is_empty());
        self.findings
            .extend(released.chain(extra.findings.iter().cloned()).map(|finding| (landed.commit.clone(), finding)));
        (self.blocked_for, self.has_failed, self.is_sent_back) = (None, false, false);
        self.commit = landed.commit.clone().or(self.commit.take());
        if landed.commit.is_some() || self.landed.as_ref().is_none_or(|earlier| earlier.commit.is_none()) {
            self.landed = Some(landed.clone());
        }
    }

    fn apply(&mut self, event: &Event, extra: &Extra) {
        match event {
            Event::AttemptStarted { fingerprint, attempt, stage, .. } => {
                self.identify(fingerprint);
                // Racers start together, and fail as one.
                self.stage = Some(*stage);
                self.attempts = self.attempts.max(*attempt);
            }
            Event::AttemptEnded(ended) => {
                if ended.ending == Ending::Failed {
                    self.failures.extend(self.stage.take());
                    self.has_failed = true;
                }
                if ended.ending != Ending::Cancelled {
                    self.seconds = Some(ended.seconds);
                }
            }
            Event::Bounced { uses_attempt, .. } => {
                self.failures.extend(self.stage.take_if(|_| *uses_attempt));
                self.has_failed = true;
            }
            Event::ModelCall(call) => self.usage += call.usage,
            Event::Checked(check) if check.phase == Phase::Final => {
                self.audited = (check.exit_code == Some(0)).then(|| (check.commit.clone(), check.command.clone()));
            }
            Event::Landed(landed) => {
                self.identify(&landed.fingerprint);
                self.land(landed, extra);
            }
            Event::Adopted { fingerprint, commit, reason, .. } => {
                self.identify(fingerprint);
                if let Some(at) = self.namesakes.iter().position(|other| other.fingerprint == self.fingerprint) {
                    let namesake = self.namesakes.swap_remove(at);
                    self.replace_with(namesake);
                }
                (self.commit, self.reason) = (commit.clone(), Some(reason.clone()));
            }
            Event::Blocked { fingerprint, reason, .. } => {
                self.identify(fingerprint);
                self.reason = Some(reason.clone());
                self.blocked_for = Some(reason.clone());
            }
            Event::Reopened { fingerprint, reason, .. } => {
                self.identify(fingerprint);
                self.failures.clear();
                if let Some(listing) = &extra.listing {
                    (self.listing, self.is_listing_current) = (Some(Arc::new(listing.clone())), true);
                }
                if extra.rejection.is_some() {
                    let (fingerprint, reason) = (self.fingerprint.clone(), Some(reason.clone()));
                    self.replace_with(Self { fingerprint, reason, usage: self.usage, ..Self::default() });
                }
            }
            Event::Asked { fingerprint, question, .. } => {
                self.identify(fingerprint);
                self.question = Some(question.clone());
            }
            Event::Answered { text, meaning, .. } => self.answer(text.trim(), *meaning),
            _ => {}
        }
        self.status = extra.status().or(event.status()).unwrap_or(self.status);
    }

    fn identify(&mut self, fingerprint: &str) {
        if self.fingerprint.as_deref().is_some_and(|known| known != fingerprint) {
            let former = self.replace_with(Self::default());
            self.namesakes.retain(|other| other.graph != former.graph);
            self.namesakes.extend((former.status == Status::Completed && former.graph.is_some()).then_some(former));
        }
        (self.fingerprint, self.reason) = (Some(fingerprint.to_owned()), None);
    }

    /// Keeps what belongs to the id, and returns the rest.
    fn replace_with(&mut self, other: Self) -> Self {
        let mut former = std::mem::replace(self, other);
        self.attempts = former.attempts;
        self.listing = former.listing.take();
        self.namesakes = std::mem::take(&mut former.namesakes);
        former
    }

    fn answer(&mut self, text: &str, meaning: Meaning) {
        self.is_sent_back |= self.status == Status::Completed;
        let approaches = self.question.take().map(|question| question.approaches).unwrap_or_default();
        if let Meaning::Choice { number } = meaning {
            self.advice.chosen = approaches.into_iter().nth(number.saturating_sub(1));
            return;
        }
        self.advice.rejected.extend(approaches.into_iter().map(|approach| approach.name));
        if meaning == Meaning::Refusal {
            let problem = "What is missing from these approaches, or what are you looking for?".into();
            self.question = Some(Question { problem, ..Question::default() });
        } else {
            self.advice.hints.push(text.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(board: &mut Board, fingerprint: &str) {
        let approaches = ["one", "two", "three"].map(|name| Approach { name: name.into(), tradeoff: String::new() });
        let question = Question { approaches: approaches.into(), ..Question::default() };
        board.apply(&Event::Asked { task: "t".into(), fingerprint: fingerprint.into(), question });
    }

    fn answer(board: &mut Board, text: &str) -> Record {
        let meaning = Meaning::of(text, board.question("t"));
        board.apply(&Event::Answered { task: "t".into(), text: text.into(), meaning, id: String::new() });
        board.tasks["t"].clone()
    }

    #[test]
    fn rejecting_all_asks_what_is_missing_and_the_reply_refines() {
        let mut board = Board::default();
        asked(&mut board, "f");
        assert!(answer(&mut board, "None").question.unwrap().problem.contains("missing"));
        let record = answer(&mut board, "must be fast");
        assert_eq!(
            (record.question, record.advice.hints, record.advice.rejected.len()),
            (None, vec!["must be fast".into()], 3)
        );
        asked(&mut board, "f");
        assert_eq!(answer(&mut board, "2").advice.chosen.unwrap().name, "two");
    }

    #[test]
    fn a_new_task_under_an_old_id_keeps_only_the_attempt_number() {
        let mut board = Board::default();
        let (task, base) = ("t".to_owned(), String::new());
        board.apply(&Event::AttemptStarted { task, fingerprint: "f".into(), attempt: 4, stage: Stage::Direct, base });
        asked(&mut board, "f");
        answer(&mut board, "1");
        asked(&mut board, "g");
        assert_eq!((board.tasks["t"].attempts, &board.tasks["t"].advice.chosen), (4, &None));
    }
}
