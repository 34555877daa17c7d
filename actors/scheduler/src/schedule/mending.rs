//! A `mend` chore's course: the tools sweep over all its files, each file has its turns, and the checker runs again.

use super::{Effect, Schedule, State};
use crate::ids::TaskIndex;
use smallcode_protocol::attempt::{MendedFile, Pass, Sweep};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Event;
use smallcode_protocol::listing::Listing;
use smallcode_protocol::mending::{Spot, total};
use smallcode_protocol::small::Status;
use std::collections::HashMap;

/// Two checkers may each object to what the other wants.
const MAX_LISTINGS: u32 = 10;

impl Schedule {
    fn files_of(&self, chore: TaskIndex) -> HashMap<String, TaskIndex> {
        let items = self.graph.items(&self.graph.tasks[chore].id);
        items
            .filter_map(|(path, item)| {
                Some((path.to_owned(), TaskIndex(self.graph.position(&item.id)?)))
            })
            .collect()
    }

    fn chore_above(&self, item: TaskIndex) -> Option<TaskIndex> {
        self.graph
            .position(self.graph.chore_of(&self.graph.tasks[item].id)?)
            .map(TaskIndex)
    }

    pub(super) fn has_diagnostics_left(&self, at: TaskIndex) -> bool {
        self.record_of(at)
            .diagnostics()
            .is_some_and(|tally| tally.left > 0)
    }

    /// Reopens the task, and leaves its held work alone.
    fn going_on(&self, at: TaskIndex, reason: &str) -> Event {
        let task = &self.graph.tasks[at];
        Event::Reopened {
            task: task.id.clone(),
            fingerprint: task.fingerprint(),
            reason: reason.into(),
            listing: None,
            keeps_held: true,
        }
    }

    /// Acts on a listing that the board has yet to see: files with new diagnostics are opened, and those with none are done.
    pub(super) fn take_up_files(&mut self, chore: TaskIndex, listing: &Listing, tip: CommitId) {
        let files = self.files_of(chore);
        let is_first = self
            .courses
            .get(&chore)
            .is_none_or(|course| course.listings == 0);
        let mut has_new_work = false;
        for (path, open) in listing.diagnostics() {
            let Some(&at) = files.get(&path) else {
                continue;
            };
            let record = self.record_of(at);
            let known = record.diagnostics().unwrap_or_default();
            let has_changed = total(&open) != known.left + known.held;
            match record.status {
                Status::Cancelled => {}
                Status::Completed if open.is_empty() => {}
                _ if open.is_empty() => {
                    let task = &self.graph.tasks[at];
                    let reason = "its checker finds nothing in it".into();
                    self.record(Event::Adopted {
                        task: task.id.clone(),
                        fingerprint: task.fingerprint(),
                        commit: record.commit,
                        reason,
                    });
                }
                Status::Blocked if !(has_changed || (is_first && known.left > 0)) => {}
                Status::Blocked | Status::Completed => {
                    has_new_work = true;
                    self.record(self.going_on(at, "its checker finds more in it"));
                }
                Status::Pending | Status::InProgress => has_new_work = true,
            }
        }
        let course = self.courses.entry(chore).or_default();
        course.listed_on = Some(tip);
        course.listings += 1;
        course.is_swept = !has_new_work;
        course.passes = [Pass::Safe, Pass::Suggested]
            .into_iter()
            .filter(|_| has_new_work)
            .collect();
    }

    /// Says whether the checker must run again, since work has landed that may have let it see further.
    pub(super) fn outdate_listing(&mut self, chore: TaskIndex) -> bool {
        let tip = self.tip;
        let is_stale = |course: &&mut super::Course| {
            course.listings < MAX_LISTINGS && course.listed_on.is_some_and(|listed| listed != tip)
        };
        let Some(course) = self.courses.get_mut(&chore).filter(is_stale) else {
            return false;
        };
        course.listed_on = None;
        self.unlisted.insert(chore);
        true
    }

    /// For when nothing else is left to do.
    pub(super) fn list_again(&mut self) {
        let chores: Vec<_> = self
            .courses
            .keys()
            .copied()
            .filter(|chore| self.entries[*chore].state != State::Blocked)
            .collect();
        let outdated = chores
            .into_iter()
            .filter(|chore| self.outdate_listing(*chore))
            .count();
        if outdated > 0 {
            self.rearrange();
        }
    }

