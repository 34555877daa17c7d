//! The actor: it queues candidates, has the gate try them, and moves the branch.

use crate::audit::{Audit, confirmed_failure};
use crate::gate::{CheckedCommit, Landings, Refusal, Trial, try_batch};
use crate::handle::{Integrator, Message, Msg, Rejecting, Settled, Verdict, Waiting};
use crate::items::list_items;
use crate::keep::keep;
use crate::queue::Queue;
use crate::reconcile::{self, Start};
use crate::resources::Resources;
use crate::revert::{Revert, Taken, revert};
use crate::stack::{Candidate, Stacked};
use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_checks::{Check, CheckBatch};

use smallcode_blocking::blocking;
use smallcode_mailbox::{Gone, Jobs, fault, tell};
use smallcode_protocol::event::{Event, Landed};
use smallcode_protocol::{commit::CommitId, graph::Task};
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::sync::Mutex;

const FILES_RECORDED: usize = 50;

/// The one mover of the work branch.
#[derive(Clone)]
pub struct IntegratorActor {
    pub handle: Integrator,
    pub resources: Arc<Resources>,
}

/// The branch's tip, and the work that waits to land on it.
pub struct State {
    tip: CommitId,
    landed: Vec<Arc<Task>>,
    queue: Queue<Waiting>,
    /// Work in doubt. Each is tried alone, since nothing may land on top of it.
    doubtful: VecDeque<Waiting>,
    rejections: VecDeque<Rejecting>,
    /// Audits that wait for the branch to stand still.
    deferred: Vec<Msg>,
    trying: bool,
    has_warned_of_signing: bool,
    checker: Arc<Mutex<CheckBatch>>,
    jobs: Jobs,
}

impl IntegratorActor {
    fn try_next(&self, state: &mut State, myself: ActorRef<Message>) {
        if state.trying {
            return;
        }
        if let Some(rejecting) = state.rejections.pop_front() {
            return self.try_revert(state, rejecting, myself);
        }
        state
            .deferred
            .drain(..)
            .for_each(|msg| tell(&myself, Message(msg)));
        let is_splitting = state.queue.is_splitting();
        let doubtful = if is_splitting {
            None
        } else {
            state.doubtful.pop_front()
        };
        let batch = doubtful.map_or_else(|| state.queue.next_batch(), |one| vec![one]);
        let Some(since) = batch.iter().map(|(one, _)| one.since).min() else {
            return;
        };
        let landings = Arc::new(Landings {
            skipped: since,
            tasks: state.landed[since..].to_vec(),
        });
        let candidates = batch.iter().map(|(one, _)| one.clone()).collect();
        let resources = self.resources.clone();
        let checker = state.checker.clone();
        let tip = state.tip;
        state.trying = true;
        state.jobs.spawn(async move {
            let mut checker = checker.lock().await;
            let trying = async {
                if !is_splitting {
                    checker.forget_all_but(tip).await?;
                }
                try_batch(&resources, &mut checker, tip, candidates, landings).await
            };
            let trial = trying.await;
            tell(&myself, Message(Msg::Tried(batch, trial)));
        });
    }

    fn try_revert(&self, state: &mut State, (wish, reply): Rejecting, myself: ActorRef<Message>) {
        let resources = self.resources.clone();
        let checker = state.checker.clone();
        let tip = state.tip;
        state.trying = true;
        state.jobs.spawn(async move {
            let reverted = revert(&resources, &mut *checker.lock().await, tip, &wish).await;
            tell(&myself, Message(Msg::Reverted(reverted, reply)));
        });
    }

    async fn conclude_revert(
        &self,
        state: &mut State,
        Revert { taken, top }: Revert,
    ) -> Result<Vec<String>> {
        let commit = (top.id() != state.tip).then(|| top.id().short());
        self.move_branch(state, &top).await?;
        let tasks: Vec<_> = taken.iter().map(|taken| taken.task.clone()).collect();
        for landed in state
            .landed
            .iter_mut()
            .filter(|landed| tasks.contains(&landed.id))
        {
            *landed = Arc::new(Task {
                recheck: false,
                ..Task::clone(landed)
            });
        }

        self.resources.steering.change_graph(|graph| {
            let mut graph = graph.clone();
            tasks.iter().for_each(|task| graph.keep_cancelled(task));
            anyhow::Ok(graph)
        })?;
        let record = |Taken {
                          task,
                          fingerprint,
                          reason,
                      }| {
            self.resources.ledger.record(Event::Rejected {
                task,
                fingerprint,
                reason,
                commit,
            })
        };
        try_join_all(taken.into_iter().map(record)).await?;
        self.release_held(tasks.clone(), None).await;
        Ok(tasks)
    }

