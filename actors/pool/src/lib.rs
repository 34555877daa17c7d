//! The model servers: their slots, their health, and their processes if we started them.

mod outlook;
mod roster;
mod routing;
mod seat;
mod slots;
mod state;
mod tend;

pub use outlook::Upcoming;
pub use roster::{Examined, Roster, discover};
pub use routing::{CLASSIFIER, Routing};
pub use seat::Seat;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use slots::{SeatId, Want};
use smallcode_mailbox::{Gone, Handle, Jobs, Reply, fault};
use smallcode_marrow::program::{Target, Way};
use smallcode_marrow::wire::{Endpoint, Failure};
use smallcode_marrow::{Caller, Runtime};
use smallcode_protocol::{board::Board, event::Event, layout::Layout};
use state::Knowledge;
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

pub struct Message(Order);

enum Order {
    Want(Want, Option<String>, Reply<Result<Grant, Failure>>),
    Stand(SeatId),
    Leave(SeatId),
    Expect { backlog: usize, upcoming: Vec<Upcoming> },
    Finished(SeatId, Duration),
    Served { member: usize, took: Duration },
    Judged { member: usize, way: Way, usable: bool },
    TakesNoTools { member: usize, way: Way },
    Examined(usize, Examined),
    Failed(usize, Failure),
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

    pub fn seat(&self, caller: Caller, priority: u64) -> Seat {
        Seat::new(self.clone(), caller, priority)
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
        self.tell(Order::Expect { backlog, upcoming });
    }

    fn tell(&self, order: Order) {
        self.handle.tell(Message(order));
    }

    async fn ask<T>(&self, order: impl FnOnce(Reply<T>) -> Order) -> Result<T, Gone> {
        self.handle.ask(|reply| Message(order(reply))).await
    }
}

#[derive(Clone)]
pub struct PoolActor {
    pub handle: Pool,
    /// Where servers' commands run and log.
    pub layout: Layout,
}

pub struct State {
    knowledge: Knowledge,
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
            jobs.spawn(tend::probe(self.handle.clone(), at, pauses, hung.clone()));
            if let Some(command) = &server.command {
                jobs.spawn(tend::keep(self.handle.clone(), at, command.clone(), self.layout.clone(), hung));
            }
        }
        jobs.every(TICK, myself, || Message(Order::Tick));
        Ok(State { knowledge: Knowledge::new(self.handle.clone(), probers, &board), jobs })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        Message(order): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if !matches!(order, Order::Tick) {
            fault::point("pool");
        }
        state.knowledge.obey(order);
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        Ok(())
    }
}
