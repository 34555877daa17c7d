//! Carries the fields that released messages and events have no place for.

use parking_lot::Mutex;
use smallcode_protocol::doubt::{Extra, Finding};
use smallcode_protocol::event::{Ending, Event, Strategy};
use std::{collections::HashMap, sync::Arc};

/// What is known of attempts under way, until the last event about each has been shown.
#[derive(Clone, Default)]
pub struct Details(Arc<Mutex<HashMap<(String, u32), Extra>>>);

impl Details {
    pub fn note_strategy(&self, task: &str, attempt: u32, strategy: Strategy) {
        self.0.lock().entry((task.into(), attempt)).or_default().strategy = Some(strategy);
    }

    pub fn note_findings(&self, task: &str, attempt: u32, findings: Vec<Finding>) {
        self.0.lock().entry((task.into(), attempt)).or_default().findings = findings;
    }

    pub fn findings(&self, task: &str, attempt: u32) -> Vec<Finding> {
        self.0.lock().get(&(task.into(), attempt)).map(|extra| extra.findings.clone()).unwrap_or_default()
    }

    /// The event's further fields.
    pub fn of(&self, event: &Event) -> Extra {
        let mut extra = Extra::default();
        match event {
            Event::AttemptEnded(ended) => {
                extra.strategy =
                    self.0.lock().get(&(ended.task.clone(), ended.attempt)).and_then(|known| known.strategy);
            }
            Event::Landed(landed) => extra.findings = self.findings(&landed.task, landed.attempt),
            _ => {}
        }
        extra
    }

    /// For the event's last reader.
    pub fn forget(&self, event: &Event) {
        let key = match event {
            Event::AttemptEnded(ended) if ended.ending != Ending::Passed => (ended.task.clone(), ended.attempt),
            Event::Landed(landed) => (landed.task.clone(), landed.attempt),
            Event::Bounced { task, attempt, uses_attempt: true, .. } => (task.clone(), *attempt),
            _ => return,
        };
        self.0.lock().remove(&key);
    }
}
