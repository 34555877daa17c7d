//! Progress on stderr: a live line per attempt and a bar on a terminal, plain lines anywhere else.

use super::chores::ChoreCounts;
use super::lines::{Line, Tone, describe};
use crate::output;
use console::{Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressStyle};
use smallcode_mailbox::Steering;
use smallcode_protocol::event::{AttemptEnded, Ending, Event, Landed, ModelCall};
use smallcode_protocol::{board::Board, small::Status};
use smallcode_protocol::{graph::Graph, redact::redact, text::one_line};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

const LIVE_LINES: usize = 12;
const ALWAYS_COUNTED: usize = 200;
const REDRAW: Duration = Duration::from_millis(250);

/// The terminal's view of a run.
pub(crate) struct Terminal {
    is_live: bool,
    /// Whether the tools work alone for now, and a model is looked for if they leave something.
    pub(crate) has_put_off_models: bool,
    /// With `--verbose`: what each task has been said to do.
    steps: Option<HashMap<String, HashSet<String>>>,
    /// Absent while nothing runs, so that a person can type.
    bar: Option<ProgressBar>,
    running: BTreeMap<(String, u32), String>,
    width: usize,
    steering: Steering,
    graph: Arc<Graph>,
    only: Vec<usize>,

    board: Board,
    /// When the chores' rows and the bar were last worked out, and those rows.
    counted: Option<(Instant, String)>,
    started: Instant,
    /// For each `mend` chore, when a model was first asked, and how many diagnostics were left then.
    paces: HashMap<String, (Instant, usize)>,
}

impl Terminal {
    /// `only` are the tasks that the run is limited to.
    pub(crate) fn new(only: Vec<usize>, board: &Board, steering: Steering) -> Self {
        let graph = steering.graph();
        let is_live =
            Term::stderr().is_term() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self {
            is_live,
            has_put_off_models: false,
            steps: None,
            bar: None,
            running: BTreeMap::new(),
            width: width_of(&graph),
            steering,
            graph,
            only,
            board: board.clone(),
            paces: HashMap::new(),
            counted: None,
            started: Instant::now(),
        }
    }

    /// Has it show each task's checks and steps too.
    pub(crate) fn verbose(self, is_verbose: bool) -> Self {
        Self {
            steps: is_verbose.then(HashMap::new),
            ..self
        }
    }

    /// A step of a model's that has not been shown for its task.
    fn new_step(&mut self, event: &Event) -> Option<Line> {
        let steps = self.steps.as_mut()?;
        match event {
            Event::Activity {
                task,
                doing,
                model: Some(_),
                ..
            } => {
                let text = one_line(&redact(doing), 200);
                let is_new = steps.entry(task.clone()).or_default().insert(text.clone());
                is_new.then_some(Line {
                    tone: Tone::Plain,
                    text,
                    detail: None,
                })
            }
            Event::Landed(Landed { task, .. }) | Event::Blocked { task, .. } => {
                steps.remove(task).and(None)
            }
            _ => None,
        }
    }

    /// Most of a chore's items need nothing, and its row counts those.
    fn is_routine(&self, event: &Event) -> bool {
        let is_item = || {
            event
                .task()
                .is_some_and(|task| self.graph.chore_of(task).is_some())
        };
        let task = event.task().and_then(|task| self.graph.task(task));
        let mends = task.is_some_and(|task| task.mend.is_some());
        match event {
            Event::AttemptStarted { attempt, .. } => {
                self.is_live || mends || (*attempt == 1 && is_item())
            }
            // A file takes many turns, and what is left in it is said when it is blocked.
            Event::AttemptEnded(_) => mends,
            Event::Blocked { task, .. } => self
                .board
                .record(task)
                .diagnostics()
                .is_some_and(|tally| tally.left == 0 || self.has_put_off_models),
            Event::Landed(landed) => landed.commit.is_none() && is_item(),
            _ => false,
        }
    }

    pub(super) fn print(&self, line: &str) {
        match &self.bar {
            Some(bar) => bar.suspend(|| output::styled(line)),
            None => output::styled(line),
        }
    }

