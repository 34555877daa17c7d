//! What the pool knows of each server and model, and what follows from each piece of news.

use crate::catalog::Examined;
use crate::forecast::{Progress, SlotForecast};
use crate::handle::{Grant, Msg, Pool};
use crate::monitor;
use crate::slots::{Decision, Health, Member, Reservation, SessionId, Slots};
use smallcode_llm::CallFormat;
use smallcode_llm::{CallError, Endpoint};
use smallcode_mailbox::Reply;
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, ServerState};
use smallcode_protocol::wording::counted;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// Attempts in a row without a usable call, after which a model that has made one before steps down.
const UNUSABLE_IN_A_ROW: u32 = 3;

/// What is known of one server's health.
struct ServerWatch {
    prober: mpsc::Sender<Duration>,
    failures: u32,
    trouble: String,
    shown: Option<(usize, usize, bool)>,
}

/// What is known of one model.
#[derive(Default)]
struct ModelState {
    endpoint: Option<Endpoint>,
    /// Seconds per call.
    pace: Option<f64>,
    pass_rate: f64,
    /// How many more unusable attempts it is allowed.
    credit: u32,
}

/// All that the pool knows.
pub(crate) struct PoolState {
    pool: Pool,
    slots: Slots,
    forecast: SlotForecast,
    /// The task of each session that has one.
    tasks: HashMap<SessionId, String>,
    watches: Vec<ServerWatch>,
    models: Vec<ModelState>,
    replies: HashMap<SessionId, Reply<Result<Grant, CallError>>>,
    refusal: Option<CallError>,
}

impl PoolState {
    /// `board` holds what earlier runs measured.
    pub(crate) fn new(pool: Pool, probers: Vec<mpsc::Sender<Duration>>, board: &Board) -> Self {
        let roster = &pool.routing.roster;
        let mut members = Vec::new();
        let mut models = Vec::new();
        for member in &roster.members {
            let record = board.models.get(member.name());
            let pace = record.and_then(|record| record.pace.get(&roster.servers[member.server].name)).copied();
            let pass_rate = record.map_or(1.0, |record| record.pass_rate());
            members.push(Member {
                server: member.server,
                model: member.name().into(),
                cost: pace.map(|pace| pace / pass_rate),
            });
            models.push(ModelState { pace, pass_rate, ..ModelState::default() });
        }
        let watch = |prober| ServerWatch { prober, failures: 0, trouble: String::new(), shown: None };
        let slots = Slots::new(roster.servers.len(), members);
        let watches = probers.into_iter().map(watch).collect();
        let (forecast, tasks, replies) = Default::default();
        Self { pool, slots, forecast, tasks, watches, models, replies, refusal: None }
    }

    pub(crate) fn handle(&mut self, msg: Msg) {
        match msg {
            Msg::Want(want, task, reply) => {
                self.replies.insert(want.session, reply);
                self.tasks.extend(task.map(|task| (want.session, task)));
                self.note(want.session, Progress::Waiting);
                self.slots.want(want);
            }
            Msg::Release(session) => self.release(session, Progress::Waiting),
            Msg::Finished(session, checks) => self.release(session, Progress::Finished(Instant::now(), checks)),
            Msg::Leave(session) => {
                self.replies.remove(&session);
                self.tasks.remove(&session).inspect(|task| self.forecast.left(task));
                self.slots.leave(session);
            }
            Msg::Expect { backlog, upcoming } => {
                self.slots.backlog = backlog;
                self.forecast.expect(upcoming, Instant::now());
            }
            Msg::Served { member, took } => self.served(member, took.as_secs_f64()),
            Msg::Judged { member, way, usable } => self.judged(member, way, usable),
            Msg::TakesNoTools { member, way } => {
                self.step_down(member, way, CallFormat::Blocks, "its template takes no tools")
            }
            Msg::Examined(server, examined) => self.examined(server, examined),
            Msg::Failed(_, refusal @ CallError::Refused(_)) => self.refusal = Some(refusal),
            Msg::Failed(server, failure) => self.fell(server, &failure),
            Msg::GivenUp(server, why) => {
                self.slots.servers[server].health = Health::GivenUp;
                self.announce(server, ServerState::Down, format!("{why}; it will not be started again"));
                self.watches[server].trouble = why;
            }
            Msg::Tick => {}
        }
        self.settle();
    }

    fn note(&mut self, session: SessionId, progress: Progress) {
        self.tasks.get(&session).inspect(|task| self.forecast.note(task, progress));
    }

    fn release(&mut self, session: SessionId, progress: Progress) {
        self.note(session, progress);
        self.slots.release(session);
    }

    fn announce(&self, server: usize, state: ServerState, detail: String) {
        (self.pool.report)(Event::Server {
            server: self.pool.routing.roster.servers[server].name.clone(),
            state,
            detail,
        });
    }

