//! The actor: it feeds outcomes to the schedule, and ends the run.

use crate::ids::TaskIndex;
use crate::schedule::{QueueLengths, Schedule};
use crate::state::{Message, Msg, Phase, SchedulerActor, State};
use crate::tip::{self, Tip};
use ractor::{Actor, ActorProcessingErr, ActorRef, SupervisionEvent};
use smallcode_integrator::{BrokenTask, FoundItems};
use smallcode_mailbox::{Gone, Jobs, death, fault, tell};
use smallcode_protocol::attempt::Outcome;
use smallcode_protocol::event::{self, Event, Exit, Stamped};
use smallcode_protocol::wording::some_of;
use smallcode_spans as spans;
use std::{sync::Arc, time::Duration};

impl SchedulerActor {
    fn fail(&self, state: &mut State, error: anyhow::Error) -> Result<(), ActorProcessingErr> {
        match error.downcast::<Gone>() {
            Ok(gone) => return Err(gone.into()),
            Err(error) => self.finish(state, Exit::BadInput, Some(format!("{error:#}"))),
        }
        Ok(())
    }

    /// Tells the schedule of a changed graph, and of what people have said. Either makes an audit worthless.
    async fn catch_up(&self, state: &mut State) -> Result<(), Gone> {
        let Some(schedule) = &mut state.schedule else {
            return Ok(());
        };
        let graph = self.services.steering.graph();
        let has_changed = !Arc::ptr_eq(&graph, schedule.graph());
        if !has_changed && state.unheard.is_empty() {
            return Ok(());
        }
        if has_changed {
            self.services.events.emit(Event::Planned {
                tasks: graph.summaries(),
            });
            schedule.adopt(graph);
        }
        for event in state.unheard.drain(..) {
            if matches!(event, Event::Rejected { .. } | Event::Landed(_)) {
                schedule.set_tip(self.services.integrator.branch_tip().await?);
            }
            schedule.heard(&event);
        }
        if let Phase::Auditing(audit) | Phase::AwaitingAnswers(audit) = &state.phase {
            audit.abort();
            state.phase = Phase::Working;
        }
        Ok(())
    }

    /// Puts a chore's items into the graph.
    fn listed(&self, schedule: &mut Schedule, at: TaskIndex, source: String, found: FoundItems) {
        let chore = schedule.graph().tasks[at].id.clone();
        let (items, objections) = schedule.graph().usable_items(&chore, found.items);
        let mut listing = schedule.listing_of(at, source, &items);
        if let Some(mut diagnostics) = found.diagnostics {
            listing.count(|item| diagnostics.remove(&item).unwrap_or_default());
        }
        listing.left_out = (!objections.is_empty()).then(|| some_of(&objections, 3));
        let changing = self.services.steering.change_graph(|graph| {
            let mut graph = graph.clone();
            graph.set_items(&chore, &listing).map(|()| graph)
        });
        if let Err(why) = changing {
            return schedule.not_listed(at, &why);
        }
        schedule.adopt(self.services.steering.graph());
        self.services.events.emit(Event::Planned {
            tasks: schedule.graph().summaries(),
        });
        schedule.listed(at, listing, found.tip, found.on_branch);
    }

