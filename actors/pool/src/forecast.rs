//! Which urgent tasks are about to ask for a slot. Plain state: no clock, no network.
//!
//! A moment's idleness is cheaper than making the critical path wait out a whole lesser task.

use smallcode_marrow::program::Target;
use smallcode_protocol::board::paced;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// "A moment" is this share of a call's time.
const MOMENT_IN_CALLS: f64 = 0.25;
/// Once a task has finished, its successor is no guess, and is worth this share of a whole conversation's time.
const HANDOVER_IN_SITTINGS: f64 = 1.0 / 3.0;
const UNTIMED_CALL_SECONDS: f64 = 1.0;
/// A longer call or conversation counts as this long.
const LONGEST_SECONDS: f64 = 60.0;

/// An urgent task that is being prepared, or that waits only for tasks under way.
#[derive(Clone, Debug, PartialEq)]
pub struct Upcoming {
    pub task: String,
    pub priority: u64,
    pub target: Target,
    pub needs: Vec<String>,
}

/// How far a task under way has come with its slot.
#[derive(Clone, Copy)]
pub(crate) enum Progress {
    Waiting,
    Holding(Instant),
    /// Its model says that it is done, and its checks take about this long.
    Finished(Instant, Duration),
}

/// Foresees which urgent tasks will soon want a slot.
#[derive(Default)]
pub(crate) struct SlotForecast {
    upcoming: Vec<Upcoming>,
    /// Since when each upcoming task has had all that it needs.
    preparing: HashMap<String, Instant>,
    progress: HashMap<String, Progress>,
    /// The usual seconds of a call, and of a whole conversation.
    call: Option<f64>,
    sitting: Option<f64>,
}

impl SlotForecast {
    pub(crate) fn expect(&mut self, upcoming: Vec<Upcoming>, now: Instant) {
        let since = |one: &Upcoming| {
            (
                one.task.clone(),
                self.preparing.get(&one.task).copied().unwrap_or(now),
            )
        };
        self.preparing = upcoming
            .iter()
            .filter(|one| one.needs.is_empty())
            .map(since)
            .collect();
        self.upcoming = upcoming;
        self.upcoming
            .sort_by_key(|one| std::cmp::Reverse(one.priority));
        let handover = self.handover();
        self.progress.retain(
            |_, progress| !matches!(progress, Progress::Finished(at, _) if *at + handover < now),
        );
    }

    pub(crate) fn served(&mut self, seconds: f64) {
        self.call = Some(paced(self.call, seconds));
    }

    pub(crate) fn note(&mut self, task: &str, progress: Progress) {
        let before = self.progress.insert(task.into(), progress);
        if let (Some(Progress::Holding(since)), Progress::Finished(at, _)) = (before, progress) {
            self.sitting = Some(paced(self.sitting, (at - since).as_secs_f64()));
        }
    }

    /// Work that has finished is still on its way to the branch.
    pub(crate) fn left(&mut self, task: &str) {
        if !matches!(self.progress.get(task), Some(Progress::Finished(..))) {
            self.progress.remove(task);
        }
    }

    fn moment(&self) -> Duration {
        Duration::from_secs_f64(
            self.call
                .unwrap_or(UNTIMED_CALL_SECONDS)
                .min(LONGEST_SECONDS)
                * MOMENT_IN_CALLS,
        )
    }

    fn handover(&self) -> Duration {
        self.moment().max(Duration::from_secs_f64(
            self.sitting.unwrap_or(0.0).min(LONGEST_SECONDS) * HANDOVER_IN_SITTINGS,
        ))
    }

    fn lands_in_a_moment(&self, task: &str, now: Instant) -> bool {
        let moment = self.moment();
        match self.progress.get(task) {
            Some(Progress::Finished(at, checks)) => {
                *checks < self.handover() && now < *at + self.handover()
            }
            Some(Progress::Holding(since)) => self.sitting.is_some_and(|usual| {
                ((now - *since).as_secs_f64() - usual).abs() < moment.as_secs_f64()
            }),
            Some(Progress::Waiting) | None => false,
        }
    }

    /// The tasks that a free slot should be kept for.
    pub(crate) fn due(&self, now: Instant) -> Vec<&Upcoming> {
        let mut bequeathed = HashSet::new();
        let is_due = |one: &&Upcoming| {
            !self.progress.contains_key(&one.task)
                && self
                    .preparing
                    .get(&one.task)
                    .is_none_or(|since| now < *since + self.moment())
                && one
                    .needs
                    .iter()
                    .all(|need| self.lands_in_a_moment(need, now))
        };
        // A task that still holds a slot leaves it to one successor.
        let mut inherits = |one: &Upcoming| {
            let sitting = one
                .needs
                .iter()
                .filter(|need| matches!(self.progress.get(*need), Some(Progress::Holding(_))));
            sitting.cloned().any(|need| bequeathed.insert(need))
        };
        self.upcoming
            .iter()
            .filter(is_due)
            .filter(|one| !inherits(one))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// Calls take four seconds, so a moment is one.
    fn forecast(upcoming: &[(&str, &[&str])], now: Instant) -> SlotForecast {
        let upcoming = upcoming.iter().map(|(task, needs)| Upcoming {
            task: (*task).into(),
            priority: 1,
            target: Target::Any,
            needs: needs.iter().map(|need| (*need).into()).collect(),
        });
        let mut forecast = SlotForecast::default();
        forecast.served(4.0);
        forecast.expect(upcoming.collect(), now);
        forecast
    }

    fn due(forecast: &SlotForecast, now: Instant) -> String {
        forecast.due(now).iter().map(|one| &*one.task).collect()
    }

    #[test]
    fn a_task_in_preparation_is_awaited_for_a_moment_or_until_it_asks() {
        let now = Instant::now();
        let mut forecast = forecast(&[("a", &[]), ("b", &[])], now);
        forecast.note("a", Progress::Waiting);
        assert_eq!(
            [due(&forecast, now), due(&forecast, now + SECOND)],
            ["b", ""]
        );
    }

    #[test]
    fn a_successor_is_awaited_once_all_its_needs_have_finished_unless_their_checks_are_slow() {
        let now = Instant::now();
        let mut forecast = forecast(&[("x", &["a", "b"]), ("y", &["slow"])], now);
        forecast.note("slow", Progress::Finished(now, 30 * SECOND));
        forecast.note("a", Progress::Finished(now, Duration::ZERO));
        assert_eq!(due(&forecast, now), "");
        forecast.note("b", Progress::Finished(now, Duration::ZERO));
        forecast.left("b");
        assert_eq!(
            [due(&forecast, now), due(&forecast, now + SECOND)],
            ["x", ""]
        );
    }

    #[test]
    fn a_task_that_should_end_about_now_is_owed_a_slot_for_each_successor_but_one() {
        let start = Instant::now();
        let mut forecast = forecast(&[("x", &["a"]), ("y", &["a"]), ("z", &["a"])], start);
        ["a", "other"]
            .into_iter()
            .for_each(|task| forecast.note(task, Progress::Holding(start)));
        let now = start + 20 * SECOND;
        assert_eq!(due(&forecast, now), "");
        forecast.note("other", Progress::Finished(now, Duration::ZERO));
        assert_eq!(
            [due(&forecast, now), due(&forecast, now + SECOND)],
            ["yz", ""]
        );
    }
}
