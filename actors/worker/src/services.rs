//! The actors and settings of a run.

use smallcode_escalation::Escalation;
use smallcode_integrator::Integrator;
use smallcode_ledger::Ledger;
use smallcode_mailbox::Events;
use smallcode_pool::Pool;
use smallcode_protocol::{graph::Graph, layout::Layout};
use smallcode_retriever::Retriever;
use smallcode_shell::{Sandbox, Settings};
use std::{collections::HashMap, sync::Arc};

/// What every worker of a run shares.
pub struct Services {
    pub layout: Layout,
    /// As the run began with it.
    pub graph: Arc<Graph>,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    pub skills: HashMap<String, String>,
    pub shell: Settings,
    pub sandbox: Arc<Sandbox>,
    pub events: Events,
    pub ledger: Ledger,
    pub pool: Pool,
    pub escalation: Escalation,
    pub retriever: Retriever,
    pub integrator: Integrator,
}

impl Services {
    pub fn current_graph(&self) -> Arc<Graph> {
        self.events.steering().graph(&self.graph)
    }
}
