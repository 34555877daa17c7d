//! The state of every task, as a machine that takes outcomes and gives effects. It does no input or output.

mod chances;
mod changes;
mod chores;
mod dispatch;
mod mending;
mod outcomes;
#[cfg(test)]
mod tests;
mod verdicts;

use crate::ids::{AttemptId, TaskIndex};
use crate::locks::{ResourceLocks, Ticket};
use crate::policy::next_stage;
use crate::setback::Setback;
use smallcode_marrow::program::Target;
use smallcode_protocol::attempt::{Job, Notes, Pass, ProjectContext, Work};
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::commit::{CommitId, ShortId};
use smallcode_protocol::event::{Event, Exit, Stage};
use smallcode_protocol::graph::{Graph, ItemSource, Task};
use smallcode_protocol::small::Status;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

const LOSSES_BEFORE_ALONE: u32 = 2;

/// What a task's attempts wait for: some models' slots or, for a `run` task, a processor.
pub(crate) type Route = Option<Target>;

/// A task's route after so many failures.
type Router = dyn Fn(&Task, u32) -> Route + Send + Sync;

/// What the run allows the schedule.
pub(crate) struct Rules {
    pub(crate) project: Arc<ProjectContext>,
    /// The tasks that the run is limited to, with what they need.
    pub(crate) only: Vec<usize>,
    pub(crate) workers: usize,
    pub(crate) race: u32,
    pub(crate) can_escalate: bool,
    /// A run of `mend` chores may have none.
    pub(crate) has_models: bool,
    pub(crate) route: Box<Router>,
    pub(crate) slots: Box<dyn Fn(&Route) -> usize + Send + Sync>,
    /// How many checks can run on other machines at once.
    pub(crate) node_slots: Box<dyn Fn() -> usize + Send + Sync>,
    /// How often a server for these models has come back from an outage.
    pub(crate) returns: Box<dyn Fn(&Target) -> u64 + Send + Sync>,
}

/// Something that the schedule has decided, for the actor to do.
pub(crate) enum Effect {
    Start(AttemptId, Box<Job>),
    Cancel(AttemptId),
    Land {
        attempt: AttemptId,
        task: Arc<Task>,
        model: Option<String>,
        work: Box<Work>,
        since: usize,
        also_verify: Vec<Vec<String>>,
        stumble: Option<String>,
    },
    Record(Event),
    /// Find a chore's items.
    List(TaskIndex, ItemSource),
    /// Pass a person's hints on to the task's attempts.
    Tell(TaskIndex, Vec<String>),
    KeepDiff(TaskIndex, String),
    /// The diff that was kept is of earlier work.
    DropDiff(TaskIndex),
    /// Nothing more happens to the task for now.
    Rest(TaskIndex),
    Abort(String),
}

/// Where one task stands.
#[derive(Clone, Debug, Default, PartialEq)]
enum State {
    /// It waits for its dependencies, or is not part of this run.
    #[default]
    Pending,
    Ready,
    Running(Route),
    Landing,
    Asking,
    /// Its models stayed away.
    Stranded,
    Completed,
    Blocked,
    /// Its work waits for a person.
    Held,
}

/// How near a diff came to landing.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Nearness {
    #[default]
    Nothing,
    FailedItsCheck,
    PassedAlone,
}

/// How many tasks are at each step.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct QueueLengths {
    pub(crate) ready: usize,
    pub(crate) running: usize,
    pub(crate) landing: usize,
}

/// What is known of one task in this run.
#[derive(Default)]
struct Entry {
    state: State,
    unmet: usize,
    /// How many tasks had landed when its first attempt began.
    since: Option<usize>,
    losses: u32,
    crashes: u32,
    /// How near the best kept diff came to landing.
    best: Nearness,
    setback: Option<Setback>,
    /// The attempt that goes on, to hear why the gate refused its work.
    resumed: Option<u32>,
    /// What the gate has refused of the attempt under way.
    refused_diffs: Vec<String>,
    stage: Option<Stage>,
    notes: Notes,
    /// A file's fixes that are in doubt, while its others are at the gate.
    doubtful: Option<(Option<String>, Box<Work>)>,
}

