//! Owns git: lends worktrees, and is the only one to move the work branch, after merged work has passed its checks.

mod branch;
mod checkout;
mod commands;
mod files;
mod gate;
mod indexes;
mod lease;
mod merge;
mod prover;
mod queue;
mod repository;
mod scan;
mod watcher;
mod worktree;
mod yard;

pub use branch::{Claim, Standing};
pub use commands::{Occasion, Results};
pub use gate::Candidate;
pub use lease::{Lease, Snapshot};
pub use prover::Refuted;
pub use repository::{Change, Repository};
pub use yard::Yard;

use anyhow::{Context, Result};
use gate::{Gate, Stacked, Trial};
use git2::Oid;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use smallcode_mailbox::{Gone, Handle, Jobs, Reply, blocking, fault, tell};
use smallcode_protocol::event::{Event, Landed, short};
use smallcode_protocol::{board::Board, graph::Task};

use queue::Queue;
use std::sync::Arc;
use tracing::Span;

const FILES_RECORDED: usize = 50;

pub enum Verdict {
    /// `count` tasks have landed in this run, and the ledger knows of them.
    Landed {
        landed: Landed,
        tip: String,
        count: usize,
    },
    /// It cannot be combined with newer work.
    Lost(String),
    Failed {
        refuted: Refuted,
        failed_before: bool,
    },
    Fatal(String),
}

pub struct Settled {
    pub tip: String,
    pub head: String,
    /// What became of work that moved.
    pub events: Vec<Event>,
}

/// Completed tasks, each with the commit at which it was last known to be good.
type Completed = Vec<(Arc<Task>, Option<String>)>;
type Waiting = (Arc<Candidate>, Reply<Verdict>);

#[derive(Clone, Default)]
pub struct Integrator(Handle<Message>);

pub struct Message(Order);

enum Order {
    Unrecorded(Box<Board>, Reply<Result<Vec<Event>>>),
    Settle(Standing, Reply<Result<Settled>>),
    Tip(Reply<String>),
    Lease(Reply<Lease>),
    Land(Box<Candidate>, Reply<Verdict>),
    Tried(Vec<Waiting>, Result<Trial>),
    Audit(Completed, Span, Reply<Result<Vec<(String, String)>>>),
}

impl Integrator {
    async fn ask<T>(&self, order: impl FnOnce(Reply<T>) -> Order) -> Result<T, Gone> {
        self.0.ask(|reply| Message(order(reply))).await
    }

    /// Landings that the ledger never heard of.
    pub async fn unrecorded(&self, board: Board) -> Result<Vec<Event>> {
        self.ask(|reply| Order::Unrecorded(Box::new(board), reply)).await?
    }

    /// Reconciles the branch with HEAD.
    pub async fn settle(&self, standing: Standing) -> Result<Settled> {
        self.ask(|reply| Order::Settle(standing, reply)).await?
    }

    pub async fn tip(&self) -> Result<String, Gone> {
        self.ask(Order::Tip).await
    }

    pub async fn lease(&self) -> Result<Lease, Gone> {
        self.ask(Order::Lease).await
    }

    pub async fn land(&self, candidate: Candidate) -> Result<Verdict, Gone> {
        self.ask(|reply| Order::Land(Box::new(candidate), reply)).await
    }

    /// The tasks whose checks fail on the tip, each with the reason.
    pub async fn audit(&self, completed: Completed, span: Span) -> Result<Vec<(String, String)>> {
        self.ask(|reply| Order::Audit(completed, span, reply)).await?
    }
}

#[derive(Clone)]
pub struct IntegratorActor {
    pub handle: Integrator,
    pub yard: Arc<Yard>,
}

pub struct State {
    tip: Oid,
    landed: Vec<Arc<Task>>,
    queue: Queue<Waiting>,
    trying: bool,
    gate: Arc<tokio::sync::Mutex<Gate>>,
    jobs: Jobs,
}

impl State {
    fn try_next(&mut self, myself: &ActorRef<Message>) {
        if self.trying {
            return;
        }
        let (splitting, batch) = (self.queue.is_splitting(), self.queue.next_batch());
        let Some(since) = batch.iter().map(|(one, _)| one.since).min() else { return };
        let (gate, tip, landed, myself) = (self.gate.clone(), self.tip, self.landed[since..].to_vec(), myself.clone());
        self.trying = true;
        self.jobs.spawn(async move {
            let mut gate = gate.lock().await;
            let trial = async {
                if !splitting {
                    gate.prover.forget_all_but(tip).await?;
                }
                gate.try_batch(tip, batch.iter().map(|(one, _)| one.clone()).collect(), (since, landed)).await
            };
            let trial = trial.await;
            tell(&myself, Message(Order::Tried(batch, trial)));
        });
    }
}

