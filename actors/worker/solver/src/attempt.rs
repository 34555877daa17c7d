//! An attempt under way: its job, its host and its models.

use crate::host::Host;
use crate::models::ModelSession;
use crate::prose::statement;
use crate::stop::{Stop, unless_ending};
use smallcode_llm::{CallError, Endpoint};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Arguments, Caller};
use smallcode_protocol::attempt::Job;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Strategy;
use smallcode_protocol::event::{Saved, Usage};
use smallcode_protocol::rung::{Rung, RungTried, WorkKind};
use smallcode_protocol::{attempt::Message, event::Event, text::one_line};
use std::sync::Arc;

/// What every strategy has, with or without a worktree.
pub(crate) struct Attempt {
    pub(crate) job: Job,
    pub(crate) host: Arc<dyn Host>,
    pub(crate) models: ModelSession,
    pub(crate) target: Target,

    pub(crate) turn: u32,
    pub(crate) strategy: Option<Strategy>,
    /// Each with what had been used before it.
    rungs: Vec<(WorkKind, Rung, Usage)>,
    pub(crate) saved: Option<Saved>,
    /// What the commit changed that the job `revises`.
    pub(crate) own_diff: Option<String>,
    /// Held work that a person sent back, on top of the base. The attempt starts from it.
    pub(crate) held: Option<CommitId>,
    /// What operations have done so far, in words for the model.
    pub(crate) done: Option<String>,
    /// The latest conversation, for an escalation to go on from.
    pub(crate) history: Vec<Message>,
}

impl Attempt {
    pub(crate) fn new(job: Job, host: Arc<dyn Host>) -> Self {
        // Extra racers take only slots that nothing else wants.
        let priority = if job.racer == 0 { job.priority } else { 0 };
        let local = host.pool().session(caller(&job), priority);
        let models = ModelSession {
            local,
            cloud: None,
            usage: Default::default(),
            speed: Default::default(),
            model: None,
            time_left: job.task.timeout,
        };
        Self {
            job,
            host,
            models,
            target: Target::Any,
            turn: 0,
            strategy: None,
            rungs: Vec::new(),
            saved: None,
            own_diff: None,
            held: None,
            done: None,
            history: Vec::new(),
        }
    }

    pub(crate) fn show(&self, doing: impl Into<String>) {
        self.host.show(Event::Activity {
            task: self.job.task.id.clone(),
            attempt: self.job.attempt,
            model: self.models.model.clone(),
            turn: self.turn,
            doing: doing.into(),
        });
    }

    /// From now on, what the model uses counts against this rung.
    pub(crate) fn climb(&mut self, kind: WorkKind, rung: Rung) {
        if self.rungs.last().is_none_or(|(_, last, _)| *last != rung) {
            self.rungs.push((kind, rung, self.models.usage));
        }
    }

    /// Those on which a model was asked anything.
    pub(crate) fn rungs_tried(&self, has_solved: bool) -> Vec<RungTried> {
        let ends = self
            .rungs
            .iter()
            .skip(1)
            .map(|(.., usage)| *usage)
            .chain([self.models.usage]);
        let tried = self
            .rungs
            .iter()
            .zip(ends)
            .map(|(&(kind, rung, start), end)| {
                let usage = Usage {
                    input: end.input - start.input,
                    output: end.output - start.output,
                    cached: end.cached - start.cached,
                };
                RungTried {
                    kind,
                    rung,
                    usage,
                    solved: false,
                }
            });
        let mut tried: Vec<_> = tried
            .filter(|tried| tried.usage != Usage::default())
            .collect();
        if let Some(last) = tried.last_mut() {
            last.solved = has_solved;
        }
        tried
    }

    /// Adds what the user has said since the attempt began to its job, and returns that.
    pub(crate) fn take_new_hints(&mut self) -> Vec<String> {
        let known = &mut self.job.notes.advice.hints;
        let new: Vec<_> = self.host.hints().into_iter().skip(known.len()).collect();
        known.extend(new.iter().cloned());
        new
    }

    /// Waits until a model is free.
    pub(crate) async fn endpoint(&mut self) -> Result<Endpoint, CallError> {
        self.models.endpoint(&self.target).await
    }

    pub(crate) async fn ask(
        &mut self,
        prompt: &str,
        arguments: &Arguments<'_>,
    ) -> Result<serde_json::Value, CallError> {
        self.show(prompt);
        self.host
            .pool()
            .runtime
            .ask(prompt, arguments, &self.target, &mut self.models)
            .await
    }

    /// The first message of an `agent` request, from that prompt's template.
    pub(crate) fn render(&self, context: String, task: String) -> String {
        let context = crate::prose::paragraphs([Some(context), self.done.clone()]);
        let prompt = self.host.pool().runtime.program.prompt("agent");
        prompt
            .map(|prompt| prompt.render(&[("context", context.into()), ("task", task.into())]))
            .unwrap_or_default()
    }

    /// Settles which models may do the task.
    pub(crate) async fn route(&mut self) -> Result<(), Stop> {
        let routing = self.host.pool().routing.clone();
        let failures = self.job.failures;
        self.target = match routing.settled(&self.job.task, failures) {
            Some(target) => target,
            None if self.models.cloud.is_some() => Target::Any,
            None => {
                let message = one_line(&statement(&self.job.task), 1500);
                let kind = unless_ending(
                    self.ask("classify_task_type", &[("user_message", message.into())])
                        .await,
                )?;
                self.models.local.release();
                routing.by_kind(
                    kind.as_ref()
                        .and_then(|kind| kind.as_str())
                        .unwrap_or("coding"),
                    failures,
                )
            }
        };
        Ok(())
    }
}

pub(crate) fn caller(job: &Job) -> Caller {
    Caller {
        task: Some(job.task.id.clone()),
        attempt: job.attempt,
    }
}
