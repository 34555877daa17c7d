//! The course of an attempt, for each kind of task and each stage.

use crate::Crew;
use crate::briefing::{self, Briefing};
use crate::conversation::{Conversation, Goal};
use crate::judge::Judge;
use crate::stop::{Step, Stop};
use crate::tools::Tools;
use crate::voice::Voice;
use crate::workbench::Workbench;
use ractor::ActorCell;
use smallcode_mailbox::fault;
use smallcode_marrow::program::Target;
use smallcode_marrow::{Arguments, Caller, semconv, wire};
use smallcode_protocol::attempt::{Carried, End, Failure, Message, Outcome, Request};
use smallcode_protocol::event::{Event, Question, Stage, seconds, short};
use smallcode_protocol::small::Mandate;
use smallcode_protocol::text::one_line;
use std::{collections::BTreeSet, sync::Arc};
use tracing::Span;

const BRAINSTORM_CONTEXT_BYTES: usize = 4000;

pub(crate) struct Attempt {
    pub(crate) crew: Arc<Crew>,
    pub(crate) mandate: Arc<Mandate>,
    pub(crate) request: Request,
    pub(crate) voice: Voice,
    pub(crate) target: Target,
    pub(crate) turn: u32,
    /// The latest conversation, for an escalation to go on from.
    pub(crate) history: Vec<Message>,
}

pub(crate) async fn run(crew: Arc<Crew>, mandate: Arc<Mandate>, request: Request, worker: ActorCell) -> Outcome {
    // Extra racers take only slots that nothing else wants.
    let priority = if request.racer == 0 { request.priority } else { 0 };
    let seat = crew.pool.seat(Caller { task: Some(request.task.id.clone()), attempt: request.attempt }, priority);
    let voice = Voice { seat, cloud: None, usage: Default::default(), model: None, time_left: request.task.timeout };
    let mut attempt = Attempt { crew, mandate, request, voice, target: Target::Any, turn: 0, history: Vec::new() };
    let end = attempt.run(worker).await.unwrap_or_else(|stop| *stop.0);
    if !matches!(end, End::Passed(_) | End::Asked(_)) {
        semconv::failed(&Span::current(), "failed");
    }
    let seconds = seconds(attempt.request.task.timeout - attempt.voice.time_left);
    Outcome { end, model: attempt.voice.model.take(), usage: attempt.voice.usage, seconds }
}

impl Attempt {
    pub(crate) fn show(&self, doing: impl Into<String>) {
        let (task, attempt, model) = (self.request.task.id.clone(), self.request.attempt, self.voice.model.clone());
        self.crew.events.emit(Event::Activity { task, attempt, model, turn: self.turn, doing: doing.into() });
    }

    pub(crate) async fn ask(
        &mut self,
        prompt: &str,
        arguments: &Arguments<'_>,
    ) -> Result<serde_json::Value, wire::Failure> {
        self.show(prompt);
        self.crew.pool.runtime.ask(prompt, arguments, &self.target, &mut self.voice).await
    }

    async fn run(&mut self, worker: ActorCell) -> Step<End> {
        let Request { task, attempt, stage, base, notes, .. } = self.request.clone();
        if stage == Stage::Escalated {
            let granted = self.crew.escalation.grant(Caller { task: Some(task.id.clone()), attempt }).await?;
            let line = granted.map_err(|why| Stop::with(End::NotEscalated(why)))?;
            semconv::happened(&Span::current(), "escalation", line.endpoint.model.clone());
            self.voice.cloud = Some(line);
        }
        let started = Event::AttemptStarted {
            task: task.id.clone(),
            fingerprint: task.fingerprint(),
            attempt,
            stage,
            base: short(&base),
        };
        self.crew.ledger.record(started).await?;
        fault::point("worker");
        if stage == Stage::Brainstorm {
            return self.brainstorm().await.map(End::Asked);
        }
        self.show("preparing");
        let base = notes.carried.as_ref().map_or(base, |carried| carried.base.clone());
        let mut bench = Workbench::open(self.crew.clone(), task.clone(), base).await?;
        self.show("checking the base");
        let mut judge = Judge::new(self, &bench).await?;
        let worked = if task.needs_model() {
            self.work(&mut bench, &mut judge, worker).await
        } else {
            self.perform(&bench, &mut judge).await
        };
        self.voice.seat.stand();
        let mut end = worked.unwrap_or_else(|stop| *stop.0);
        let history = std::mem::take(&mut self.history);
        match &mut end {
            End::Passed(work) => work.carried.history = history,
            End::Failed(Failure { carried: Some(judged), .. }) => judged.history = history,
            End::Failed(failure) => {
                // A wrecked worktree has no diff to keep.
                let commit = bench.snapshot().await.ok().map(|snapshot| snapshot.commit);
                if let Some(commit) = &commit {
                    failure.diff = bench.lease.diff(&bench.base, commit).await?;
                }
                failure.carried = Some(Carried { base: bench.base.clone(), commit, history });
            }
            _ => return Ok(end),
        }
        bench.lease.release();
        Ok(end)
    }

