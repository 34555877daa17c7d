//! What the events add up to for one task.

use crate::commit::ShortId;
use crate::covering::Covering;
use crate::doubt::Doubt;
use crate::event::{Approach, Ending, Event, Landed, Phase, Question, Saved, Stage, Usage};
use crate::listing::Listing;
use crate::mending::Spot;
use crate::mending::{Fixes, RuleCount, Tally, count_rules};
use crate::{answer::Meaning, small::Status};
use serde::Serialize;
use std::sync::Arc;

/// Attempts in a row that may fail to improve on saved work, before one starts from the base.
const STALLS_ALLOWED: u32 = 2;

/// What the events say of one task.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Record {
    pub status: Status,
    pub fingerprint: Option<String>,
    /// The highest attempt number given out under this id.
    pub attempts: u32,
    /// Why it is blocked, or how it was adopted.
    pub reason: Option<String>,
    pub commit: Option<ShortId>,
    pub landed: Option<Box<Landed>>,
    /// Its work that waits beside the branch.
    pub held: Option<Box<Landed>>,
    /// Its best work that has not passed.
    pub saved: Option<Saved>,
    /// Failed attempts since that last improved, or since the task was last opened.
    #[serde(skip)]
    stalls: u32,
    /// For a file of a `mend` chore, its diagnostics on the branch.
    #[serde(skip)]
    pub(crate) open: Option<Vec<RuleCount>>,
    #[serde(skip)]
    mended: Vec<Fixes>,
    /// The places of its landed fixes, each with its commit, and of those that a person has rejected.
    #[serde(skip)]
    pub spots: Vec<(Option<ShortId>, Spot)>,
    #[serde(skip)]
    pub declined: Vec<Spot>,
    /// All that have landed for it.
    #[serde(skip)]
    pub commits: Vec<ShortId>,
    /// For a file of a `cover` chore, all that has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covering: Option<Covering>,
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
    pub audited: Option<(ShortId, String)>,
    /// The doubts about each of its landings, with that landing's commit.
    #[serde(skip)]
    pub doubts: Vec<(Option<ShortId>, Doubt)>,
    /// Why it was last blocked, until it lands.
    #[serde(skip)]
    pub blocked_for: Option<String>,
    /// Whether some work of its has failed since it last landed.
    #[serde(skip)]
    pub has_failed: bool,
    /// Whether a person has spoken of it since it last landed.
    #[serde(skip)]
    pub is_sent_back: bool,
    /// The commit that was held, until a person spoke of it.
    #[serde(skip)]
    pub sent_back_held: Option<ShortId>,
    /// A chore's latest items.
    #[serde(skip)]
    pub listing: Option<Arc<Listing>>,
    /// Whether the run that listed them is still to be finished, on the same HEAD.
    #[serde(skip)]
    pub is_listing_current: bool,
    /// Where its check passed, for a task that is completed with nothing to change.
    #[serde(skip)]
    pub(crate) passed_on: Option<ShortId>,
    /// The graph file for which it was last worked on.
    #[serde(skip)]
    pub(crate) graph: Option<Arc<str>>,
    /// The tasks that other graphs completed under this id.
    #[serde(skip)]
    namesakes: Vec<Record>,
    #[serde(skip)]
    stage: Option<Stage>,
}

/// What a person has said about a task.
#[derive(Clone, Debug, Default)]
pub struct Advice {
    pub hints: Vec<String>,
    pub chosen: Option<Approach>,
    pub rejected: Vec<String>,
}

impl Record {
    /// Where its check is known to have passed: its own commit, if it has one.
    pub fn last_good_commit(&self) -> Option<ShortId> {
        self.commit.or(self.passed_on)
    }

    /// Whether nothing more happens to it until a person decides on its held work.
    pub fn is_held(&self) -> bool {
        self.status == Status::Blocked && self.held.is_some()
    }

    /// Whether a revision is about its work on the branch, as for a chore's file with diagnostics left.
    pub fn has_only_landed_work(&self) -> bool {
        self.commit.is_some() && self.held.is_none() && self.sent_back_held.is_none()
    }

    pub fn held_commit(&self) -> Option<ShortId> {
        self.held.as_ref()?.commit
    }

