//! Who answers an attempt's prompts, and what that has cost in tokens and time.

use smallcode_escalation::Line;
use smallcode_marrow::program::Target;
use smallcode_marrow::wire::{Endpoint, Failure, Reply};
use smallcode_marrow::{Channel, Compose};
use smallcode_pool::Seat;
use smallcode_protocol::event::Usage;
use std::time::Duration;

pub(crate) struct Voice {
    pub(crate) seat: Seat,
    /// Once it is there, it answers in place of the seat.
    pub(crate) cloud: Option<Line>,
    pub(crate) usage: Usage,
    pub(crate) model: Option<String>,
    /// What is left of the attempt's `timeout`. Waiting for a slot takes none of it.
    pub(crate) time_left: Duration,
}

impl Voice {
    pub(crate) fn spend(&mut self, time: Duration) {
        self.time_left = self.time_left.saturating_sub(time);
    }

    /// Waits until a model is free.
    pub(crate) async fn endpoint(&mut self, target: &Target) -> Result<Endpoint, Failure> {
        match &self.cloud {
            Some(line) => Ok(line.endpoint.clone()),
            None => self.seat.sit(target).await,
        }
    }
}

impl Channel for Voice {
    async fn send(&mut self, target: &Target, compose: Compose<'_>) -> Result<Reply, Failure> {
        let (time_left, model) = (self.time_left, &mut self.model);
        if time_left.is_zero() {
            return Err(Failure::TimedOut { had_begun: true });
        }
        let mut bounded = |endpoint: &Endpoint| {
            let mut chat = compose(endpoint)?;
            chat.timeout = Some(chat.timeout.unwrap_or(Duration::MAX).min(time_left));
            *model = Some(endpoint.model.clone());
            Ok(chat)
        };
        let reply = match &mut self.cloud {
            Some(line) => line.send(target, &mut bounded).await?,
            None => self.seat.send(target, &mut bounded).await?,
        };
        self.usage += reply.usage;
        self.spend(reply.took);
        Ok(reply)
    }
}
