//! What the pool knows of each server and model, and what follows from each piece of news.

use crate::outlook::{Outlook, Progress};
use crate::roster::Examined;
use crate::slots::{Decision, Health, Member, Reservation, SeatId, Slots};
use crate::{Grant, Order, Pool, tend};
use smallcode_mailbox::Reply;
use smallcode_marrow::program::Way;
use smallcode_marrow::wire::{Endpoint, Failure};
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, ServerState};
use smallcode_protocol::wording::counted;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// Attempts in a row without a usable call, after which a model that has made one before steps down.
const UNUSABLE_IN_A_ROW: u32 = 3;

struct Watch {
    prober: mpsc::Sender<Duration>,
    failures: u32,
    trouble: String,
    shown: Option<(usize, usize, bool)>,
}

#[derive(Default)]
struct Form {
    endpoint: Option<Endpoint>,
    /// Seconds per call.
    pace: Option<f64>,
    pass_rate: f64,
    /// How many more unusable attempts it is allowed.
    credit: u32,
}

pub(crate) struct Knowledge {
    pool: Pool,
    slots: Slots,
    outlook: Outlook,
    /// The task of each seat that has one.
    tasks: HashMap<SeatId, String>,
    watches: Vec<Watch>,
    forms: Vec<Form>,
    replies: HashMap<SeatId, Reply<Result<Grant, Failure>>>,
    refusal: Option<Failure>,
}

impl Knowledge {
    /// `board` holds what earlier runs measured.
    pub(crate) fn new(pool: Pool, probers: Vec<mpsc::Sender<Duration>>, board: &Board) -> Self {
        let roster = &pool.routing.roster;
        let (mut members, mut forms) = (Vec::new(), Vec::new());
        for member in &roster.members {
            let record = board.models.get(member.name());
            let pace = record.and_then(|record| record.pace.get(&roster.servers[member.server].name)).copied();
            let pass_rate = record.map_or(1.0, |record| record.pass_rate());
            members.push(Member {
                server: member.server,
                model: member.name().into(),
                cost: pace.map(|pace| pace / pass_rate),
            });
            forms.push(Form { pace, pass_rate, ..Form::default() });
        }
        let watch = |prober| Watch { prober, failures: 0, trouble: String::new(), shown: None };
        let (slots, watches) = (Slots::new(roster.servers.len(), members), probers.into_iter().map(watch).collect());
        let (outlook, tasks, replies) = Default::default();
        Self { pool, slots, outlook, tasks, watches, forms, replies, refusal: None }
    }

    pub(crate) fn obey(&mut self, order: Order) {
        match order {
            Order::Want(want, task, reply) => {
                self.replies.insert(want.seat, reply);
                self.tasks.extend(task.map(|task| (want.seat, task)));
                self.note(want.seat, Progress::Waiting);
                self.slots.want(want);
            }
            Order::Stand(seat) => self.stand(seat, Progress::Waiting),
            Order::Finished(seat, checks) => self.stand(seat, Progress::Finished(Instant::now(), checks)),
            Order::Leave(seat) => {
                self.replies.remove(&seat);
                self.tasks.remove(&seat).inspect(|task| self.outlook.left(task));
                self.slots.leave(seat);
            }
            Order::Expect { backlog, upcoming } => {
                self.slots.backlog = backlog;
                self.outlook.expect(upcoming, Instant::now());
            }
            Order::Served { member, took } => self.served(member, took.as_secs_f64()),
            Order::Judged { member, way, usable } => self.judged(member, way, usable),
            Order::TakesNoTools { member, way } => {
                self.step_down(member, way, Way::Blocks, "its template takes no tools")
            }
            Order::Examined(server, examined) => self.examined(server, examined),
            Order::Failed(_, refusal @ Failure::Refused(_)) => self.refusal = Some(refusal),
            Order::Failed(server, failure) => self.fell(server, &failure),
            Order::GivenUp(server, why) => {
                self.slots.servers[server].health = Health::GivenUp;
                self.announce(server, ServerState::Down, format!("{why}; it will not be started again"));
                self.watches[server].trouble = why;
            }
            Order::Tick => {}
        }
        self.settle();
    }

    fn note(&mut self, seat: SeatId, progress: Progress) {
        self.tasks.get(&seat).inspect(|task| self.outlook.note(task, progress));
    }

