//! The events, folded into what the page shows.

use crate::operations::evidence::Evidence;
use crate::project::Project;
use crate::views::lines::{Line, describe};
use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, Exit, Landed, ModelCall, ServerState, Stamped, Usage};
use smallcode_protocol::redact::redact;
use smallcode_protocol::small::entry::read_events;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

/// The latest of each are kept.
const MAX_CALLS: usize = 10_000;
const MAX_MARKS: usize = 500;
const MAX_LINES_PER_TASK: usize = 200;

/// All that the events tell the page.
#[derive(Default)]
pub(crate) struct ReportData {
    pub(super) board: Board,
    pub(super) evidence: Evidence,
    pub(super) tasks: HashMap<String, TaskStory>,
    /// By model and server, over all runs.
    pub(super) servers: BTreeMap<(String, String), Tally>,
    /// By node, over all runs. The orchestrator's machine has no name.
    pub(super) machines: BTreeMap<Option<String>, CheckTally>,
    /// How many events there have been.
    pub(super) count: u64,
    pub(super) run: LatestRun,
    /// The latest run's, each with its event's number.
    pub(super) calls: VecDeque<(u64, Value)>,
}

/// What has been said of one task.
#[derive(Default)]
pub(super) struct TaskStory {
    pub(super) lines: VecDeque<(i64, Line)>,
    pub(super) doing: Option<String>,
    /// Whether its latest attempt has failed, and no other has begun.
    pub(super) has_ended: bool,
    /// The number of its latest event.
    pub(super) latest: u64,
}

/// The calls to one model on one server.
#[derive(Default, Serialize)]
pub(super) struct Tally {
    calls: u32,
    failed: u32,
    usage: Usage,
    seconds: f64,
}

/// The commands that one machine has run.
#[derive(Default, Serialize)]
pub(super) struct CheckTally {
    commands: u32,
    failed: u32,
    seconds: f64,
}

/// The figures of the latest `up`.
#[derive(Default, Serialize)]
pub(super) struct LatestRun {
    started: Option<i64>,
    latest: i64,
    exit: Option<Exit>,
    reason: Option<String>,
    marks: VecDeque<Value>,
    model_seconds: f64,
    check_seconds: f64,
    attempts: u32,
    usage: Usage,
    /// The servers that are down, each with the time since which.
    down: BTreeMap<String, i64>,
    /// The tasks that were at work when the run before it was killed. `None` if that ended in order.
    resumed: Option<Vec<String>>,
    /// The tasks that it has finished, and the diagnostics that it has mended.
    finished: usize,
    mended: usize,
    /// The servers that are at work, each with the time since which it has finished no call.
    busy: BTreeMap<String, i64>,
    /// Until when it waits for a person, while nothing else is left to do.
    waits_until: Option<i64>,
    /// The tasks that are chores, whether or not their items have been listed.
    #[serde(skip)]
    pub(super) chores: HashSet<String>,
}

fn push<T>(kept: &mut VecDeque<T>, most: usize, item: T) {
    kept.push_back(item);
    kept.drain(..kept.len().saturating_sub(most));
}

impl ReportData {
    pub(super) fn read(project: &Project) -> Result<Self> {
        let mut report = Self::default();
        read_events(&project.layout, &mut |stamped| report.apply(&stamped))?;
        Ok(report)
    }

    pub(super) fn apply(&mut self, Stamped { at, event }: &Stamped) {
        let at = at.as_millisecond();
        let line = describe(event);
        let was_killed = matches!(event, Event::RunStarted { .. })
            && self.run.started.is_some()
            && self.run.exit.is_none();
        let at_work = self.tasks.keys().filter(|task| {
            self.board.status(task) == smallcode_protocol::small::Status::InProgress
        });
        let resumed = was_killed.then(|| at_work.cloned().collect());
        self.board.apply(event);
        self.evidence.apply(event);
        self.count += 1;
        // What is rejected in the morning is no part of the night.
        if self.run.exit.is_none() {
            self.follow_run(at, event, line.as_ref());
        }
        match event {
            Event::RunStarted { .. } => {
                self.run = LatestRun {
                    started: Some(at),
                    latest: at,
                    resumed,
                    ..LatestRun::default()
                };
                self.calls.clear();
                self.tasks.values_mut().for_each(|story| story.doing = None);
            }
            Event::ModelCall(call) => self.note_call(at, call),
            Event::Checked(check) => {
                let tally = self.machines.entry(check.node.clone()).or_default();
                tally.commands += 1;
                tally.failed += u32::from(check.exit_code != Some(0));
                tally.seconds += check.seconds;
            }
            _ => {}
        }
        let Some(task) = event.task() else { return };
        let story = self.tasks.entry(task.into()).or_default();
        story.latest = self.count;
        match event {
            Event::Activity { doing, .. } => story.doing = Some(redact(doing).into()),
            Event::AttemptEnded(ended) => {
                (story.doing, story.has_ended) = (
                    None,
                    ended.ending != smallcode_protocol::event::Ending::Passed,
                )
            }
            Event::AttemptStarted { .. } => story.has_ended = false,
            _ => {}
        }
        line.into_iter()
            .for_each(|line| push(&mut story.lines, MAX_LINES_PER_TASK, (at, line)));
    }

