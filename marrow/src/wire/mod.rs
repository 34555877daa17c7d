//! What goes over HTTP: one chat request in each provider's form, and what a server says about itself.

mod address;
mod anthropic;
mod discovery;
mod failure;
mod http;
mod ollama;
mod openai;
#[cfg(test)]
mod tests;

pub use address::{base_url, server_name};
pub use discovery::{Offer, Survey, survey};
pub use failure::Failure;
pub(crate) use http::exchange;

use crate::program::Way;
use serde_json::Value;
use smallcode_protocol::{attempt::Message, event::Usage, redact};
use std::{fmt, time::Duration};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Compatible,
    /// Ollama's own API, because its `/v1` silently drops history that does not fit.
    Ollama,
    Anthropic,
    OpenAi,
    DeepSeek,
}

impl Api {
    pub fn provider(self) -> &'static str {
        ["openai_compat", "ollama", "anthropic", "openai", "deepseek"][self as usize]
    }

    pub(crate) fn is_cloud(self) -> bool {
        !matches!(self, Self::Compatible | Self::Ollama)
    }
}

/// An API key. Only the HTTP layer can read it, and redaction knows it from the moment it is made.
#[derive(Clone)]
pub struct Key(String);

impl Key {
    pub fn new(key: String) -> Self {
        redact::also_hide(key.trim());
        Self(key.trim().to_owned())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

/// A model on a server, with all that is known of it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub api: Api,
    pub base: String,
    pub key: Option<Key>,
    pub model: String,
    pub window: usize,
    pub max_output: Option<usize>,
    pub temperature: Option<f64>,
    pub way: Way,
}

#[derive(Clone, Debug, Default)]
pub struct Chat {
    pub(crate) prompt: String,
    pub system: String,
    pub messages: Vec<Message>,
    pub(crate) tools: bool,
    pub(crate) schema: Option<Value>,
    pub max_output: usize,
    pub temperature: f64,
    pub seed: Option<u32>,
    pub timeout: Option<Duration>,
}

impl Chat {
    /// A cautious estimate of the request's tokens: code runs to about 3.3 bytes a token.
    pub fn tokens(&self) -> usize {
        let tools = if self.tools { crate::reply::tools::openai().to_string().len() } else { 0 };
        (self.system.len() + tools) / 3 + self.messages.iter().map(tokens_of).sum::<usize>()
    }
}

fn tokens_of(message: &Message) -> usize {
    // Digits are often a token each, and so is each character outside ASCII.
    let weigh =
        |text: &str| text.len() + text.bytes().filter(|byte| byte.is_ascii_digit() || *byte == b'\n').count() * 3 / 2;
    let bytes = match message {
        Message::User { text } | Message::Tool { text, .. } => weigh(text),
        Message::Assistant { text, calls, .. } => {
            weigh(text)
                + calls.iter().map(|call| 90 + weigh(&serde_json::json!(call.arguments).to_string())).sum::<usize>()
        }
    };
    bytes / 3 + 12
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub(crate) reasoning: String,
    pub calls: Vec<RawCall>,
    /// Anthropic's signed thinking blocks, or DeepSeek's reasoning as one string.
    pub thinking: Vec<Value>,
    pub finish: Option<String>,
    pub usage: Usage,
    /// How long the server worked on it.
    pub took: Duration,
    pub(crate) id: Option<String>,
    pub(crate) model: Option<String>,
}

impl Reply {
    /// Whether a token limit ended it.
    pub(crate) fn is_cut(&self) -> bool {
        matches!(self.finish.as_deref(), Some("length" | "max_tokens" | "model_context_window_exceeded"))
    }
}

/// A structured call as the server sent it; its arguments may be anything.
#[derive(Clone, Debug, Default)]
pub struct RawCall {
    pub name: String,
    pub arguments: String,
}

/// Strict chat templates need roles to alternate, so a user's text joins the message before it where it can.
fn alternating(messages: &[Message]) -> Vec<Message> {
    let mut joined: Vec<Message> = Vec::with_capacity(messages.len());
    for message in messages {
        match (joined.last_mut(), message) {
            (Some(Message::User { text } | Message::Tool { text, .. }), Message::User { text: more }) => {
                text.extend(["\n\n", more])
            }
            _ => joined.push(message.clone()),
        }
    }
    joined
}

fn text_at<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

fn count_at(value: &Value, pointer: &str) -> Option<u64> {
    value.pointer(pointer)?.as_u64()
}

fn list_at<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    value.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
