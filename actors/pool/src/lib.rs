//! The model servers: their slots, their health, and their processes if we started them.

mod catalog;
mod forecast;
mod monitor;
mod released;
mod routing;
mod session;
mod slots;
mod state;

pub use catalog::{Examined, ModelCatalog, discover};
pub use forecast::Upcoming;
#[doc(hidden)]
pub use released::*;
pub use routing::{CLASSIFIER, Routing};
pub use session::PoolSession;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use slots::{SessionId, Want};
use smallcode_llm::CallFormat;
use smallcode_llm::{CallError, Endpoint};
use smallcode_mailbox::{Gone, Handle, Jobs, Reply, fault};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Caller, Runtime};
use smallcode_protocol::{board::Board, event::Event, layout::Layout};
use state::PoolState;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, mpsc, watch};

const TICK: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Pool {
    handle: Handle<Message>,
    pub routing: Arc<Routing>,
    pub runtime: Arc<Runtime>,
    /// How long a request waits when no server is left.
    wait: Duration,
    report: Arc<dyn Fn(Event) + Send + Sync>,
    /// Each server's slots.
    capacity: watch::Sender<Vec<usize>>,
}

#[derive(Clone)]
struct Grant {
    member: usize,
    slot: usize,
    endpoint: Endpoint,
}

pub struct Message(Msg);

enum Msg {
    Want(Want, Option<String>, Reply<Result<Grant, CallError>>),
    Release(SessionId),
    Leave(SessionId),
    Expect { backlog: usize, upcoming: Vec<Upcoming> },
    Finished(SessionId, Duration),
    Served { member: usize, took: Duration },
    Judged { member: usize, way: CallFormat, usable: bool },
    TakesNoTools { member: usize, way: CallFormat },
    Examined(usize, Examined),
    Failed(usize, CallError),
    GivenUp(usize, String),
    Tick,
}

impl Pool {
    pub fn new(
        routing: Routing,
        runtime: Arc<Runtime>,
        wait: Duration,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let capacity = watch::Sender::new(vec![1; routing.roster.servers.len()]);
        Self {
            handle: Handle::default(),
            routing: Arc::new(routing),
            runtime,
            wait,
            report: Arc::new(report),
            capacity,
        }
    }

    pub fn session(&self, caller: Caller, priority: u64) -> PoolSession {
        PoolSession::new(self.clone(), caller, priority)
    }

    /// The slots that could serve the target, as far as is known.
    pub fn slots(&self, target: &Target) -> usize {
        let servers =
            self.routing.choices(target).into_iter().map(|choice| self.routing.roster.members[choice.member].server);
        BTreeSet::from_iter(servers).into_iter().map(|server| self.capacity.borrow()[server]).sum()
    }

    /// Notes a server's slots before the pool has asked it.
    pub fn assume_slots(&self, server: usize, slots: usize) {
        self.capacity.send_modify(|capacity| capacity[server] = slots);
    }

    /// Changes whenever `slots` may have.
    pub fn watch_slots(&self) -> watch::Receiver<Vec<usize>> {
        self.capacity.subscribe()
    }

    /// Says how many ready tasks have yet to start, and which urgent ones may soon ask for a slot.
    pub fn expect(&self, backlog: usize, upcoming: Vec<Upcoming>) {
        self.tell(Msg::Expect { backlog, upcoming });
    }

    fn tell(&self, msg: Msg) {
        self.handle.tell(Message(msg));
    }

    async fn ask<T>(&self, msg: impl FnOnce(Reply<T>) -> Msg) -> Result<T, Gone> {
        self.handle.ask(|reply| Message(msg(reply))).await
    }
}

#[derive(Clone)]
pub struct PoolActor {
    pub handle: Pool,
    /// Where servers' commands run and log.
    pub layout: Layout,
}

pub struct State {
    pool_state: PoolState,
    jobs: Jobs,
}

impl Actor for PoolActor {
    type Msg = Message;
    type State = State;
    /// What earlier runs measured.
    type Arguments = Board;

    async fn pre_start(&self, myself: ActorRef<Message>, board: Board) -> Result<State, ActorProcessingErr> {
        self.handle.handle.point_to(myself.clone());
        let (mut jobs, mut probers) = (Jobs::new(myself.get_cell()), Vec::new());
        for (at, server) in self.handle.routing.roster.servers.iter().enumerate() {
            let ((prober, pauses), hung) = (mpsc::channel(1), Arc::new(Notify::new()));
            probers.push(prober);
            jobs.spawn(monitor::probe(self.handle.clone(), at, pauses, hung.clone()));
            if let Some(command) = &server.command {
                jobs.spawn(monitor::keep(self.handle.clone(), at, command.clone(), self.layout.clone(), hung));
            }
        }
        jobs.every(TICK, myself, || Message(Msg::Tick));
        Ok(State { pool_state: PoolState::new(self.handle.clone(), probers, &board), jobs })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        Message(msg): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if !matches!(msg, Msg::Tick) {
            fault::point("pool");
        }
        state.pool_state.handle(msg);
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        Ok(())
    }
}
