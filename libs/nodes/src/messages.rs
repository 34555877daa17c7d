//! What orchestrators and nodes say to each other, and on which subjects. `deploy/nats.conf` says who may use each.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::time::Duration;

/// It covers the jobs and results inside too.
pub(crate) const FORMAT: u32 = 1;

/// Orchestrators speak to all nodes here.
pub(crate) const ROLL: &str = "smallcode.roll";
/// Nodes announce themselves here.
pub(crate) const HERE: &str = "smallcode.here";
pub(crate) const ORCHESTRATOR_INBOX: &str = "smallcode.inbox.up";
pub(crate) const NODE_INBOX: &str = "smallcode.inbox.node";

pub(crate) const ANNOUNCE_EVERY: Duration = Duration::from_secs(2);
/// Either side gives a job up when the other has been silent for this long.
pub(crate) const LEASE: Duration = Duration::from_secs(10);
/// A message holds 1 MiB, and escaping can double a result's text.
pub(crate) const PART_BYTES: usize = 256 << 10;

pub(crate) fn job_subject(node: &str) -> String {
    format!("smallcode.job.{node}")
}

/// What a node says of itself. Later formats only add to it, so that a mismatch can be named.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Announcement {
    pub(crate) format: u32,
    /// Random for each process.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) pool: String,
    pub(crate) jobs: usize,
    /// The jobs that it holds, of all orchestrators.
    pub(crate) load: usize,
    pub(crate) is_draining: bool,
}

/// What an orchestrator says to all nodes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Roll {
    Call,
    /// Its jobs are wanted no longer.
    Leave {
        run: String,
    },
}

/// One node's one try at a job. None is ever used again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub(crate) run: String,
    pub(crate) number: u64,
}

/// What an orchestrator says to one node.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    Start {
        lease: Lease,
        job: Value,
    },
    /// Renews the lease, and asks for the result from this byte on.
    Ask {
        lease: Lease,
        from: usize,
    },
    Release {
        lease: Lease,
    },
}

/// A node's reply to an order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Queued,
    Running,
    Part {
        lease: Lease,
        text: String,
        is_last: bool,
    },
    /// It does not hold the lease, and will not.
    Refused,
}

pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    json!({"format": FORMAT, "message": message})
        .to_string()
        .into_bytes()
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut envelope: Value = serde_json::from_slice(bytes)?;
    let format = envelope.get("format").unwrap_or_default();
    ensure!(
        *format == FORMAT,
        "a message has format {format}, and this version reads {FORMAT}"
    );
    Ok(serde_json::from_value(envelope["message"].take())?)
}

/// An id that nobody can guess.
pub(crate) fn random_id() -> Result<String> {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(hex::encode(bytes))
}