    /// Starts the chore's next sweep once the last one's work has landed. Says whether it is still sweeping.
    pub(super) fn sweeps(&mut self, chore: TaskIndex) -> bool {
        let Some(course) = self.courses.get(&chore).filter(|course| !course.is_swept) else {
            return false;
        };
        if self
            .landing
            .keys()
            .any(|item| self.chore_above(*item) == Some(chore))
        {
            return true;
        }
        if !course.passes.is_empty() {
            self.entries[chore].state = State::Ready;
            self.enqueue(vec![(
                u64::MAX,
                Default::default(),
                std::cmp::Reverse(chore),
            )]);
            return true;
        }
        self.courses.entry(chore).or_default().is_swept = true;
        self.record(self.going_on(chore, "the tools have had their turn"));
        for at in self.files_of(chore).into_values() {
            if self.entries[at].state == State::Pending {
                self.consider(at);
            }
        }
        false
    }

    /// `None` unless the task is a `mend` chore. A file with held fixes goes on from those, and so by itself.
    pub(super) fn sweep_of(&self, chore: TaskIndex) -> Option<Sweep> {
        let pass = *self.courses.get(&chore)?.passes.front()?;
        let is_open = |at: TaskIndex| {
            let record = self.record_of(at);
            self.selected[at]
                && self.entries[at].state == State::Pending
                && record.held.is_none()
                && record.revises().is_none()
        };
        let files = self
            .files_of(chore)
            .into_iter()
            .filter(|(_, at)| is_open(*at));
        Some(Sweep {
            pass,
            paths: files.map(|(path, _)| path).collect(),
        })
    }

    /// By path, for one file or for all of a chore's.
    pub(super) fn declined_for(&self, at: TaskIndex) -> HashMap<String, Vec<Spot>> {
        let files = match self.graph.tasks[at].mends() {
            Some((_, path)) => HashMap::from([(path.to_owned(), at)]),
            None if self.courses.contains_key(&at) => self.files_of(at),
            None => HashMap::new(),
        };
        files
            .into_iter()
            .map(|(path, at)| (path, self.record_of(at).declined.clone()))
            .collect()
    }

    /// Hands the work of a sweep, or of one file's attempt, to the gate.
    pub(super) fn mended(
        &mut self,
        at: TaskIndex,
        attempt: u32,
        model: Option<String>,
        files: Vec<MendedFile>,
    ) {
        let items = self.courses.contains_key(&at).then(|| self.files_of(at));
        for MendedFile {
            path,
            clean,
            doubtful,
        } in files
        {
            let Some(item) = items
                .as_ref()
                .map_or(Some(at), |items| items.get(&path).copied())
            else {
                continue;
            };
            if item != at {
                // A sweep has begun no attempt of the file's own.
                self.board.apply(&self.going_on(item, ""));
                self.entries[item].since = Some(self.landed);
            }
            let mut works = clean.into_iter().chain(doubtful);
            if let Some(first) = works.next() {
                self.entries[item].doubtful =
                    works.next().map(|work| (model.clone(), Box::new(work)));
                self.land(item, attempt, model.clone(), first);
            }
        }
        if let Some(course) = self.courses.get_mut(&at) {
            course.passes.pop_front();
            self.consider(at);
            self.step_aside(at);
        }
    }

    /// Some of a file's fixes have landed, or are held. Says whether the file has more to do.
    pub(super) fn goes_on_mending(&mut self, at: TaskIndex, attempt: u32) -> bool {
        if let Some((model, work)) = self.entries[at].doubtful.take() {
            self.land(at, attempt, model, *work);
            return true;
        }
        if !self.graph.tasks[at].lands_in_parts() || self.record_of(at).status == Status::Completed
        {
            return false;
        }
        // Progress uses up no attempt.
        self.board.apply(&self.going_on(at, ""));
        self.rounds.remove(&at);
        self.rest(at, State::Pending);
        self.consider(at);
        self.step_aside(at);
        true
    }

    /// The gate has judged one of a sweep's files.
    pub(super) fn resume_sweeps(&mut self, item: TaskIndex) {
        if self.entries[item].state != State::Landing {
            self.entries[item].doubtful = None;
        }
        let chore = self.chore_above(item).filter(|chore| {
            self.courses
                .get(chore)
                .is_some_and(|course| !course.is_swept)
        });
        if let Some(chore) = chore.filter(|chore| self.entries[*chore].state == State::Pending) {
            self.consider(chore);
        }
    }

    /// A sweep that fails leaves its files to their own attempts.
    pub(super) fn sweep_failed(&mut self, chore: TaskIndex, attempt: u32, why: &str) {
        let text = format!(
            "the tools could not go over the files of {}: {why}",
            self.graph.tasks[chore].id
        );
        self.effects.push(Effect::Record(Event::Warning { text }));
        self.mended(chore, attempt, None, Vec::new());
    }
}
