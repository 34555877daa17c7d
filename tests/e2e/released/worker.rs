use super::any;
use smallcode_protocol::attempt;
use smallcode_protocol::graph;
use smallcode_protocol::layout;
use smallcode_protocol::small;
use smallcode_worker as released;
use std::collections::HashMap;
use std::sync::Arc;

async fn root() {
    let _ = released::Crew {
        layout: any::<layout::Layout>(),
        graph: any::<Arc<graph::Graph>>(),
        graph_file: any::<String>(),
        skills: any::<HashMap<String, String>>(),
        shell: any::<smallcode_shell::Settings>(),
        sandbox: any::<Arc<smallcode_shell::Sandbox>>(),
        events: any::<smallcode_mailbox::Events>(),
        ledger: any::<smallcode_ledger::Ledger>(),
        pool: any::<smallcode_pool::Pool>(),
        escalation: any::<smallcode_escalation::Escalation>(),
        retriever: any::<smallcode_retriever::Retriever>(),
        integrator: any::<smallcode_integrator::Integrator>(),
    };
    implements!(released::Crew: Send + Sync);
    let _: () = any::<<released::WorkerActor as ractor::Actor>::Msg>();
    implements!(released::WorkerActor: Send + Sync);
    let _ = released::Assignment {
        crew: any::<Arc<released::Crew>>(),
        mandate: any::<Arc<small::Mandate>>(),
        request: any::<attempt::Request>(),
        span: any::<tracing::Span>(),
        report: any::<Box<dyn FnOnce(attempt::Outcome) + Send>>(),
    };
    implements!(released::Assignment: Send);
}
