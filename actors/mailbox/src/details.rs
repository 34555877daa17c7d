//! Fields of an event that its released type has no place for.

use parking_lot::Mutex;
use serde_json::{Value, json};
use smallcode_protocol::event::{Event, Strategy};
use std::{collections::HashMap, sync::Arc};

/// What is known of running attempts, for the events that end them.
#[derive(Clone, Default)]
pub struct Details(Arc<Mutex<HashMap<(String, u32), Strategy>>>);

fn key(event: &Event) -> Option<(String, u32)> {
    let Event::AttemptEnded(ended) = event else { return None };
    Some((ended.task.clone(), ended.attempt))
}

impl Details {
    pub fn note_strategy(&self, task: &str, attempt: u32, strategy: Strategy) {
        self.0.lock().insert((task.into(), attempt), strategy);
    }

    /// Adds the event's further fields to its JSON object.
    pub fn add_to(&self, event: &Event, object: &mut Value) {
        if let Some(strategy) = key(event).and_then(|key| self.0.lock().get(&key).copied()) {
            object["strategy"] = json!(strategy);
        }
    }

    /// For the event's last reader.
    pub fn forget(&self, event: &Event) {
        if let Some(key) = key(event) {
            self.0.lock().remove(&key);
        }
    }
}
