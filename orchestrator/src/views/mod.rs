//! Everything that a person or a program sees of a run is a view of one stream of events.

pub(crate) mod chores;
pub(crate) mod cognition;
pub(crate) mod lines;
pub(crate) mod markdown;
mod questions;
pub(crate) mod summary;
mod terminal;

pub(crate) use terminal::Terminal;

use crate::output::json_line;
use crate::project::Project;
use crate::telemetry::Metrics;
use crate::web::SharedReport;
use questions::Questions;
use serde_json::json;

use smallcode_protocol::event::{Event, Exit, Stamped, Usage};
use smallcode_protocol::redact::redact_within;
use smallcode_scheduler::Finish;
use std::io::Write;
use std::sync::{Arc, mpsc::Receiver};

/// Every view of a run.
pub(crate) struct Views {
    pub(crate) json: bool,
    pub(crate) cognition: bool,
    pub(crate) metrics: Option<Metrics>,
    pub(crate) report: Option<SharedReport>,
    terminal: Terminal,
    questions: Questions,
    finished: tokio::sync::mpsc::Sender<Finish>,
}

impl Views {
    pub(crate) fn new(
        project: &Arc<Project>,
        terminal: Terminal,
        finished: tokio::sync::mpsc::Sender<Finish>,
    ) -> Self {
        Self {
            json: false,
            cognition: false,
            metrics: None,
            report: None,
            terminal,
            questions: Questions::new(project.clone()),
            finished,
        }
    }

    /// Returns the tokens that the run used, once the stream closes.
    pub(crate) fn show(mut self, stream: &Receiver<Option<Stamped>>) -> Usage {
        let mut usage = Usage::default();
        while let Ok(Some(stamped)) = stream.recv() {
            self.terminal.show(&stamped.event);
            match &stamped.event {
                Event::ModelCall(call) => {
                    usage += call.usage;
                    self.cognition
                        .then(|| self.terminal.print(&cognition::line(call)));
                }
                Event::Idle { seconds } => self.questions.ask(*seconds),
                _ => {}
            }
            self.metrics
                .iter()
                .for_each(|metrics| metrics.record(&stamped.event));
            self.report.iter().for_each(|report| report.apply(&stamped));
            if self.json && writeln!(std::io::stdout(), "{}", as_json(&stamped)).is_err() {
                self.json = false;
                // The reader has gone, as `head` does. A full channel already holds an ending.
                drop(self.finished.try_send((Exit::Interrupted, None)));
            }
        }
        self.terminal.close();
        usage
    }
}

fn as_json(Stamped { at, event }: &Stamped) -> String {
    let mut line = json!({"format": event.format(), "at": at.to_string()});
    if let (Some(line), serde_json::Value::Object(fields)) = (line.as_object_mut(), json!(event)) {
        line.extend(fields);
    }

    redact_within(&mut line);
    json_line(&line)
}
