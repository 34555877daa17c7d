//! One granted escalation's way to its provider.

use backon::{BackoffBuilder, ExponentialBuilder};
use smallcode_llm::{CallError, Endpoint, Reply};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Caller, Channel, Compose, Runtime, SlotInfo};
use std::sync::Arc;
use std::time::Duration;

const RETRIES: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// An attempt's connection to a cloud model.
pub struct CloudSession {
    pub endpoint: Endpoint,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) caller: Caller,
}

impl Channel for CloudSession {
    async fn send(&mut self, _: &Target, compose: Compose<'_>) -> Result<Reply, CallError> {
        let provider = self.endpoint.api.provider();
        let mut pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_times(RETRIES).build();
        loop {
            let sent =
                self.runtime.request(&self.endpoint, compose(&self.endpoint)?, &self.caller, SlotInfo::default());
            let (asked, why) = match sent.await {
                Err(CallError::Busy { retry_after, why }) => (retry_after.unwrap_or_default(), why),
                Err(CallError::Unreachable(why) | CallError::Broken(why)) => (Duration::ZERO, why),
                Err(CallError::Refused(why)) => {
                    return Err(CallError::Refused(format!(
                        "{provider}: {why}; check its key and SMALLCODE_ESCALATION_MODEL"
                    )));
                }
                other => return other,
            };
            let Some(pause) = pauses.next().filter(|_| asked <= LONGEST_PAUSE) else {
                return Err(CallError::Rejected(format!("{provider} keeps failing: {why}")));
            };
            tokio::time::sleep(asked.max(pause)).await;
        }
    }
}