    /// The saved work, unless it has stopped improving and the base is due a turn.
    pub fn work_to_go_on_from(&self) -> Option<ShortId> {
        let is_stalled = self.stalls % (STALLS_ALLOWED + 1) == STALLS_ALLOWED;
        Some(self.saved.as_ref()?.commit).filter(|_| !is_stalled)
    }

    /// `None` unless it is a file of a `mend` chore.
    pub fn diagnostics(&self) -> Option<Tally> {
        let held = self.held.as_ref().and_then(|held| held.mending.as_ref());
        let held = held.map_or(&[][..], |mending| &mending.fixes);
        Some(Tally::new(self.open.as_ref()?, &self.mended, held))
    }

    /// Its diagnostics on the branch, once these fixes are made and those undone.
    pub fn open_after(&self, made: &[Fixes], undone: &[Fixes]) -> Vec<RuleCount> {
        let open = self
            .open
            .iter()
            .flatten()
            .map(|one| (&*one.rule, one.count));
        let open = count_rules(open.chain(undone.iter().map(|one| (&*one.rule, one.count))));
        Tally::new(&open, &[], made).left_by_rule
    }

    /// The commit that a person has sent back, held or landed.
    pub fn revises(&self) -> Option<ShortId> {
        self.sent_back_held
            .or(self.commit.filter(|_| self.is_sent_back))
    }

    /// The doubts about its landed work, and then those about its held work.
    pub fn all_doubts(&self) -> impl Iterator<Item = &Doubt> {
        self.doubts
            .iter()
            .map(|(_, doubt)| doubt)
            .chain(self.held.iter().flat_map(|held| &held.doubts))
    }

    /// What this graph had completed under the id, before another graph used it.
    pub fn namesake(&self, graph_file: &str, fingerprint: &str) -> Option<&Record> {
        let is_own = |record: &Record| record.graph.as_deref() == Some(graph_file);
        let fits =
            |record: &&Record| is_own(record) && record.fingerprint.as_deref() == Some(fingerprint);
        self.namesakes.iter().find(fits).filter(|_| !is_own(self))
    }