    async fn conclude(
        &self,
        state: &mut State,
        batch: Vec<Waiting>,
        trial: Result<Trial>,
    ) -> Result<(), Gone> {
        let moving = async {
            let trial = trial?;
            match (&trial.result, &batch[..]) {
                (Ok(top), [(one, _)]) if one.is_held() && top.id() != state.tip => {
                    self.hold(&one.task, top).await?
                }
                (Ok(top), _) => self.move_branch(state, top).await?,
                (Err(_), _) => {}
            }
            anyhow::Ok(trial)
        };
        match moving.await.context("cannot land work") {
            Ok(Trial {
                stacked,
                result: Ok(_),
            }) => self.announce(state, batch, stacked).await?,
            Ok(Trial {
                stacked,
                result: Err(refusal),
            }) => narrow_down(&mut state.queue, batch, stacked, refusal),
            Err(error) => batch
                .into_iter()
                .for_each(|(_, reply)| reply.send(Verdict::Fatal(format!("{error:#}")))),
        }
        Ok(())
    }

    async fn hold(&self, task: &Task, top: &CheckedCommit) -> Result<()> {
        let branch = self.resources.branch();
        let task = task.id.clone();
        let commit = top.id();
        self.resources
            .git(move |git| git.hold(&branch, &task, commit))
            .await
    }

    /// A ref that stays only keeps some objects, so a failure is no more than a warning.
    async fn release_held(&self, tasks: Vec<String>, spared: Option<CommitId>) {
        let branch = self.resources.branch();
        let releasing = self.resources.git(move |git| {
            tasks
                .iter()
                .try_for_each(|task| git.release_held(&branch, task, spared))
        });
        if let Err(error) = releasing.await {
            self.resources.ledger.note(Event::Warning {
                text: format!("cannot remove a ref under refs/smallcode/held/: {error:#}"),
            });
        }
    }

    /// The branch moves here and not in a job, so that no job of a dead integrator can move it.
    async fn move_branch(&self, state: &mut State, top: &CheckedCommit) -> Result<()> {
        let from = state.tip;
        let to = top.id();
        if from != to {
            fault::point("checked");
            let resources = self.resources.clone();
            self.resources
                .git(move |git| {
                    resources
                        .repository
                        .move_branch(git, &resources.branch(), Some(from), to)
                })
                .await?;
            state.tip = to;
            fault::point("moved");
        }
        if let Some(why) = self
            .resources
            .repository
            .unsigned()
            .filter(|_| !state.has_warned_of_signing)
        {
            state.has_warned_of_signing = true;
            let text = format!(
                "commits are unsigned from here on, although `commit.gpgsign` is set: {why}"
            );
            self.resources.ledger.note(Event::Warning { text });
        }
        Ok(())
    }

    /// Records what has landed, and only then says so.
    async fn announce(
        &self,
        state: &mut State,
        batch: Vec<Waiting>,
        stacked: Vec<Stacked>,
    ) -> Result<(), Gone> {
        let mut passed = Vec::new();
        for ((one, reply), stacked) in batch.into_iter().zip(stacked) {
            match stacked {
                Stacked::Lost(why) => reply.send(Verdict::Lost(why)),
                Stacked::On {
                    commit: commit @ Some(_),
                    files,
                } if one.is_held() => {
                    let held = landing(&one, commit, files);
                    self.resources
                        .ledger
                        .record(Event::Held(held.clone()))
                        .await?;
                    self.release_held(vec![held.task.clone()], commit).await;
                    reply.send(Verdict::Held(held));
                }
                Stacked::On { commit, files } => {
                    state.landed.push(one.task.clone());
                    passed.push((landing(&one, commit, files), reply));
                }
            }
        }
        try_join_all(
            passed
                .iter()
                .map(|(landed, _)| self.resources.ledger.record(Event::Landed(landed.clone()))),
        )
        .await?;
        self.release_held(
            passed
                .iter()
                .map(|(landed, _)| landed.task.clone())
                .collect(),
            None,
        )
        .await;
        for (landed, reply) in passed {
            fault::point("recorded");
            reply.send(Verdict::Landed {
                landed,
                tip: state.tip,
                count: state.landed.len(),
            });
        }
        Ok(())
    }
}

