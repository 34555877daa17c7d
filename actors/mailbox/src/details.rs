//! Carries the fields that released messages and events have no place for.

use parking_lot::Mutex;
use smallcode_protocol::event::{Checked, Ending, Event, Strategy};
use smallcode_protocol::{doubt::Finding, extra::Extra};
use std::{collections::HashMap, sync::Arc};

/// What is known of events under way, until each has been shown.
#[derive(Clone, Default)]
pub struct Details(Arc<Mutex<HashMap<Subject, Extra>>>);

/// What further fields are about.
#[derive(PartialEq, Eq, Hash)]
enum Subject {
    /// A task, and the attempt's number.
    Attempt(String, u32),
    /// A task, and the reason that its event gives.
    Reopening(String, String),
    /// All that a `checked` event says.
    Check(String),
}

impl From<&Checked> for Subject {
    fn from(Checked { task, phase, command, exit_code, commit, seconds, .. }: &Checked) -> Self {
        Self::Check(format!("{task:?} {phase:?} {commit} {exit_code:?} {seconds} {command}"))
    }
}

impl Details {
    pub fn note_strategy(&self, task: &str, attempt: u32, strategy: Strategy) {
        self.0.lock().entry(Subject::Attempt(task.into(), attempt)).or_default().strategy = Some(strategy);
    }

    pub fn note_findings(&self, task: &str, attempt: u32, findings: Vec<Finding>) {
        self.0.lock().entry(Subject::Attempt(task.into(), attempt)).or_default().findings = findings;
    }

    /// Gives a `Reopened` event its further fields, before it is recorded.
    pub fn note_reopening(&self, event: &Event, extra: Extra) {
        if let Event::Reopened { task, reason, .. } = event {
            self.0.lock().insert(Subject::Reopening(task.clone(), reason.clone()), extra);
        }
    }

    /// Says where a command ran, before its event is recorded.
    pub fn note_node(&self, checked: &Checked, node: &str) {
        self.0.lock().entry(checked.into()).or_default().node = Some(node.into());
    }

    pub fn findings(&self, task: &str, attempt: u32) -> Vec<Finding> {
        self.about(&Subject::Attempt(task.into(), attempt)).findings
    }

    fn about(&self, subject: &Subject) -> Extra {
        self.0.lock().get(subject).cloned().unwrap_or_default()
    }

    /// The event's further fields.
    pub fn of(&self, event: &Event) -> Extra {
        let mut extra = Extra::default();
        match event {
            Event::AttemptEnded(ended) => {
                extra.strategy = self.about(&Subject::Attempt(ended.task.clone(), ended.attempt)).strategy;
            }
            Event::Landed(landed) => extra.findings = self.findings(&landed.task, landed.attempt),
            Event::Reopened { task, reason, .. } => {
                extra = self.about(&Subject::Reopening(task.clone(), reason.clone()))
            }
            Event::Checked(checked) => extra = self.about(&checked.into()),
            _ => {}
        }
        extra
    }

    /// For the event's last reader.
    pub fn forget(&self, event: &Event) {
        let subject = match event {
            Event::AttemptEnded(ended) if ended.ending != Ending::Passed => {
                Subject::Attempt(ended.task.clone(), ended.attempt)
            }
            Event::Landed(landed) => Subject::Attempt(landed.task.clone(), landed.attempt),
            Event::Bounced { task, attempt, uses_attempt: true, .. } => Subject::Attempt(task.clone(), *attempt),
            Event::Reopened { task, reason, .. } => Subject::Reopening(task.clone(), reason.clone()),
            Event::Checked(checked) => checked.into(),
            _ => return,
        };
        self.0.lock().remove(&subject);
    }
}