    async fn perform(&mut self, bench: &Workbench, judge: &mut Judge) -> Step<End> {
        self.show("running");
        let started = std::time::Instant::now();
        let performed = bench.perform().await;
        self.voice.spend(started.elapsed());
        performed?;
        let summary = format!("Ran `{}`.", one_line(&self.request.task.run.join("; "), 200));
        Ok(judge.judge(bench, &BTreeSet::new(), summary).await?.map_or_else(End::Failed, End::Passed))
    }

    async fn route(&mut self) -> Step<()> {
        let (routing, failures) = (self.crew.pool.routing.clone(), self.request.failures);
        self.target = match routing.settled(&self.request.task, failures) {
            Some(target) => target,
            None if self.voice.cloud.is_some() => Target::Any,
            None => {
                let message = one_line(&briefing::statement(&self.request.task), 1500);
                let kind = unless_ending(self.ask("classify_task_type", &[("user_message", message.into())]).await)?;
                self.voice.seat.stand();
                routing.by_kind(kind.as_ref().and_then(|kind| kind.as_str()).unwrap_or("coding"), failures)
            }
        };
        Ok(())
    }

    async fn work(&mut self, bench: &mut Workbench, judge: &mut Judge, worker: ActorCell) -> Step<End> {
        let mut tools = Tools::start(&self.crew, &bench.site, worker).await?;
        let mut briefing = Briefing::gather(self, judge.failed_on_base(), &bench.base).await;
        self.route().await?;
        self.show("waiting for a model");
        let window = self.voice.endpoint(&self.target).await?.window;
        match self.request.notes.carried.as_ref().map(|carried| &carried.commit) {
            Some(Some(commit)) => bench.lease.restore(commit).await?,
            Some(None) => {}
            None => bench.catch_up().await?,
        }
        let steps = if self.request.stage == Stage::Decomposed { self.decompose().await? } else { Vec::new() };
        let conversing = async {
            for at in 0..steps.len().saturating_sub(1) {
                let opening = briefing.open(self, &tools, window, Some((&steps, at))).await?;
                Conversation::new(opening, Goal::Step).hold(self, &mut tools, bench, judge).await?;
            }
            let opening =
                briefing.open(self, &tools, window, steps.len().checked_sub(1).map(|last| (&steps[..], last))).await?;
            Conversation::new(opening, Goal::Task).hold(self, &mut tools, bench, judge).await
        };
        let end = conversing.await;
        self.voice.seat.stand();
        tools.shell.reset().await?;
        end?.ok_or_else(|| Stop::failed("the model did not finish"))
    }

    async fn decompose(&mut self) -> Step<Vec<String>> {
        let failure = self.request.notes.last_failure.clone().unwrap_or_default();
        let arguments = [
            ("task", briefing::statement(&self.request.task).into()),
            ("failure", smallcode_protocol::text::clip(&failure, 1500).into()),
        ];
        let reply = unless_ending(self.ask("decompose_task", &arguments).await)?;
        let steps =
            reply.and_then(|mut reply| serde_json::from_value::<Vec<String>>(reply.get_mut("steps")?.take()).ok());
        steps
            .filter(|steps| !steps.is_empty())
            .ok_or_else(|| Stop::failed("the model could not split the task into steps"))
    }

    async fn brainstorm(&mut self) -> Step<Question> {
        let context = Briefing::gather(self, None, &self.request.base).await.background(self, BRAINSTORM_CONTEXT_BYTES);
        let advice = &self.request.notes.advice;
        let rejected =
            (!advice.rejected.is_empty()).then(|| format!("The user rejected these: {}.", advice.rejected.join(", ")));
        let feedback: Vec<_> =
            rejected.into_iter().chain(advice.hints.iter().map(|hint| format!("The user says: {hint}"))).collect();
        let arguments = [
            ("task", briefing::statement(&self.request.task).into()),
            ("context", context.into()),
            ("feedback", feedback.join("\n").into()),
        ];
        self.route().await?;
        let reply = self.ask("brainstorm", &arguments).await?;
        let names = |question: &Question| {
            question.approaches.iter().map(|one| one.name.trim().to_lowercase()).collect::<BTreeSet<_>>()
        };
        let question = serde_json::from_value::<Question>(reply).ok().filter(|question| names(question).len() >= 3);
        question.ok_or_else(|| Stop::failed("the model offered fewer than three different approaches"))
    }
}

/// For a prompt that the attempt can do without: a failure is `None`, unless it would end any other call too.
pub(crate) fn unless_ending<T>(result: Result<T, wire::Failure>) -> Step<Option<T>> {
    match result.map_err(Stop::from) {
        Err(stop) if matches!(*stop.0, End::Failed(_)) => Ok(None),
        other => other.map(Some),
    }
}