    async fn advance(&self, state: &mut State, myself: &ActorRef<Message>) -> anyhow::Result<()> {
        let (Some(schedule), Phase::Working | Phase::AwaitingAnswers(_)) =
            (&mut state.schedule, &state.phase)
        else {
            return Ok(());
        };

        let mut effects = schedule.advance();
        if self.options.retries && schedule.is_idle() && schedule.retry_blocked() {
            effects.extend(schedule.advance());
        }
        let needs_person =
            || schedule.is_asking() || (self.options.awaits_hints && schedule.takes_hints());
        let queue @ QueueLengths {
            ready,
            running,
            landing,
        } = schedule.queue();
        let patience = schedule
            .is_idle()
            .then(|| self.options.patience.filter(|_| needs_person()));
        self.services.pool.expect(ready, schedule.upcoming());
        if std::mem::replace(&mut state.queue, queue) != queue {
            self.services.events.emit(Event::Queue {
                ready,
                running,
                landing,
            });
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
                // The views read the questions from the ledger.
                self.services.ledger.caught_up().await?;
                self.services
                    .events
                    .forward(Stamped::now(Event::Idle {
                        seconds: patience.as_secs(),
                    }))
                    .await;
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
        let completed = state
            .schedule
            .as_ref()
            .map(Schedule::to_audit)
            .unwrap_or_default();
        let integrator = self.services.integrator.clone();
        let span = self.span.clone();
        let graph = self.services.steering.graph().clone();
        state.audits += 1;
        let number = state.audits;
        state.phase = Phase::Auditing(state.jobs.spawn(async move {
            let auditing = async {
                let broken = integrator.broken_tasks(completed, span.clone()).await?;
                Ok((
                    broken,
                    tip::judge(
                        &graph,
                        &*integrator.check_tip(event::Phase::Final, span).await?,
                    ),
                ))
            };
            tell(&myself, Message(Msg::Audited(number, auditing.await)));
        }));
    }

    async fn conclude(
        &self,
        (broken, tip): (Vec<BrokenTask>, Tip),
        state: &mut State,
        myself: &ActorRef<Message>,
    ) -> anyhow::Result<()> {
        let Some(schedule) = &mut state.schedule else {
            return Ok(());
        };
        let mut has_work = false;
        for broken in &broken {
            if let Some(at) = schedule.graph().position(&broken.task.id) {
                has_work |= schedule.broke(TaskIndex(at), broken.reason());
            }
        }
        if !broken.is_empty() {
            schedule.rearrange();
            if has_work || (self.options.retries && schedule.retry_blocked()) {
                state.phase = Phase::Working;
                return Ok(());
            }
        }
        let ending = schedule.exit();
        for effect in schedule.advance() {
            self.perform(effect, state, myself).await?;
        }
        let (exit, reason) = match (ending, tip) {
            ((exit, reason), Tip::Red(why) | Tip::Unusable(why)) => (
                exit.max(Exit::Blocked),
                reason.or(Some(format!(
                    "the graph's `check` fails on the branch's tip: {why}"
                ))),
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

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        let mut jobs = Jobs::new(myself.get_cell());
        let this = self.clone();
        let listener = myself.clone();
        jobs.spawn(async move {
            let mut slots = this.services.pool.watch_slots();
            let mut graph = this.services.steering.watch_graph();

            let hear = move |event: &Event| tell(&listener, Message(Msg::Heard(Box::new(event.clone()))));
            let following = this.services.ledger.follow(hear);
            let started = async { this.start(following.await?).await }.await;
            tell(&myself, Message(Msg::Started(Box::new(started))));
            while tokio::select! { changed = slots.changed() => changed, changed = graph.changed() => changed }.is_ok()
            {
                tell(&myself, Message(Msg::LookAgain));
            }
        });
        Ok(State {
            phase: Phase::Working,
            schedule: None,
            unheard: Default::default(),
            audits: 0,

            workers: Default::default(),
            spans: Default::default(),
            queue: Default::default(),
            jobs,
        })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message(msg): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("scheduler");
        self.catch_up(state).await?;
        match (msg, &mut state.schedule) {
            (Msg::Started(started), _) => match *started {
                Ok(schedule) => state.schedule = Some(schedule),
                Err(error) => return self.fail(state, error),
            },
            (Msg::Heard(heard), _) => state.unheard.push(*heard),
            (
                Msg::Listed {
                    chore,
                    source,
                    found,
                },
                Some(schedule),
            ) => match found {
                Ok(found) => self.listed(schedule, chore, source, found),
                Err(error) if error.is::<Gone>() => return self.fail(state, error),
                Err(error) => schedule.not_listed(chore, &format!("{error:#}")),
            },
            (Msg::Ended { attempt, outcome }, Some(schedule)) => {
                schedule.ended(attempt, *outcome);
                state.stop_worker(attempt);
            }
            (
                Msg::Judged {
                    task,
                    verdict,
                    diff,
                },
                Some(schedule),
            ) => schedule.judged(task, *verdict, diff),
            (Msg::NobodyAnswered, _) if matches!(state.phase, Phase::AwaitingAnswers(_)) => {
                self.audit(state, myself.clone())
            }
            (Msg::Audited(number, audit), _)
                if number == state.audits && matches!(state.phase, Phase::Auditing(_)) =>
            {
                match audit {
                    Ok(broken) => self.conclude(broken, state, &myself).await?,
                    Err(error) => return self.fail(state, error),
                }
            }
            _ => {}
        }
        self.catch_up(state).await?;
        Ok(self.advance(state, &myself).await?)
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Message>,
        event: SupervisionEvent,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let Some((dead, why)) = death(&event) else {
            return Ok(());
        };
        if let Some((&attempt, _)) = state
            .workers
            .iter()
            .find(|(_, worker)| worker.get_id() == dead)
        {
            spans::happened(&self.span_of(attempt.task, state), "restart", why.clone());
            self.services.ledger.note(Event::Restarted {
                actor: "worker".into(),
                reason: why.clone(),
            });
            tell(
                &myself,
                Message(Msg::Ended {
                    attempt,
                    outcome: Box::new(Outcome::interrupted(why)),
                }),
            );
        }
        Ok(())
    }

    async fn post_stop(
        &self,
        myself: ActorRef<Message>,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        myself
            .stop_children_and_wait(None, Some(Duration::from_secs(1)))
            .await;
        Ok(())
    }
}