    /// Doing a task again does not undo its earlier commit, nor the doubts about that.
    fn land(&mut self, landed: &Landed) {
        self.doubts.retain(|(commit, _)| commit.is_some());
        self.doubts.extend(
            landed
                .doubts
                .iter()
                .map(|doubt| (landed.commit, doubt.clone())),
        );
        if let Some(mending) = &landed.mending {
            self.failures.clear();
            self.stage = None;
            self.open = Some(mending.left.clone());
            self.mended.extend(mending.fixes.iter().cloned());
            self.spots.extend(
                mending
                    .spots
                    .iter()
                    .map(|spot| (landed.commit, spot.clone())),
            );
            self.spots
                .retain(|(_, spot)| !mending.declined.contains(spot));
            self.declined.extend(mending.declined.iter().cloned());
            for undone in &mending.undone {
                let mut count = undone.count;
                for known in self
                    .mended
                    .iter_mut()
                    .filter(|known| known.rule == undone.rule && known.source == undone.source)
                {
                    let taken = count.min(known.count);
                    known.count -= taken;
                    count -= taken;
                }
            }
        }
        if let Some(covering) = &landed.covering {
            self.failures.clear();
            self.stage = None;
            self.covering.get_or_insert_default().add(covering);
        }
        self.saved = None;
        self.blocked_for = None;
        self.has_failed = false;
        self.is_sent_back = false;
        self.held = None;
        self.sent_back_held = None;
        // Most tasks land once, and a list would otherwise make room for four.
        self.commits.reserve_exact(1);
        self.commits.extend(landed.commit);
        self.commit = landed.commit.or(self.commit.take());
        if landed.commit.is_some()
            || self
                .landed
                .as_ref()
                .is_none_or(|earlier| earlier.commit.is_none())
        {
            self.landed = Some(Box::new(landed.clone()));
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::AttemptStarted {
                fingerprint,
                attempt,
                stage,
                ..
            } => {
                self.identify(fingerprint);
                // Racers start together, and fail as one.
                self.stage = Some(*stage);
                self.attempts = self.attempts.max(*attempt);
            }
            Event::AttemptEnded(ended) => {
                if ended.ending == Ending::Failed {
                    self.failures.extend(self.stage.take());
                    self.has_failed = true;
                    self.stalls += 1;
                }
                if ended.saved.is_some() {
                    self.saved.clone_from(&ended.saved);
                    self.stalls = 0;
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
                self.audited =
                    (check.exit_code == Some(0)).then(|| (check.commit, check.command.clone()));
            }
            Event::Checked(check) if check.phase == Phase::Base => {
                self.passed_on = (check.exit_code == Some(0)).then_some(check.commit);
            }
            Event::Landed(landed) => {
                self.identify(&landed.fingerprint);
                self.land(landed);
            }
            Event::Held(held) => {
                self.identify(&held.fingerprint);
                self.failures.extend(self.stage.take());
                self.held = Some(Box::new(held.clone()));
                self.saved = None;
                self.sent_back_held = None;
            }
            Event::Adopted {
                fingerprint,
                commit,
                reason,
                ..
            } => {
                self.identify(fingerprint);
                self.held = None;
                if let Some(at) = self
                    .namesakes
                    .iter()
                    .position(|other| other.fingerprint == self.fingerprint)
                {
                    let namesake = self.namesakes.swap_remove(at);
                    self.replace_with(namesake);
                }
                self.commit = *commit;
                self.reason = Some(reason.clone());
            }
            Event::Blocked {
                fingerprint,
                reason,
                ..
            } => {
                self.identify(fingerprint);
                self.reason = Some(reason.clone());
                self.blocked_for = Some(reason.clone());
            }
            Event::Reopened {
                fingerprint,
                listing,
                keeps_held,
                ..
            } => {
                self.identify(fingerprint);
                self.failures.clear();
                self.stalls = 0;
                self.held.take_if(|_| !keeps_held);
                if let Some(listing) = listing {
                    self.listing = Some(Arc::new(listing.clone()));
                    self.is_listing_current = true;
                }
            }
            Event::Rejected {
                fingerprint,
                reason,
                ..
            } => {
                self.identify(fingerprint);
                let fingerprint = self.fingerprint.clone();
                let reason = Some(reason.clone());
                if let Some(open) = &self.open {
                    let open = open.iter().map(|one| (&*one.rule, one.count));
                    let undone = self.mended.iter().map(|one| (&*one.rule, one.count));
                    self.open = Some(count_rules(open.chain(undone)));
                }
                self.replace_with(Self {
                    fingerprint,
                    reason,
                    usage: self.usage,
                    ..Self::default()
                });
            }
            Event::Asked {
                fingerprint,
                question,
                ..
            } => {
                self.identify(fingerprint);
                self.question = Some(question.clone());
            }
            Event::Answered {
                text,
                meaning,
                revises,
                ..
            } => {
                self.is_sent_back |=
                    self.status == Status::Completed || (*revises && self.has_only_landed_work());
                self.answer(text.trim(), *meaning);
            }
            _ => {}
        }
        self.status = event.status().unwrap_or(self.status);
    }

    fn identify(&mut self, fingerprint: &str) {
        if self
            .fingerprint
            .as_deref()
            .is_some_and(|known| known != fingerprint)
        {
            let former = self.replace_with(Self::default());
            self.namesakes.retain(|other| other.graph != former.graph);
            self.namesakes.extend(
                (former.status == Status::Completed && former.graph.is_some()).then_some(former),
            );
        }
        self.fingerprint = Some(fingerprint.to_owned());
        self.reason = None;
    }

    /// Keeps what belongs to the id, and returns the rest.
    fn replace_with(&mut self, other: Self) -> Self {
        let mut former = std::mem::replace(self, other);
        self.attempts = former.attempts;
        self.listing = former.listing.take();
        self.open = former.open.take();
        self.namesakes = std::mem::take(&mut former.namesakes);
        former
    }

    fn answer(&mut self, text: &str, meaning: Meaning) {
        if self.held.is_some() && self.status != Status::InProgress {
            self.sent_back_held = self.held.take().and_then(|held| held.commit);
        }
        let approaches = self
            .question
            .take()
            .map(|question| question.approaches)
            .unwrap_or_default();
        if let Meaning::Choice { number } = meaning {
            self.advice.chosen = approaches.into_iter().nth(number.saturating_sub(1));
            return;
        }
        self.advice
            .rejected
            .extend(approaches.into_iter().map(|approach| approach.name));
        if meaning == Meaning::Refusal {
            let problem =
                "What is missing from these approaches, or what are you looking for?".into();
            self.question = Some(Question {
                problem,
                ..Question::default()
            });
        } else {
            self.advice.hints.push(text.to_owned());
        }
    }
}
