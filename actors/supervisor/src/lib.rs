//! Starts, watches, restarts and stops the other actors, and does nothing else.

mod restart;

use anyhow::{Result, anyhow};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SpawnErr, SupervisionEvent};
use restart::{Backoff, Child};
use smallcode_escalation::EscalationActor;
use smallcode_integrator::IntegratorActor;
use smallcode_ledger::{CannotWrite, LedgerActor, LedgerState};
use smallcode_mailbox::{death, tell};
use smallcode_pool::PoolActor;
use smallcode_protocol::event::{Event, Exit};
use smallcode_retriever::RetrieverActor;
use smallcode_scheduler::{Finish, SchedulerActor};
use smallcode_spans as spans;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// How long an actor may take over its last message, before it is killed.
const GRACE: Duration = Duration::from_millis(1500);

/// What each actor is started, and restarted, from.
pub struct Supervisor {
    pub ledger: LedgerActor,
    pub pool: PoolActor,
    pub escalation: EscalationActor,
    pub retriever: RetrieverActor,
    pub integrator: IntegratorActor,
    pub scheduler: SchedulerActor,
}

/// How a run ended.
pub struct Ended {
    pub exit: Exit,
    pub reason: Option<String>,
    /// `None` when the run never began, or the ledger is gone.
    pub snapshot: Option<LedgerState>,
}

/// What the supervisor is asked to do.
pub enum Message {
    StartMissing,
    Stop(Finish, oneshot::Sender<Ended>),
}

/// The running children, and their recent restarts.
#[derive(Default)]
pub struct State {
    children: BTreeMap<Child, ActorCell>,
    backoff: Backoff,
    /// Restarts wait here for a ledger to record them.
    unrecorded: Vec<Event>,
    /// Why restarting was given up.
    fatal_error: Option<String>,
}

impl State {
    async fn stop(&mut self, child: Child) {
        if let Some(actor) = self.children.remove(&child)
            && actor.stop_and_wait(None, Some(GRACE)).await.is_err()
        {
            actor.kill();
        }
    }
}

impl Supervisor {
    /// Runs the tree until `finish` says how the run ends.
    pub async fn run(self, finish: impl Future<Output = Finish>) -> Result<Ended> {
        let (supervisor, _) = Actor::spawn(None, self, ()).await?;
        tell(&supervisor, Message::StartMissing);
        let finish = tokio::select! {
            finish = finish => finish,
            _ = supervisor.wait(None) => return Err(anyhow!("the supervisor stopped; run `up` again to resume")),
        };
        let (reply, ended) = oneshot::channel();
        tell(&supervisor, Message::Stop(finish, reply));
        Ok(ended.await?)
    }

    async fn start(&self, child: Child, parent: ActorCell) -> Result<ActorCell> {
        async fn spawn<A: Actor + Clone>(
            actor: &A,
            arguments: A::Arguments,
            parent: ActorCell,
        ) -> Result<ActorCell> {
            match Actor::spawn_linked(None, actor.clone(), arguments, parent).await {
                Ok((actor, _)) => Ok(actor.get_cell()),
                Err(SpawnErr::StartupFailed(error)) => Err(anyhow!("{error}")),
                Err(error) => Err(error.into()),
            }
        }
        match child {
            Child::Ledger => spawn(&self.ledger, (), parent).await,
            Child::Pool => {
                spawn(
                    &self.pool,
                    self.ledger.handle.snapshot().await?.board,
                    parent,
                )
                .await
            }
            Child::Escalation => spawn(&self.escalation, (), parent).await,
            Child::Retriever => spawn(&self.retriever, (), parent).await,
            Child::Integrator => spawn(&self.integrator, (), parent).await,
            Child::Scheduler => spawn(&self.scheduler, (), parent).await,
        }
    }

    fn give_up(&self, state: &mut State, why: String) {
        // A full channel already holds an ending, and `fatal_error` outranks it.
        drop(self.scheduler.finished.try_send((Exit::BadInput, None)));
        state.fatal_error.get_or_insert(why);
    }

    async fn shut_down(&self, state: &mut State, (mut exit, mut reason): Finish) -> Ended {
        for child in Child::ALL[1..].iter().rev() {
            state.stop(*child).await;
        }
        if let Some(why) = state.fatal_error.take() {
            exit = exit.max(Exit::BadInput);
            reason = Some(why);
        }
        let ledger = &self.ledger.handle;
        let begun = self.scheduler.begun.load(Ordering::Relaxed);
        if !state.children.contains_key(&Child::Ledger) {
            return Ended {
                exit,
                reason,
                snapshot: None,
            };
        }
        let finished = begun.then(|| Event::RunFinished {
            exit,
            reason: reason.clone(),
        });
        state
            .unrecorded
            .drain(..)
            .chain(finished)
            .for_each(|event| ledger.note(event));
        match tokio::time::timeout(10 * GRACE, ledger.close()).await {
            Ok(Ok(snapshot)) => Ended {
                exit,
                reason,
                snapshot: begun.then_some(snapshot),
            },
            _ => {
                let why = "the ledger could not record the end of the run; check the disk, and run `up` again";
                Ended {
                    exit: exit.max(Exit::BadInput),
                    reason: reason.or(Some(why.into())),
                    snapshot: None,
                }
            }
        }
    }
}

impl Actor for Supervisor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        Ok(State::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if let Message::Stop(finish, reply) = message {
            let ended = self.shut_down(state, finish).await;
            state.stop(Child::Ledger).await;
            if ended.exit != Exit::Completed {
                spans::failed(&self.scheduler.span, ended.exit.name());
            }
            spans::end(&self.scheduler.span);
            state.fatal_error = Some("stopped".into());
            return reply
                .send(ended)
                .map_err(|_| "nobody waits for the run".into());
        }
        for child in Child::ALL {
            if state.fatal_error.is_none() && !state.children.contains_key(&child) {
                match self.start(child, myself.get_cell()).await {
                    Ok(actor) => drop(state.children.insert(child, actor)),
                    Err(error) => self.give_up(state, format!("{error:#}")),
                }
            }
        }
        state
            .unrecorded
            .drain(..)
            .for_each(|event| self.ledger.handle.note(event));
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let Some((dead, reason)) = death(&event) else {
            return Ok(());
        };
        let Some(child) = state
            .children
            .iter()
            .find(|(_, actor)| actor.get_id() == dead)
            .map(|(child, _)| *child)
        else {
            return Ok(());
        };
        state.children.remove(&child);
        for dependent in child.takes_along() {
            state.stop(*dependent).await;
        }
        if matches!(&event, SupervisionEvent::ActorFailed(_, error) if error.is::<CannotWrite>()) {
            self.give_up(
                state,
                format!("{reason}; mend that, and run `up` again to resume"),
            );
        } else if let Some(pause) = state.backoff.pause(Instant::now()) {
            spans::happened(
                &self.scheduler.span,
                "restart",
                format!("{child}: {reason}"),
            );
            state.unrecorded.push(Event::Restarted {
                actor: child.to_string(),
                reason,
            });
            myself.send_after(pause, || Message::StartMissing);
        } else {
            self.give_up(
                state,
                format!("the {child} keeps failing: {reason}; run `up` again to resume"),
            );
        }
        Ok(())
    }
}
