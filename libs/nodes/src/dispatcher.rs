//! An orchestrator's end: it listens for nodes, and lends their slots.

use crate::address::Address;
use crate::broker::{Broker, NoBroker, RECONNECT_EVERY};
use crate::messages::{HERE, ORCHESTRATOR_INBOX, ROLL, Roll, encode, job_subject, random_id};
use crate::roster::{Node, Roster, Ticket, Turn, Wish};
use anyhow::Result;
use async_nats::Subscriber;
use futures_util::StreamExt;
use parking_lot::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

const ROLL_CALL: Duration = Duration::from_millis(400);
const FAREWELL: Duration = Duration::from_secs(1);

/// Hands jobs to the nodes of one pool.
pub struct Dispatcher {
    pub(crate) run: String,
    pub(crate) leases: AtomicU64,
    pub(crate) roster: Mutex<Roster>,
    changed: Notify,
    broker: OnceLock<Broker>,
}

/// The right to run jobs on one node, one at a time.
pub struct Slot {
    pub node: Node,
    pub broker: Broker,
    pub(crate) dispatcher: Arc<Dispatcher>,
}

/// A place in the queue, which is given up with the wait.
struct Waiting<'a>(&'a Dispatcher, Ticket);

async fn join(address: &Address) -> Result<(Broker, Subscriber), NoBroker> {
    let broker = Broker::connect(address, ORCHESTRATOR_INBOX).await?;
    let calling = async {
        let announcements = broker.client.subscribe(HERE).await?;
        broker
            .client
            .publish(ROLL, encode(&Roll::Call).into())
            .await?;
        anyhow::Ok(announcements)
    };
    let announcements = calling.await.map_err(|error| broker.unreachable(error))?;
    broker.confirm(job_subject("none")).await?;
    broker
        .bucket()
        .await
        .map_err(|error| NoBroker::Refused(format!("{error:#}")))?;
    Ok((broker, announcements))
}

impl Dispatcher {
    /// Fails if the broker refuses us. One that cannot be reached is tried for as long as the process lives.
    pub async fn start(address: Address, pool: String) -> Result<Arc<Self>> {
        let dispatcher = Arc::new(Self {
            run: random_id()?,
            leases: AtomicU64::new(0),
            roster: Mutex::new(Roster::new(pool)),
            changed: Notify::new(),
            broker: OnceLock::new(),
        });
        match join(&address).await {
            Ok(joined) => {
                tokio::spawn(dispatcher.clone().listen(joined));
                sleep(ROLL_CALL).await;
            }
            Err(NoBroker::Unreachable(why)) => {
                dispatcher.roster.lock().news.push(why);
                tokio::spawn(dispatcher.clone().join_later(address));
            }
            Err(refusal) => return Err(refusal.into()),
        }
        Ok(dispatcher)
    }

    async fn join_later(self: Arc<Self>, address: Address) {
        loop {
            sleep(RECONNECT_EVERY).await;
            match join(&address).await {
                Ok(joined) => return self.listen(joined).await,
                Err(NoBroker::Unreachable(_)) => {}
                Err(refusal) => return self.roster.lock().news.push(refusal.to_string()),
            }
        }
    }

    async fn listen(self: Arc<Self>, (broker, mut announcements): (Broker, Subscriber)) {
        let broker = self.broker.get_or_init(|| broker);
        let mut ticks = tokio::time::interval(Duration::from_secs(1));
        let mut objection = std::pin::pin!(broker.objection());
        let mut has_objected = false;
        loop {
            tokio::select! {
                Some(message) = announcements.next() => {
                    // What is no announcement names no node to warn of.
                    if let Ok(said) = serde_json::from_slice(&message.payload) {
                        self.change(|roster| roster.hear(said, Instant::now()));
                    }
                }
                _ = ticks.tick() => self.change(|roster| roster.expire(Instant::now())),
                refusal = &mut objection, if !has_objected => {
                    has_objected = true;
                    self.roster.lock().news.push(refusal.to_string());
                }
            }
        }
    }

    pub(crate) fn change(&self, change: impl FnOnce(&mut Roster)) {
        change(&mut self.roster.lock());
        self.changed.notify_waiters();
    }

    /// `None` while it has never been reached.
    pub fn broker(&self) -> Option<&Broker> {
        self.broker.get()
    }

    /// A random name for this process.
    pub fn run(&self) -> &str {
        &self.run
    }

    /// Those that take jobs now.
    pub fn nodes(&self) -> Vec<Node> {
        self.roster.lock().nodes().cloned().collect()
    }

    /// How many jobs can run at once.
    pub fn slots(&self) -> usize {
        self.roster.lock().slots()
    }

    /// The jobs that run or wait, for each that can run at once.
    pub fn load(&self) -> f64 {
        self.roster.lock().load()
    }

    /// The warnings since it was last asked.
    pub fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.roster.lock().news)
    }

    pub fn set_aside(&self, node: &Node, why: &str) {
        self.change(|roster| roster.set_aside(&node.id, why));
    }

    /// Waits behind jobs that have deadlines. `None` as soon as no node fits.
    pub async fn slot(self: &Arc<Self>, wish: Wish) -> Option<Slot> {
        let broker = self.broker.get()?.clone();
        let waiting = Waiting(self, self.roster.lock().join_queue(wish));
        loop {
            let changed = self.changed.notified();
            let turn = self.roster.lock().turn(waiting.1);
            match turn {
                Turn::Take(node) => {
                    return Some(Slot {
                        node,
                        broker,
                        dispatcher: self.clone(),
                    });
                }
                Turn::NoNode => return None,
                Turn::Wait => changed.await,
            }
        }
    }

    /// Has the nodes kill this run's jobs now. If that cannot be said, their leases lapse.
    pub async fn leave(&self) {
        let Some(broker) = self.broker.get() else {
            return;
        };
        let leaving = async {
            broker
                .client
                .publish(
                    ROLL,
                    encode(&Roll::Leave {
                        run: self.run.clone(),
                    })
                    .into(),
                )
                .await?;
            anyhow::Ok(broker.client.flush().await?)
        };
        drop(timeout(FAREWELL, leaving).await);
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.change(|roster| roster.leave_queue(self.1));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.dispatcher
            .change(|roster| roster.give_back(&self.node.id));
    }
}
