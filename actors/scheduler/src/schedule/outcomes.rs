//! What follows from an attempt's outcome.

use super::{Effect, Nearness, Schedule, State};
use crate::ids::{AttemptId, TaskIndex};
use crate::setback::Setback;
use smallcode_protocol::attempt::{AttemptState, End, Failure, Outcome, Work};
use smallcode_protocol::event::{AttemptEnded, Ending, Event};
use smallcode_protocol::text::one_line;

/// An attempt that is interrupted this often is itself to blame.
const MAX_CRASHES: u32 = 3;

fn ended_event(
    task: &str,
    attempt: u32,
    Outcome {
        end,
        model,
        usage,
        seconds,
        strategy,
        rungs,
        saved,
    }: &Outcome,
) -> Event {
    let (ending, reason) = match end {
        End::Passed(work) => (Ending::Passed, &*work.summary),
        End::Failed(Failure { reason, .. }) | End::Hopeless(reason) => (Ending::Failed, &**reason),
        End::Mended(files) => (
            Ending::Passed,
            if files.is_empty() {
                "the tools have no fix"
            } else {
                "it has fixes"
            },
        ),
        End::Asked(_) => (Ending::Asked, ""),
        End::NotEscalated(why) | End::ModelsAway(why) | End::Fatal(why) | End::Interrupted(why) => {
            (Ending::Cancelled, &**why)
        }
    };
    let task = task.into();
    let reason = one_line(reason, 400);
    let model = model.clone();
    Event::AttemptEnded(AttemptEnded {
        task,
        attempt,
        ending,
        reason,
        model,
        usage: *usage,
        seconds: *seconds,
        strategy: *strategy,
        rungs: rungs.clone(),
        saved: saved.clone(),
    })
}

impl Schedule {
    /// The outcome of an attempt that is no longer running is ignored.
    pub(crate) fn ended(&mut self, id: AttemptId, mut outcome: Outcome) {
        let AttemptId {
            task: at,
            number: attempt,
        } = id;
        let entry = &mut self.entries[at];
        let State::Running(route) = &entry.state else {
            return;
        };
        let lane = self.lanes.entry(route.clone()).or_default();
        if lane.running.remove(&id).is_none() {
            return;
        }
        if let End::Interrupted(why) = &outcome.end {
            entry.crashes += 1;
            if entry.crashes.is_multiple_of(MAX_CRASHES) {
                let reason = format!("its worker was interrupted {MAX_CRASHES} times: {why}");
                outcome.end = End::Failed(Failure {
                    reason,
                    detail: String::new(),
                    diff: String::new(),
                    carried: None,
                });
            }
        }
        if matches!(outcome.end, End::ModelsAway(_)) {
            lane.stranded.push(at);
        } else if outcome.usage.output > 0 && lane.stranded.is_empty() {
            lane.returns_seen = route.as_ref().map_or(0, &self.rules.returns);
            lane.revivals = 0;
        }
        let rivals: Vec<_> = lane
            .running
            .range(at.attempts())
            .map(|(rival, _)| *rival)
            .collect();
        let is_decided = !matches!(outcome.end, End::Failed(_) | End::Interrupted(_));
        lane.running
            .retain(|running, _| !is_decided || running.task != at);
        self.record(ended_event(&self.graph.tasks[at].id, attempt, &outcome));
        if let End::Failed(failure) = &outcome.end {
            self.note_result(at, &failure.diff, outcome.usage.output);
        }
        match outcome.end {
            End::Failed(failure) if !rivals.is_empty() => self.note_failure(at, failure),
            End::Interrupted(_) if !rivals.is_empty() => {}
            end => {
                rivals
                    .into_iter()
                    .for_each(|rival| self.cancel(rival, "another attempt decided the race"));
                self.follow(at, attempt, outcome.model, end);
            }
        }
    }

