//! One chat request, from its body to the end of its stream.

use crate::http::{MAX_BODY_BYTES, next_chunk, request, send};
use crate::providers::{anthropic, ollama, openai};
use crate::{Api, CallError, Chat, Endpoint, Key, Reply, address::root, json::count_at};
use reqwest::Method;
use serde_json::Value;
use std::time::{Duration, Instant};

/// Builds a reply from server-sent events, JSON lines, or one JSON body.
pub(crate) struct Decoder {
    api: Api,
    reply: Reply,
    /// Lines that were no event, in case the server ignored `stream`.
    unstreamed: String,
}

impl Decoder {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, reply: Reply::default(), unstreamed: String::new() }
    }

    pub(crate) fn line(&mut self, line: &str) -> Result<(), CallError> {
        if let Some(error) = line.strip_prefix("error:") {
            let error = serde_json::from_str(error).unwrap_or_else(|_| Value::from(error.trim()));
            return self.event(&serde_json::json!({"error": error.get("error").unwrap_or(&error)}));
        }
        let data = line.strip_prefix("data:").or((self.api == Api::Ollama).then_some(line));
        match data.map(str::trim) {
            Some("" | "[DONE]") => Ok(()),
            Some(data) => self.event(
                &serde_json::from_str(data).map_err(|_| CallError::Broken("the stream held broken JSON".into()))?,
            ),
            None if line.starts_with(':') => Ok(()),
            None => {
                self.unstreamed.push_str(line);
                Ok(())
            }
        }
    }

    fn event(&mut self, event: &Value) -> Result<(), CallError> {
        if event.get("error").is_some_and(|error| !error.is_null()) {
            let status = count_at(event, "/error/code").filter(|code| *code == 400).unwrap_or(500);
            return Err(CallError::from_status(status as u16, None, &event.to_string()));
        }
        match self.api {
            Api::Ollama => ollama::absorb(event, &mut self.reply),
            Api::Anthropic => anthropic::absorb(event, &mut self.reply),
            _ => openai::absorb(event, &mut self.reply),
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Reply, CallError> {
        if let Ok(whole) = serde_json::from_str(&self.unstreamed) {
            self.event(&whole)?;
        }
        if self.api == Api::DeepSeek {
            self.reply.thinking = vec![self.reply.reasoning.as_str().into()];
        }
        // A killed Ollama runner ends its stream cleanly; only the missing reason gives it away.
        self.reply
            .finish
            .is_some()
            .then_some(self.reply)
            .ok_or(CallError::Broken("the reply ended without a finish reason".into()))
    }
}

pub(crate) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
    let mut body = match endpoint.api {
        Api::Ollama => ollama::body(endpoint, chat),
        Api::Anthropic => anthropic::body(endpoint, chat),
        _ => openai::body(endpoint, chat),
    };
    if endpoint.api.is_cloud() {
        redact_unsigned(&mut body["messages"]);
    }
    body
}

/// A signed thinking block must go back untouched, and it came from there.
fn redact_unsigned(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(redact_unsigned),
        Value::Object(fields) if fields.get("type").is_some_and(|kind| kind == "thinking") => {}
        Value::Object(fields) => fields.values_mut().for_each(redact_unsigned),
        text => smallcode_protocol::redact::redact_within(text),
    }
}

/// `silence` is how long the server may send nothing.
pub async fn exchange(
    endpoint: &Endpoint,
    chat: &Chat,
    headers: &[(&str, String)],
    silence: Duration,
    first_chunk: &mut Option<Instant>,
) -> Result<Reply, CallError> {
    let (base, key) = (&endpoint.base, endpoint.key.as_ref());
    let request = match endpoint.api {
        Api::Ollama => request(Method::POST, &format!("{}/api/chat", root(base)), key)?,
        Api::Anthropic => request(Method::POST, &format!("{}/v1/messages", root(base)), None)?
            .header("x-api-key", key.map_or("", |Key(key)| key))
            .header("anthropic-version", "2023-06-01"),
        _ => request(Method::POST, &format!("{base}/chat/completions"), key)?,
    };
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
    let mut response = send(request.json(&body(endpoint, chat)), silence).await?;
    let mut decoder = Decoder::new(endpoint.api);
    let mut pending = Vec::new();
    let mut total = 0;
    loop {
        let added = next_chunk(&mut response, silence, &mut pending).await?;
        first_chunk.get_or_insert_with(Instant::now);
        total += added;
        if total > MAX_BODY_BYTES {
            return Err(CallError::Broken("the reply is larger than the limit of 64 MiB".into()));
        }
        let old = pending.len() - added;
        let whole = if added == 0 {
            old
        } else {
            pending[old..].iter().rposition(|byte| *byte == b'\n').map_or(0, |at| old + at + 1)
        };
        String::from_utf8_lossy(&pending[..whole]).lines().try_for_each(|line| decoder.line(line))?;
        pending.drain(..whole);
        if added == 0 {
            return decoder.finish();
        }
    }
}
