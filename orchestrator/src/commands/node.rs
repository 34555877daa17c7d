//! `node`: runs checks for orchestrators.

use super::doctor::version_of;
use crate::broker;
use crate::cli::Node;
use crate::output::warning;
use crate::settings::Settings;
use crate::telemetry::Telemetry;
use anyhow::{Context, Result, bail};
use smallcode_checks::NodeWorker;
use smallcode_nodes::{Address, NoBroker, Server, Worker};
use smallcode_protocol::{event::Exit, layout::user_cache, wording::counted};
use std::fs::{self, File};
use std::{path::PathBuf, sync::Arc, time::Duration};
use tokio::signal::unix::{SignalKind, signal};

const MAX_NODES_PER_USER: u32 = 64;
const TIDY_EVERY: Duration = Duration::from_secs(60);
const CONNECT_EVERY: Duration = Duration::from_secs(2);

/// A folder that no other node has, for as long as this is kept.
struct Claim {
    number: u32,
    folder: PathBuf,
    _lock: File,
}

pub(super) async fn node(flags: Node) -> Result<u8> {
    let settings = Settings::load(&std::env::current_dir()?)?;
    let address = broker::address(flags.broker.nats.as_deref(), &settings)?;
    let address = address.context("name the broker with --nats URL, or SMALLCODE_NATS_URL")?;
    ["git", "bash"]
        .into_iter()
        .try_for_each(|program| version_of(program).map(drop))?;
    let claim = claim_folder(&settings)?;
    let backend = crate::sandbox::backend(&settings, &claim.folder)?;
    let name = match (flags.name, claim.number) {
        (Some(name), _) => name,
        (None, 1) => broker::machine_name()?,
        (None, number) => format!("{}-{number}", broker::machine_name()?),
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = flags.jobs.map_or(cores.div_ceil(2), usize::from);
    let pool = broker::pool(&settings);
    let credentials = broker::credentials(&settings);
    let worker = NodeWorker::new(
        (name.clone(), jobs),
        claim.folder.clone(),
        credentials,
        backend,
        warning,
    );
    let worker = Arc::new(worker);
    let disk = u64::from(flags.disk) << 30;
    worker.tidy(disk).await?;
    tokio::spawn(keep_tidy(worker.clone(), disk));
    super::up::allow_many_files();
    let telemetry = Telemetry::start()?;
    let server = connect(&address, &name, &pool, jobs).await?;
    broker::warn_if_open(&server.broker);
    let drain = drain_on_signal()?;
    say!(
        "Node {name} is ready for {} at a time, in the pool {pool}, from {}.",
        counted(jobs, "check"),
        address.server()
    );
    let connection = server.broker.clone();
    let work: Worker = Arc::new(move |job| {
        let worker = worker.clone();
        let connection = connection.clone();
        Box::pin(async move { worker.work(&connection, job).await })
    });
    let served = server.serve(work, drain).await;
    telemetry.finish().await;
    served.map(|()| 0)
}

/// The first free one, so that a restarted node finds its worktrees warm.
fn claim_folder(settings: &Settings) -> Result<Claim> {
    let parent = settings
        .text("SMALLCODE_WORKTREES")
        .map(PathBuf::from)
        .or_else(|| Some(user_cache()?.join("smallcode")));
    let parent =
        parent.context("there is no home folder for worktrees; set HOME or SMALLCODE_WORKTREES")?;
    for number in 1..=MAX_NODES_PER_USER {
        let folder = parent.join("node").join(number.to_string());
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join("lock")))
            .with_context(|| {
                format!(
                    "cannot write to {}; mend that, or name another folder in SMALLCODE_WORKTREES",
                    folder.display()
                )
            })?;
        if lock.try_lock().is_ok() {
            return Ok(Claim {
                number,
                folder: folder.canonicalize()?,
                _lock: lock,
            });
        }
    }
    bail!("{MAX_NODES_PER_USER} nodes run here already; give one more `--jobs` instead")
}

/// A node may well start before its broker, and has nothing else to do.
async fn connect(address: &Address, name: &str, pool: &str, jobs: usize) -> Result<Server> {
    let mut has_warned = false;
    loop {
        match Server::connect(address, name.into(), pool.into(), jobs).await {
            Err(NoBroker::Unreachable(_)) if has_warned => {}
            Err(NoBroker::Unreachable(why)) => warning(&format!("{why}; waiting for it")),
            connected => return Ok(connected?),
        }
        has_warned = true;
        tokio::time::sleep(CONNECT_EVERY).await;
    }
}

async fn keep_tidy(worker: Arc<NodeWorker>, disk: u64) {
    loop {
        tokio::time::sleep(TIDY_EVERY).await;
        worker
            .tidy(disk)
            .await
            .unwrap_or_else(|error| warning(&format!("{error:#}")));
    }
}

/// Ends at the first signal. The second ends the process, and with it every check.
fn drain_on_signal() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut next =
        async move || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    let (draining, drain) = tokio::sync::oneshot::channel::<()>();
    tokio::spawn(async move {
        next().await;
        say!("Finishing the checks under way. Another signal ends them.");
        drop(draining);
        next().await;
        std::process::exit(Exit::Interrupted.code().into());
    });
    Ok(async { drop(drain.await) })
}
