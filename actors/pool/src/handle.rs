//! What others may ask of the pool.

use crate::catalog::ServerReport;
use crate::forecast::Upcoming;
use crate::routing::Routing;
use crate::slots::{SessionId, Want};
use smallcode_llm::{CallError, CallFormat, Endpoint, LoadedModel, ModelProfile};
use smallcode_mailbox::{Gone, Handle, Reply};
use smallcode_marrow::{Runtime, program::Target};
use smallcode_protocol::event::Event;
use std::sync::atomic::{AtomicU64, Ordering};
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
    /// How often each server has come back from an outage.
    returns: Arc<[AtomicU64]>,
}

/// A slot, and the model to ask in it.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) member: usize,
    pub(crate) slot: usize,
    pub(crate) endpoint: Endpoint,
    pub(crate) profile: ModelProfile,
}

/// A message to the pool. Only its handle can make one.
pub struct Message(pub(crate) Msg);

/// What a message says.
pub(crate) enum Msg {
    Want(Want, Option<String>, Reply<Result<Grant, CallError>>),
    Release(SessionId),
    Leave(SessionId),
    Expect {
        backlog: usize,
        upcoming: Vec<Upcoming>,
    },
    Finished(SessionId, Duration),
    Served {
        member: usize,
        took: Duration,
    },
    Judged {
        member: usize,
        format: CallFormat,
        usable: bool,
    },
    TakesNoTools {
        member: usize,
        format: CallFormat,
    },
    Loaded {
        member: usize,
        facts: LoadedModel,
    },
    /// With the member that has answered a probe, if one was asked.
    Examined {
        server: usize,
        report: ServerReport,
        replied: Option<usize>,
    },
    Failed(usize, CallError),
    /// A request has failed so often that the server must answer a probe before it gets another.
    Doubted {
        member: usize,
        failure: CallError,
    },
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
        let capacity = watch::Sender::new(vec![1; routing.catalog.servers.len()]);
        let returns = routing
            .catalog
            .servers
            .iter()
            .map(|_| AtomicU64::new(0))
            .collect();
        Self {
            returns,
            handle: Handle::default(),
            routing: Arc::new(routing),
            runtime,
            wait,
            report: Arc::new(report),
            capacity,
        }
    }

    fn servers(&self, target: &Target) -> BTreeSet<usize> {
        let choices = self.routing.choices(target);
        choices
            .into_iter()
            .map(|choice| self.routing.catalog.members[choice.member].server)
            .collect()
    }

    /// The slots that could serve the target, as far as is known.
    pub fn slots(&self, target: &Target) -> usize {
        self.servers(target)
            .into_iter()
            .map(|server| self.capacity.borrow()[server])
            .sum()
    }

    /// Grows whenever a server that could serve the target comes back from an outage.
    pub fn returns(&self, target: &Target) -> u64 {
        self.servers(target)
            .into_iter()
            .map(|server| self.returns[server].load(Ordering::Relaxed))
            .sum()
    }

    pub(crate) fn note_return(&self, server: usize) {
        self.returns[server].fetch_add(1, Ordering::Relaxed);
        self.capacity.send_modify(|_| {});
    }

    /// Notes a server's slots before the pool has asked it.
    pub fn assume_slots(&self, server: usize, slots: usize) {
        self.capacity
            .send_modify(|capacity| capacity[server] = slots);
    }

    /// Changes whenever `slots` or `returns` may have.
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
