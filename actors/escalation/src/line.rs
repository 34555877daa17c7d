//! One granted escalation's way to its provider.

use smallcode_marrow::program::Target;
use smallcode_marrow::wire::{Endpoint, Failure, Reply};
use smallcode_marrow::{Caller, Channel, Compose, Place, Runtime};
use std::sync::Arc;
use std::time::Duration;

const TRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Line {
    pub endpoint: Endpoint,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) caller: Caller,
}

impl Channel for Line {
    async fn send(&mut self, _: &Target, compose: Compose<'_>) -> Result<Reply, Failure> {
        let (provider, mut tries) = (self.endpoint.api.provider(), 0);
        loop {
            let sent = self.runtime.request(&self.endpoint, compose(&self.endpoint)?, &self.caller, Place::default());
            let (asked, why) = match sent.await {
                Err(Failure::Busy { retry_after, why }) => (retry_after.unwrap_or_default(), why),
                Err(Failure::Unreachable(why) | Failure::Broken(why)) => (Duration::ZERO, why),
                Err(Failure::Refused(why)) => {
                    return Err(Failure::Refused(format!(
                        "{provider}: {why}; check its key and SMALLCODE_ESCALATION_MODEL"
                    )));
                }
                other => return other,
            };
            tries += 1;
            if tries == TRIES || asked > LONGEST_PAUSE {
                return Err(Failure::Rejected(format!("{provider} keeps failing: {why}")));
            }
            tokio::time::sleep(asked.max(FIRST_PAUSE * 2u32.pow(tries - 1))).await;
        }
    }
}
