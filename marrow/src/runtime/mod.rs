//! Runs prompts: renders them, applies their policies, and records every request.

mod arguments;
mod budget;
mod cache;
mod render;
mod request;
#[cfg(test)]
mod tests;
mod validate;

pub use arguments::Arguments;
pub use request::{Caller, SlotInfo};

use crate::program::{OnInvalid, Program, Prompt, Target};
use arguments::argument;
use serde_json::Value;
use smallcode_llm::{CallError, Chat, Endpoint, Reply};
use smallcode_protocol::{attempt::Message, event::ModelCall};
use std::time::Duration;

/// Writes the request for whichever model is about to be asked. After a failover it is called again.
pub type Compose<'a> = &'a mut (dyn FnMut(&Endpoint) -> Result<Chat, CallError> + Send);

/// A way to reach a model: the pool of local servers, or a cloud provider.
pub trait Channel: Send {
    fn send(
        &mut self,
        target: &Target,
        compose: Compose,
    ) -> impl Future<Output = Result<Reply, CallError>> + Send;
}

/// A program's prompts, with their budgets and caches.
pub struct Runtime {
    pub program: Program,
    silence: Duration,
    capture_content: bool,
    observer: Box<dyn Fn(ModelCall) + Send + Sync>,
    budgets: budget::Budgets,
    cache: cache::Cache,
}

impl Runtime {
    /// `silence` is how long a server may send nothing. `observer` hears of every request, however it ends.
    pub fn new(
        program: Program,
        silence: Duration,
        capture_content: bool,
        observer: impl Fn(ModelCall) + Send + Sync + 'static,
    ) -> Self {
        let budgets = budget::Budgets::new(&program.policies);
        Self {
            program,
            silence,
            capture_content,
            observer: Box::new(observer),
            budgets,
            cache: cache::Cache::default(),
        }
    }

    /// How long a server may make no progress.
    pub fn silence(&self) -> Duration {
        self.silence
    }

    fn declared(&self, name: &str) -> Result<&Prompt, CallError> {
        self.program
            .prompt(name)
            .ok_or_else(|| CallError::Refused(format!("no prompt is named `{name}`")))
    }

    /// Runs a prompt to a valid value. `otherwise` serves a prompt that names neither a model nor a router.
    pub async fn ask(
        &self,
        name: &str,
        arguments: &Arguments<'_>,
        otherwise: &Target,
        channel: &mut impl Channel,
    ) -> Result<Value, CallError> {
        let prompt = self.declared(name)?;
        let asking = self.ask_until_valid(prompt, arguments, otherwise, channel);
        match &prompt.cache {
            Some(rule) => self.cache.get_or_ask(name, rule, arguments, asking).await,
            None => asking.await,
        }
    }

    async fn ask_until_valid(
        &self,
        prompt: &Prompt,
        arguments: &Arguments<'_>,
        otherwise: &Target,
        channel: &mut impl Channel,
    ) -> Result<Value, CallError> {
        let target = self
            .target(prompt, arguments)
            .unwrap_or_else(|| otherwise.clone());
        let mut messages = vec![Message::user(prompt.render(arguments))];
        let mut failures = 0;
        loop {
            let mut compose = |endpoint: &Endpoint| {
                let mut chat = self.chat(&prompt.name, endpoint)?;
                chat.messages.clone_from(&messages);
                chat.max_output = chat.max_output.min(
                    endpoint
                        .window
                        .checked_sub(chat.tokens() + 16)
                        .ok_or(CallError::Overflow)?
                        + 16,
                );
                Ok(chat)
            };
            let failure = match channel.send(&target, &mut compose).await {
                Ok(reply) => match validate::validate(prompt, arguments, &reply) {
                    Ok(value) => return Ok(value),
                    Err(why) if prompt.on_invalid == OnInvalid::Fail => {
                        return Err(CallError::Invalid(why));
                    }
                    Err(why) => {
                        if prompt.on_invalid == OnInvalid::Repair {
                            let repair = self
                                .declared("repair")?
                                .render(&[("error", why.as_str().into())]);
                            let said = smallcode_protocol::text::clip(&reply.text, 4000);
                            messages.truncate(1);
                            messages.extend([
                                Message::assistant(said, Vec::new()),
                                Message::user(repair),
                            ]);
                        }
                        CallError::Invalid(why)
                    }
                },
                Err(
                    failure @ (CallError::TimedOut { .. }
                    | CallError::Broken(_)
                    | CallError::Invalid(_)),
                ) => failure,
                Err(failure) => return Err(failure),
            };
            failures += 1;
            if failures >= prompt.retry.max_attempts {
                return Err(failure);
            }
            tokio::time::sleep(prompt.retry.pause(failures)).await;
        }
    }

    fn target(&self, prompt: &Prompt, arguments: &Arguments) -> Option<Target> {
        if let Some(model) = &prompt.model {
            return Some(Target::Model(model.clone()));
        }
        let at = self
            .program
            .routers
            .iter()
            .position(|router| Some(&router.name) == prompt.router.as_ref())?;
        let router = &self.program.routers[at];
        Some(
            match (
                argument(arguments, &router.by).and_then(Value::as_f64),
                &router.fallback,
            ) {
                (None, Some(fallback)) => Target::Model(fallback.clone()),
                (measure, _) => Target::Tier {
                    router: at,
                    tier: router.tier_for(measure.unwrap_or(f64::MAX)),
                },
            },
        )
    }
}
