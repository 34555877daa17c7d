//! What has gone wrong with one request, and what follows from that.

use smallcode_llm::{CallError, Chat};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// After a request has failed this often on a server, the server must answer a probe.
const STRIKES: u32 = 3;
/// How often a reply that ends inside its thought is asked for again.
const MAX_OVERRUNS: u32 = 2;
/// Far from the seeds of other attempts and samples.
const SEED_STEP: u32 = 1_000_003;

/// What has gone wrong with one request so far.
#[derive(Default)]
pub(crate) struct Troubles {
    /// Outages, by server.
    pub(crate) failures: HashMap<usize, u32>,
    /// Those of them that the request itself may have caused.
    strikes: HashMap<usize, u32>,
    /// Members that will not take this request, though they may take others.
    pub(crate) unfit: Vec<usize>,
    pub(crate) overruns: u32,
    first: Option<Instant>,
    pub(crate) last: Option<(usize, CallError)>,
}

/// What follows an outage.
#[derive(Debug, PartialEq)]
pub(crate) enum Next {
    Retry,
    /// Once the server has answered a probe.
    RetryIfAble,
    GiveUp,
}

impl Troubles {
    /// `wait` is how long a request may wait for a server.
    pub(crate) fn outage(
        &mut self,
        server: usize,
        failure: CallError,
        now: Instant,
        wait: Duration,
    ) -> Next {
        let is_broken = matches!(failure, CallError::Broken(_));
        let waited = now - *self.first.get_or_insert(now);
        self.last = Some((server, failure));
        *self.strikes.entry(server).or_default() += u32::from(is_broken);
        let failures = self.failures.entry(server).or_default();
        *failures += 1;
        match *failures {
            2.. if !is_broken && waited > wait => Next::GiveUp,
            STRIKES.. => Next::RetryIfAble,
            _ => Next::Retry,
        }
    }

    /// Asked of a server that is up again, which after so many failures means that it has answered a probe.
    pub(crate) fn is_requests_fault(&self, server: usize) -> bool {
        self.strikes
            .get(&server)
            .is_some_and(|strikes| *strikes >= STRIKES)
    }

    /// Says whether to ask again.
    pub(crate) fn overrun(&mut self) -> bool {
        self.overruns += 1;
        self.overruns <= MAX_OVERRUNS
    }

    /// The same seed would give the same output, and perhaps the same failure.
    pub(crate) fn reseed(&self, chat: &mut Chat) {
        let retries = self.failures.values().sum::<u32>() + self.overruns + self.unfit.len() as u32;
        chat.seed = chat
            .seed
            .map(|seed| seed.wrapping_add(retries.wrapping_mul(SEED_STEP)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_blamed_only_after_a_probe_and_never_for_a_server_that_is_away() {
        let (now, wait) = (Instant::now(), Duration::from_secs(9));
        let mut troubles = Troubles::default();
        let nexts =
            [(); 3].map(|()| troubles.outage(0, CallError::Broken("500".into()), now, wait));
        assert_eq!(nexts, [Next::Retry, Next::Retry, Next::RetryIfAble]);
        assert!(troubles.is_requests_fault(0) && !troubles.is_requests_fault(1));

        let mut troubles = Troubles::default();
        let nexts = [0, 1, 1, 2]
            .map(|n| troubles.outage(0, CallError::Unreachable("no".into()), now + n * wait, wait));
        assert_eq!(
            nexts,
            [Next::Retry, Next::Retry, Next::RetryIfAble, Next::GiveUp]
        );
        assert!(!troubles.is_requests_fault(0));
    }
}
