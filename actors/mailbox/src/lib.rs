//! What all actors share: handles that outlive a restart, background jobs, and the event stream.

pub mod fault;
mod steering;

pub use steering::Steering;

use futures_util::FutureExt;
use ractor::{ActorCell, ActorId, ActorRef, Message, SupervisionEvent};
use smallcode_blocking::blocking;
use smallcode_protocol::event::{Event, Stamped};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tokio::sync::{oneshot, watch};
use tokio::task::{AbortHandle, JoinSet};

/// Longer than the supervisor's longest pause before a restart.
const RESTART_PATIENCE: Duration = Duration::from_secs(30);
const EVENT_BACKLOG: usize = 8192;

/// The actor that was asked is no longer there.
#[derive(Debug, thiserror::Error)]
#[error("an actor stopped before it answered")]
pub struct Gone;

/// The way back to whoever asked. An asker who gave up is not an error.
pub struct Reply<T>(oneshot::Sender<T>);

impl<T> Reply<T> {
    pub fn send(self, value: T) {
        drop(self.0.send(value));
    }

    pub fn is_abandoned(&self) -> bool {
        self.0.is_closed()
    }
}

/// Reaches whichever actor currently does a job.
pub struct Handle<M>(Arc<watch::Sender<Option<ActorRef<M>>>>);

impl<M> Clone for Handle<M> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<M> Default for Handle<M> {
    fn default() -> Self {
        Self(Arc::new(watch::Sender::new(None)))
    }
}

impl<M: Message> Handle<M> {
    pub fn point_to(&self, actor: ActorRef<M>) {
        self.0.send_replace(Some(actor));
    }

    /// Sends without waiting. If the actor is down, the message is lost with the rest of its mailbox.
    pub fn tell(&self, message: M) {
        if let Some(actor) = self.0.borrow().as_ref() {
            tell(actor, message);
        }
    }

    /// Waits out a restart, then for the answer. The work behind each answer has a deadline of its own.
    pub async fn ask<T>(&self, message: impl FnOnce(Reply<T>) -> M) -> Result<T, Gone> {
        let mut current = self.0.subscribe();
        let alive = |actor: &Option<ActorRef<M>>| {
            actor
                .as_ref()
                .is_some_and(|actor| actor.get_status() < ractor::ActorStatus::Draining)
        };
        let (reply, answer) = oneshot::channel();
        if matches!(
            tokio::time::timeout(RESTART_PATIENCE, current.wait_for(alive)).await,
            Ok(Ok(_))
        ) {
            self.tell(message(Reply(reply)));
            return answer.await.map_err(|_| Gone);
        }
        Err(Gone)
    }
}

/// Sends to one incarnation of an actor. Its supervisor hears of its death, so the sender need not.
pub fn tell<M: Message>(actor: &ActorRef<M>, message: M) {
    drop(actor.cast(message));
}

/// The child that ended, and why, if that is what the event says.
pub fn death(event: &SupervisionEvent) -> Option<(ActorId, String)> {
    match event {
        SupervisionEvent::ActorFailed(child, error) => Some((child.get_id(), error.to_string())),
        SupervisionEvent::ActorTerminated(child, _, why) => {
            Some((child.get_id(), why.clone().unwrap_or("it stopped".into())))
        }
        _ => None,
    }
}

/// An actor's slow work. It ends with the actor, and a panic in it is the actor's own.
pub struct Jobs {
    running: JoinSet<()>,
    owner: ActorCell,
}

impl Jobs {
    pub fn new(owner: ActorCell) -> Self {
        Self {
            running: JoinSet::new(),
            owner,
        }
    }

    pub fn spawn(&mut self, job: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        while self.running.try_join_next().is_some() {}
        let owner = self.owner.clone();
        self.running.spawn(async move {
            if let Err(panic) = AssertUnwindSafe(job).catch_unwind().await {
                let said = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                owner.stop(Some(said.unwrap_or("a panic").to_owned()));
            }
        })
    }

    /// Sends the actor a message at intervals, for as long as it lives.
    pub fn every<M: Message>(
        &mut self,
        interval: Duration,
        actor: ActorRef<M>,
        message: fn() -> M,
    ) {
        self.spawn(async move {
            while actor.cast(message()).is_ok() {
                tokio::time::sleep(interval).await;
            }
        });
    }

    /// Cancels every job, and waits until what they held is let go.
    pub async fn stop(&mut self) {
        self.running.shutdown().await;
    }
}

/// The sending end of the stream that every view reads. `None` closes it.
#[derive(Clone)]
pub struct Events {
    sender: mpsc::SyncSender<Option<Stamped>>,
}

impl Events {
    pub fn channel() -> (Self, mpsc::Receiver<Option<Stamped>>) {
        let (sender, receiver) = mpsc::sync_channel(EVENT_BACKLOG);
        (Self { sender }, receiver)
    }

    /// For an event about the present moment, which a view that has fallen far behind can do without.
    pub fn emit(&self, event: Event) {
        drop(self.sender.try_send(Some(Stamped::now(event))));
    }

    /// A full backlog holds the sender back, and no other task. With the views gone, there is nobody to tell.
    pub async fn forward(&self, stamped: Stamped) {
        if let Err(mpsc::TrySendError::Full(stamped)) = self.sender.try_send(Some(stamped)) {
            let sender = self.sender.clone();
            blocking(move || drop(sender.send(stamped))).await;
        }
    }

    pub fn close(&self) {
        drop(self.sender.send(None));
    }
}
