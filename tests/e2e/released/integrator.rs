use super::any;
use smallcode_integrator as released;
use smallcode_protocol::attempt;
use smallcode_protocol::board;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use std::fmt::Debug;
use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

async fn root(argument_0: impl Fn(&released::Change) -> bool) {
    let _ = released::Claim { task: any::<String>(), fingerprint: any::<String>(), commit: any::<String>() };
    implements!(released::Claim: Send + Sync);
    let _ = released::Standing {
        claims: any::<Vec<released::Claim>>(),
        earlier_head: any::<Option<String>>(),
        assume_merged: any::<bool>(),
    };
    implements!(released::Standing: Send + Sync);
    let _ = released::Occasion {
        task: any::<Option<&graph::Task>>(),
        phase: any::<event::Phase>(),
        commit: any::<&str>(),
        parent: any::<&tracing::Span>(),
    };
    implements!(released::Occasion: Clone + Copy + Send + Sync);
    let _ = released::Results {
        failed: any::<Option<smallcode_shell::Ran>>(),
        output: any::<String>(),
        took: any::<Duration>(),
    };
    implements!(released::Results: Default + Send + Sync);
    let _ = released::Candidate {
        task: any::<Arc<graph::Task>>(),
        attempt: any::<u32>(),
        model: any::<Option<String>>(),
        work: any::<attempt::Work>(),
        since: any::<usize>(),
        also_verify: any::<Vec<Vec<String>>>(),
        span: any::<tracing::Span>(),
    };
    implements!(released::Candidate: Send + Sync);
    let _: anyhow::Result<released::Results> =
        released::Lease::check(any::<&released::Lease>(), any::<&[String]>(), any::<released::Occasion>()).await;
    let _: anyhow::Result<released::Results> =
        released::Lease::run(any::<&released::Lease>(), any::<&[String]>(), any::<released::Occasion>()).await;
    let _: anyhow::Result<smallcode_shell::Site> = released::Lease::site(any::<&released::Lease>());
    let _: anyhow::Result<()> = released::Lease::start_at(any::<&released::Lease>(), any::<&str>()).await;
    let _: anyhow::Result<()> = released::Lease::restore(any::<&released::Lease>(), any::<&str>()).await;
    let _: anyhow::Result<Option<smallcode_shell::Ran>> =
        released::Lease::set_up(any::<&released::Lease>(), any::<&str>()).await;
    let _: anyhow::Result<released::Snapshot> =
        released::Lease::snapshot(any::<&released::Lease>(), any::<&str>()).await;
    let _: anyhow::Result<String> =
        released::Lease::diff(any::<&released::Lease>(), any::<&str>(), any::<&str>()).await;
    let _: anyhow::Result<String> =
        released::Lease::part_of(any::<&released::Lease>(), any::<&str>(), any::<&released::Snapshot>(), argument_0)
            .await;
    released::Lease::release(any::<released::Lease>());
    implements!(released::Lease: Send + Sync);
    let _ = released::Snapshot {
        commit: any::<String>(),
        changes: any::<Vec<released::Change>>(),
        too_large: any::<Vec<PathBuf>>(),
    };
    implements!(released::Snapshot: Clone + Debug + Send + Sync);
    let _ = released::Refuted { commands: any::<Vec<String>>(), ran: any::<smallcode_shell::Ran>() };
    implements!(released::Refuted: Send + Sync);
    let _ = released::Change { path: any::<PathBuf>(), existed: any::<bool>() };
    let _: String = released::Change::name(any::<&released::Change>());
    implements!(released::Change: Clone + Debug + Send + Sync);
    let _: PathBuf = any::<released::Repository>().root;
    let _: anyhow::Result<Vec<bool>> =
        released::Repository::has_commit(any::<&released::Repository>(), any::<&[String]>());
    let _: anyhow::Result<Option<String>> =
        released::Repository::diff_of(any::<&released::Repository>(), any::<&str>());
    let _: anyhow::Result<Option<String>> =
        released::Repository::unaccepted(any::<&released::Repository>(), any::<&str>(), any::<Option<&str>>());
    let _: anyhow::Result<String> = released::Repository::diff_to(any::<&released::Repository>(), any::<&str>());
    let _: anyhow::Result<()> =
        released::Repository::accept(any::<&released::Repository>(), any::<&str>(), any::<&str>(), any::<bool>());
    let _: anyhow::Result<()> = released::Repository::each_version(
        any::<&released::Repository>(),
        any::<&str>(),
        any::<&mut dyn FnMut(&str, &[u8])>(),
    );
    let _: anyhow::Result<()> = released::Repository::remove_worktrees(any::<&released::Repository>());
    let _: anyhow::Result<released::Repository> = released::Repository::discover(any::<&Path>());
    let _: anyhow::Result<String> = released::Repository::head(any::<&released::Repository>());
    let _: anyhow::Result<PathBuf> = released::Repository::yard(any::<&released::Repository>());
    let _: anyhow::Result<Vec<String>> = released::Repository::uncommitted(any::<&released::Repository>());
    let _: anyhow::Result<bool> = released::Repository::lacks_lfs(any::<&released::Repository>());
    let _: anyhow::Result<()> =
        released::Repository::ensure_not_checked_out(any::<&released::Repository>(), any::<&str>());
    implements!(released::Repository: Clone + Debug + Send + Sync);
    let _: anyhow::Result<released::Yard> = released::Yard::new(
        any::<released::Repository>(),
        any::<Arc<graph::Graph>>(),
        any::<Arc<smallcode_shell::Runner>>(),
        any::<smallcode_ledger::Ledger>(),
    );
    implements!(released::Yard: Send + Sync);
    let _ = released::Verdict::Landed { landed: any::<event::Landed>(), tip: any::<String>(), count: any::<usize>() };
    let _ = released::Verdict::Lost(any::<String>());
    let _ = released::Verdict::Failed { refuted: any::<released::Refuted>(), failed_before: any::<bool>() };
    let _ = released::Verdict::Fatal(any::<String>());
    match any::<released::Verdict>() {
        released::Verdict::Landed { .. }
        | released::Verdict::Lost(..)
        | released::Verdict::Failed { .. }
        | released::Verdict::Fatal(..) => {}
    }
    implements!(released::Verdict: Send + Sync);
    let _ = released::Settled { tip: any::<String>(), head: any::<String>(), events: any::<Vec<event::Event>>() };
    implements!(released::Settled: Send + Sync);
    let _: anyhow::Result<Vec<event::Event>> =
        released::Integrator::unrecorded(any::<&released::Integrator>(), any::<board::Board>()).await;
    let _: anyhow::Result<released::Settled> =
        released::Integrator::settle(any::<&released::Integrator>(), any::<released::Standing>()).await;
    let _: anyhow::Result<String, smallcode_mailbox::Gone> =
        released::Integrator::tip(any::<&released::Integrator>()).await;
    let _: anyhow::Result<released::Lease, smallcode_mailbox::Gone> =
        released::Integrator::lease(any::<&released::Integrator>()).await;
    let _: anyhow::Result<released::Verdict, smallcode_mailbox::Gone> =
        released::Integrator::land(any::<&released::Integrator>(), any::<released::Candidate>()).await;
    let _: anyhow::Result<Vec<(String, String)>> = released::Integrator::audit(
        any::<&released::Integrator>(),
        any::<Vec<(Arc<graph::Task>, Option<String>)>>(),
        any::<tracing::Span>(),
    )
    .await;
    implements!(released::Integrator: Clone + Default + Send + Sync);
    implements!(released::Message: Send + Sync);
    let _ = released::IntegratorActor { handle: any::<released::Integrator>(), yard: any::<Arc<released::Yard>>() };
    let _: released::Message = any::<<released::IntegratorActor as ractor::Actor>::Msg>();
    implements!(released::IntegratorActor: Clone + Send + Sync);
    implements!(released::State: Send + Sync);
}
