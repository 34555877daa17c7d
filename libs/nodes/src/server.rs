//! A node's end: it announces itself, and holds each job for as long as its orchestrator asks after it.

use crate::address::Address;
use crate::broker::{Broker, NoBroker};
use crate::messages::{
    ANNOUNCE_EVERY, Announcement, Answer, FORMAT, HERE, LEASE, Lease, NODE_INBOX,
    ORCHESTRATOR_INBOX, Order, PART_BYTES, ROLL, Roll, decode, encode, job_subject, random_id,
};
use anyhow::{Context, Result};
use async_nats::{Client, Message, Subject, Subscriber};
use futures_util::{StreamExt, future::BoxFuture};
use serde_json::Value;
use std::time::{Duration, Instant};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::{Semaphore, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{MissedTickBehavior, timeout};

/// Each orchestrator sends at most one job a slot, so this many can share a node.
const QUEUE_PER_SLOT: usize = 32;
/// How long a question waits for the result before it is told to ask again.
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

/// Does a job, and gives its result as text.
pub type Worker = Arc<dyn Fn(Value) -> BoxFuture<'static, String> + Send + Sync>;

/// How far a job has come.
#[derive(Clone)]
enum Progress {
    Queued,
    Running,
    Done(Arc<str>),
}

/// A job that the node holds. It is killed when this is dropped.
struct HeldJob {
    asked: Instant,
    progress: watch::Receiver<Progress>,
    task: AbortHandle,
}

/// A node that is connected.
pub struct Server {
    pub broker: Broker,
    me: Announcement,
    orders: Subscriber,
    roll: Subscriber,
    slots: Arc<Semaphore>,
    held: HashMap<Lease, HeldJob>,
    tasks: JoinSet<()>,
}

impl Server {
    pub async fn connect(
        address: &Address,
        name: String,
        pool: String,
        jobs: usize,
    ) -> Result<Self, NoBroker> {
        let id = random_id().map_err(|error| NoBroker::Refused(error.to_string()))?;
        let broker = Broker::connect(address, NODE_INBOX).await?;
        let subscribe = async |subject| {
            broker
                .client
                .subscribe(subject)
                .await
                .map_err(|e| broker.unreachable(e.into()))
        };
        let (orders, roll) = (
            subscribe(job_subject(&id)).await?,
            subscribe(ROLL.into()).await?,
        );
        broker.confirm(format!("{ORCHESTRATOR_INBOX}.none")).await?;
        let me = Announcement {
            format: FORMAT,
            id,
            name,
            pool,
            jobs,
            load: 0,
            is_draining: false,
        };
        let slots = Arc::new(Semaphore::new(jobs));
        Ok(Self {
            broker,
            me,
            orders,
            roll,
            slots,
            held: HashMap::new(),
            tasks: JoinSet::new(),
        })
    }

    /// Once `drain` ends it takes no more jobs, and returns when it holds none.
    pub async fn serve(mut self, worker: Worker, drain: impl Future<Output = ()>) -> Result<()> {
        let mut drain = std::pin::pin!(drain);
        let mut ticks = tokio::time::interval(ANNOUNCE_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !(self.me.is_draining && self.held.is_empty()) {
            tokio::select! {
                refusal = self.broker.objection() => return Err(refusal.into()),
                () = &mut drain, if !self.me.is_draining => {
                    self.me.is_draining = true;
                    self.announce();
                }
                _ = ticks.tick() => {
                    self.held.retain(|_, job| job.asked.elapsed() < LEASE);
                    self.announce();
                }
                message = self.roll.next() => match decode(&message.context("the broker closed the connection")?.payload) {
                    Ok(Roll::Leave { run }) => self.held.retain(|lease, _| lease.run != run),
                    // An orchestrator of another format learns of ours from the announcement.
                    Ok(Roll::Call) | Err(_) => self.announce(),
                },
                message = self.orders.next() => self.obey(message.context("the broker closed the connection")?, &worker),
                Some(_) = self.tasks.join_next() => {}
            }
        }
        // Without its last announcement, it is only missed a few seconds later.
        drop(timeout(ANSWER_WITHIN, self.tasks.join_all()).await);
        drop(timeout(ANSWER_WITHIN, self.broker.client.flush()).await);
        Ok(())
    }

    fn announce(&mut self) {
        self.me.load = self.held.len();
        let said = serde_json::json!(self.me).to_string().into_bytes();
        self.tasks
            .spawn(send(self.broker.client.clone(), HERE.into(), said));
    }

    fn obey(&mut self, message: Message, worker: &Worker) {
        let client = self.broker.client.clone();
        let answer: BoxFuture<Answer> = match decode(&message.payload) {
            Ok(Order::Start { lease, job }) => {
                Box::pin(std::future::ready(self.start(lease, job, worker.clone())))
            }
            Ok(Order::Ask { lease, from }) => {
                let job = self.held.get_mut(&lease);
                let progress = job.map(|job| {
                    job.asked = Instant::now();
                    job.progress.clone()
                });
                Box::pin(async move {
                    report(lease, progress, from)
                        .await
                        .unwrap_or(Answer::Refused)
                })
            }
            Ok(Order::Release { lease }) => return drop(self.held.remove(&lease)),
            Err(_) => Box::pin(std::future::ready(Answer::Refused)),
        };
        if let Some(inbox) = message.reply {
            self.tasks
                .spawn(async move { send(client, inbox, encode(&answer.await)).await });
        }
    }

    fn start(&mut self, lease: Lease, job: Value, worker: Worker) -> Answer {
        if self.me.is_draining || self.held.len() >= self.me.jobs * QUEUE_PER_SLOT {
            return Answer::Refused;
        }
        let (progressing, progress) = watch::channel(Progress::Queued);
        let slots = self.slots.clone();
        let task = self.tasks.spawn(async move {
            let _slot = slots.acquire().await;
            progressing.send_replace(Progress::Running);
            progressing.send_replace(Progress::Done(worker(job).await.into()));
        });
        self.held.insert(
            lease,
            HeldJob {
                asked: Instant::now(),
                progress,
                task,
            },
        );
        Answer::Queued
    }
}

/// Whatever is not delivered is asked for again, or said again.
async fn send(client: Client, subject: Subject, bytes: Vec<u8>) {
    drop(timeout(ANSWER_WITHIN, client.publish(subject, bytes.into())).await);
}

/// `None` for a job that is not held, or that has crashed.
async fn report(
    lease: Lease,
    progress: Option<watch::Receiver<Progress>>,
    from: usize,
) -> Option<Answer> {
    let mut progress = progress?;
    let ending = progress.wait_for(|progress| matches!(progress, Progress::Done(_)));
    if timeout(ANSWER_WITHIN, ending)
        .await
        .is_ok_and(|ended| ended.is_err())
    {
        return None;
    }
    let progress = progress.borrow().clone();
    Some(match progress {
        Progress::Queued => Answer::Queued,
        Progress::Running => Answer::Running,
        Progress::Done(result) => {
            let rest = result.get(from..)?;
            let text = &rest[..rest.floor_char_boundary(PART_BYTES)];
            Answer::Part {
                lease,
                text: text.into(),
                is_last: text.len() == rest.len(),
            }
        }
    })
}

impl Drop for HeldJob {
    fn drop(&mut self) {
        self.task.abort();
    }
}