    fn stand(&mut self, seat: SeatId, progress: Progress) {
        self.note(seat, progress);
        self.slots.stand(seat);
    }

    fn announce(&self, server: usize, state: ServerState, detail: String) {
        (self.pool.report)(Event::Server {
            server: self.pool.routing.roster.servers[server].name.clone(),
            state,
            detail,
        });
    }

    fn served(&mut self, member: usize, seconds: f64) {
        self.outlook.served(seconds);
        let form = &mut self.forms[member];
        form.pace = Some(smallcode_protocol::board::paced(form.pace, seconds));
        self.slots.members[member].cost = form.pace.map(|pace| pace / form.pass_rate);
        self.watches[self.slots.members[member].server].failures = 0;
    }

    fn judged(&mut self, member: usize, way: Way, usable: bool) {
        let credit = &mut self.forms[member].credit;
        *credit = if usable { UNUSABLE_IN_A_ROW } else { credit.saturating_sub(1) };
        let is_free = self.pool.routing.roster.members[member].declared.tools.is_none();
        if let Some(lower) = way.lower().filter(|_| *credit == 0 && is_free) {
            self.step_down(member, way, lower, "it made no usable call");
        }
    }

    /// Attempts that ran side by side report the same thing, and `from` makes that one step.
    fn step_down(&mut self, member: usize, from: Way, to: Way, why: &str) {
        if let Some(endpoint) = self.forms[member].endpoint.as_mut().filter(|endpoint| endpoint.way == from) {
            endpoint.way = to;
            let detail = format!("{} is now asked by `{}`: {why}", endpoint.model, to.name());
            self.announce(self.slots.members[member].server, ServerState::SteppedDown, detail);
        }
    }

    fn examined(&mut self, server: usize, examined: Examined) {
        let mut models = Vec::new();
        for (member, mut endpoint) in examined.endpoints {
            let known = &mut self.forms[member].endpoint;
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

    fn fell(&mut self, server: usize, failure: &Failure) {
        let (health, watch) = (&mut self.slots.servers[server].health, &mut self.watches[server]);
        if *health == Health::GivenUp {
            return;
        }
        watch.trouble = failure.to_string();
        let (state, asked) = match failure {
            Failure::Busy { retry_after, .. } => (ServerState::Busy, retry_after.unwrap_or_default()),
            _ => (ServerState::Down, Duration::ZERO),
        };
        if *health == Health::Up {
            // The prober takes one pause for each time that it found the server up, so there is always room.
            let _ = watch.prober.try_send(tend::backoff(watch.failures).max(asked));
            watch.failures += 1;
        }
        if !matches!(health, Health::Down(_)) {
            *health = Health::Down(Instant::now());
            self.announce(server, state, failure.to_string());
        }
    }

    fn settle(&mut self) {
        if let Some(refusal) = &self.refusal {
            for (seat, reply) in self.replies.drain() {
                self.slots.leave(seat);
                reply.send(Err(refusal.clone()));
            }
        }
        let (routing, now) = (self.pool.routing.clone(), Instant::now());
        let (servers, due) = (&routing.roster.servers, self.outlook.due(now).into_iter());
        self.slots.reserved = due
            .map(|one| Reservation { priority: one.priority, members: routing.first_choices(&one.target) })
            .collect();
        for (seat, decision) in self.slots.decide(now, self.pool.wait) {
            self.note(seat, Progress::Sitting(now));
            let answer = match decision {
                Decision::Granted { member, slot } => self.forms[member]
                    .endpoint
                    .clone()
                    .map(|endpoint| Grant { member, slot, endpoint })
                    .ok_or(Failure::Interrupted),
                Decision::Away(lost) => {
                    let account = |at: usize| format!("{} ({})", servers[at].name, self.watches[at].trouble);
                    Err(Failure::Away(
                        BTreeSet::from_iter(lost).into_iter().map(account).collect::<Vec<_>>().join(", "),
                    ))
                }
            };
            if let Some(reply) = self.replies.remove(&seat) {
                reply.send(answer);
            }
        }
        for (at, server) in self.slots.servers.iter().enumerate() {
            let (busy, slots, healthy) = (server.holders.len(), server.slots, server.health == Health::Up);
            if self.watches[at].shown.replace((busy, slots, healthy)) != Some((busy, slots, healthy)) {
                (self.pool.report)(Event::Load { server: servers[at].name.clone(), busy, slots, healthy });
            }
        }
    }
}
