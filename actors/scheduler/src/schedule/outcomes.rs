//! What follows from an attempt's outcome, and from the integrator's verdict.

use super::{Effect, Schedule, State};
use crate::ids::{AttemptId, TaskIndex};
use crate::setback::Setback;
use smallcode_checks::FailedCheck;
use smallcode_integrator::Verdict;
use smallcode_protocol::attempt::{AttemptState, End, Failure, Outcome, Work};
use smallcode_protocol::event::{AttemptEnded, Ending, Event, Landed, Stage};
use smallcode_protocol::output::shorten;
use smallcode_protocol::text::{clip, one_line};

/// An attempt that is interrupted this often is itself to blame.
const MAX_CRASHES: u32 = 3;
/// How often the gate's refusal goes back to the same conversation.
const MAX_REFUSALS_HEARD: usize = 3;
const NOTE_BYTES: usize = 8000;

/// How near a diff came to landing.
const FAILED_ITS_CHECK: u8 = 1;
const PASSED_ALONE: u8 = 2;

fn account(task: &str, attempt: u32, Outcome { end, model, usage, seconds }: &Outcome) -> Event {
    let (ending, reason) = match end {
        End::Passed(work) => (Ending::Passed, &*work.summary),
        End::Failed(Failure { reason, .. }) | End::Hopeless(reason) => (Ending::Failed, &**reason),
        End::Asked(_) => (Ending::Asked, ""),
        End::NotEscalated(why) | End::ModelsAway(why) | End::Fatal(why) | End::Interrupted(why) => {
            (Ending::Cancelled, &**why)
        }
    };
    let task = task.into();
    let reason = one_line(reason, 400);
    let model = model.clone();
    Event::AttemptEnded(AttemptEnded { task, attempt, ending, reason, model, usage: *usage, seconds: *seconds })
}

impl Schedule {
    /// The outcome of an attempt that is no longer running is ignored.
    pub(crate) fn ended(&mut self, id: AttemptId, mut outcome: Outcome) {
        let AttemptId { task: at, number: attempt } = id;
        let entry = &mut self.entries[at];
        let State::Running(route) = &entry.state else { return };
        let lane = self.lanes.entry(route.clone()).or_default();
        if lane.running.remove(&id).is_none() {
            return;
        }
        if let End::Interrupted(why) = &outcome.end {
            entry.crashes += 1;
            if entry.crashes.is_multiple_of(MAX_CRASHES) {
                let reason = format!("its worker was interrupted {MAX_CRASHES} times: {why}");
                outcome.end =
                    End::Failed(Failure { reason, detail: String::new(), diff: String::new(), carried: None });
            }
        }
        if matches!(outcome.end, End::ModelsAway(_)) {
            lane.stranded.push(at);
        } else if outcome.usage.output > 0 && lane.stranded.is_empty() {
            lane.returns_seen = route.as_ref().map_or(0, &self.rules.returns);
            lane.revivals = 0;
        }
        let rivals: Vec<_> = lane.running.range(at.attempts()).map(|(rival, _)| *rival).collect();
        let is_decided = !matches!(outcome.end, End::Failed(_) | End::Interrupted(_));
        lane.running.retain(|running, _| !is_decided || running.task != at);
        self.record(account(&self.graph.tasks[at].id, attempt, &outcome));
        if let End::Failed(failure) = &outcome.end {
            self.note_result(at, &failure.diff, outcome.usage.output);
        }
        match outcome.end {
            End::Failed(failure) if !rivals.is_empty() => self.note_failure(at, failure),
            End::Interrupted(_) if !rivals.is_empty() => {}
            end => {
                rivals.into_iter().for_each(|rival| self.cancel(rival, "another attempt decided the race"));
                self.follow(at, attempt, outcome.model, end);
            }
        }
    }

