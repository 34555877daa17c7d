//! The ways in which a model call fails, sorted by what should happen next.

use crate::json::text_at;
use serde_json::Value;
use smallcode_protocol::{redact::redact, text::one_line};
use std::time::Duration;

/// Why a model call failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CallError {
    /// The request never arrived.
    #[error("{0}")]
    Unreachable(String),
    /// It arrived, and no whole reply came back.
    #[error("{0}")]
    Broken(String),
    /// Loading, overloaded or rate-limited.
    #[error("{why}")]
    Busy { why: String, retry_after: Option<Duration> },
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

    pub(crate) fn from_status(status: u16, retry_after: Option<Duration>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = ["/error/message", "/error", "/message", "/detail"]
            .iter()
            .map(|at| text_at(&json, at))
            .find(|m| !m.is_empty());
        let why = format!("HTTP {status}: {}", one_line(&redact(message.unwrap_or(body)), 300));
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let overflow = [
            "context size",
            "context length",
            "context_length",
            "context window",
            "prompt is too long",
            "trying to keep the first",
        ];
        let spent = ["insufficient_quota", "credit_balance", "credit balance", "spend_limit", "usage limits"];
        match status {
            402 => Self::Spent(why),
            400 | 429 if says(&spent) => Self::Spent(why),
            401 | 403 => Self::Refused(format!(
                "the key was refused ({why}); for a server of your own, set SMALLCODE_API_KEY, or `api_key` in smallcode.marrow"
            )),
            404 => Self::Refused(why),
            413 => Self::Overflow,
            400 | 422 if says(&overflow) => Self::Overflow,
            400 | 500 if says(&["does not support tools", "enable-auto-tool-choice", "requires --jinja"]) => {
                Self::NoTools
            }
            400 if says(&["model"]) && says(&["not found", "not exist", "invalid model"]) => Self::Refused(why),
            429 | 503 | 529 => Self::Busy { why, retry_after },
            408 | 409 | 500.. => Self::Broken(why),
            _ => Self::Rejected(why),
        }
    }
}
