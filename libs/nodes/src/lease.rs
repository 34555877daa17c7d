//! One job on one node. The orchestrator asks for the result, so none can come unasked, late or twice.

use crate::dispatcher::Slot;
use crate::messages::{Answer, LEASE, Lease, Order, decode, encode, job_subject};
use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

const ASK_AGAIN: Duration = Duration::from_millis(250);
const MAX_RESULT_BYTES: usize = 64 << 20;
const ENVELOPE_BYTES: usize = 1024;

/// How a job on a node ended.
pub enum Delivery {
    /// The result, as the node's worker wrote it.
    Done(String),
    /// The node, or the way to it, went away.
    Lost,
    /// No message can hold the job or its result.
    TooLarge,
}

/// A lease, which is released when this is dropped. That kills a job which still runs.
struct Held<'a> {
    slot: &'a Slot,
    lease: Lease,
}

impl Slot {
    /// `limit` bounds the job's run, and not its wait behind other orchestrators' jobs.
    pub async fn run(&self, job: &impl Serialize, limit: Duration) -> Delivery {
        let job = json!(job);
        if job.to_string().len() + ENVELOPE_BYTES > self.broker.client.max_payload() {
            return Delivery::TooLarge;
        }
        let number = self.dispatcher.leases.fetch_add(1, Ordering::Relaxed);
        let held = Held {
            slot: self,
            lease: Lease {
                run: self.dispatcher.run.clone(),
                number,
            },
        };
        let delivery = match self
            .order(&Order::Start {
                lease: held.lease.clone(),
                job,
            })
            .await
        {
            Ok(Answer::Queued) => held.follow(limit).await,
            _ => Delivery::Lost,
        };
        if matches!(delivery, Delivery::Lost) {
            self.dispatcher.change(|roster| roster.lose(&self.node.id));
        }
        delivery
    }

    async fn order(&self, order: &Order) -> Result<Answer> {
        decode(
            &self
                .broker
                .client
                .request(job_subject(&self.node.id), encode(order).into())
                .await?
                .payload,
        )
    }
}

impl Held<'_> {
    async fn follow(&self, limit: Duration) -> Delivery {
        let (mut heard, mut started) = (Instant::now(), Instant::now());
        let mut result = String::new();
        while heard.elapsed() < LEASE && started.elapsed() < limit {
            match self
                .slot
                .order(&Order::Ask {
                    lease: self.lease.clone(),
                    from: result.len(),
                })
                .await
            {
                Ok(Answer::Queued) => started = Instant::now(),
                Ok(Answer::Running) => {}
                Ok(Answer::Part {
                    lease,
                    text,
                    is_last,
                }) if lease == self.lease => {
                    result += &text;
                    if result.len() > MAX_RESULT_BYTES {
                        return Delivery::TooLarge;
                    } else if is_last {
                        return Delivery::Done(result);
                    }
                }
                Ok(_) => break,
                // The broker may be back before the lease lapses.
                Err(_) => {
                    tokio::time::sleep(ASK_AGAIN).await;
                    continue;
                }
            }
            heard = Instant::now();
        }
        Delivery::Lost
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let client = self.slot.broker.client.clone();
        let subject = job_subject(&self.slot.node.id);
        let order = encode(&Order::Release {
            lease: self.lease.clone(),
        });
        // If it is not delivered, the lease lapses.
        tokio::spawn(async move {
            tokio::time::timeout(LEASE, client.publish(subject, order.into())).await
        });
    }
}