    /// Acts on the end of a task's last running attempt.
    fn follow(&mut self, at: TaskIndex, attempt: u32, model: Option<String>, end: End) {
        let task = self.graph.tasks[at].clone();
        match end {
            End::Passed(work) if self.is_worse_than_held(at, &work) => {
                let reason = "it is in more doubt than the work that is held".into();
                self.record(Event::Bounced {
                    task: task.id.clone(),
                    attempt,
                    reason,
                    uses_attempt: true,
                });
                self.consider(at);
            }
            End::Passed(work) => return self.land(at, attempt, model, work),
            End::Mended(files) => return self.mended(at, attempt, model, files),
            End::Failed(failure) if self.courses.contains_key(&at) => {
                return self.sweep_failed(at, attempt, &failure.reason);
            }
            End::Failed(failure) => {
                self.note_failure(at, failure);
                self.consider(at);
            }
            End::Interrupted(_) => self.consider(at),
            End::Asked(question) => {
                self.record(Event::Asked {
                    task: task.id.clone(),
                    fingerprint: task.fingerprint(),
                    question,
                });
                self.rest(at, State::Asking);
            }
            End::Hopeless(why) => {
                self.rule_out(at);
                self.block(at, why);
            }
            End::NotEscalated(why) => self.block(
                at,
                format!("not escalated, as {why}; {}", self.entries[at].gist()),
            ),
            End::ModelsAway(why) => {
                self.away = Some(why);
                self.rest(at, State::Stranded);
            }
            End::Fatal(why) => self.effects.push(Effect::Abort(why)),
        }
        self.step_aside(at);
    }

    fn is_worse_than_held(&self, at: TaskIndex, work: &Work) -> bool {
        let task = &self.graph.tasks[at];
        let held = self
            .record_of(at)
            .held
            .as_ref()
            .filter(|_| task.holds(&work.doubts));
        held.is_some_and(|held| {
            task.objections(&work.doubts).count() > task.objections(&held.doubts).count()
        })
    }

    pub(super) fn cancel(&mut self, attempt: AttemptId, why: &str) {
        self.effects.push(Effect::Cancel(attempt));
        let outcome = Outcome::interrupted(why.into());
        self.record(ended_event(
            &self.graph.tasks[attempt.task].id,
            attempt.number,
            &outcome,
        ));
    }

    fn note_failure(
        &mut self,
        at: TaskIndex,
        Failure {
            reason,
            detail,
            diff,
            carried,
        }: Failure,
    ) {
        let entry = &mut self.entries[at];
        // A last try that came to nothing says less than a failing check before it.
        if !diff.is_empty() || entry.setback.is_none() {
            entry.setback = Some(Setback::of_lost_work(
                one_line(&reason, 400),
                &detail,
                &diff,
            ));
        }
        // Only an escalation reads it, and a history is large.
        if let Some(carried) =
            carried.filter(|carried| self.rules.can_escalate && !carried.history.is_empty())
        {
            entry.notes.carried = Some(carried);
        }
        self.keep(at, diff, Nearness::FailedItsCheck);
    }

    pub(super) fn keep(&mut self, at: TaskIndex, diff: String, nearness: Nearness) {
        if !diff.is_empty() && nearness >= self.entries[at].best {
            self.entries[at].best = nearness;
            self.effects.push(Effect::KeepDiff(at, diff));
        }
    }

    pub(super) fn land(
        &mut self,
        task: TaskIndex,
        attempt: u32,
        model: Option<String>,
        mut work: Work,
    ) {
        let entry = &mut self.entries[task];
        // A failure that printed nothing teaches nothing.
        let stumble = entry
            .setback
            .as_ref()
            .filter(|setback| !setback.output.is_empty())
            .map(Setback::gist);
        let stumble = stumble.or(work.stumble.take());
        let history = std::mem::take(&mut work.carried.history);
        let has_later_checks =
            !self.graph.check.is_empty() || self.graph.tasks[task].hidden.is_some();
        let may_go_on = (self.rules.can_escalate || has_later_checks)
            && !self.graph.tasks[task].lands_in_parts();
        entry.notes.carried = may_go_on.then(|| AttemptState {
            history,
            ..work.carried.clone()
        });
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
}
