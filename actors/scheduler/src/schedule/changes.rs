//! What follows when the graph changes under a run, or a person speaks.

use super::{Effect, Entry, Schedule, State};
use crate::ids::TaskIndex;
use crate::policy::priorities;
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::{event::Event, small::Status};
use std::cmp::Reverse;
use std::sync::Arc;

impl Schedule {
    pub(super) fn make_entries(&mut self) {
        self.entries
            .resize_with(self.graph.tasks.len(), Entry::default);
    }

    /// Goes on with a changed graph, in which every task has kept its position.
    pub(crate) fn adopt(&mut self, graph: Arc<Graph>) {
        let old = std::mem::replace(&mut self.graph, graph);
        self.make_entries();
        for at in self.tasks() {
            let before = old.tasks.get(at.0);
            if before.is_none_or(|before| !Arc::ptr_eq(before, &self.graph.tasks[at])) {
                self.take_change(at, before.map(Arc::as_ref));
            }
        }
        self.rearrange();
    }

    /// Work that is at the gate already is looked at again once it has been judged.
    pub(super) fn take_change(&mut self, at: TaskIndex, before: Option<&Task>) {
        let task = self.graph.tasks[at].clone();
        let fingerprint = task.fingerprint();
        let record = self.record_of(at);
        let has_changed = record
            .fingerprint
            .as_ref()
            .is_some_and(|known| *known != fingerprint);
        let is_believed = task.status == Status::Completed
            && before.is_none_or(|before| before.status != Status::Completed)
            && (has_changed || record.status != Status::Completed);
        if self.entries[at].state == State::Landing
            || !(has_changed || is_believed || task.status == Status::Cancelled)
        {
            return;
        }
        self.withdraw(at, "the graph has changed");
        if is_believed {
            let reason = "the graph says that it is completed".into();
            self.record(Event::Adopted {
                task: task.id.clone(),
                fingerprint,
                commit: None,
                reason,
            });
        } else if task.status != Status::Cancelled {
            self.reopen(at, "the task has changed");
        }
    }

    /// Ends the task's attempts, and forgets them.
    fn withdraw(&mut self, at: TaskIndex, why: &str) {
        let mut running = Vec::new();
        for lane in self.lanes.values_mut() {
            running.extend(
                lane.running
                    .extract_if(at.attempts(), |_, _| true)
                    .map(|(attempt, _)| attempt),
            );
            lane.stranded.retain(|stranded| *stranded != at);
        }
        running
            .into_iter()
            .for_each(|attempt| self.cancel(attempt, why));
        self.rounds.remove(&at);
        self.step_aside(at);
        self.rest(at, State::Pending);
    }

    /// What a person has said or done, which the ledger has already recorded.
    pub(crate) fn heard(&mut self, event: &Event) {
        self.board.apply(event);
        let Some(at) = event
            .task()
            .and_then(|task| self.graph.position(task))
            .map(TaskIndex)
        else {
            return;
        };
        match (event, &self.entries[at].state) {
            (Event::Answered { .. }, State::Running(_)) => self.tell(at),
            (Event::Answered { .. }, State::Asking) => self.consider(at),
            (Event::Answered { .. }, State::Blocked | State::Held) => {
                self.rounds.remove(&at);
                self.reopen(at, "a person gave a hint");
                self.consider(at);
            }
            (Event::Answered { .. }, _) | (_, State::Landing) => {}
            _ => {
                self.withdraw(at, "a person has decided on its work");
                self.rearrange();
            }
        }
    }

    pub(super) fn tell(&mut self, at: TaskIndex) {
        self.effects
            .push(Effect::Tell(at, self.record_of(at).advice.hints.clone()));
    }

    fn is_cancelled(&self, at: TaskIndex) -> bool {
        self.graph.tasks[at].status == Status::Cancelled
            || self.record_of(at).status == Status::Cancelled
    }

    /// A chore does not wait for an item that was rejected.
    fn count_unmet(&self, at: TaskIndex) -> usize {
        let is_own_item = |need: TaskIndex| {
            self.graph.chore_of(&self.graph.tasks[need].id) == Some(&self.graph.tasks[at].id)
        };
        let is_met = |need: TaskIndex| {
            self.record_of(need).status == Status::Completed
                || (self.is_cancelled(need) && is_own_item(need))
        };
        self.graph.needs[at]
            .iter()
            .filter(|need| !is_met(TaskIndex(**need)))
            .count()
    }

    /// Works out, from the graph and the board, where each task stands that is not under way.
    pub(crate) fn rearrange(&mut self) {
        let selected = self.graph.select(&self.rules.only);
        self.selected = self
            .tasks()
            .map(|at| selected[at] && !self.is_cancelled(at))
            .collect();
        self.reopen_chores();
        self.rank();
        self.lanes.values_mut().for_each(|lane| lane.ready.clear());
        self.loners.clear();
        self.locks.forget_waiting();
        for at in self.tasks() {
            self.entries[at].unmet = self.count_unmet(at);
            if !matches!(
                self.entries[at].state,
                State::Running(_) | State::Landing | State::Stranded
            ) {
                self.entries[at].state = match self.record_of(at).status {
                    Status::Completed if !self.is_cancelled(at) => State::Completed,
                    Status::Blocked if self.selected[at] && self.record_of(at).is_held() => {
                        State::Held
                    }
                    Status::Blocked if self.selected[at] => State::Blocked,
                    _ => State::Pending,
                };
            }
        }
        for at in self.tasks() {
            if self.entries[at].state == State::Pending {
                self.consider(at);
            }
        }
    }

    /// A chore is completed only while its listing is current, and its items are.
    fn reopen_chores(&mut self) {
        let is_open_chore = |at: &TaskIndex| {
            let task = &self.graph.tasks[*at];
            self.selected[*at]
                && task.status != Status::Completed
                && self.graph.chore(&task.id).is_some()
        };
        let chores: Vec<_> = self.tasks().filter(is_open_chore).collect();
        self.unlisted = chores
            .iter()
            .copied()
            .filter(|at| !self.is_listed(*at))
            .collect();
        for at in chores {
            if self.record_of(at).status == Status::Completed
                && (self.unlisted.contains(&at) || self.count_unmet(at) > 0)
            {
                self.reopen(at, "its items are looked at again");
            }
        }
    }

    fn rank(&mut self) {
        self.priorities = priorities(&self.graph, &self.board);
        self.dependents = self
            .graph
            .dependents()
            .into_iter()
            .map(|next| next.into_iter().map(TaskIndex).collect())
            .collect();
        self.dependents
            .iter_mut()
            .for_each(|next| next.sort_by_key(|task| Reverse(self.priorities[*task])));
        self.work_left = self
            .tasks()
            .filter(|at| self.selected[*at])
            .map(|at| self.weight(at))
            .sum();
    }
}
