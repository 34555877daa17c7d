//! One chat request, from its body to the end of its stream.

use crate::decoder::{Decoder, Line};
use crate::http::{MAX_BODY_BYTES, next_chunk, request, respond, successful};
use crate::providers::{anthropic, ollama, openai};
use crate::{Api, CallError, Chat, Endpoint, Key, Reply, address::root};
use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;
use smallcode_blocking::awake::{Instant, timeout};
use std::time::Duration;

/// Ollama sends nothing while a tool call is written, so it may be silent this many times as long.
const OLLAMA_CALL_SILENCE: u32 = 4;
/// A server is silent while it reads, so it gets the limit on silence for each so many tokens of a prompt.
const TOKENS_READ_IN_SILENCE: usize = 3000;
/// A connection is reused only if its body has been read to the end.
const END_OF_BODY: Duration = Duration::from_millis(50);

pub(crate) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
    let mut body = match endpoint.api {
        Api::Ollama => ollama::body(endpoint, chat),
        Api::Anthropic => anthropic::body(endpoint, chat),
        _ => openai::body(endpoint, chat),
    };
    for (name, value) in &chat.thinking {
        body[name] = value.clone();
    }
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

fn post(endpoint: &Endpoint) -> Result<RequestBuilder, CallError> {
    let base = &endpoint.base;
    let key = endpoint.key.as_ref();
    match endpoint.api {
        Api::Ollama => request(Method::POST, &format!("{}/api/chat", root(base)), key),
        Api::Anthropic => Ok(
            request(Method::POST, &format!("{}/v1/messages", root(base)), None)?
                .header("x-api-key", key.map_or("", |Key(key)| key))
                .header("anthropic-version", "2023-06-01"),
        ),
        _ => request(Method::POST, &format!("{base}/chat/completions"), key),
    }
}

/// `silence` is how long the server may make no progress. Keep-alives are none.
pub async fn exchange(
    endpoint: &Endpoint,
    chat: &Chat,
    headers: &[(&str, String)],
    silence: Duration,
    first_chunk: &mut Option<Instant>,
) -> Result<Reply, CallError> {
    let writes_unseen = endpoint.api == Api::Ollama && chat.tools;
    let silence = if writes_unseen {
        silence.saturating_mul(OLLAMA_CALL_SILENCE)
    } else {
        silence
    };
    let input = chat.tokens();
    let reading = silence.mul_f64((input as f64 / TOKENS_READ_IN_SILENCE as f64).max(1.0));
    let silent = |limit: Duration| {
        let silence = humantime::format_duration(Duration::from_millis(limit.as_millis() as u64));
        CallError::Broken(format!(
            "silent for {silence}; SMALLCODE_MODEL_TIMEOUT sets that limit"
        ))
    };
    let request = headers
        .iter()
        .fold(post(endpoint)?, |request, (name, value)| {
            request.header(*name, value)
        });
    let response = timeout(
        reading,
        respond(request.json(&body(endpoint, chat)), Duration::MAX),
    )
    .await
    .map_err(|_| silent(reading))??;
    let response = successful(response, silence, chat.profile.is_confirmed).await?;
    let mut stream = Stream {
        response,
        decoder: Decoder::new(endpoint.api),
        pending: Vec::new(),
        total: 0,
    };
    loop {
        let limit = if stream.decoder.has_begun() {
            silence
        } else {
            reading
        };
        let line = timeout(limit, stream.advance())
            .await
            .map_err(|_| silent(limit))
            .flatten();
        if line.is_ok() && stream.decoder.has_begun() {
            first_chunk.get_or_insert_with(Instant::now);
        }
        if let Some(cap) = chat.thought_cap
            && stream.decoder.break_off_thought(cap, input)
        {
            // Closing the connection stops the model.
            return stream.decoder.finish();
        }
        match line {
            Ok(Line::End) => break,
            Ok(_) => {}
            Err(CallError::Broken(_)) if stream.decoder.has_finished() => break,
            Err(failure) => return Err(failure),
        }
    }
    // The reply is whole, whatever becomes of its connection.
    drop(timeout(END_OF_BODY, stream.response.bytes()).await);
    stream.decoder.finish()
}

/// A response that is being read.
struct Stream {
    response: Response,
    decoder: Decoder,
    /// The start of a line.
    pending: Vec<u8>,
    total: usize,
}

impl Stream {
    /// Reads up to the next progress, or the end.
    async fn advance(&mut self) -> Result<Line, CallError> {
        loop {
            let old = self.pending.len();
            let added = next_chunk(&mut self.response, Duration::MAX, &mut self.pending).await?;
            self.total += added;
            if self.total > MAX_BODY_BYTES {
                return Err(CallError::Broken(
                    "the reply is larger than the limit of 64 MiB".into(),
                ));
            }
            let last_break = self.pending[old..].iter().rposition(|byte| *byte == b'\n');
            let (whole, mut most) = match added {
                0 => (old, Line::End),
                _ => (last_break.map_or(0, |at| old + at + 1), Line::KeepAlive),
            };
            for line in String::from_utf8_lossy(&self.pending[..whole]).lines() {
                most = most.max(self.decoder.line(line)?);
            }
            self.pending.drain(..whole);
            if most > Line::KeepAlive {
                return Ok(most);
            }
        }
    }
}