    pub(super) fn show(&mut self, event: &Event) {
        let graph = self.steering.graph();
        if !Arc::ptr_eq(&graph, &self.graph) {
            self.width = width_of(&graph);
            self.graph = graph;
        }
        self.board.apply(event);
        if let Event::ModelCall(ModelCall {
            task: Some(task), ..
        }) = event
            && let Some(chore) = self
                .graph
                .chore_of(task)
                .filter(|chore| !self.paces.contains_key(*chore))
        {
            let left = self.counts(chore).diagnostics.map_or(0, |tally| tally.left);
            self.paces.insert(chore.into(), (Instant::now(), left));
        }
        let is_redrawn = self.is_live && self.follow(event);
        let line = describe(event).filter(|_| !self.is_routine(event));
        if let Some(line) = line.or_else(|| self.new_step(event)) {
            let mark = match line.tone {
                Tone::Red if self.steps.is_some() => Some(style("-").red()),
                Tone::Green if self.steps.is_some() => Some(style("+").green()),
                Tone::Minor | Tone::Red | Tone::Green => None,
                Tone::Plain => Some(style("·").dim()),
                Tone::Good => Some(style("✓").green()),
                Tone::Odd => Some(style("!").yellow()),
                Tone::Bad => Some(style("✗").red()),
            };
            let task = event.task().map_or(String::new(), |task| {
                format!("{:1$}  ", one_line(task, 80), self.width)
            });
            let detail = line
                .detail
                .iter()
                .filter(|_| !matches!(event, Event::Checked(_)));
            let detail: String = detail
                .flat_map(|detail| detail.lines())
                .map(|line| format!("\n    {line}"))
                .collect();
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
            Event::Activity {
                task,
                attempt,
                model,
                turn,
                doing,
            } => {
                let model = model
                    .as_ref()
                    .map_or(String::new(), |model| format!("{model}, turn {turn}: "));
                self.running.insert(
                    (task.clone(), *attempt),
                    one_line(&redact(&format!("{model}{doing}")), 200),
                );
            }
            Event::AttemptEnded(AttemptEnded {
                task,
                attempt,
                ending: Ending::Passed,
                ..
            }) => {
                self.running
                    .insert((task.clone(), *attempt), "landing".into());
            }
            Event::AttemptEnded(ended) => {
                drop(self.running.remove(&(ended.task.clone(), ended.attempt)))
            }
            Event::Landed(_) | Event::Held(_) | Event::Blocked { .. } | Event::Bounced { .. } => {
                self.running
                    .retain(|(task, _), _| Some(task.as_str()) != event.task());
            }
            Event::Planned { .. } => self.counted = None,
            Event::Restarted { .. } => self.running.clear(),
            Event::Idle { .. } => {
                self.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn counts(&self, chore: &str) -> ChoreCounts {
        ChoreCounts::in_run(&self.graph, &self.board, chore)
    }

    /// At the pace that the chore has kept since a model took over. The tools before it are far quicker.
    fn time_left(&self, chore: &str, counts: &ChoreCounts) -> Option<Duration> {
        let (since, at_first) = self.paces.get(chore)?;
        let left = counts.diagnostics.as_ref()?.left;
        let done = at_first.checked_sub(left).filter(|done| *done > 0)?;
        Some(since.elapsed().mul_f64(left as f64 / done as f64))
    }

    /// Sets the bar, and returns a row for each chore that is under way.
    fn count(&self, bar: &ProgressBar) -> String {
        let graph = &self.graph;
        let selected = graph
            .tasks
            .iter()
            .zip(graph.select(&self.only))
            .filter(|(_, is_selected)| *is_selected);
        let (chores, tasks): (Vec<_>, Vec<_>) = selected
            .map(|(task, _)| &task.id)
            .partition(|id| graph.chore(id).is_some());
        bar.set_length(tasks.len() as u64);
        bar.set_position(
            tasks
                .iter()
                .filter(|id| !matches!(self.board.status(id), Status::Pending | Status::InProgress))
                .count() as u64,
        );
        let columns = usize::from(Term::stderr().size().1).saturating_sub(1);
        let row = |chore: &&String| {
            let counts = self.counts(chore);
            let time_left = self
                .time_left(chore, &counts)
                .map(|time| format!("about {} left; ", output::duration(time.as_secs_f64())));
            let standing = counts
                .diagnostics
                .as_ref()
                .map_or(counts.to_string(), ToString::to_string);
            let row = format!(
                "  {:1$}  {2}{standing}",
                one_line(chore, 80),
                self.width,
                time_left.unwrap_or_default()
            );
            (counts.open > 0).then(|| format!("{}\n", truncate_str(&row, columns, "…")))
        };
        chores.iter().filter_map(row).take(LIVE_LINES / 3).collect()
    }

    fn redraw(&mut self) {
        let bar = self.bar.get_or_insert_with(|| {
            let look = ProgressStyle::with_template(
                "{msg}{bar:30.green/dim} {pos}/{len} tasks, {elapsed}",
            );
            let bar = ProgressBar::new(0).with_elapsed(self.started.elapsed());
            bar.set_style(
                look.unwrap_or_else(|_| ProgressStyle::default_bar())
                    .progress_chars("━╸─"),
            );
            bar.enable_steady_tick(REDRAW);
            bar
        });
        let bar = bar.clone();
        // Counting a large graph at every event would cost its square.
        let is_fresh = |(at, _): &(Instant, String)| {
            at.elapsed() < REDRAW && self.graph.tasks.len() > ALWAYS_COUNTED
        };
        let (at, chores) = self
            .counted
            .take()
            .filter(is_fresh)
            .unwrap_or_else(|| (Instant::now(), self.count(&bar)));
        self.counted = Some((at, chores.clone()));
        let (rows, columns) = Term::stderr().size();
        let shown = LIVE_LINES.min(usize::from(rows).saturating_sub(4 + chores.lines().count()));
        let line = |((task, attempt), doing): (&(String, u32), &String)| {
            let line = format!(
                "  {:1$}  #{attempt} {doing}",
                one_line(task, 80),
                self.width
            );
            format!(
                "{}\n",
                style(truncate_str(
                    &line,
                    usize::from(columns).saturating_sub(1),
                    "…"
                ))
                .for_stderr()
                .cyan()
            )
        };
        let more = (self.running.len() > shown)
            .then(|| format!("  and {} more\n", self.running.len() - shown));
        bar.set_message(
            self.running
                .iter()
                .take(shown)
                .map(line)
                .chain(more)
                .chain([chores])
                .collect::<String>(),
        );
    }

    pub(super) fn close(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}

fn width_of(graph: &Graph) -> usize {
    graph
        .tasks
        .iter()
        .map(|task| task.id.chars().count())
        .max()
        .unwrap_or(0)
        .min(24)
}
