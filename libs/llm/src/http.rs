//! HTTP requests, with a deadline on every wait.

use crate::{CallError, Key};
use reqwest::{Client, Method, RequestBuilder, Response};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use tokio::time::timeout;

pub(crate) const MAX_BODY_BYTES: usize = 64 << 20;
/// llama-server and uvicorn close an idle connection after five seconds.
const PLAIN_IDLE: Duration = Duration::from_secs(4);
const SECURE_IDLE: Duration = Duration::from_secs(60);
/// A connection that fails sooner than this had been closed before we reused it.
const STALE_WITHIN: Duration = Duration::from_millis(500);
const STALE_RETRIES: usize = 2;

pub(crate) fn request(
    method: Method,
    url: &str,
    key: Option<&Key>,
) -> Result<RequestBuilder, CallError> {
    static PLAIN: OnceLock<Result<Client, String>> = OnceLock::new();
    static SECURE: OnceLock<Result<Client, String>> = OnceLock::new();
    let secure = url.starts_with("https:");
    let client = if secure { &SECURE } else { &PLAIN }.get_or_init(|| {
        // A redirect or a proxy could carry code and keys to a host that the user never named.
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        let builder = builder.pool_idle_timeout(if secure { SECURE_IDLE } else { PLAIN_IDLE });
        // Loading the system's certificates costs more than a whole small run.
        let builder = if secure {
            builder
        } else {
            builder.no_proxy().tls_certs_only([])
        };
        builder.build().map_err(|error| cause(&error))
    });
    let builder = client
        .as_ref()
        .map_err(|why| CallError::Refused(format!("HTTP cannot be set up: {why}")))?
        .request(method, url);
    Ok(match key {
        Some(Key(key)) => builder.bearer_auth(key),
        None => builder,
    })
}

fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

fn transport(error: reqwest::Error) -> CallError {
    match cause(&error) {
        why if error.is_builder() => CallError::Refused(format!(
            "the request cannot be formed; check the key: {why}"
        )),
        why if error.is_connect() => CallError::Unreachable(why),
        why => CallError::Broken(why),
    }
}

fn silent(silence: Duration) -> CallError {
    CallError::Broken(format!(
        "silent for {}",
        humantime::format_duration(silence)
    ))
}

pub(crate) async fn next_chunk(
    response: &mut Response,
    silence: Duration,
    into: &mut Vec<u8>,
) -> Result<usize, CallError> {
    let chunk = timeout(silence, response.chunk())
        .await
        .map_err(|_| silent(silence))?
        .map_err(transport)?;
    into.extend(chunk.iter().flatten());
    Ok(chunk.map_or(0, |chunk| chunk.len()))
}

pub(crate) async fn whole_body(
    mut response: Response,
    silence: Duration,
) -> Result<String, CallError> {
    let mut body = Vec::new();
    while body.len() < MAX_BODY_BYTES && next_chunk(&mut response, silence, &mut body).await? > 0 {}
    Ok(String::from_utf8_lossy(&body).into_owned())
}

pub(crate) async fn respond(
    request: RequestBuilder,
    silence: Duration,
) -> Result<Response, CallError> {
    for copy in std::iter::from_fn(|| request.try_clone()).take(STALE_RETRIES) {
        let started = Instant::now();
        match timeout(silence, copy.send())
            .await
            .map_err(|_| silent(silence))?
        {
            Err(error)
                if error.is_request()
                    && !error.is_connect()
                    && started.elapsed() < STALE_WITHIN => {}
            sent => return sent.map_err(transport),
        }
    }
    timeout(silence, request.send())
        .await
        .map_err(|_| silent(silence))?
        .map_err(transport)
}

/// Turns every status but success into a failure.
pub(crate) async fn successful(
    response: Response,
    silence: Duration,
    is_confirmed: bool,
) -> Result<Response, CallError> {
    if response.status().is_success() {
        return Ok(response);
    }
    let header = |name| {
        response
            .headers()
            .get(name)
            .and_then(|value| value.to_str().ok())
    };
    let pause = retry_after(header("retry-after-ms"), header("retry-after"));
    let status = response.status().as_u16();
    let body = whole_body(response, silence)
        .await
        .unwrap_or_else(|cut| cut.to_string());
    Err(CallError::from_status(status, pause, &body, is_confirmed))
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
    let seconds = milliseconds
        .and_then(|text| text.parse::<f64>().ok())
        .map(|milliseconds| milliseconds / 1000.0);
    let seconds = seconds
        .or_else(|| seconds_or_date.and_then(|text| text.parse().ok().or_else(|| date(text))))?;
    Duration::try_from_secs_f64(seconds.min(86_400.0)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_read_in_every_form() {
        assert_eq!(
            retry_after(Some("1500"), Some("9")),
            Some(Duration::from_millis(1500))
        );
        assert_eq!(retry_after(None, Some("2")), Some(Duration::from_secs(2)));
        assert_eq!(
            retry_after(None, Some("Fri, 01 Jan 2100 00:00:00 GMT")),
            Some(Duration::from_secs(86_400))
        );
        assert_eq!(retry_after(None, Some("soon")), None);
    }
}
