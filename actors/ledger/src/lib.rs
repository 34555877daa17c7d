//! The one writer of `.small/`. Other actors send it events; other processes leave it answers in an inbox.

mod artifact;
mod entries;
mod handoff;
pub mod inbox;
mod lock;
mod other_writers;
mod plan;
mod progress;
mod seeds;
mod store;

pub use lock::Lock;
pub use store::{LedgerConfig, LedgerState, create_workspace};

use parking_lot::Mutex;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_blocking::blocking;
use smallcode_mailbox::{Events, Gone, Handle, Jobs, Reply, Steering, fault, tell};
use smallcode_protocol::event::Landed;
use smallcode_protocol::event::{Event, Stamped};

use std::sync::Arc;
use std::time::{Duration, Instant};
use store::Store;

const TICK: Duration = Duration::from_millis(200);

/// Hears what people say: answers, and work that they send back.
type AnswerListener = Box<dyn Fn(&Event) + Send + Sync>;

/// The handle of the ledger.
#[derive(Clone, Default)]
pub struct Ledger(Handle<Message>);

/// What the ledger is asked to do.
pub enum Message {
    Record(Box<Event>, Option<Reply<()>>),
    Snapshot(Option<AnswerListener>, Reply<LedgerState>),
    Escalations(Reply<u32>),
    Close(Reply<LedgerState>),
    Flush,
    Tick,
}

impl Ledger {
    /// Returns once the event is on disk.
    pub async fn record(&self, event: Event) -> Result<(), Gone> {
        self.0
            .ask(|reply| Message::Record(Box::new(event), Some(reply)))
            .await
    }

    /// Records an event that nothing waits for. It keeps its place in the order.
    pub fn note(&self, event: Event) {
        self.0.tell(Message::Record(Box::new(event), None));
    }

    pub async fn snapshot(&self) -> Result<LedgerState, Gone> {
        self.0.ask(|reply| Message::Snapshot(None, reply)).await
    }

    /// Returns once all that was noted before is written, and the plan is that of the current graph.
    pub async fn caught_up(&self) -> Result<(), Gone> {
        self.escalations().await.map(drop)
    }

    /// How many this SMALL run has had.
    pub async fn escalations(&self) -> Result<u32, Gone> {
        self.0.ask(Message::Escalations).await
    }

    /// A snapshot, and from then on each answer that a person gives, and each task that one reopens or rejects.
    pub async fn follow(
        &self,
        listener: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Result<LedgerState, Gone> {
        self.0
            .ask(|reply| Message::Snapshot(Some(Box::new(listener)), reply))
            .await
    }

    /// Brings the plan and the handoff up to date.
    pub async fn close(&self) -> Result<LedgerState, Gone> {
        self.0.ask(Message::Close).await
    }
}

/// A failure to write, as opposed to a panic: restarting cannot cure it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CannotWrite(String);

/// The one writer of `.small/`.
#[derive(Clone)]
pub struct LedgerActor {
    pub handle: Ledger,
    pub config: LedgerConfig,
    pub steering: Steering,
    pub events: Events,
}

/// The store, and the events that wait to be written.
pub struct State {
    store: Arc<Mutex<Store>>,
    pending: Vec<Event>,
    waiting: Vec<Reply<()>>,
    listener: Option<AnswerListener>,
    steering: Steering,

    _jobs: Jobs,
}

impl State {
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, CannotWrite> {
        let store = self.store.clone();
        let graph = self.steering.graph();
        let done = blocking(move || {
            let store = &mut store.lock();
            store.follow(graph)?;
            work(store)
        });
        let done = done.await;
        done.map_err(|error| CannotWrite(format!("the ledger cannot write: {error:#}")))
    }

    /// One write and one sync for all that has gathered.
    async fn flush(&mut self, events: &Events) -> Result<(), CannotWrite> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let batch = std::mem::take(&mut self.pending);
        let sync = !self.waiting.is_empty();
        let started = Instant::now();
        let written = self
            .with_store(move |store| store.append(batch, sync))
            .await?;
        events.emit(Event::Synced {
            entries: written.len(),
            seconds: started.elapsed().as_secs_f64(),
        });
        let is_persons = |event: &Event| {
            matches!(
                event,
                Event::Answered { .. }
                    | Event::Rejected { .. }
                    | Event::Landed(Landed { is_kept: true, .. })
            )
        };
        self.announce(written, events, is_persons).await;
        self.waiting.drain(..).for_each(|reply| reply.send(()));
        Ok(())
    }

    async fn announce(
        &self,
        written: Vec<Stamped>,
        events: &Events,
        is_persons: impl Fn(&Event) -> bool,
    ) {
        for stamped in written {
            if let Some(listener) = self
                .listener
                .as_ref()
                .filter(|_| is_persons(&stamped.event))
            {
                listener(&stamped.event);
            }
            events.forward(stamped).await;
        }
    }
}

impl Actor for LedgerActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        let config = LedgerConfig {
            graph: self.steering.graph(),
            ..self.config.clone()
        };

        let (store, written) = blocking(move || Store::open(config))
            .await
            .map_err(|error| format!("{error:#}"))?;
        for stamped in written {
            self.events.forward(stamped).await;
        }
        let mut jobs = Jobs::new(myself.get_cell());
        jobs.every(TICK, myself.clone(), || Message::Tick);
        self.handle.0.point_to(myself);
        Ok(State {
            store: Arc::new(Mutex::new(store)),
            pending: Vec::new(),
            waiting: Vec::new(),
            listener: None,
            steering: self.steering.clone(),

            _jobs: jobs,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let Message::Record(event, reply) = message {
            fault::point("ledger");
            // The flush queues behind every record that is already in the mailbox, so they share one sync.
            if state.pending.is_empty() {
                tell(&myself, Message::Flush);
            }
            state.pending.push(*event);
            state.waiting.extend(reply);
            return Ok(());
        }
        state.flush(&self.events).await?;
        match message {
            Message::Snapshot(listener, reply) => {
                state.listener = listener.or(state.listener.take());
                reply.send(state.with_store(|store| Ok(store.snapshot())).await?);
            }
            Message::Escalations(reply) => {
                reply.send(state.with_store(|store| Ok(store.escalations())).await?)
            }
            Message::Close(reply) => reply.send(state.with_store(Store::close).await?),
            Message::Tick => {
                let answers = state.with_store(Store::tick).await?;
                state
                    .announce(answers, &self.events, |event| event.task().is_some())
                    .await;
            }
            Message::Record(..) | Message::Flush => {}
        }
        Ok(())
    }
}
