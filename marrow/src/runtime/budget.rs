//! Rate limits and token budgets. A request reserves its worst case first, so parallel workers cannot overshoot together.

use crate::program::{Budget, Policy, Scope};
use parking_lot::Mutex;
use smallcode_llm::{CallError, Chat};
use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// A reply with less room than this is not worth asking for.
const LEAST_OUTPUT: u64 = 32;

/// A budget's position, and the task if it is one per task.
type Key = (usize, Option<String>);

/// Every budget, and what has been spent against it.
pub(super) struct Budgets {
    rules: Vec<(String, Budget)>,
    accounts: Mutex<HashMap<Key, Account>>,
    settled: Notify,
}

/// What one budget has used in one scope.
#[derive(Default)]
struct Account {
    calls: u64,
    spent: u64,
    reserved: u64,
    /// Calls and tokens that will leave the window, oldest first.
    recent: VecDeque<(Instant, u64, u64)>,
}

/// Whether a request fits a budget.
#[derive(Debug, PartialEq)]
enum Verdict {
    /// With room for this many tokens of output.
    Go(u64),
    Wait(Duration),
    Exceeded,
}

impl Account {
    fn judge(&mut self, rule: &Budget, input: u64, output: u64, now: Instant) -> Verdict {
        let window = rule.window.unwrap_or(Duration::MAX);
        while let Some((_, calls, tokens)) =
            self.recent.pop_front_if(|(at, ..)| now - *at >= window)
        {
            self.calls -= calls;
            self.spent -= tokens;
        }
        let room = rule
            .tokens
            .unwrap_or(u64::MAX)
            .saturating_sub(self.spent + input);
        if rule.calls.is_some_and(|cap| self.calls >= cap) || room < output.min(LEAST_OUTPUT) {
            return match self.recent.front().filter(|_| rule.throttle) {
                Some((oldest, ..)) => {
                    Verdict::Wait((window - (now - *oldest)).max(rule.retry_after))
                }
                None => Verdict::Exceeded,
            };
        }
        // What others reserved is mostly given back, so wait for them before cutting this reply short.
        if self.reserved > 0 && room.saturating_sub(self.reserved) < output {
            Verdict::Wait(Duration::MAX)
        } else {
            Verdict::Go(room.min(output))
        }
    }

    fn add(&mut self, rule: &Budget, calls: u64, tokens: u64) {
        self.calls += calls;
        self.spent += tokens;
        if rule.window.is_some() {
            self.recent.push_back((Instant::now(), calls, tokens));
        }
    }
}

/// Tokens set aside for a request. Dropping it settles what was used.
pub(super) struct Reservation<'a> {
    budgets: &'a Budgets,
    keys: Vec<Key>,
    reserved: u64,
    pub(super) used: u64,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut accounts = self.budgets.accounts.lock();
        for key in self.keys.drain(..) {
            let rule = &self.budgets.rules[key.0].1;
            let account = accounts.entry(key).or_default();
            account.reserved -= self.reserved;
            account.add(rule, 0, self.used.min(u32::MAX.into()));
        }
        self.budgets.settled.notify_waiters();
    }
}

impl Budgets {
    pub(super) fn new(policies: &[Policy]) -> Self {
        let rules = policies.iter().flat_map(|policy| {
            policy
                .budgets
                .iter()
                .map(|rule| (policy.name.clone(), rule.clone()))
        });
        Self {
            rules: rules.collect(),
            accounts: Mutex::default(),
            settled: Notify::new(),
        }
    }

    /// Waits for room, and lowers the chat's `max_output` to what is left.
    pub(super) async fn reserve(
        &self,
        task: Option<&str>,
        chat: &mut Chat,
    ) -> Result<Reservation<'_>, CallError> {
        let key = |(at, (_, rule)): (usize, &(String, Budget))| match &rule.scope {
            Scope::Run => Some((at, None)),
            Scope::Task => Some((at, Some(task?.to_owned()))),
            Scope::Prompt(name) => (*name == chat.prompt()).then_some((at, None)),
        };
        let keys: Vec<Key> = self.rules.iter().enumerate().filter_map(key).collect();
        let input = if keys.is_empty() {
            0
        } else {
            chat.tokens() as u64
        };
        loop {
            let settled = self.settled.notified();
            match self.try_reserve(&keys, input, chat.max_output as u64)? {
                Ok(output) => {
                    chat.max_output = output as usize;
                    return Ok(Reservation {
                        budgets: self,
                        keys,
                        reserved: input + output,
                        used: 0,
                    });
                }
                // Either way of waking leads to another look.
                Err(pause) => drop(tokio::time::timeout(pause, settled).await),
            }
        }
    }

    /// The output that was reserved, or how long to wait.
    fn try_reserve(
        &self,
        keys: &[Key],
        input: u64,
        mut output: u64,
    ) -> Result<Result<u64, Duration>, CallError> {
        let mut accounts = self.accounts.lock();
        for key in keys {
            let (policy, rule) = &self.rules[key.0];
            match accounts.entry(key.clone()).or_default().judge(
                rule,
                input,
                output,
                Instant::now(),
            ) {
                Verdict::Go(room) => output = room,
                Verdict::Wait(pause) => return Ok(Err(pause)),
                Verdict::Exceeded => {
                    let code = rule
                        .code
                        .as_ref()
                        .map(|code| format!(" ({code})"))
                        .unwrap_or_default();
                    let whose = if key.1.is_some() { "task's" } else { "run's" };
                    return Err(CallError::Spent(format!(
                        "the {whose} budget in policy `{policy}` is used up{code}; raise it in smallcode.marrow"
                    )));
                }
            }
        }
        for key in keys {
            let account = accounts.entry(key.clone()).or_default();
            account.reserved += input + output;
            account.add(&self.rules[key.0].1, 1, 0);
        }
        Ok(Ok(output))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_in_flight_count_against_the_cap() {
        let rule = Budget {
            tokens: Some(1000),
            ..Budget::default()
        };
        let judge = |spent, reserved| {
            Account {
                spent,
                reserved,
                ..Account::default()
            }
            .judge(&rule, 300, 400, Instant::now())
        };
        assert_eq!(judge(0, 0), Verdict::Go(400));
        assert_eq!(judge(0, 700), Verdict::Wait(Duration::MAX));
        assert_eq!(judge(600, 0), Verdict::Go(100));
        assert_eq!(judge(690, 0), Verdict::Exceeded);
    }

    #[test]
    fn a_rate_limit_waits_for_its_oldest_call_to_leave_the_window() {
        let minute = Duration::from_secs(60);
        let rule = Budget {
            calls: Some(1),
            window: Some(minute),
            throttle: true,
            ..Budget::default()
        };
        let mut account = Account::default();
        account.add(&rule, 1, 0);
        let start = account.recent[0].0;
        assert_eq!(
            account.judge(&rule, 1, 1, start + minute / 4),
            Verdict::Wait(minute * 3 / 4)
        );
        assert_eq!(account.judge(&rule, 1, 1, start + minute), Verdict::Go(1));
    }
}
