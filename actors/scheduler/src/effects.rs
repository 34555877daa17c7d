//! Performs what the schedule decides.

use crate::ids::{AttemptId, TaskIndex};
use crate::schedule::Effect;
use crate::state::{Message, Msg, SchedulerActor, State};
use anyhow::Context;
use ractor::{Actor, ActorRef};
use smallcode_blocking::blocking;
use smallcode_integrator::{Candidate, Verdict};
use smallcode_mailbox::tell;
use smallcode_protocol::attempt::Job;
use smallcode_protocol::event::{Event, Exit};
use smallcode_protocol::{layout::if_found, redact::redact, text::one_line};
use smallcode_spans as spans;
use smallcode_worker::{Assignment, Services, WorkerActor};
use tracing::Span;

impl SchedulerActor {
    pub(crate) async fn perform(
        &self,
        effect: Effect,
        state: &mut State,
        myself: &ActorRef<Message>,
    ) -> anyhow::Result<()> {
        let services = self.services.clone();
        let myself = myself.clone();
        let graph = services.steering.graph();
        match effect {
            Effect::Start(attempt, job) => self.start_worker(attempt, *job, state, myself).await?,
            Effect::Cancel(attempt) => state.stop_worker(attempt),
            Effect::Record(event) => services.ledger.note(event),

            Effect::List(chore, source) => {
                state.jobs.spawn(async move {
                    let found = services
                        .integrator
                        .list_items(graph.tasks[chore].clone(), source.clone())
                        .await;
                    tell(
                        &myself,
                        Message(Msg::Listed {
                            chore,
                            source: source.digest(),
                            found,
                        }),
                    );
                });
            }
            Effect::Tell(task, hints) => services.steering.set_hints(&graph.tasks[task].id, hints),
            Effect::DropDiff(task) => {
                let path = services.layout.best_diff(&graph.tasks[task].id);
                if let Err(error) = blocking(move || if_found(std::fs::remove_file(path))).await {
                    services.ledger.note(Event::Warning {
                        text: format!(
                            "cannot remove the old diff of {}: {error}",
                            graph.tasks[task].id
                        ),
                    });
                }
            }
            Effect::Rest(task) => drop(state.spans.remove(&task)),
            Effect::Abort(why) => self.finish(state, Exit::BadInput, Some(why)),
            Effect::KeepDiff(task, diff) => {
                let layout = services.layout.clone();
                let path = services.layout.best_diff(&graph.tasks[task].id);
                if let Err(error) =
                    blocking(move || layout.replace(&path, redact(&diff).as_bytes())).await
                {
                    services.ledger.note(Event::Warning {
                        text: format!("cannot keep the diff of {}: {error}", graph.tasks[task].id),
                    });
                }
            }
            Effect::Land {
                attempt:
                    AttemptId {
                        task,
                        number: attempt,
                    },
                task: declared,
                model,
                mut work,
                since,
                also_verify,
                stumble,
            } => {
                let span = spans::landing(&self.span_of(task, state));
                let diff = std::mem::take(&mut work.diff);

                let candidate = Candidate {
                    task: declared,
                    attempt,
                    model,
                    work: *work,
                    since,
                    also_verify,
                    is_kept: false,
                    span,
                };
                state.jobs.spawn(async move {
                    // The supervisor restarts the scheduler with the integrator, so a missing verdict is not waited for.
                    if let Ok(verdict) = services.integrator.land(candidate).await {
                        remember(&services, task, &verdict, stumble).await;
                        tell(
                            &myself,
                            Message(Msg::Judged {
                                task,
                                verdict: Box::new(verdict),
                                diff,
                            }),
                        );
                    }
                });
            }
        }
        Ok(())
    }

    pub(crate) fn span_of(&self, task: TaskIndex, state: &mut State) -> Span {
        state
            .spans
            .entry(task)
            .or_insert_with(|| {
                spans::task(&self.span, &self.services.steering.graph().tasks[task].id)
            })
            .clone()
    }

    async fn start_worker(
        &self,
        attempt: AttemptId,
        job: Job,
        state: &mut State,
        myself: ActorRef<Message>,
    ) -> anyhow::Result<()> {
        let supervisor = myself.get_cell();
        let assignment = Assignment {
            services: self.services.clone(),

            span: spans::attempt(
                &self.span_of(attempt.task, state),
                &job.task.id,
                attempt.number,
            ),
            job,
            report: Box::new(move |outcome| {
                tell(
                    &myself,
                    Message(Msg::Ended {
                        attempt,
                        outcome: Box::new(outcome),
                    }),
                )
            }),
        };
        let (worker, _) = Actor::spawn_linked(None, WorkerActor, assignment, supervisor)
            .await
            .context("cannot start a worker")?;
        state.workers.insert(attempt, worker.get_cell());
        Ok(())
    }
}

/// A task that passed only after failing leaves what went wrong for later runs.
async fn remember(
    services: &Services,
    task: TaskIndex,
    verdict: &Verdict,
    stumble: Option<String>,
) {
    let task = &services.steering.graph().tasks[task].clone();
    let (Verdict::Landed { landed, .. }, Some(stumble), true) =
        (verdict, stumble, task.needs_model())
    else {
        return;
    };
    let outcome = if landed.summary == task.title {
        String::new()
    } else {
        format!(" What passed: {}", landed.summary)
    };
    let text = format!(
        "A try at \"{}\" failed: {}{outcome}",
        one_line(&task.title, 160),
        one_line(&stumble, 500)
    );
    if let Err(error) = services.retriever.remember("gotcha", &text).await {
        services.ledger.note(Event::Warning {
            text: format!("cannot remember what went wrong in {}: {error:#}", task.id),
        });
    }
}
