//! One streamed request, with a deadline on every wait.

use super::{Api, Chat, Endpoint, Failure, Key, Reply, address::root, anthropic, ollama, openai};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::Value;
use std::{sync::OnceLock, time::Duration, time::Instant};
use tokio::time::timeout;

const MAX_BODY_BYTES: usize = 64 << 20;

pub(super) fn request(method: Method, url: &str, key: Option<&Key>) -> Result<RequestBuilder, Failure> {
    static PLAIN: OnceLock<Result<Client, String>> = OnceLock::new();
    static SECURE: OnceLock<Result<Client, String>> = OnceLock::new();
    let secure = url.starts_with("https:");
    let client = if secure { &SECURE } else { &PLAIN }.get_or_init(|| {
        // A redirect or a proxy could carry code and keys to a host that the user never named.
        let builder =
            Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(Duration::from_secs(10));
        // llama-server closes a connection that it offered to keep, and reusing it then looks like a failure.
        let builder = builder.pool_max_idle_per_host(0);
        // Loading the system's certificates costs more than a whole small run.
        let builder = if secure { builder } else { builder.no_proxy().tls_certs_only([]) };
        builder.build().map_err(|error| cause(&error))
    });
    let builder =
        client.as_ref().map_err(|why| Failure::Refused(format!("HTTP cannot be set up: {why}")))?.request(method, url);
    Ok(match key {
        Some(Key(key)) => builder.bearer_auth(key),
        None => builder,
    })
}

fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

fn transport(error: reqwest::Error) -> Failure {
    match cause(&error) {
        why if error.is_builder() => Failure::Refused(format!("the request cannot be formed; check the key: {why}")),
        why if error.is_connect() => Failure::Unreachable(why),
        why => Failure::Broken(why),
    }
}

fn silent(silence: Duration) -> Failure {
    Failure::Broken(format!("silent for {}", humantime::format_duration(silence)))
}

async fn next_chunk(response: &mut Response, silence: Duration, into: &mut Vec<u8>) -> Result<usize, Failure> {
    let chunk = timeout(silence, response.chunk()).await.map_err(|_| silent(silence))?.map_err(transport)?;
    into.extend(chunk.iter().flatten());
    Ok(chunk.map_or(0, |chunk| chunk.len()))
}

pub(super) async fn whole_body(mut response: Response, silence: Duration) -> Result<String, Failure> {
    let mut body = Vec::new();
    while body.len() < MAX_BODY_BYTES && next_chunk(&mut response, silence, &mut body).await? > 0 {}
    Ok(String::from_utf8_lossy(&body).into_owned())
}

/// Sends a request, and turns every status but success into a failure.
pub(super) async fn send(request: RequestBuilder, silence: Duration) -> Result<Response, Failure> {
    let response = timeout(silence, request.send()).await.map_err(|_| silent(silence))?.map_err(transport)?;
    if response.status().is_success() {
        return Ok(response);
    }
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let pause = retry_after(header("retry-after-ms"), header("retry-after"));
    let status = response.status().as_u16();
    Err(Failure::from_status(status, pause, &whole_body(response, silence).await.unwrap_or_else(|cut| cut.to_string())))
}

fn retry_after(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let date = |text| {
        Some(
            jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(text)
                .ok()?
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64(),
        )
    };
    let seconds = milliseconds.and_then(|text| text.parse::<f64>().ok()).map(|milliseconds| milliseconds / 1000.0);
    let seconds = seconds.or_else(|| seconds_or_date.and_then(|text| text.parse().ok().or_else(|| date(text))))?;
    Duration::try_from_secs_f64(seconds.min(86_400.0)).ok()
}

/// Builds a reply from server-sent events, JSON lines, or one JSON body.
pub(super) struct Decoder {
    api: Api,
    reply: Reply,
    /// Lines that were no event, in case the server ignored `stream`.
    unstreamed: String,
}

impl Decoder {
    pub(super) fn new(api: Api) -> Self {
        Self { api, reply: Reply::default(), unstreamed: String::new() }
    }

    pub(super) fn line(&mut self, line: &str) -> Result<(), Failure> {
        if let Some(error) = line.strip_prefix("error:") {
            let error = serde_json::from_str(error).unwrap_or_else(|_| Value::from(error.trim()));
            return self.event(&serde_json::json!({"error": error.get("error").unwrap_or(&error)}));
        }
        let data = line.strip_prefix("data:").or((self.api == Api::Ollama).then_some(line));
        match data.map(str::trim) {
            Some("" | "[DONE]") => Ok(()),
            Some(data) => self
                .event(&serde_json::from_str(data).map_err(|_| Failure::Broken("the stream held broken JSON".into()))?),
            None if line.starts_with(':') => Ok(()),
            None => {
                self.unstreamed.push_str(line);
                Ok(())
            }
        }
    }

    fn event(&mut self, event: &Value) -> Result<(), Failure> {
        if event.get("error").is_some_and(|error| !error.is_null()) {
            let status = super::count_at(event, "/error/code").filter(|code| *code == 400).unwrap_or(500);
            return Err(Failure::from_status(status as u16, None, &event.to_string()));
        }
        match self.api {
            Api::Ollama => ollama::absorb(event, &mut self.reply),
            Api::Anthropic => anthropic::absorb(event, &mut self.reply),
            _ => openai::absorb(event, &mut self.reply),
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Reply, Failure> {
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
            .ok_or(Failure::Broken("the reply ended without a finish reason".into()))
    }
}

pub(super) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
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

pub(crate) async fn exchange(
    endpoint: &Endpoint,
    chat: &Chat,
    headers: &[(&str, String)],
    silence: Duration,
    first_chunk: &mut Option<Instant>,
) -> Result<Reply, Failure> {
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
    let (mut decoder, mut pending, mut total) = (Decoder::new(endpoint.api), Vec::new(), 0);
    loop {
        let added = next_chunk(&mut response, silence, &mut pending).await?;
        first_chunk.get_or_insert_with(Instant::now);
        total += added;
        if total > MAX_BODY_BYTES {
            return Err(Failure::Broken("the reply is larger than the limit of 64 MiB".into()));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_every_form() {
        assert_eq!(retry_after(Some("1500"), Some("9")), Some(Duration::from_millis(1500)));
        assert_eq!(retry_after(None, Some("2")), Some(Duration::from_secs(2)));
        assert_eq!(retry_after(None, Some("Fri, 01 Jan 2100 00:00:00 GMT")), Some(Duration::from_secs(86_400)));
        assert_eq!(retry_after(None, Some("soon")), None);
    }
}
