//! Progress on stderr: a live line per attempt and a bar on a terminal, plain lines anywhere else.

use super::lines::{Tone, describe};
use crate::output;
use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressStyle};
use smallcode_protocol::event::{AttemptEnded, Ending, Event};
use smallcode_protocol::{graph::Graph, redact::redact, text::one_line};
use std::collections::BTreeMap;
use std::time::Duration;

const LIVE_LINES: usize = 12;
const REDRAW: Duration = Duration::from_millis(250);

/// The terminal's view of a run.
pub(super) struct Terminal {
    is_live: bool,
    /// Absent while nothing runs, so that a person can type.
    bar: Option<ProgressBar>,
    running: BTreeMap<(String, u32), String>,
    width: usize,
    total: u64,
    ended: u64,
    elapsed: std::time::Instant,
}

impl Terminal {
    pub(super) fn new(graph: &Graph, total: usize) -> Self {
        Self {
            is_live: Term::stderr().is_term() && std::env::var("TERM").is_ok_and(|term| term != "dumb"),
            bar: None,
            running: BTreeMap::new(),
            width: graph.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0).min(24),
            total: total as u64,
            ended: 0,
            elapsed: std::time::Instant::now(),
        }
    }

    pub(super) fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| output::styled(line)),
            None => output::styled(line),
        }
    }

    pub(super) fn show(&mut self, event: &Event) {
        let is_redrawn = self.is_live && self.follow(event);
        if let Some(line) = describe(event).filter(|_| !(self.is_live && matches!(event, Event::AttemptStarted { .. })))
        {
            let mark = match line.tone {
                Tone::Minor | Tone::Red | Tone::Green => None,
                Tone::Plain => Some(style("·").dim()),
                Tone::Good => Some(style("✓").green()),
                Tone::Odd => Some(style("!").yellow()),
                Tone::Bad => Some(style("✗").red()),
            };
            let task = event.task().map_or(String::new(), |task| format!("{:1$}  ", one_line(task, 80), self.width));
            let detail: String =
                line.detail.iter().flat_map(|detail| detail.lines()).map(|line| format!("\n    {line}")).collect();
            mark.inspect(|mark| {
                self.print(&format!(
                    "{} {}{}{detail}",
                    mark.clone().for_stderr(),
                    style(task).for_stderr().bold(),
                    line.text
                ))
            });
        }
        if is_redrawn {
            self.redraw();
        }
    }

    /// Returns whether the live lines changed.
    fn follow(&mut self, event: &Event) -> bool {
        match event {
            Event::Activity { task, attempt, model, turn, doing } => {
                let model = model.as_ref().map_or(String::new(), |model| format!("{model}, turn {turn}: "));
                self.running.insert((task.clone(), *attempt), one_line(&redact(&format!("{model}{doing}")), 200));
            }
            Event::AttemptEnded(AttemptEnded { task, attempt, ending: Ending::Passed, .. }) => {
                self.running.insert((task.clone(), *attempt), "landing".into());
            }
            Event::AttemptEnded(ended) => drop(self.running.remove(&(ended.task.clone(), ended.attempt))),
            Event::Landed(_) | Event::Blocked { .. } | Event::Bounced { .. } => {
                self.running.retain(|(task, _), _| Some(task.as_str()) != event.task());
                self.ended += u64::from(!matches!(event, Event::Bounced { .. }));
            }
            Event::Planned { .. } => self.running.clear(),
            Event::Idle { .. } => {
                self.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn redraw(&mut self) {
        let bar = self.bar.get_or_insert_with(|| {
            let look = ProgressStyle::with_template("{msg}{bar:30.green/dim} {pos}/{len} tasks, {elapsed}");
            let bar = ProgressBar::new(self.total).with_elapsed(self.elapsed.elapsed());
            bar.set_style(look.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━╸─"));
            bar.enable_steady_tick(REDRAW);
            bar
        });
        let (rows, columns) = Term::stderr().size();
        let shown = LIVE_LINES.min(usize::from(rows).saturating_sub(4));
        let line = |((task, attempt), doing): (&(String, u32), &String)| {
            let line = format!("  {:1$}  #{attempt} {doing}", one_line(task, 80), self.width);
            format!("{}\n", style(truncate_str(&line, usize::from(columns).saturating_sub(1), "…")).for_stderr().cyan())
        };
        let more = (self.running.len() > shown).then(|| format!("  and {} more\n", self.running.len() - shown));
        bar.set_message(self.running.iter().take(shown).map(line).chain(more).collect::<String>());
        bar.set_position(self.ended.min(self.total));
    }

    pub(super) fn close(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}
