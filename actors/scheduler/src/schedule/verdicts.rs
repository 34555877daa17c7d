//! What follows from the integrator's verdict.

use super::{Effect, Nearness, Schedule, State};
use crate::ids::{AttemptId, TaskIndex};
use crate::setback::Setback;
use smallcode_checks::FailedCheck;
use smallcode_integrator::Verdict;
use smallcode_output::shorten;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt;
use smallcode_protocol::event::{Event, Landed, Stage};
use smallcode_protocol::text::clip;

/// How often the gate's refusal goes back to the same conversation.
const MAX_REFUSALS_HEARD: usize = 3;
const NOTE_BYTES: usize = 8000;

impl Schedule {
    /// `diff` is the change that was judged.
    pub(crate) fn judged(&mut self, at: TaskIndex, verdict: Verdict, diff: String) {
        if let Some(attempt) = self.landing.remove(&at) {
            self.take_verdict(at, attempt, verdict, diff);
            self.resume_sweeps(at);
        }
    }

    fn take_verdict(&mut self, at: TaskIndex, attempt: u32, verdict: Verdict, diff: String) {
        let task = self.graph.tasks[at].clone();
        let is_outdated =
            !self.selected[at] || self.record_of(at).fingerprint != Some(task.fingerprint());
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
                if self.goes_on_mending(at, attempt) {
                    return;
                }
                self.work_left = self.work_left.saturating_sub(self.weight(at));
                self.rounds.remove(&at);
                self.rest(at, State::Completed);
                self.step_aside(at);
                self.reopen_behind_red_check();
                return self.release_dependents(at);
            }
            Verdict::Held(held) => {
                let reason = format!(
                    "its check passed, but its work is in doubt: {}",
                    doubt::listed(task.objections(&held.doubts))
                );
                entry.setback = Some(Setback {
                    reason,
                    output: String::new(),
                });
                self.board.apply(&Event::Held(held));
                if self.goes_on_mending(at, attempt) {
                    return;
                }
                self.consider(at);
                return self.step_aside(at);
            }
            Verdict::Lost(why) => {
                entry.losses += 1;
                entry.notes.carried = None;
                why
            }
            Verdict::Failed {
                check,
                failed_before,
            } => {
                return self.refused(at.attempt(attempt), check, failed_before, diff);
            }
        };
        entry.notes.earlier_diff = Some(clip(&diff, NOTE_BYTES)).filter(|diff| !diff.is_empty());
        self.keep(at, diff, Nearness::PassedAlone);
        self.record(Event::Bounced {
            task: task.id.clone(),
            attempt,
            reason,
            uses_attempt: false,
        });
        self.consider(at);
        self.step_aside(at);
    }

    fn note_landing(&mut self, landed: Landed, tip: CommitId, count: usize) {
        // Verdicts on one batch may arrive in any order.
        if count >= self.landed {
            self.tip = tip;
            self.landed = count;
        }
        self.board.apply(&Event::Landed(landed));
    }

    /// Acts on a check that failed at the gate.
    fn refused(
        &mut self,
        AttemptId {
            task: at,
            number: attempt,
        }: AttemptId,
        check: FailedCheck,
        failed_before: bool,
        diff: String,
    ) {
        let task = self.graph.tasks[at].clone();
        let entry = &mut self.entries[at];
        let without_it = if failed_before {
            ", and it fails without this task too"
        } else {
            ""
        };
        let reason = format!("{} on the merged result{without_it}", check.ran.headline());
        entry.setback = Some(Setback {
            reason: reason.clone(),
            output: shorten(check.ran.output.trim(), NOTE_BYTES),
        });
        let is_graphs = !check.is_hidden && check.commands == self.graph.check;
        // Another task's check broke on newer work, which only a new attempt on the new tip can see.
        let goes_on = (is_graphs || check.is_hidden)
            && !failed_before
            && entry.stage != Some(Stage::Escalated)
            && entry
                .notes
                .carried
                .as_ref()
                .is_some_and(|carried| !carried.history.is_empty())
            && entry.refused_diffs.len() < MAX_REFUSALS_HEARD
            && !entry.refused_diffs.contains(&diff);
        let needs_gate = check.is_hidden
            || task.mend.is_some()
            || (is_graphs && self.graph.allows_old_failures());
        if !needs_gate
            && task.checks() != check.commands
            && !entry.notes.also_verify.contains(&check.commands)
        {
            entry.notes.also_verify.push(check.commands.clone());
        }
        entry.notes.earlier_diff = Some(clip(&diff, NOTE_BYTES))
            .filter(|diff| !diff.is_empty() && !goes_on && !check.is_hidden);
        if goes_on {
            entry.resumed = Some(attempt);
            entry.refused_diffs.push(diff.clone());
        }
        self.note_result(at, &diff, 0);
        self.keep(at, diff, Nearness::PassedAlone);
        self.record(Event::Bounced {
            task: task.id.clone(),
            attempt,
            reason,
            uses_attempt: !goes_on,
        });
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
