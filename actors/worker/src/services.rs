//! The actors and settings of a run.

use smallcode_checks::Workspaces;
use smallcode_escalation::Escalation;
use smallcode_integrator::Integrator;
use smallcode_ledger::Ledger;
use smallcode_mailbox::{Events, Steering};
use smallcode_mending::Lessons;
use smallcode_pool::Pool;
use smallcode_protocol::layout::Layout;
use smallcode_retriever::Retriever;
use smallcode_sandbox::{Sandbox, ShellSettings};
use std::{collections::HashMap, sync::Arc};

/// What every worker of a run shares.
pub struct Services {
    pub layout: Layout,
    pub steering: Steering,
    pub workspaces: Arc<Workspaces>,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    pub skills: HashMap<String, String>,
    pub shell: ShellSettings,
    pub sandbox: Arc<Sandbox>,
    pub events: Events,
    pub ledger: Ledger,
    pub pool: Pool,
    pub escalation: Escalation,
    pub retriever: Retriever,
    pub lessons: Lessons,
    pub integrator: Integrator,
}
