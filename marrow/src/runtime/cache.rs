//! Remembers valid replies for their time to live, and joins identical calls that are in flight.

use super::arguments::{Arguments, argument};
use crate::program;
use dashmap::DashMap;
use serde_json::{Value, json};
use smallcode_llm::CallError;
use smallcode_protocol::naming::digest;
use std::sync::Arc;
use tokio::{sync::Mutex, time::Instant};

const CAPACITY: usize = 4096;

/// The value and when it expires. Whoever holds the lock is asking, and the others wait for the answer.
type Entry = Arc<Mutex<Option<(Value, Instant)>>>;

/// Replies that are kept for prompts with a `cache`.
#[derive(Default)]
pub(super) struct Cache {
    entries: DashMap<String, Entry>,
}

impl Cache {
    pub(super) async fn get_or_ask(
        &self,
        prompt: &str,
        rule: &program::Cache,
        arguments: &Arguments<'_>,
        asking: impl Future<Output = Result<Value, CallError>>,
    ) -> Result<Value, CallError> {
        if self.entries.len() >= CAPACITY {
            self.entries.retain(|_, entry| Arc::strong_count(entry) > 1);
        }
        let values: Vec<_> = rule
            .key
            .iter()
            .map(|name| argument(arguments, name))
            .collect();
        let entry = self
            .entries
            .entry(digest(json!([prompt, values]).to_string()))
            .or_default()
            .clone();
        let mut entry = entry.lock().await;
        match &*entry {
            Some((value, expires)) if Instant::now() < *expires => Ok(value.clone()),
            _ => asking
                .await
                .inspect(|value| *entry = Some((value.clone(), Instant::now() + rule.ttl))),
        }
    }
}
