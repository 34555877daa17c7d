//! Sends one short question to the attempt's model.

use crate::context::Context;
use smallcode_llm::{CallError, CallFormat, Endpoint, Reply};
use smallcode_marrow::Channel;
use smallcode_protocol::attempt::Message;

/// A question's first answer is the model's likeliest. Later ones must differ.
const LATER_TEMPERATURE: f64 = 0.8;

/// A question with no history.
pub(super) struct Draw<'a> {
    pub(super) message: &'a str,
    /// The words with which the reply is begun, and those at which it stops.
    pub(super) begun: Option<(&'a str, Vec<String>)>,
    pub(super) max_tokens: usize,
    /// Whether the attempt has not asked this before.
    pub(super) is_first: bool,
    /// Where the code is that it is about.
    pub(super) place: String,
}

pub(super) async fn draw(cx: &mut Context<'_>, question: Draw<'_>) -> Result<Reply, CallError> {
    let attempt = &mut *cx.attempt;
    attempt.turn += 1;
    attempt.show(format!("sampling {}", question.place));
    let request = &attempt.job.request;
    let is_first = question.is_first && request.failures + request.racer == 0;
    let runtime = &attempt.host.pool().runtime;
    let mut compose = |endpoint: &Endpoint| {
        let mut chat = runtime.chat("agent", &Endpoint { way: CallFormat::Blocks, ..endpoint.clone() })?;
        chat.messages = vec![Message::user(question.message)];
        if let Some((words, stops)) = &question.begun {
            chat.begin_reply(words, stops.clone());
        }
        if !is_first {
            chat.temperature = chat.temperature.max(LATER_TEMPERATURE);
        }
        chat.seed = Some(request.attempt.wrapping_mul(1000).wrapping_add(attempt.turn));
        let room = endpoint.window.checked_sub(chat.tokens() + 1).ok_or(CallError::Overflow)?;
        chat.max_output = chat.max_output.min(question.max_tokens).min(room + 1);
        Ok(chat)
    };
    attempt.models.send(&attempt.target, &mut compose).await
}