/// Queues a batch that failed again, in halves, until the culprit is alone.
fn narrow_down(
    queue: &mut Queue<Waiting>,
    batch: Vec<Waiting>,
    stacked: Vec<Stacked>,
    refusal: Refusal,
) {
    let mut suspects = Vec::new();
    for (waiting, stacked) in batch.into_iter().zip(stacked) {
        match stacked {
            Stacked::Lost(_) => queue.rejoin(waiting),
            Stacked::On { .. } => suspects.push(waiting),
        }
    }
    if let Some((_, reply)) = queue.suspect(suspects) {
        reply.send(Verdict::Failed {
            check: refusal.check,
            failed_before: refusal.failed_before,
        });
    }
}

fn landing(one: &Candidate, commit: Option<CommitId>, mut files: Vec<String>) -> Landed {
    let more_files = files.len().saturating_sub(FILES_RECORDED);
    files.truncate(FILES_RECORDED);
    Landed {
        task: one.task.id.clone(),
        fingerprint: one.task.fingerprint(),
        commit: commit.map(CommitId::short),
        attempt: one.attempt,
        model: one.model.clone(),
        summary: one.work.summary.clone(),
        files,
        more_files,
        doubts: one.work.doubts.clone(),
        is_kept: one.is_kept,
        mending: one.work.mending.clone(),
        covering: one.work.covering.clone(),
        unrun: one
            .work
            .unrun
            .iter()
            .take(FILES_RECORDED)
            .cloned()
            .collect(),
    }
}

impl Actor for IntegratorActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        let branch = self.resources.branch();
        let tip = self
            .resources
            .git(move |git| git.branch(&branch)?.map_or_else(|| git.head(), Ok))
            .await?;
        let state = State {
            tip,
            landed: Vec::new(),
            queue: Queue::new(),
            doubtful: VecDeque::new(),
            rejections: VecDeque::new(),
            deferred: Vec::new(),
            trying: false,
            has_warned_of_signing: false,
            checker: Arc::new(CheckBatch::new(self.resources.workspaces.clone()).into()),
            jobs: Jobs::new(myself.get_cell()),
        };
        self.handle.0.point_to(myself);
        Ok(state)
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        Message(msg): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("integrator");
        let resources = self.resources.clone();
        match msg {
            Msg::Unrecorded(board, reply) => {
                reply.send(
                    self.resources
                        .git(move |git| {
                            reconcile::unrecorded(git, &resources.steering.graph(), &board)
                        })
                        .await,
                );
            }
            Msg::Settle(claims, reply) => {
                let start = blocking(move || {
                    reconcile::settle(&resources.repository, &resources.branch(), claims)
                })
                .await;
                reply.send(start.map(|Start { tip, head, events }| {
                    state.tip = tip;
                    Settled { tip, head, events }
                }));
            }
            Msg::Tip(reply) => reply.send(state.tip),

            Msg::Land(candidate, reply) if candidate.is_held() => {
                state.doubtful.push_back((candidate.into(), reply))
            }
            Msg::Land(candidate, reply) => state.queue.join((candidate.into(), reply)),
            Msg::Keep(tasks, reply) => {
                let integrator = self.handle.clone();
                let tip = state.tip;
                let since = state.landed.len();
                state.jobs.spawn(async move {
                    reply.send(keep(&integrator, &resources, tasks, tip, since).await)
                });
            }
            Msg::Tried(batch, trial) => {
                state.trying = false;
                self.conclude(state, batch, trial).await?;
            }
            Msg::List(chore, source, reply) => {
                let tip = state.tip;
                state.jobs.spawn(async move {
                    reply.send(list_items(&resources, &chore, &source, tip).await)
                });
            }
            Msg::Reject(rejecting) => state.rejections.push_back(rejecting),
            Msg::Reverted(reverted, reply) => {
                state.trying = false;
                reply.send(async { self.conclude_revert(state, reverted?).await }.await);
            }
            Msg::Audit(..) if state.trying => state.deferred.push(msg),
            Msg::CheckTip(phase, span, reply) => {
                let checker = state.checker.clone();
                let tip = state.tip;
                state.jobs.spawn(async move {
                    let check = Check::of_graph(&resources.steering.graph());
                    let checker = &mut *checker.lock().await;
                    // Old failures that are allowed need no confirming.
                    reply.send(match check.keeps_going {
                        true => checker.report(tip, &check, phase, &span).await,
                        false => confirmed_failure(checker, tip, &check, phase, &span).await,
                    });
                });
            }
            Msg::Audit(completed, span, reply) => {
                let checker = state.checker.clone();
                let tip = state.tip;
                state.jobs.spawn(async move {
                    let checker = &mut *checker.lock().await;
                    reply.send(
                        Audit {
                            resources: &resources,
                            checker,
                            tip,
                            span: &span,
                        }
                        .run(completed)
                        .await,
                    );
                });
            }
        }
        self.try_next(state, myself);
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<Message>,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        Ok(())
    }
}
