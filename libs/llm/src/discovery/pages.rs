//! Reads a server's JSON pages.

use crate::{CallError, Key, address::root, http};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use std::time::Duration;

pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// The server that is being asked.
pub(super) struct Pages<'a> {
    pub(super) base: &'a str,
    pub(super) key: Option<&'a Key>,
    pub(super) patience: Duration,
}

impl Pages<'_> {
    /// A JSON page, or null where this kind of server has none.
    pub(super) async fn at(&self, url: &str, post: Option<Value>) -> Result<Value, CallError> {
        let request = http::request(
            if post.is_some() {
                Method::POST
            } else {
                Method::GET
            },
            url,
            self.key,
        )?;
        let request = post
            .iter()
            .fold(request, |request, body| request.json(body));
        let response = http::respond(request, self.patience).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(Value::Null);
        }
        match http::successful(response, self.patience, false).await {
            Ok(response) => {
                let body = http::whole_body(response, self.patience).await?;
                Ok(serde_json::from_str(&body).unwrap_or_default())
            }
            Err(CallError::Rejected(_)) => Ok(Value::Null),
            Err(failure) => Err(failure),
        }
    }

    /// A page beside `/v1`.
    pub(super) async fn own(&self, path: &str, post: Option<Value>) -> Result<Value, CallError> {
        self.at(&format!("{}{path}", root(self.base)), post).await
    }

    /// A page that only some servers have. Others answer in any way at all, and that says no more than a 404.
    pub(super) async fn optional(&self, path: &str, post: Option<Value>) -> Value {
        self.own(path, post).await.unwrap_or_default()
    }
}
