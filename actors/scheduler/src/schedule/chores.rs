//! A chore's course: its items are listed, they are done, and then it is completed.

use super::{Effect, Schedule, State};
use crate::ids::TaskIndex;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Event;
use smallcode_protocol::listing::Listing;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::counted;
use std::collections::HashSet;

impl Schedule {
    pub(super) fn is_listed(&self, chore: TaskIndex) -> bool {
        // A checker is run again in every run, and after its chore's work.
        if self.graph.tasks[chore].mend.is_some()
            && self
                .courses
                .get(&chore)
                .is_none_or(|course| course.listed_on.is_none())
        {
            return false;
        }
        let record = self.record_of(chore);
        let source = self
            .graph
            .chore(&self.graph.tasks[chore].id)
            .filter(|_| record.is_listing_current);
        source
            .zip(record.listing.as_ref())
            .is_some_and(|(source, listing)| listing.source() == source.digest())
    }

    /// An item of an earlier run may not be found again.
    pub(super) fn awaits_listing(&self, item: TaskIndex) -> bool {
        let chore = self
            .graph
            .chore_of(&self.graph.tasks[item].id)
            .and_then(|chore| self.graph.position(chore));
        chore.map(TaskIndex).is_some_and(|chore| {
            self.unlisted.contains(&chore)
                || self
                    .courses
                    .get(&chore)
                    .is_some_and(|course| !course.is_swept)
        })
    }

    pub(super) fn consider_chore(&mut self, at: TaskIndex) {
        let chore = self.graph.tasks[at].clone();
        self.entries[at].state = State::Pending;
        if !self.selected[at]
            || chore
                .dependencies
                .iter()
                .any(|need| self.board.status(need) != Status::Completed)
        {
            return;
        }
        if self.unlisted.contains(&at) {
            let source = self
                .graph
                .chore(&chore.id)
                .filter(|_| self.listing.insert(at));
            self.effects
                .extend(source.map(|source| Effect::List(at, source.clone())));
        } else if self.sweeps(at) || self.entries[at].unmet > 0 {
            // Its items are under way.
        } else if self.outdate_listing(at) {
            self.consider_chore(at);
        } else if let Some(left_out) = self
            .record_of(at)
            .listing
            .as_ref()
            .and_then(|listing| listing.left_out.clone())
        {
            self.block(
                at,
                format!("it leaves out {left_out}; rename that, or narrow its `each`"),
            );
        } else {
            let reason = "none of its items is left to do".into();
            self.record(Event::Adopted {
                task: chore.id.clone(),
                fingerprint: chore.fingerprint(),
                commit: None,
                reason,
            });
            self.rest(at, State::Completed);
            self.release_dependents(at);
        }
    }

    /// The listing for these items. It keeps the chore's earlier ones whose work has landed.
    pub(crate) fn listing_of(&self, at: TaskIndex, source: String, found: &[String]) -> Listing {
        let is_found: HashSet<_> = found.iter().map(String::as_str).collect();
        let has_work = |id: &str| {
            let record = self.board.record(id);
            let is_done = record.status == Status::Completed || self.graph.tasks[at].mend.is_some();
            is_done && record.commit.is_some()
        };
        let kept = self
            .graph
            .items(&self.graph.tasks[at].id)
            .filter(|(name, task)| !is_found.contains(name) && has_work(&task.id));
        Listing::new(
            source,
            found,
            &kept.map(|(name, _)| name.to_owned()).collect::<Vec<_>>(),
        )
    }

    /// The graph holds the items by now. `on_branch` tells of work that an earlier clone landed.
    pub(crate) fn listed(
        &mut self,
        at: TaskIndex,
        listing: Listing,
        tip: CommitId,
        on_branch: Vec<Event>,
    ) {
        self.listing.remove(&at);
        let chore = self.graph.tasks[at].clone();
        let count = listing.found().count();
        if chore.mend.is_some() {
            self.take_up_files(at, &listing, tip);
        } else if count == 0 {
            self.record(Event::Warning {
                text: format!("the `each` of {} finds no item", chore.id),
            });
        }
        let reason = format!("it has {}", counted(count, "item"));
        self.record(Event::Reopened {
            task: chore.id.clone(),
            fingerprint: chore.fingerprint(),
            reason,
            listing: Some(listing),
            keeps_held: false,
        });
        for event in on_branch {
            let (Event::Adopted {
                task, fingerprint, ..
            }
            | Event::Rejected {
                task, fingerprint, ..
            }) = &event
            else {
                continue;
            };
            let item = self
                .graph
                .position(task)
                .filter(|_| self.graph.chore_of(task) == Some(&chore.id));
            // A file that has diagnostics is not done, whatever has landed in it.
            let is_open = chore.mend.is_some() && matches!(event, Event::Adopted { .. });
            if !is_open
                && item.is_some_and(|item| {
                    self.graph.tasks[item].fingerprint() == *fingerprint
                        && self.board.record(task).fingerprint.is_none()
                })
            {
                self.record(event);
            }
        }
        self.rearrange();
    }

    /// A completed task has failed its check on the final tip. Says whether it is done again: an item of an earlier
    /// run has new work, since its file has changed.
    pub(crate) fn broke(&mut self, at: TaskIndex, reason: String) -> bool {
        let id = &self.graph.tasks[at].id;
        let has_new_work =
            self.selected[at] && self.graph.chore_of(id).is_some() && self.inherited.remove(id);
        if has_new_work {
            self.reopen(at, &reason);
        } else {
            self.block(at, reason);
        }
        has_new_work
    }

    pub(crate) fn not_listed(&mut self, at: TaskIndex, why: &str) {
        self.listing.remove(&at);
        self.block(at, format!("its items cannot be listed: {why}"));
    }
}
