//! What others may ask of the pool.

use crate::catalog::Examined;
use crate::forecast::Upcoming;
use crate::routing::Routing;
use crate::slots::{SessionId, Want};
use smallcode_llm::{CallError, CallFormat, Endpoint};
use smallcode_mailbox::{Gone, Handle, Reply};
use smallcode_marrow::{Runtime, program::Target};
use smallcode_protocol::event::Event;
use std::{collections::BTreeSet, sync::Arc, time::Duration};
use tokio::sync::watch;

/// The handle of the pool.
#[derive(Clone)]
pub struct Pool {
    pub(crate) handle: Handle<Message>,
    pub routing: Arc<Routing>,
    pub runtime: Arc<Runtime>,
    /// How long a request waits when no server is left.
    pub(crate) wait: Duration,
    pub(crate) report: Arc<dyn Fn(Event) + Send + Sync>,
    /// Each server's slots.
    pub(crate) capacity: watch::Sender<Vec<usize>>,
}

/// A slot, and the model to ask in it.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) member: usize,
    pub(crate) slot: usize,
    pub(crate) endpoint: Endpoint,
}

/// A message to the pool. Only its handle can make one.
pub struct Message(pub(crate) Msg);

/// What a message says.
pub(crate) enum Msg {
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

    pub(crate) fn tell(&self, msg: Msg) {
        self.handle.tell(Message(msg));
    }

    pub(crate) async fn ask<T>(&self, msg: impl FnOnce(Reply<T>) -> Msg) -> Result<T, Gone> {
        self.handle.ask(|reply| Message(msg(reply))).await
    }
}