    /// Acts on the end of a task's last running attempt.
    fn follow(&mut self, at: TaskIndex, attempt: u32, model: Option<String>, end: End) {
        let task = self.graph.tasks[at].clone();
        match end {
            End::Passed(work) => return self.land(at, attempt, model, work),
            End::Failed(failure) => {
                self.note_failure(at, failure);
                self.consider(at);
            }
            End::Interrupted(_) => self.consider(at),
            End::Asked(question) => {
                self.record(Event::Asked { task: task.id.clone(), fingerprint: task.fingerprint(), question });
                self.rest(at, State::Asking);
            }
            End::Hopeless(why) => {
                self.rule_out(at);
                self.block(at, why);
            }
            End::NotEscalated(why) => self.block(at, format!("not escalated, as {why}; {}", self.entries[at].gist())),
            End::ModelsAway(why) => {
                self.away = Some(why);
                self.rest(at, State::Stranded);
            }
            End::Fatal(why) => self.effects.push(Effect::Abort(why)),
        }
        self.step_aside(at);
    }

    pub(super) fn cancel(&mut self, attempt: AttemptId, why: &str) {
        self.effects.push(Effect::Cancel(attempt));
        let outcome = Outcome::interrupted(why.into());
        self.record(account(&self.graph.tasks[attempt.task].id, attempt.number, &outcome));
    }

    fn note_failure(&mut self, at: TaskIndex, Failure { reason, detail, diff, carried }: Failure) {
        let entry = &mut self.entries[at];
        // A last try that came to nothing says less than a failing check before it.
        if !diff.is_empty() || entry.setback.is_none() {
            entry.setback = Some(Setback { reason: one_line(&reason, 400), output: detail });
        }
        // Only an escalation reads it, and a history is large.
        if let Some(carried) = carried.filter(|carried| self.rules.can_escalate && !carried.history.is_empty()) {
            entry.notes.carried = Some(carried);
        }
        self.keep(at, diff, FAILED_ITS_CHECK);
    }

    fn keep(&mut self, at: TaskIndex, diff: String, nearness: u8) {
        if !diff.is_empty() && nearness >= self.entries[at].best {
            self.entries[at].best = nearness;
            self.effects.push(Effect::KeepDiff(at, diff));
        }
    }

    fn land(&mut self, task: TaskIndex, attempt: u32, model: Option<String>, mut work: Work) {
        let entry = &mut self.entries[task];
        // A failure that printed nothing teaches nothing.
        let stumble = entry.setback.as_ref().filter(|setback| !setback.output.is_empty()).map(Setback::gist);
        let stumble = stumble.or(work.stumble.take());
        let history = std::mem::take(&mut work.carried.history);
        let may_go_on = self.rules.can_escalate
            || !self.graph.check.is_empty()
            || self.graph.options(&self.graph.tasks[task].id).is_some_and(|options| options.hidden.is_some());
        entry.notes.carried = may_go_on.then(|| AttemptState { history, ..work.carried.clone() });
        entry.state = State::Landing;
        self.landing.insert(task, attempt);
        let since = entry.since.unwrap_or(0);
        let also_verify = entry.notes.also_verify.clone();
        self.effects.push(Effect::Land {
            attempt: task.attempt(attempt),
            task: self.graph.tasks[task].clone(),
            model,
            work: Box::new(work),
            since,
            also_verify,
            stumble,
        });
    }