impl IntegratorActor {
    /// The branch moves here and not in a job, so that no job of a dead integrator can move it.
    async fn advance(&self, state: &mut State, trial: Trial) -> Result<Trial> {
        if trial.failed.is_none() && trial.top != state.tip {
            fault::point("checked");
            let (yard, from, to) = (self.yard.clone(), state.tip, trial.top);
            self.yard.git(move |git| yard.repository.move_branch(git, &yard.graph.branch(), Some(from), to)).await?;
            state.tip = to;
            fault::point("moved");
        }
        Ok(trial)
    }

    async fn conclude(&self, state: &mut State, batch: Vec<Waiting>, trial: Trial) -> Result<(), Gone> {
        let (mut suspects, mut passed) = (Vec::new(), Vec::new());
        for ((one, reply), stacked) in batch.into_iter().zip(trial.stacked) {
            match stacked {
                Stacked::Lost(_) if trial.failed.is_some() => state.queue.rejoin((one, reply)),
                Stacked::Lost(why) => reply.send(Verdict::Lost(why)),
                Stacked::On { .. } if trial.failed.is_some() => suspects.push((one, reply)),
                Stacked::On { commit, files } => {
                    state.landed.push(one.task.clone());
                    passed.push((landing(&one, commit, files), reply));
                }
            }
        }
        if let Some(((_, reply), refuted)) = state.queue.suspect(suspects).zip(trial.failed) {
            reply.send(Verdict::Failed { refuted, failed_before: trial.failed_before });
        }
        futures_util::future::try_join_all(
            passed.iter().map(|(landed, _)| self.yard.ledger.record(Event::Landed(landed.clone()))),
        )
        .await?;
        for (landed, reply) in passed {
            fault::point("recorded");
            reply.send(Verdict::Landed { landed, tip: state.tip.to_string(), count: state.landed.len() });
        }
        Ok(())
    }
}

fn landing(one: &Candidate, commit: Option<Oid>, mut files: Vec<String>) -> Landed {
    let more_files = files.drain(FILES_RECORDED.min(files.len())..).count();
    Landed {
        task: one.task.id.clone(),
        fingerprint: one.task.fingerprint(),
        commit: commit.map(|commit| short(&commit.to_string())),
        attempt: one.attempt,
        model: one.model.clone(),
        summary: one.work.summary.clone(),
        files,
        more_files,
        doubts: one.work.doubts.clone(),
    }
}

impl Actor for IntegratorActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<State, ActorProcessingErr> {
        let name = self.yard.graph.branch();
        let tip = self
            .yard
            .git(move |git| repository::find_branch(git, &name)?.map_or_else(|| Ok(repository::head(git)?.id()), Ok));
        let state = State {
            tip: tip.await?,
            landed: Vec::new(),
            queue: Queue::new(),
            trying: false,
            gate: Arc::new(Gate::new(self.yard.clone()).into()),
            jobs: Jobs::new(myself.get_cell()),
        };
        self.handle.0.point_to(myself);
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message(order): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("integrator");
        let yard = self.yard.clone();
        match order {
            Order::Unrecorded(board, reply) => {
                reply.send(self.yard.git(move |git| branch::unrecorded(git, &yard.graph, &board)).await);
            }
            Order::Settle(standing, reply) => {
                let settled = blocking(move || branch::settle(&yard.repository, &yard.graph.branch(), standing)).await;
                state.tip = settled.as_ref().map_or(state.tip, |(tip, ..)| *tip);
                reply.send(settled.map(|(tip, head, events)| Settled {
                    tip: tip.to_string(),
                    head: head.to_string(),
                    events,
                }));
            }
            Order::Tip(reply) => reply.send(state.tip.to_string()),
            Order::Lease(reply) => reply.send(yard.lend(false)),
            Order::Land(candidate, reply) => state.queue.join((candidate.into(), reply)),
            Order::Tried(batch, trial) => {
                state.trying = false;
                match async { self.advance(state, trial?).await }.await.context("cannot land work") {
                    Ok(trial) => self.conclude(state, batch, trial).await?,
                    Err(error) => {
                        batch.into_iter().for_each(|(_, reply)| reply.send(Verdict::Fatal(format!("{error:#}"))))
                    }
                }
            }
            Order::Audit(completed, span, reply) => {
                let (gate, tip) = (state.gate.clone(), state.tip);
                state.jobs.spawn(async move { reply.send(gate.lock().await.audit(tip, completed, &span).await) });
            }
        }
        state.try_next(&myself);
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<Message>, state: &mut State) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        Ok(())
    }
}