    fn follow_run(&mut self, at: i64, event: &Event, line: Option<&Line>) {
        let run = &mut self.run;
        run.latest = at;
        match event {
            Event::Server {
                server,
                state: ServerState::Down,
                ..
            } => drop(run.down.entry(server.clone()).or_insert(at)),
            Event::Server {
                server,
                state: ServerState::Up,
                ..
            } => {
                let back = run.down.remove(server).map(
                    |_| json!({"at": at, "server": server, "text": format!("{server} is back")}),
                );
                run.marks.extend(back);
            }
            Event::Landed(Landed {
                mending: Some(mending),
                ..
            }) => run.mended += mending.fixes.iter().map(|fixes| fixes.count).sum::<usize>(),
            Event::Landed(_) | Event::Blocked { .. } => run.finished += 1,
            Event::Load {
                server, busy: 0, ..
            } => drop(run.busy.remove(server)),
            Event::Load { server, .. } => drop(run.busy.entry(server.clone()).or_insert(at)),
            Event::ModelCall(call) => drop(
                run.busy
                    .entry(call.server.clone())
                    .and_modify(|since| *since = at),
            ),
            Event::Idle { seconds } => {
                run.waits_until = Some(at.saturating_add_unsigned(seconds.saturating_mul(1000)))
            }
            Event::AttemptStarted { .. } => run.waits_until = None,
            Event::Planned { tasks } => {
                let chores = tasks.iter().filter(|task| task.is_chore);
                run.chores = chores.map(|task| task.id.clone()).collect();
            }
            _ => {}
        }
        let mut mark = |server: Option<&String>| {
            let text = line.map(|line| &line.text);
            push(
                &mut run.marks,
                MAX_MARKS,
                json!({"at": at, "server": server, "task": event.task(), "text": text}),
            );
        };
        match event {
            Event::RunFinished { exit, reason } => {
                (run.exit, run.reason) = (Some(*exit), reason.clone())
            }
            Event::AttemptStarted { .. } => run.attempts += 1,
            Event::Checked(check) => run.check_seconds += check.seconds,
            Event::Failover { from: server, .. }
            | Event::Server {
                server,
                state: ServerState::Down | ServerState::Busy | ServerState::SteppedDown,
                ..
            } => {
                mark(Some(server));
            }
            Event::Restarted { .. } | Event::Warning { .. } | Event::Escalated { .. } => mark(None),
            _ => {}
        }
    }

    fn note_call(&mut self, at: i64, call: &ModelCall) {
        let ModelCall {
            task,
            attempt,
            prompt,
            model,
            server,
            slot,
            seconds,
            waited_seconds,
            error,
            usage,
            ..
        } = call;
        self.run.model_seconds += seconds;
        self.run.usage += *usage;
        let tally = self
            .servers
            .entry((model.clone(), server.clone()))
            .or_default();
        tally.calls += 1;
        tally.failed += u32::from(error.as_ref().is_some_and(|error| error != "cancelled"));
        tally.usage += *usage;
        tally.seconds += seconds;
        let call = json!({
            "number": self.count,
            "end": at,
            "seconds": seconds,
            "waited": waited_seconds,
            "server": server,
            "slot": slot,
            "task": task,
            "attempt": attempt,
            "prompt": prompt,
            "model": model,
            "error": error,
        });
        push(&mut self.calls, MAX_CALLS, (self.count, call));
    }
}
