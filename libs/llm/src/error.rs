//! The ways in which a model call fails, sorted by what should happen next.

use crate::json::text_at;
use serde_json::Value;
use smallcode_protocol::{redact::redact, text::one_line};
use std::time::Duration;

/// Phrases in servers' errors, in lower case.
const OVERFLOW: &[&str] = &[
    "context size",
    "context length",
    "context_length",
    "context window",
    "prompt is too long",
    "trying to keep the first",
];
const SPENT: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "usage limits",
];
const NO_TOOLS: &[&str] = &[
    "does not support tools",
    "enable-auto-tool-choice",
    "requires --jinja",
];
const NO_SUCH_MODEL: &[&str] = &[
    "not found",
    "not_found",
    "not exist",
    "invalid model",
    "no router",
    "could not find",
];
const CANNOT_LOAD: &[&str] = &[
    "failed to load",
    "error loading model",
    "unable to load",
    "process has terminated",
    "requires more system memory",
    "unable to start process",
];
/// llama-server's words, and those of Ollama's parsers for each family of models.
const BAD_CALL: &[&str] = &[
    "does not match the expected",
    "failed to parse",
    "tool call",
    "function name",
    "xml syntax error",
    "unexpected end of json",
    "invalid character",
    "arg_key",
    "tool '",
    "is not declared",
    "required argument",
    "invalid argument: ",
];
pub const KEY_REMEDY: &str =
    "for a server of your own, set SMALLCODE_API_KEY, or `api_key` in smallcode.marrow";
const SHARED_WINDOW: &str =
    "its slots share one window, which is full; `-np` gives each slot its own";

/// Why a model call failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    /// The request never reached a model.
    #[error("{0}")]
    Unreachable(String),
    /// It arrived, and no whole reply came back.
    #[error("{0}")]
    Broken(String),
    /// Loading, overloaded or rate-limited.
    #[error("{why}")]
    Busy {
        why: String,
        retry_after: Option<Duration>,
    },
    /// A wrong key or model name, which only the user can mend.
    #[error("{0}")]
    Refused(String),
    /// The server will not take this particular request.
    #[error("{0}")]
    Rejected(String),
    #[error("the request does not fit the model's context window")]
    Overflow,
    #[error("the model's template takes no tools")]
    NoTools,
    #[error("the model did not finish in time")]
    TimedOut { had_begun: bool },
    /// A token budget or a provider's credit is used up.
    #[error("{0}")]
    Spent(String),
    /// The model's own mistake, such as a call that the server cannot parse.
    #[error("the reply cannot be used: {0}")]
    Invalid(String),
    /// No server that could answer came back in time.
    #[error("{0}")]
    Away(String),
    #[error("the model pool was restarted")]
    Interrupted,
}

impl CallError {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::Broken(_) => "broken",
            Self::Busy { .. } => "busy",
            Self::Refused(_) => "refused",
            Self::Rejected(_) => "rejected",
            Self::Overflow => "overflow",
            Self::NoTools => "no_tools",
            Self::TimedOut { .. } => "timeout",
            Self::Spent(_) => "spent",
            Self::Invalid(_) => "invalid",
            Self::Away(_) => "away",
            Self::Interrupted => "interrupted",
        }
    }

    /// Whether requests that ran side by side have filled a window that they share.
    pub fn is_shared_window(&self) -> bool {
        matches!(self, Self::Busy { why, .. } if why == SHARED_WINDOW)
    }

    /// `is_confirmed` says that the model's name and address are known to be right.
    pub(crate) fn from_status(
        status: u16,
        retry_after: Option<Duration>,
        body: &str,
        is_confirmed: bool,
    ) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = ["/error/message", "/error", "/message", "/detail"]
            .iter()
            .map(|at| text_at(&json, at))
            .find(|message| !message.is_empty());
        let message = one_line(&redact(message.unwrap_or(body)), 300);
        let why = format!("HTTP {status}: {message}");
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let lacks_model = says(&["model"]) && says(NO_SUCH_MODEL);
        match status {
            402 => Self::Spent(why),
            400 | 429 if says(SPENT) => Self::Spent(why),
            401 | 403 => Self::Refused(format!("the key was refused ({why}); {KEY_REMEDY}")),
            // A proxy answers so while its backend is away, and mlx-lm to any exception.
            404 if is_confirmed && !lacks_model => Self::Broken(why),
            404 => Self::Refused(why),
            413 => Self::Overflow,
            // First, because these errors quote the model's own words.
            500 if says(&["error parsing tool call", "failed to parse input"]) => {
                Self::Invalid(message)
            }
            500 if says(&["context size has been exceeded"]) => Self::Busy {
                why: SHARED_WINDOW.into(),
                retry_after,
            },
            400 | 500 | 502 if says(CANNOT_LOAD) => Self::Unreachable(why),
            400 | 422 if says(OVERFLOW) => Self::Overflow,
            400 | 500 if says(NO_TOOLS) => Self::NoTools,
            400 if lacks_model => Self::Refused(why),
            500 if says(BAD_CALL) => Self::Invalid(message),
            429 | 503 | 529 => Self::Busy { why, retry_after },
            408 | 409 | 500.. => Self::Broken(why),
            _ => Self::Rejected(why),
        }
    }
}