    /// `diff` is the change that was judged.
    pub(crate) fn judged(&mut self, at: TaskIndex, verdict: Verdict, diff: String) {
        let Some(attempt) = self.landing.remove(&at) else { return };
        let task = self.graph.tasks[at].clone();
        let is_outdated = !self.selected[at] || self.record_of(at).fingerprint != Some(task.fingerprint());
        if is_outdated && !matches!(verdict, Verdict::Fatal(_)) {
            if let Verdict::Landed { landed, tip, count } = verdict {
                self.note_landing(landed, tip, count);
            }
            self.rest(at, State::Pending);
            self.step_aside(at);
            self.take_change(at, Some(&task));
            return self.rearrange();
        }
        let entry = &mut self.entries[at];
        let reason = match verdict {
            Verdict::Fatal(why) => return self.effects.push(Effect::Abort(why)),
            Verdict::Landed { landed, tip, count } => {
                self.note_landing(landed, tip, count);
                self.work_left = self.work_left.saturating_sub(self.weight(at));
                self.rounds.remove(&at);
                self.rest(at, State::Completed);
                self.step_aside(at);
                self.reopen_behind_red_check();
                return self.release_dependents(at);
            }
            Verdict::Lost(why) => {
                entry.losses += 1;
                entry.notes.carried = None;
                why
            }
            Verdict::Failed { refuted, failed_before } => {
                return self.refused(at.attempt(attempt), refuted, failed_before, diff);
            }
        };
        entry.notes.earlier_diff = Some(clip(&diff, NOTE_BYTES)).filter(|diff| !diff.is_empty());
        self.keep(at, diff, PASSED_ALONE);
        self.record(Event::Bounced { task: task.id.clone(), attempt, reason, uses_attempt: false });
        self.consider(at);
        self.step_aside(at);
    }

    fn note_landing(&mut self, landed: Landed, tip: String, count: usize) {
        // Verdicts on one batch may arrive in any order.
        if count >= self.landed {
            (self.tip, self.landed) = (tip, count);
        }
        self.board.apply(&Event::Landed(landed));
    }

    /// Acts on a check that failed at the gate.
    fn refused(
        &mut self,
        AttemptId { task: at, number: attempt }: AttemptId,
        check: FailedCheck,
        failed_before: bool,
        diff: String,
    ) {
        let task = self.graph.tasks[at].clone();
        let entry = &mut self.entries[at];
        let without_it = if failed_before { ", and it fails without this task too" } else { "" };
        let reason = format!("{} on the merged result{without_it}", check.ran.headline());
        entry.setback = Some(Setback { reason: reason.clone(), output: shorten(check.ran.output.trim(), NOTE_BYTES) });
        let is_graphs = !check.is_hidden() && check.commands == self.graph.check;
        // Another task's check broke on newer work, which only a new attempt on the new tip can see.
        let goes_on = (is_graphs || check.is_hidden())
            && !failed_before
            && entry.stage != Some(Stage::Escalated)
            && entry.notes.carried.as_ref().is_some_and(|carried| !carried.history.is_empty())
            && entry.refused_diffs.len() < MAX_REFUSALS_HEARD
            && !entry.refused_diffs.contains(&diff);
        let needs_gate = check.is_hidden() || (is_graphs && self.graph.allows_old_failures());
        if !needs_gate && task.checks() != check.commands && !entry.notes.also_verify.contains(&check.commands) {
            entry.notes.also_verify.push(check.commands.clone());
        }
        entry.notes.earlier_diff =
            Some(clip(&diff, NOTE_BYTES)).filter(|diff| !diff.is_empty() && !goes_on && !check.is_hidden());
        if goes_on {
            entry.resumed = Some(attempt);
            entry.refused_diffs.push(diff.clone());
        }
        self.note_result(at, &diff, 0);
        self.keep(at, diff, PASSED_ALONE);
        self.record(Event::Bounced { task: task.id.clone(), attempt, reason, uses_attempt: !goes_on });
        if failed_before {
            self.rule_out(at);
            self.behind_red_check.push(at);
            self.block(at, self.entries[at].gist());
        } else {
            self.consider(at);
        }
        self.step_aside(at);
    }

    /// Work has landed, so the graph's `check` is green.
    fn reopen_behind_red_check(&mut self) {
        for at in std::mem::take(&mut self.behind_red_check) {
            if self.entries[at].state == State::Blocked {
                self.reopen(at, "the graph's `check` has been mended");
                self.consider(at);
            }
        }
    }

    pub(super) fn release_dependents(&mut self, task: TaskIndex) {
        for dependent in self.dependents[task].clone() {
            self.entries[dependent].unmet = self.entries[dependent].unmet.saturating_sub(1);
            if self.entries[dependent].state == State::Pending {
                self.consider(dependent);
            }
        }
    }
}
