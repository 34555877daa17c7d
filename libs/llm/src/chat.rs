//! One chat request, who is asked, and the reply, in no provider's form.

use crate::profile::ModelProfile;
use crate::thought::without_thinking;
use serde_json::{Map, Value};
use smallcode_protocol::{attempt::Message, event::Usage, redact};
use std::{fmt, time::Duration};

/// Where variation starts for a model whose own temperature is not known.
const ASSUMED_TEMPERATURE: f64 = 0.6;
/// A reply with fewer tokens than this has no room for thought.
const LEAST_OUTPUT_TO_THINK: usize = 2048;

/// How much a model may think before it replies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Thought {
    /// Half of a long reply, and nothing of a short one.
    #[default]
    Usual,
    /// The same, up to this many tokens.
    AtMost(usize),
    /// This many tokens, which the reply's limit includes.
    Of(usize),
    Off,
}

/// How a model is asked to act, from the most to the least demanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CallFormat {
    Native,
    Schema,
    Blocks,
}

impl CallFormat {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn lower(self) -> Option<Self> {
        match self {
            Self::Native => Some(Self::Schema),
            Self::Schema => Some(Self::Blocks),
            Self::Blocks => None,
        }
    }
}

/// The protocol that a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Api {
    #[strum(serialize = "openai_compat")]
    Compatible,
    /// Ollama's own API, because its `/v1` silently drops history that does not fit.
    Ollama,
    Anthropic,
    OpenAi,
    DeepSeek,
}

impl Api {
    pub fn provider(self) -> &'static str {
        self.into()
    }

    pub(crate) fn is_cloud(self) -> bool {
        !matches!(self, Self::Compatible | Self::Ollama)
    }
}

/// An API key. Only the HTTP layer can read it, and redaction knows it from the moment it is made.
#[derive(Clone)]
pub struct Key(pub(crate) String);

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
    pub format: CallFormat,
}

/// One request to a model.
#[derive(Clone, Debug, Default)]
pub struct Chat {
    pub(crate) prompt: String,
    /// What the server is told that this is, where the prompt's name says too little.
    pub label: Option<&'static str>,

    pub system: String,
    pub messages: Vec<Message>,
    pub(crate) tools: bool,
    pub(crate) schema: Option<Value>,
    /// The words with which the reply is begun, and the texts at which it ends.
    pub(crate) begun: Option<(String, Vec<String>)>,
    pub max_output: usize,
    /// `None` leaves it to the server.
    pub temperature: Option<f64>,
    pub seed: Option<u32>,
    pub timeout: Option<Duration>,

    pub thought: Thought,
    /// The tokens after which we break a thought off.
    pub(crate) thought_cap: Option<usize>,
    pub(crate) profile: ModelProfile,
    /// The request's fields about thinking.
    pub(crate) thinking: Map<String, Value>,
}

impl Chat {
    /// An empty request for the prompt of this name.
    pub fn for_prompt(name: &str) -> Self {
        Self {
            prompt: name.into(),
            ..Self::default()
        }
    }

    pub fn prompt(&self) -> &str {
        &self.prompt
    }

    /// Sends the tools along.
    pub fn offer_tools(&mut self) {
        self.tools = true;
    }

    /// Constrains the reply to a JSON Schema.
    pub fn constrain(&mut self, schema: Value) {
        self.schema = Some(schema);
    }

    /// Begins the model's reply for it. Not every server goes on from there; some answer afresh.
    pub fn begin_reply(&mut self, words: &str, stops: Vec<String>) {
        // Ollama trims white space, and the model would then write it again.
        self.begun = Some((words.trim_end().into(), stops));
    }

    /// Changes the temperature, so that replies differ. One that stays as it was is still left to the server.
    pub fn vary_temperature(&mut self, change: impl FnOnce(f64) -> f64) {
        let own = self.temperature.unwrap_or(ASSUMED_TEMPERATURE);
        let changed = change(own);
        if changed != own {
            self.temperature = Some(changed);
        }
    }

