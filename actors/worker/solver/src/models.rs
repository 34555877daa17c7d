//! Who answers an attempt's prompts, and what that has cost in tokens and time.

use smallcode_escalation::CloudSession;
use smallcode_llm::{CallError, Endpoint, Reply};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Channel, Compose};
use smallcode_pool::PoolSession;
use smallcode_protocol::event::Usage;
use smallcode_protocol::experience::Speed;
use std::time::Duration;

/// An attempt's way to its models.
pub(crate) struct ModelSession {
    pub(crate) local: PoolSession,
    /// Once it is there, it answers in place of the local models.
    pub(crate) cloud: Option<CloudSession>,
    pub(crate) usage: Usage,
    pub(crate) speed: Speed,
    pub(crate) model: Option<String>,
    /// What is left of the attempt's `timeout`. Waiting for a slot takes none of it.
    pub(crate) time_left: Duration,
}

impl ModelSession {
    pub(crate) fn spend(&mut self, time: Duration) {
        self.time_left = self.time_left.saturating_sub(time);
    }

    /// Waits until a model is free.
    pub(crate) async fn endpoint(&mut self, target: &Target) -> Result<Endpoint, CallError> {
        match &self.cloud {
            Some(cloud) => Ok(cloud.endpoint.clone()),
            None => self.local.acquire(target).await,
        }
    }
}

impl Channel for ModelSession {
    async fn send(&mut self, target: &Target, compose: Compose<'_>) -> Result<Reply, CallError> {
        let time_left = self.time_left;
        let model = &mut self.model;
        if time_left.is_zero() {
            return Err(CallError::TimedOut { had_begun: true });
        }
        let mut bounded = |endpoint: &Endpoint| {
            let mut chat = compose(endpoint)?;
            chat.timeout = Some(chat.timeout.unwrap_or(Duration::MAX).min(time_left));
            *model = Some(endpoint.model.clone());
            Ok(chat)
        };
        let reply = match &mut self.cloud {
            Some(cloud) => cloud.send(target, &mut bounded).await?,
            None => self.local.send(target, &mut bounded).await?,
        };
        self.usage += reply.usage;
        self.speed.add(
            reply.usage.output,
            reply.took.saturating_sub(reply.reading).as_secs_f64(),
        );
        self.spend(reply.took);
        Ok(reply)
    }
}
