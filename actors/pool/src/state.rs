//! What the pool knows of each server and model, and what follows from each piece of news.

use crate::catalog::ServerReport;
use crate::forecast::{Progress, SlotForecast};
use crate::handle::{Grant, Msg, Pool};
use crate::model::ModelState;
use crate::monitor::{self, ProbeOrder};
use crate::slots::{Decision, Health, Member, Reservation, SessionId, Slots};
use smallcode_llm::{CallError, CallFormat, LoadedModel};
use smallcode_mailbox::Reply;
use smallcode_protocol::board::Board;
use smallcode_protocol::event::{Event, ServerState};
use smallcode_protocol::wording::counted;
use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;

/// What is known of one server's health.
struct ServerWatch {
    prober: mpsc::Sender<ProbeOrder>,
    failures: u32,
    /// The member whose requests keep failing, until the server has answered a probe.
    doubted: Option<usize>,
    /// The most slots that may be used, where they share one window.
    slot_limit: usize,
    kind: &'static str,
    trouble: String,
    shown: Option<(usize, usize, bool)>,
}

impl ServerWatch {
    fn new(prober: mpsc::Sender<ProbeOrder>) -> Self {
        let trouble = String::new();
        Self {
            prober,
            failures: 0,
            doubted: None,
            slot_limit: usize::MAX,
            kind: "",
            trouble,
            shown: None,
        }
    }