    fn served(&mut self, member: usize, seconds: f64) {
        self.forecast.served(seconds);
        let model = &mut self.models[member];
        model.pace = Some(smallcode_protocol::board::paced(model.pace, seconds));
        self.slots.members[member].cost = model.pace.map(|pace| pace / model.pass_rate);
        self.watches[self.slots.members[member].server].failures = 0;
    }

    fn judged(&mut self, member: usize, way: CallFormat, usable: bool) {
        let credit = &mut self.models[member].credit;
        *credit = if usable { UNUSABLE_IN_A_ROW } else { credit.saturating_sub(1) };
        let is_free = self.pool.routing.roster.members[member].declared.tools.is_none();
        if let Some(lower) = way.lower().filter(|_| *credit == 0 && is_free) {
            self.step_down(member, way, lower, "it made no usable call");
        }
    }

    /// Attempts that ran side by side report the same thing, and `from` makes that one step.
    fn step_down(&mut self, member: usize, from: CallFormat, to: CallFormat, why: &str) {
        if let Some(endpoint) = self.models[member].endpoint.as_mut().filter(|endpoint| endpoint.way == from) {
            endpoint.way = to;
            let detail = format!("{} is now asked by `{}`: {why}", endpoint.model, to.name());
            self.announce(self.slots.members[member].server, ServerState::SteppedDown, detail);
        }
    }

    fn examined(&mut self, server: usize, examined: Examined) {
        let mut models = Vec::new();
        for (member, mut endpoint) in examined.endpoints {
            let known = &mut self.models[member].endpoint;
            endpoint.way = known.as_ref().map_or(endpoint.way, |known| known.way);
            models.push(format!("{} ({} tokens, {})", endpoint.model, endpoint.window, endpoint.way.name()));
            self.slots.members[member].model.clone_from(&endpoint.model);
            *known = Some(endpoint);
        }
        (self.slots.servers[server].health, self.slots.servers[server].slots) = (Health::Up, examined.slots);
        self.pool
            .capacity
            .send_if_modified(|slots| std::mem::replace(&mut slots[server], examined.slots) != examined.slots);
        let detail = format!("{}, {}: {}", examined.kind, counted(examined.slots, "slot"), models.join(", "));
        self.announce(server, ServerState::Up, detail);
    }

    fn fell(&mut self, server: usize, failure: &CallError) {
        let (health, watch) = (&mut self.slots.servers[server].health, &mut self.watches[server]);
        if *health == Health::GivenUp {
            return;
        }
        watch.trouble = failure.to_string();
        let (state, asked) = match failure {
            CallError::Busy { retry_after, .. } => (ServerState::Busy, retry_after.unwrap_or_default()),
            _ => (ServerState::Down, Duration::ZERO),
        };
        if *health == Health::Up {
            // The prober takes one pause for each time that it found the server up, so there is always room.
            let _ = watch.prober.try_send(monitor::backoff(watch.failures).max(asked));
            watch.failures += 1;
        }
        if !matches!(health, Health::Down(_)) {
            *health = Health::Down(Instant::now());
            self.announce(server, state, failure.to_string());
        }
    }

    fn settle(&mut self) {
        if let Some(refusal) = &self.refusal {
            for (session, reply) in self.replies.drain() {
                self.slots.leave(session);
                reply.send(Err(refusal.clone()));
            }
        }
        let routing = self.pool.routing.clone();
        let now = Instant::now();
        let servers = &routing.roster.servers;
        let due = self.forecast.due(now).into_iter();
        self.slots.reserved = due
            .map(|one| Reservation { priority: one.priority, members: routing.first_choices(&one.target) })
            .collect();
        for (session, decision) in self.slots.decide(now, self.pool.wait) {
            self.note(session, Progress::Holding(now));
            let answer = match decision {
                Decision::Granted { member, slot } => self.models[member]
                    .endpoint
                    .clone()
                    .map(|endpoint| Grant { member, slot, endpoint })
                    .ok_or(CallError::Interrupted),
                Decision::Away(lost) => {
                    let account = |at: usize| format!("{} ({})", servers[at].name, self.watches[at].trouble);
                    Err(CallError::Away(
                        BTreeSet::from_iter(lost).into_iter().map(account).collect::<Vec<_>>().join(", "),
                    ))
                }
            };
            if let Some(reply) = self.replies.remove(&session) {
                reply.send(answer);
            }
        }
        for (at, server) in self.slots.servers.iter().enumerate() {
            let busy = server.holders.len();
            let slots = server.slots;
            let healthy = server.health == Health::Up;
            if self.watches[at].shown.replace((busy, slots, healthy)) != Some((busy, slots, healthy)) {
                (self.pool.report)(Event::Load { server: servers[at].name.clone(), busy, slots, healthy });
            }
        }
    }
}
