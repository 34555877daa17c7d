//! All that crosses the network for one check. No secret is among it.

use crate::check::CommandRun;
use crate::hidden::HiddenFile;
use serde::{Deserialize, Serialize};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Phase;
use smallcode_protocol::graph::{Graph, Sandbox};
use smallcode_sandbox::CommandResult;
use std::time::Duration;

/// What jobs that share a node's repository and worktrees have in common.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Project {
    /// A digest of the orchestrator's machine and checkout.
    origin: String,
    setup: Vec<String>,
    setup_timeout: Duration,
    cache: Vec<String>,
    /// Of secret variables it has only the names. The values are the node's own.
    sandbox: Sandbox,
}

/// An object in the store that holds a commit.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pack {
    pub(crate) commit: CommitId,
    pub(crate) object: String,
}

/// A check to run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) project: Project,
    pub(crate) commit: CommitId,
    /// Each needs those before it, and the last holds the commit.
    pub(crate) packs: Vec<Pack>,
    pub(crate) commands: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) keeps_going: bool,
    pub(crate) timeout: Duration,
    pub(crate) exclusive: Vec<String>,
    pub(crate) phase: Phase,
    pub(crate) hidden: Vec<HiddenFile>,
    pub(crate) traceparent: String,
}

/// What a job's commands did.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct CheckRun {
    /// The tree that the node's worktree held.
    pub(crate) tree: String,
    pub(crate) failed_setup: Option<CommandResult>,
    pub(crate) commands: Vec<CommandRun>,
}

/// What comes back.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Ran(CheckRun),
    /// The check asked git for more than the commit, which is all that a node has.
    NeedsHistory,
    /// The pack at this position could not be had.
    Lacks(usize),
    /// The node could not do its part, for this reason.
    Trouble(String),
}

impl Project {
    pub(crate) fn new(origin: String, graph: &Graph) -> Self {
        // What the user lets commands read is on their own machine.
        let sandbox = Sandbox {
            readable: Vec::new(),
            ..graph.sandbox.clone()
        };
        let setup = graph.setup.clone();
        let cache = graph.cache.clone();
        Self {
            origin,
            setup,
            setup_timeout: graph.timeout,
            cache,
            sandbox,
        }
    }

    /// A graph without tasks.
    pub(crate) fn graph(&self) -> Graph {
        let Self {
            setup,
            setup_timeout,
            cache,
            sandbox,
            ..
        } = self.clone();
        let mut graph = Graph::default();
        graph.setup = setup;
        graph.timeout = setup_timeout;
        graph.cache = cache;
        graph.sandbox = sandbox;
        graph
    }
}

impl Job {
    /// The longest that a sound node can take.
    pub(crate) fn limit(&self) -> Duration {
        const TRANSFER_AND_CHECKOUT: Duration = Duration::from_secs(1200);
        let setup = self.project.setup_timeout * self.project.setup.len() as u32;
        TRANSFER_AND_CHECKOUT + setup + self.timeout * self.commands.len() as u32
    }
}

impl CheckRun {
    pub(crate) fn failed(&self) -> Option<&CommandResult> {
        self.failed_setup.as_ref().or(self
            .commands
            .iter()
            .map(|run| &run.ran)
            .find(|ran| !ran.passed()))
    }
}
