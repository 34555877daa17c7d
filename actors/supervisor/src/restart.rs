//! Who is restarted with whom, how soon, and when to give up.

use backon::{BackoffBuilder, ExponentialBuilder};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

const MAX_RESTARTS: usize = 10;
const WITHIN: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// An actor under the supervisor, in the order of starting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Child {
    Ledger,
    Pool,
    Escalation,
    Retriever,
    Integrator,
    Scheduler,
}

impl Child {
    /// In the order in which they start.
    pub(crate) const ALL: [Self; 6] = [
        Self::Ledger,
        Self::Pool,
        Self::Escalation,
        Self::Retriever,
        Self::Integrator,
        Self::Scheduler,
    ];

    /// Those whose state rests on this one's, in the order in which they stop.
    pub(crate) fn takes_along(self) -> &'static [Self] {
        match self {
            Self::Escalation | Self::Retriever => &[],
            _ => &[Self::Scheduler, Self::Integrator],
        }
    }
}

/// The times of recent restarts.
#[derive(Default)]
pub(crate) struct Backoff(VecDeque<Instant>);

impl Backoff {
    /// `None` when failures come too fast for restarting to help.
    pub(crate) fn pause(&mut self, now: Instant) -> Option<Duration> {
        self.0
            .retain(|earlier| now.duration_since(*earlier) < WITHIN);
        self.0.push_back(now);
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE);
        pauses
            .with_max_times(MAX_RESTARTS)
            .build()
            .nth(self.0.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_until_the_limit_and_a_quiet_minute_forgives() {
        let (mut backoff, now) = (Backoff::default(), Instant::now());
        let pauses: Vec<_> = (0..11)
            .map(|_| backoff.pause(now).map(|pause| pause.as_millis()))
            .collect();
        assert_eq!(
            [pauses[0], pauses[1], pauses[9], pauses[10]],
            [Some(50), Some(100), Some(2000), None]
        );
        assert_eq!(backoff.pause(now + WITHIN), Some(FIRST_PAUSE));
    }
}