impl Entry {
    fn gist(&self) -> String {
        self.setback
            .as_ref()
            .map_or("its attempts are used up".into(), Setback::gist)
    }
}

/// What the rounds of a task that keeps failing have shown. A round ends when it is blocked.
#[derive(Default)]
struct Rounds {
    retries: u32,
    /// A hash of what each failed attempt came to.
    results: HashSet<u64>,
    /// Whether another round would only repeat the last.
    is_spent: bool,
}

/// How far a `mend` chore has come in this run.
#[derive(Default)]
struct Course {
    /// The tip on which its checker last ran. `None` when that is due.
    listed_on: Option<CommitId>,
    listings: u32,
    /// The sweeps that are still to be made.
    passes: VecDeque<Pass>,
    /// Whether its files may have their own turns.
    is_swept: bool,
}

/// The tasks that wait for the same models.
#[derive(Default)]
struct Lane {
    ready: BinaryHeap<Ticket>,
    /// The priority of each running attempt.
    running: BTreeMap<AttemptId, u64>,
    /// The tasks that gave up waiting for these models. While there is one, no other starts.
    stranded: Vec<TaskIndex>,
    returns_seen: u64,
    /// How often in a row its tasks were started again, only to be stranded again.
    revivals: u32,
}

/// Every task's state, and the effects that are yet to be handed over.
pub(crate) struct Schedule {
    graph: Arc<Graph>,
    rules: Rules,
    board: Board,
    entries: Vec<Entry>,
    /// Which tasks this run covers.
    selected: Vec<bool>,
    rounds: HashMap<TaskIndex, Rounds>,
    /// The chores that have yet to be listed in this run.
    unlisted: HashSet<TaskIndex>,
    /// The chores whose items are being looked for.
    listing: BTreeSet<TaskIndex>,
    courses: HashMap<TaskIndex, Course>,
    /// The most urgent first.
    dependents: Vec<Vec<TaskIndex>>,
    priorities: Vec<u64>,
    /// The expected milliseconds of all tasks that are still to land.
    work_left: u64,
    lanes: BTreeMap<Route, Lane>,
    locks: ResourceLocks,
    /// Tasks that wait to run with nothing beside them.
    loners: VecDeque<TaskIndex>,
    alone: Option<TaskIndex>,
    tip: CommitId,
    landed: usize,
    /// The attempt of each task that waits for the integrator.
    landing: BTreeMap<TaskIndex, u32>,
    away: Option<String>,
    /// Tasks that are blocked only because the graph's `check` was red without them too.
    behind_red_check: Vec<TaskIndex>,
    /// The ids of the tasks that were completed before the run.
    inherited: HashSet<String>,
    effects: Vec<Effect>,
}

impl Schedule {
    pub(crate) fn new(graph: Arc<Graph>, rules: Rules, board: Board, tip: CommitId) -> Self {
        let completed = board
            .tasks
            .iter()
            .filter(|(_, record)| record.status == Status::Completed);
        let mut schedule = Self {
            inherited: completed.map(|(id, _)| id.clone()).collect(),
            entries: Vec::new(),
            selected: Vec::new(),
            rounds: HashMap::new(),
            unlisted: HashSet::new(),
            listing: BTreeSet::new(),
            courses: HashMap::new(),
            dependents: Vec::new(),
            priorities: Vec::new(),
            work_left: 0,
            lanes: BTreeMap::new(),
            locks: ResourceLocks::default(),
            loners: VecDeque::new(),
            alone: None,
            landed: 0,
            landing: BTreeMap::new(),
            away: None,
            behind_red_check: Vec::new(),
            effects: Vec::new(),
            graph,
            rules,
            board,
            tip,
        };
        schedule.make_entries();
        schedule.rearrange();
        schedule
    }