    fn order_probe(&self, pause: Duration) {
        // The prober takes one order for each time that it has reported, so there is always room.
        drop(self.prober.try_send(ProbeOrder {
            pause,
            doubted: self.doubted,
        }));
    }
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
    pub(crate) fn new(pool: Pool, probers: Vec<mpsc::Sender<ProbeOrder>>, board: &Board) -> Self {
        let catalog = &pool.routing.catalog;
        let mut members = Vec::new();
        let mut models = Vec::new();
        for member in &catalog.members {
            let record = board.models.get(member.name());
            let pace = record
                .and_then(|record| record.pace.get(&catalog.servers[member.server].name))
                .copied();
            let pass_rate = record.map_or(1.0, |record| record.pass_rate());
            members.push(Member {
                server: member.server,
                model: member.name().into(),
                cost: pace.map(|pace| pace / pass_rate),
            });
            models.push(ModelState {
                pace,
                pass_rate,
                ..ModelState::default()
            });
        }
        let slots = Slots::new(catalog.servers.len(), members);
        let watches = probers.into_iter().map(ServerWatch::new).collect();
        Self {
            pool,
            slots,
            forecast: Default::default(),
            tasks: Default::default(),
            watches,
            models,
            replies: Default::default(),
            refusal: None,
        }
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
            Msg::Finished(session, checks) => {
                self.release(session, Progress::Finished(Instant::now(), checks))
            }
            Msg::Leave(session) => {
                self.replies.remove(&session);
                if let Some(task) = self.tasks.remove(&session) {
                    self.forecast.left(&task);
                }
                self.slots.leave(session);
            }
            Msg::Expect { backlog, upcoming } => {
                self.slots.backlog = backlog;
                self.forecast.expect(upcoming, Instant::now());
            }
            Msg::Served { member, took } => self.served(member, took.as_secs_f64()),
            Msg::Judged {
                member,
                format,
                usable,
            } => self.judged(member, format, usable),
            Msg::TakesNoTools { member, format } => self.takes_no_tools(member, format),
            Msg::Loaded { member, facts } => self.loaded(member, facts),
            Msg::Examined {
                server,
                report,
                replied,
            } => self.examined(server, report, replied),
            Msg::Doubted { member, failure } => {
                let server = self.slots.members[member].server;
                self.watches[server].doubted = Some(member);
                self.fell(server, &failure);
            }
            Msg::Failed(_, refusal @ CallError::Refused(_)) => self.refusal = Some(refusal),
            Msg::Failed(server, failure) => self.fell(server, &failure),
            Msg::GivenUp(server, why) => {
                self.slots.servers[server].health = Health::GivenUp;
                self.announce(
                    server,
                    ServerState::Down,
                    format!("{why}; it will not be started again"),
                );
                self.watches[server].trouble = why;
            }
            Msg::Tick => {}
        }
        self.settle();
    }

    fn note(&mut self, session: SessionId, progress: Progress) {
        if let Some(task) = self.tasks.get(&session) {
            self.forecast.note(task, progress);
        }
    }

    fn release(&mut self, session: SessionId, progress: Progress) {
        self.note(session, progress);
        self.slots.release(session);
    }

    fn announce(&self, server: usize, state: ServerState, detail: String) {
        (self.pool.report)(Event::Server {
            server: self.pool.routing.catalog.servers[server].name.clone(),
            state,
            detail,
        });
    }

    fn served(&mut self, member: usize, seconds: f64) {
        self.forecast.served(seconds);
        let model = &mut self.models[member];
        model.profile = model.profile.confirmed();
        model.pace = Some(smallcode_protocol::board::paced(model.pace, seconds));
        self.slots.members[member].cost = model.pace.map(|pace| pace / model.pass_rate);
        self.watches[self.slots.members[member].server].failures = 0;
    }

    fn judged(&mut self, member: usize, format: CallFormat, usable: bool) {
        let is_free = self.pool.routing.catalog.members[member]
            .declared
            .tools
            .is_none();
        if let Some(next) = self.models[member]
            .format_after(format, usable)
            .filter(|_| is_free)
        {
            self.ask_by(
                member,
                next,
                if usable {
                    "it has made a usable call"
                } else {
                    "it made no usable call"
                },
            );
        }
    }

    fn takes_no_tools(&mut self, member: usize, format: CallFormat) {
        let model = &self.models[member];
        if model
            .endpoint
            .as_ref()
            .is_none_or(|endpoint| endpoint.format != format)
        {
            return;
        }
        match model.profile.tools_option().zip(format.lower()) {
            Some((option, lower)) => self.ask_by(
                member,
                lower,
                &format!("for tools, start its server with {option}"),
            ),
            None => self.ask_by(member, CallFormat::Blocks, "its template takes no tools"),
        }
    }

    fn ask_by(&mut self, member: usize, format: CallFormat, why: &str) {
        if let Some(endpoint) = &mut self.models[member].endpoint {
            endpoint.format = format;
            let detail = format!(
                "{} is now asked by `{}`: {why}",
                endpoint.model,
                format.name()
            );
            self.announce(
                self.slots.members[member].server,
                ServerState::SteppedDown,
                detail,
            );
        }
    }

    fn set_slots(&mut self, server: usize, slots: usize) {
        let slots = slots.min(self.watches[server].slot_limit);
        self.slots.servers[server].slots = slots;
        self.pool
            .capacity
            .send_if_modified(|all| std::mem::replace(&mut all[server], slots) != slots);
    }

    fn announce_up(&self, server: usize) {
        let here = self
            .slots
            .members
            .iter()
            .zip(&self.models)
            .filter(|(member, _)| member.server == server);
        let models: Vec<_> = here.filter_map(|(_, model)| model.describe()).collect();
        let slots = counted(self.slots.servers[server].slots, "slot");
        self.announce(
            server,
            ServerState::Up,
            format!(
                "{}, {slots}: {}",
                self.watches[server].kind,
                models.join(", ")
            ),
        );
    }

    fn loaded(&mut self, member: usize, facts: LoadedModel) {
        let catalog = &self.pool.routing.catalog;
        let server = self.slots.members[member].server;
        let is_news = self.models[member].profile.is_unloaded();
        self.models[member].learn(facts, &catalog.members[member].declared);
        if let Some(slots) = catalog.declared_slots(server).or(facts.slots) {
            self.set_slots(server, slots);
        }
        if is_news && self.slots.servers[server].health == Health::Up {
            self.announce_up(server);
        }
    }

    fn examined(
        &mut self,
        server: usize,
        ServerReport { examined, profiles }: ServerReport,
        replied: Option<usize>,
    ) {
        let watch = &mut self.watches[server];
        if watch.doubted.is_some() && replied.is_none() {
            return watch.order_probe(Duration::ZERO);
        }
        let doubted = watch.doubted.take();
        watch.kind = examined.kind;
        for ((member, mut endpoint), profile) in examined.endpoints.into_iter().zip(profiles) {
            let model = &mut self.models[member];
            endpoint.format = model
                .endpoint
                .as_ref()
                .map_or(endpoint.format, |known| known.format);
            self.slots.members[member].model.clone_from(&endpoint.model);
            model.endpoint = Some(endpoint);
            model.profile = if model.profile.is_confirmed() {
                profile.confirmed()
            } else {
                profile
            };
        }
        let before = std::mem::replace(&mut self.slots.servers[server].health, Health::Up);
        let was_lost = matches!(before, Health::Down(since) if since.elapsed() >= self.pool.wait);
        if was_lost || (doubted.is_some() && doubted == replied) {
            self.pool.note_return(server);
        }
        self.set_slots(server, examined.slots);
        self.announce_up(server);
    }

    fn fell(&mut self, server: usize, failure: &CallError) {
        let slots = self.slots.servers[server].slots;
        let health = &mut self.slots.servers[server].health;
        let watch = &mut self.watches[server];
        if *health == Health::GivenUp {
            return;
        }
        watch.trouble = failure.to_string();
        let (state, asked) = match failure {
            CallError::Busy { retry_after, .. } => {
                (ServerState::Busy, retry_after.unwrap_or_default())
            }
            _ => (ServerState::Down, Duration::ZERO),
        };
        // Requests that fail together count once.
        if *health == Health::Up {
            watch.order_probe(monitor::backoff(watch.failures).max(asked));
            watch.failures += 1;
            if failure.is_shared_window() {
                watch.slot_limit = (slots / 2).max(1);
            }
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
        let servers = &routing.catalog.servers;
        let due = self.forecast.due(now).into_iter();
        self.slots.reserved = due
            .map(|one| Reservation {
                priority: one.priority,
                members: routing.first_choices(&one.target),
            })
            .collect();
        for (session, decision) in self.slots.decide(now, self.pool.wait) {
            self.note(session, Progress::Holding(now));
            let answer = match decision {
                Decision::Granted { member, slot } => {
                    let ModelState {
                        endpoint, profile, ..
                    } = &self.models[member];
                    let grant = |endpoint| Grant {
                        member,
                        slot,
                        endpoint,
                        profile: *profile,
                    };
                    endpoint.clone().map(grant).ok_or(CallError::Interrupted)
                }
                Decision::Away(lost) => {
                    let account =
                        |at: usize| format!("{} ({})", servers[at].name, self.watches[at].trouble);
                    Err(CallError::Away(
                        BTreeSet::from_iter(lost)
                            .into_iter()
                            .map(account)
                            .collect::<Vec<_>>()
                            .join(", "),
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
            if self.watches[at].shown.replace((busy, slots, healthy))
                != Some((busy, slots, healthy))
            {
                (self.pool.report)(Event::Load {
                    server: servers[at].name.clone(),
                    busy,
                    slots,
                    healthy,
                });
            }
        }
    }
}
