//! Owns the state of every task, and decides what runs next. After a restart it is rebuilt from the ledger.

mod effects;
mod opening;
mod policy;
mod schedule;
mod start;
mod turns;

pub use opening::opening;
pub use policy::priorities;

use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};
use schedule::Schedule;
use smallcode_integrator::Verdict;
use smallcode_mailbox::{Gone, Jobs, death, fault, tell};
use smallcode_marrow::semconv;
use smallcode_protocol::attempt::Outcome;
use smallcode_protocol::event::{Event, Exit, Stamped};
use smallcode_protocol::small::Mandate;
use smallcode_worker::Crew;
use std::collections::HashMap;
use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;
use tokio::{sync::mpsc, task::AbortHandle};
use tracing::Span;

#[derive(Clone)]
pub struct Options {
    pub only: Vec<usize>,
    pub redo: Vec<usize>,
    pub assume_merged: bool,
    pub workers: usize,
    pub jobs: usize,
    pub race: u32,
    /// How long to wait when only answers are missing, if somebody may be there to give one.
    pub patience: Option<Duration>,
}

/// How a run ends, and why.
pub type Finish = (Exit, Option<String>);

#[derive(Clone)]
pub struct SchedulerActor {
    pub crew: Arc<Crew>,
    pub options: Options,
    pub span: Span,
    /// Set once the run is on record, so that a restarted scheduler does not open it again.
    pub begun: Arc<AtomicBool>,
    /// The first message counts.
    pub finished: mpsc::Sender<Finish>,
}

pub struct Message(Order);

enum Order {
    Started(Box<anyhow::Result<(Schedule, Mandate)>>),
    Answered(Box<Event>),
    SlotsChanged,
    Ended(usize, u32, Box<Outcome>),
    Judged(usize, Box<Verdict>, String),
    NobodyAnswered,
    Audited(anyhow::Result<Vec<(String, String)>>),
}

enum Phase {
    Working,
    AwaitingAnswers(AbortHandle),
    Auditing,
    Finished,
}

pub struct State {
    phase: Phase,
    schedule: Option<Schedule>,
    /// Answers that the schedule has yet to hear of.
    answers: Vec<Event>,
    mandate: Arc<Mandate>,
    workers: HashMap<(usize, u32), ActorCell>,
    spans: HashMap<usize, Span>,
    queue: (usize, usize, usize),
    jobs: Jobs,
}

impl State {
    fn dismiss(&mut self, task: usize, attempt: u32) {
        self.workers.remove(&(task, attempt)).inspect(|worker| worker.stop(None));
    }
}

impl SchedulerActor {
    fn finish(&self, state: &mut State, exit: Exit, reason: Option<String>) {
        state.phase = Phase::Finished;
        // A full channel already holds an ending.
        drop(self.finished.try_send((exit, reason)));
    }

    fn fail(&self, state: &mut State, error: anyhow::Error) -> Result<(), ActorProcessingErr> {
        match error.downcast::<Gone>() {
            Ok(gone) => return Err(gone.into()),
            Err(error) => self.finish(state, Exit::BadInput, Some(format!("{error:#}"))),
        }
        Ok(())
    }

    async fn advance(&self, state: &mut State, myself: &ActorRef<Message>) -> anyhow::Result<()> {
        let (Some(schedule), Phase::Working | Phase::AwaitingAnswers(_)) = (&mut state.schedule, &state.phase) else {
            return Ok(());
        };
        state.answers.drain(..).for_each(|answer| schedule.answered(&answer));
        let (effects, queue @ (ready, running, landing)) = (schedule.advance(), schedule.queue());
        let patience = schedule.is_idle().then(|| self.options.patience.filter(|_| schedule.is_asking()));
        self.crew.pool.expect(ready, schedule.upcoming());
        if std::mem::replace(&mut state.queue, queue) != queue {
            self.crew.events.emit(Event::Queue { ready, running, landing });
        }
        for effect in effects {
            self.perform(effect, state, myself).await?;
        }
        match (&state.phase, patience) {
            (Phase::AwaitingAnswers(timer), None) => {
                timer.abort();
                state.phase = Phase::Working;
            }
            (Phase::Working, Some(Some(patience))) => {
                self.crew.events.forward(Stamped::now(Event::Idle { seconds: patience.as_secs() })).await;
                let myself = myself.clone();
                state.phase = Phase::AwaitingAnswers(state.jobs.spawn(async move {
                    tokio::time::sleep(patience).await;
                    tell(&myself, Message(Order::NobodyAnswered));
                }));
            }
            (Phase::Working, Some(None)) => self.audit(state, myself.clone()),
            _ => {}
        }
        Ok(())
    }