    pub(crate) fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    fn tasks(&self) -> impl Iterator<Item = TaskIndex> + use<> {
        (0..self.entries.len()).map(TaskIndex)
    }

    fn record_of(&self, task: TaskIndex) -> &Record {
        self.board.record(&self.graph.tasks[task].id)
    }

    fn weight(&self, task: TaskIndex) -> u64 {
        self.priorities[task]
            - self.dependents[task]
                .iter()
                .map(|next| self.priorities[*next])
                .max()
                .unwrap_or(0)
    }

    fn record(&mut self, event: Event) {
        self.board.apply(&event);
        self.effects.push(Effect::Record(event));
    }

    fn reopen(&mut self, at: TaskIndex, reason: &str) {
        let task = &self.graph.tasks[at];
        self.record(Event::reopened(&task.id, task.fingerprint(), reason));
    }

    /// Finds the next state of a task that is doing nothing.
    fn consider(&mut self, at: TaskIndex) {
        let task = &self.graph.tasks[at];
        if self.graph.chore(&task.id).is_some() {
            self.consider_chore(at);
        } else if !self.selected[at] || self.entries[at].unmet > 0 || self.awaits_listing(at) {
            self.entries[at].state = State::Pending;
        } else if self.record_of(at).question.is_some() {
            self.rest(at, State::Asking);
        } else if self.next_stage(at).is_none() {
            self.block(at, self.entries[at].gist());
        } else if self.entries[at].losses >= LOSSES_BEFORE_ALONE {
            self.entries[at].state = State::Ready;
            self.loners.push_back(at);
        } else {
            self.entries[at].state = State::Ready;
            self.enqueue(vec![self.ticket(at)]);
        }
    }

    fn ticket(&self, at: TaskIndex) -> Ticket {
        // A file that keeps improving is not held back by its many attempts.
        let turns = if self.graph.tasks[at].mend.is_some() {
            self.failures(at)
        } else {
            self.record_of(at).attempts
        };
        (self.priorities[at], Reverse(turns), Reverse(at))
    }

    fn retries(&self, task: TaskIndex) -> u32 {
        self.rounds.get(&task).map_or(0, |rounds| rounds.retries)
    }

    /// Time that is left over is free, and the cloud is not.
    fn next_stage(&self, task: TaskIndex) -> Option<Stage> {
        next_stage(
            &self.graph.tasks[task],
            self.record_of(task),
            self.rules.can_escalate && self.retries(task) == 0,
            self.rules.has_models && !self.graph.check.is_empty(),
        )
    }

    /// Each round starts a step further on, and so with another temperature and strategy.
    fn failures(&self, task: TaskIndex) -> u32 {
        self.record_of(task).failures.len() as u32 + self.retries(task)
    }

    fn route(&self, task: TaskIndex) -> Route {
        if self.courses.contains_key(&task) {
            return None;
        }
        (self.rules.route)(&self.graph.tasks[task], self.failures(task))
    }

    fn enqueue(&mut self, tickets: Vec<Ticket>) {
        for ticket in tickets {
            let (_, _, Reverse(task)) = ticket;
            self.lanes
                .entry(self.route(task))
                .or_default()
                .ready
                .push(ticket);
        }
    }

    /// Ends the task's turn at its files.
    fn step_aside(&mut self, task: TaskIndex) {
        let mut woken = Vec::new();
        self.locks.release(task, &mut woken);
        self.enqueue(woken);
        self.alone.take_if(|alone| *alone == task);
    }

    fn rest(&mut self, task: TaskIndex, state: State) {
        self.entries[task] = Entry {
            state,
            unmet: self.entries[task].unmet,
            ..Entry::default()
        };
        self.effects.push(Effect::Rest(task));
    }

