//! The actor: it feeds outcomes to the schedule, and ends the run.

use crate::ids::TaskIndex;
use crate::schedule::Schedule;
use crate::state::{Message, Msg, Phase, SchedulerActor, State};
use crate::tip::{self, Tip};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use smallcode_integrator::BrokenTask;
use smallcode_llm::spans;
use smallcode_mailbox::{Gone, Jobs, death, fault, tell};
use smallcode_protocol::attempt::Outcome;
use smallcode_protocol::event::{self, Event, Exit, Stamped};
use std::{sync::Arc, time::Duration};

impl SchedulerActor {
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
        let effects = schedule.advance();
        let queue @ (ready, running, landing) = schedule.queue();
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
                    tell(&myself, Message(Msg::NobodyAnswered));
                }));
            }
            (Phase::Working, Some(None)) => self.audit(state, myself.clone()),
            _ => {}
        }
        Ok(())
    }

    fn audit(&self, state: &mut State, myself: ActorRef<Message>) {
        let completed = state.schedule.as_ref().map(Schedule::to_audit).unwrap_or_default();
        let integrator = self.crew.integrator.clone();
        let span = self.span.clone();
        state.phase = Phase::Auditing;
        let graph = self.crew.graph.clone();
        state.jobs.spawn(async move {
            let auditing = async {
                let broken = integrator.broken_tasks(completed, span.clone()).await?;
                Ok((broken, tip::judge(&graph, &*integrator.check_tip(event::Phase::Final, span).await?)))
            };
            tell(&myself, Message(Msg::Audited(auditing.await)));
        });
    }

    async fn conclude(
        &self,
        (broken, tip): (Vec<BrokenTask>, Tip),
        state: &mut State,
        myself: &ActorRef<Message>,
    ) -> anyhow::Result<()> {
        let Some(mut schedule) = state.schedule.take() else { return Ok(()) };
        for broken in broken {
            if let Some(at) = self.crew.graph.position(&broken.task.id) {
                schedule.block(TaskIndex(at), broken.reason());
            }
        }
        for effect in schedule.advance() {
            self.perform(effect, state, myself).await?;
        }
        let (exit, reason) = match (schedule.exit(), tip) {
            ((exit, reason), Tip::Red(why) | Tip::Unusable(why)) => (
                exit.max(Exit::Blocked),
                reason.or(Some(format!("the graph's `check` fails on the branch's tip: {why}"))),
            ),
            (ending, _) => ending,
        };
        self.finish(state, exit, reason);
        Ok(())
    }
}

impl Actor for SchedulerActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let mut jobs = Jobs::new(myself.get_cell());
        let this = self.clone();
        let listener = myself.clone();
        jobs.spawn(async move {
            let mut slots = this.crew.pool.watch_slots();
            let following = this
                .crew
                .ledger
                .follow(move |answer| tell(&listener, Message(Msg::Answered(Box::new(answer.clone())))));
            let started = async { this.start(following.await?).await }.await;
            tell(&myself, Message(Msg::Started(Box::new(started))));
            while slots.changed().await.is_ok() {
                tell(&myself, Message(Msg::SlotsChanged));
            }
        });
        let (answers, mandate, workers, spans, queue) = Default::default();
        Ok(State { phase: Phase::Working, schedule: None, answers, mandate, workers, spans, queue, jobs })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message(msg): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("scheduler");
        match (msg, &mut state.schedule) {
            (Msg::Started(started), _) => match *started {
                Ok((schedule, mandate)) => (state.schedule, state.mandate) = (Some(schedule), Arc::new(mandate)),
                Err(error) => return self.fail(state, error),
            },
            (Msg::Answered(answer), _) => state.answers.push(*answer),
            (Msg::Ended { attempt, outcome }, Some(schedule)) => {
                schedule.ended(attempt, *outcome);
                state.stop_worker(attempt);
            }
            (Msg::Judged { task, verdict, diff }, Some(schedule)) => schedule.judged(task, *verdict, diff),
            (Msg::NobodyAnswered, _) if matches!(state.phase, Phase::AwaitingAnswers(_)) => {
                self.audit(state, myself.clone())
            }
            (Msg::Audited(Ok(broken)), _) => self.conclude(broken, state, &myself).await?,
            (Msg::Audited(Err(error)), _) => return self.fail(state, error),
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
        if let Some((&attempt, _)) = state.workers.iter().find(|(_, worker)| worker.get_id() == dead) {
            spans::happened(&self.span_of(attempt.task, state), "restart", why.clone());
            self.crew.ledger.note(Event::Restarted { actor: "worker".into(), reason: why.clone() });
            tell(&myself, Message(Msg::Ended { attempt, outcome: Box::new(Outcome::interrupted(why)) }));
        }
        Ok(())
    }

    async fn post_stop(&self, myself: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        myself.stop_children_and_wait(None, Some(Duration::from_secs(1))).await;
        Ok(())
    }
}
