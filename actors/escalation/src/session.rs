//! One granted escalation's way to its provider.

use backon::{BackoffBuilder, ExponentialBuilder};
use smallcode_ledger::Ledger;
use smallcode_llm::{Api, CallError, Endpoint, KEY_REMEDY, Reply};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Caller, Channel, Compose, Runtime, SlotInfo};
use smallcode_protocol::event::Event;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// For a request that fails, and not for one that is told to wait.
const RETRIES: usize = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// OpenAI's `reasoning_effort`, in the order of trying. Some models take tools only with `none`, and some refuse the field.
const EFFORTS: [&str; 2] = ["medium", "none"];

/// An attempt's connection to a cloud model.
pub struct CloudSession {
    pub endpoint: Endpoint,
    pub(crate) shared: Shared,
    pub(crate) caller: Caller,
    pub(crate) efforts_refused: usize,
}

/// What all sessions of a run have in common.
#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) ledger: Ledger,
    /// How long a request waits for an overloaded provider.
    pub(crate) patience: Duration,
    /// Why no more is escalated in this run.
    pub(crate) turned_off: Arc<OnceLock<String>>,
}

impl CloudSession {
    /// Why the provider will take no more requests, if it has said so.
    pub fn turned_off(&self) -> Option<&str> {
        self.shared.turned_off.get().map(String::as_str)
    }

    fn turn_off(&self, why: String) -> CallError {
        if self.shared.turned_off.set(why.clone()).is_ok() {
            let text = format!(
                "escalation is off for the rest of this run, and local work goes on: {why}"
            );
            self.shared.ledger.note(Event::Warning { text });
        }
        CallError::Spent(why)
    }

    fn effort(&self) -> Option<&'static str> {
        EFFORTS
            .get(self.efforts_refused)
            .copied()
            .filter(|_| self.endpoint.api == Api::OpenAi)
    }
}

impl Channel for CloudSession {
    async fn send(&mut self, _: &Target, compose: Compose<'_>) -> Result<Reply, CallError> {
        let provider = self.endpoint.api.provider();
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_PAUSE)
            .with_max_delay(LONGEST_PAUSE);
        let mut pauses = pauses.without_max_times().build();
        let mut waited = Duration::ZERO;
        let mut failures = 0;
        loop {
            let mut chat = compose(&self.endpoint)?;
            self.effort().inspect(|effort| chat.set_effort(effort));
            let sent = self.shared.runtime.request(
                &self.endpoint,
                chat,
                &self.caller,
                SlotInfo::default(),
            );
            let (asked, why) = match sent.await {
                Err(CallError::Busy { retry_after, why }) => (retry_after.unwrap_or_default(), why),
                Err(CallError::Unreachable(why) | CallError::Broken(why)) => {
                    failures += 1;
                    (Duration::ZERO, why)
                }
                Err(CallError::Rejected(why))
                    if self.effort().is_some() && why.contains("reasoning") =>
                {
                    self.efforts_refused += 1;
                    continue;
                }
                // Every later request would be refused in the same way.
                Err(CallError::Rejected(why)) if self.efforts_refused >= EFFORTS.len() => {
                    return Err(self.turn_off(format!(
                        "{} takes our requests at no reasoning effort ({why}); name another in SMALLCODE_ESCALATION_MODEL",
                        self.endpoint.model
                    )));
                }
                Err(CallError::Refused(why)) => {
                    let why = why.trim_end_matches(KEY_REMEDY).trim_end_matches("; ");
                    let key = format!("{}_API_KEY", provider.to_uppercase());
                    return Err(self.turn_off(format!(
                        "{provider}: {why}; check {key} and SMALLCODE_ESCALATION_MODEL"
                    )));
                }
                other => return other,
            };
            let pause = pauses.next().unwrap_or(LONGEST_PAUSE).max(asked);
            waited += pause;
            if failures > RETRIES || waited > self.shared.patience {
                return Err(CallError::Rejected(format!(
                    "{provider} keeps failing: {why}"
                )));
            }
            tokio::time::sleep(pause).await;
        }
    }
}