    pub(crate) fn block(&mut self, at: TaskIndex, reason: String) {
        let task = &self.graph.tasks[at];
        let (state, reason) = match &self.record_of(at).held {
            Some(_) if self.has_diagnostics_left(at) => {
                (State::Held, format!("{reason}; its other fixes are held"))
            }
            Some(_) => (
                State::Held,
                "its work is held, and waits for `keep`, `reject` or `revise`".into(),
            ),
            None => (State::Blocked, reason),
        };
        self.record(Event::Blocked {
            task: task.id.clone(),
            fingerprint: task.fingerprint(),
            reason,
        });
        self.rest(at, state);
    }

    fn running(&self) -> usize {
        self.lanes.values().map(|lane| lane.running.len()).sum()
    }

    /// After `advance`, it means that nothing can happen without a person.
    pub(crate) fn is_idle(&self) -> bool {
        self.running() == 0 && self.landing.is_empty() && self.listing.is_empty()
    }

    pub(crate) fn queue(&self) -> QueueLengths {
        let ready = self
            .lanes
            .values()
            .map(|lane| lane.ready.len())
            .sum::<usize>()
            + self.loners.len();
        QueueLengths {
            ready,
            running: self.running(),
            landing: self.landing.len(),
        }
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.state == State::Asking)
    }

    /// Whether some work is held, or some task is blocked that a hint could help.
    pub(crate) fn takes_hints(&self) -> bool {
        self.tasks().any(|at| match self.entries[at].state {
            State::Blocked => self.graph.tasks[at].needs_model(),
            State::Held => true,
            _ => false,
        })
    }

    pub(crate) fn set_tip(&mut self, tip: CommitId) {
        self.tip = tip;
    }

    /// The tasks whose checks must hold on the final tip, each with its commit.
    pub(crate) fn to_audit(&self) -> Vec<(Arc<Task>, Option<ShortId>)> {
        let completed = self.tasks().filter(|at| {
            self.entries[*at].state == State::Completed && self.graph.tasks[*at].is_rechecked()
        });
        // A restart goes on with an audit, and does not begin it again.
        let is_due = |at: &TaskIndex| {
            let checks = self.graph.tasks[*at].checks();
            let is_whole = |command: &String| {
                checks
                    .iter()
                    .position(|own| own == command)
                    .is_some_and(|at| at + 1 == checks.len())
            };
            !self
                .record_of(*at)
                .audited
                .as_ref()
                .is_some_and(|(commit, command)| self.tip.short() == *commit && is_whole(command))
        };
        completed
            .filter(is_due)
            .map(|at| {
                (
                    self.graph.tasks[at].clone(),
                    self.record_of(at).last_good_commit(),
                )
            })
            .collect()
    }

    pub(crate) fn exit(&self) -> (Exit, Option<String>) {
        let exit = |at: TaskIndex| match self.entries[at].state {
            State::Stranded => Exit::ModelsAway,
            State::Held if self.has_diagnostics_left(at) => Exit::Blocked,
            State::Blocked => Exit::Blocked,
            State::Asking | State::Held => Exit::Waiting,
            _ => Exit::Completed,
        };
        let mut tasks = self
            .graph
            .tasks
            .iter()
            .zip(&self.entries)
            .zip(&self.selected);
        let left = tasks.find(|((_, entry), selected)| **selected && entry.state == State::Pending);
        match (
            self.tasks().map(exit).max().unwrap_or(Exit::Completed),
            left,
        ) {
            (Exit::Completed, Some(((task, _), _))) => (
                Exit::Blocked,
                Some(format!(
                    "`{}` waits for a cancelled task; cancel it too, or change its dependencies",
                    task.id
                )),
            ),
            (Exit::ModelsAway, _) => (
                Exit::ModelsAway,
                self.away
                    .as_ref()
                    .map(|why| format!("no model came back in time: {why}")),
            ),
            (exit, _) => (exit, None),
        }
    }
}