    fn audit(&self, state: &mut State, myself: ActorRef<Message>) {
        let completed = state.schedule.as_ref().map(Schedule::to_audit).unwrap_or_default();
        let (integrator, span) = (self.crew.integrator.clone(), self.span.clone());
        state.phase = Phase::Auditing;
        state
            .jobs
            .spawn(async move { tell(&myself, Message(Order::Audited(integrator.audit(completed, span).await))) });
    }

    async fn conclude(
        &self,
        broken: Vec<(String, String)>,
        state: &mut State,
        myself: &ActorRef<Message>,
    ) -> anyhow::Result<()> {
        let Some(mut schedule) = state.schedule.take() else { return Ok(()) };
        for (task, reason) in broken {
            self.crew.graph.position(&task).into_iter().for_each(|task| schedule.block(task, reason.clone()));
        }
        for effect in schedule.advance() {
            self.perform(effect, state, myself).await?;
        }
        let (exit, reason) = schedule.exit();
        self.finish(state, exit, reason);
        Ok(())
    }
}

impl Actor for SchedulerActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let (mut jobs, this, listener) = (Jobs::new(myself.get_cell()), self.clone(), myself.clone());
        jobs.spawn(async move {
            let mut slots = this.crew.pool.watch_slots();
            let following = this
                .crew
                .ledger
                .follow(move |answer| tell(&listener, Message(Order::Answered(Box::new(answer.clone())))));
            let started = async { this.start(following.await?).await }.await;
            tell(&myself, Message(Order::Started(Box::new(started))));
            while slots.changed().await.is_ok() {
                tell(&myself, Message(Order::SlotsChanged));
            }
        });
        let (answers, mandate, workers, spans, queue) = Default::default();
        Ok(State { phase: Phase::Working, schedule: None, answers, mandate, workers, spans, queue, jobs })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message(order): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("scheduler");
        match (order, &mut state.schedule) {
            (Order::Started(started), _) => match *started {
                Ok((schedule, mandate)) => (state.schedule, state.mandate) = (Some(schedule), Arc::new(mandate)),
                Err(error) => return self.fail(state, error),
            },
            (Order::Answered(answer), _) => state.answers.push(*answer),
            (Order::Ended(task, attempt, outcome), Some(schedule)) => {
                schedule.ended(task, attempt, *outcome);
                state.dismiss(task, attempt);
            }
            (Order::Judged(task, verdict, diff), Some(schedule)) => schedule.judged(task, *verdict, diff),
            (Order::NobodyAnswered, _) if matches!(state.phase, Phase::AwaitingAnswers(_)) => {
                self.audit(state, myself.clone())
            }
            (Order::Audited(Ok(broken)), _) => self.conclude(broken, state, &myself).await?,
            (Order::Audited(Err(error)), _) => return self.fail(state, error),
            _ => {}
        }
        Ok(self.advance(state, &myself).await?)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let Some((dead, why)) = death(&event) else { return Ok(()) };
        if let Some(&(task, attempt)) =
            state.workers.iter().find(|(_, worker)| worker.get_id() == dead).map(|(key, _)| key)
        {
            semconv::happened(&self.span_of(task, state), "restart", why.clone());
            self.crew.ledger.note(Event::Restarted { actor: "worker".into(), reason: why.clone() });
            tell(&myself, Message(Order::Ended(task, attempt, Box::new(Outcome::interrupted(why)))));
        }
        Ok(())
    }

    async fn post_stop(&self, myself: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        myself.stop_children_and_wait(None, Some(Duration::from_secs(1))).await;
        Ok(())
    }
}