    /// Limits thinking as this server allows. `overruns` counts the replies that have ended inside their thought.
    pub fn adapt_to(&mut self, profile: ModelProfile, window: usize, overruns: u32) {
        let usual = (self.max_output >= LEAST_OUTPUT_TO_THINK).then_some(self.max_output / 2);
        let thought = match self.thought {
            _ if self.begun.is_some() => None,
            Thought::Usual => usual,
            Thought::AtMost(most) => usual.map(|usual| usual.min(most)),
            Thought::Of(tokens) => Some(tokens),
            Thought::Off => None,
        };
        let limit = profile.thinking_limit(thought, self.begun.is_some(), overruns);
        self.thought_cap = limit.cap;
        if limit.extra_tokens > 0 {
            let free = window.saturating_sub(self.tokens() + self.max_output);
            self.max_output += limit.extra_tokens.min(free);
        }
        self.thinking = limit.fields;
        self.profile = profile;
    }

    /// Asks a cloud model for this much reasoning.
    pub fn set_effort(&mut self, effort: &str) {
        self.thinking
            .insert("reasoning_effort".into(), effort.into());
    }

    /// A cautious estimate of the request's tokens: code runs to about 3.3 bytes a token.
    pub fn tokens(&self) -> usize {
        let tools = if self.tools {
            crate::tools::openai().to_string().len()
        } else {
            0
        };
        let begun = self.begun.as_ref().map_or(0, |(words, _)| words.len());
        (self.system.len() + tools + begun) / 3 + self.messages.iter().map(tokens_of).sum::<usize>()
    }
}

fn tokens_of(message: &Message) -> usize {
    // Digits are often a token each, and so is each character outside ASCII.
    let weigh = |text: &str| {
        text.len()
            + text
                .bytes()
                .filter(|byte| byte.is_ascii_digit() || *byte == b'\n')
                .count()
                * 3
                / 2
    };
    let bytes = match message {
        Message::User { text } | Message::Tool { text, .. } => weigh(text),
        Message::Assistant {
            text,
            calls,
            thinking,
        } => {
            let thought = |block: &Value| {
                weigh(
                    block
                        .as_str()
                        .or(block["thinking"].as_str())
                        .unwrap_or_default(),
                )
            };
            weigh(text)
                + thinking.iter().map(thought).sum::<usize>()
                + calls
                    .iter()
                    .map(|call| 90 + weigh(&serde_json::json!(call.arguments).to_string()))
                    .sum::<usize>()
        }
    };
    bytes / 3 + 12
}

/// A model's answer to one request.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub(crate) reasoning: String,
    pub calls: Vec<RawCall>,
    /// Anthropic's signed thinking blocks, or any other model's reasoning as one string.
    pub thinking: Vec<Value>,
    pub finish: Option<String>,
    pub usage: Usage,
    /// How long the server worked on it.
    pub took: Duration,
    /// The part of that in which it read the prompt.
    pub reading: Duration,
    pub(crate) id: Option<String>,
    pub(crate) model: Option<String>,
}

impl Reply {
    /// Whether a token limit ended it.
    pub fn is_cut(&self) -> bool {
        matches!(
            self.finish.as_deref(),
            Some("length" | "max_tokens" | "model_context_window_exceeded")
        )
    }

    /// Whether it has thought, and said nothing.
    pub fn is_only_thought(&self) -> bool {
        let has_thought =
            !self.reasoning.is_empty() || self.text.trim_start().starts_with("<think>");
        has_thought && self.calls.is_empty() && without_thinking(&self.text).trim().is_empty()
    }

    /// Whether a token limit ended it before its thought was over.
    pub fn is_cut_in_thought(&self) -> bool {
        self.is_cut() && self.is_only_thought()
    }
}

/// A structured call as the server sent it; its arguments may be anything.
#[derive(Clone, Debug, Default)]
pub struct RawCall {
    pub name: String,
    pub arguments: String,
}

/// Strict chat templates need roles to alternate, so a user's text joins the message before it where it can.
pub(crate) fn alternating(messages: &[Message]) -> Vec<Message> {
    let mut joined: Vec<Message> = Vec::with_capacity(messages.len());
    for message in messages {
        match (joined.last_mut(), message) {
            (
                Some(Message::User { text } | Message::Tool { text, .. }),
                Message::User { text: more },
            ) => text.extend(["\n\n", more]),
            _ => joined.push(message.clone()),
        }
    }
    joined
}
