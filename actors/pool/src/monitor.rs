//! Looks after one server: probes it until it answers, and keeps its process running if it has a command.

use crate::catalog::ServerReport;
use crate::handle::{Msg, Pool};
use crate::probe;
use backon::{BackoffBuilder, ExponentialBuilder};
use smallcode_llm::CallError;
use smallcode_protocol::event::{Event, ServerState};
use smallcode_protocol::naming::slug;
use smallcode_protocol::text::{last_lines, one_line};
use smallcode_protocol::{layout::Layout, redact::redact};
use smallcode_sandbox::ProcessTree;
use std::io::{self, Read, Seek};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
const SLOWEST_PROBE: Duration = Duration::from_secs(2);
const SLOWEST_OWN_PROBE: Duration = Duration::from_millis(250);
/// How long a command may load its model before its server counts as down.
const LOADING: Duration = Duration::from_secs(60);
/// Probes in a row that get no answer, after which a process counts as hung.
const HUNG_AFTER: u32 = 4;
/// A command is given up after this many short lives in a row.
const SHORT_LIVES: u32 = 5;
const SHORT_LIFE: Duration = Duration::from_secs(5);
const MAX_LOG_BYTES: u64 = 16 << 20;

pub(crate) fn backoff(failures: u32) -> Duration {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE);
    pauses
        .with_max_times(10)
        .build()
        .nth(failures as usize)
        .unwrap_or(LONGEST_PAUSE)
}

/// When and how a server that has failed is to be tried again.
pub(crate) struct ProbeOrder {
    pub(crate) pause: Duration,
    /// The member whose requests keep failing. A listing of models then proves nothing, and a reply is needed.
    pub(crate) doubted: Option<usize>,
}

/// A member that answers, the doubted one if it can.
async fn replying_member(
    pool: &Pool,
    report: &ServerReport,
    doubted: usize,
) -> Result<usize, CallError> {
    let mut members: Vec<_> = report
        .examined
        .endpoints
        .iter()
        .zip(&report.profiles)
        .collect();
    members.sort_by_key(|((member, _), _)| *member != doubted);
    let mut first_failure = None;
    for ((member, endpoint), profile) in members {
        match probe::ask(pool, endpoint, profile.confirmed()).await {
            Ok(()) => return Ok(*member),
            Err(failure) => first_failure.get_or_insert(failure),
        };
    }
    Err(first_failure.unwrap_or(CallError::Interrupted))
}

/// Probes until the server answers, and again after each order that arrives.
pub(crate) async fn probe(
    pool: Pool,
    server: usize,
    mut orders: mpsc::Receiver<ProbeOrder>,
    hung: Arc<Notify>,
) {
    let is_ours = pool.routing.catalog.servers[server].command.is_some();
    let started = Instant::now();
    let mut misses = 0;
    let mut silences = 0;
    let mut has_listed = false;
    let mut doubted = None;
    loop {
        let report = pool.routing.catalog.report(server, has_listed).await;
        let was_listing = report.is_ok();
        let found = match (report, doubted) {
            (Ok(report), Some(member)) => replying_member(&pool, &report, member)
                .await
                .map(|at| (report, Some(at))),
            (report, _) => report.map(|report| (report, None)),
        };
        silences = if matches!(found, Err(CallError::Broken(_))) {
            silences + 1
        } else {
            0
        };
        if silences > 0 && silences % HUNG_AFTER == 0 {
            hung.notify_waiters();
        }
        let pause = match found {
            Ok((report, replied)) => {
                has_listed |= report.profiles.iter().any(|profile| profile.is_confirmed());
                pool.tell(Msg::Examined {
                    server,
                    report,
                    replied,
                });
                misses = 0;
                let Some(order) = orders.recv().await else {
                    return;
                };
                doubted = order.doubted;
                order.pause
            }
            Err(failure) => {
                let asked = match failure {
                    CallError::Busy { retry_after, .. } => retry_after.unwrap_or_default(),
                    _ => Duration::ZERO,
                };
                if !is_ours
                    || started.elapsed() > LOADING.min(pool.wait)
                    || matches!(failure, CallError::Refused(_))
                {
                    pool.tell(Msg::Failed(server, failure));
                }
                misses += 1;
                // A probe that needs a reply is on record, and may make the server load a model.
                let longest = match (was_listing, is_ours) {
                    (true, _) => SLOWEST_PROBE.max(pool.wait / 10),
                    (false, true) => SLOWEST_OWN_PROBE,
                    (false, false) => SLOWEST_PROBE.max(pool.wait / 60),
                };
                backoff(misses).min(longest).max(asked)
            }
        };
        sleep(pause).await;
    }
}

/// Starts the server's command, and again whenever it ends or hangs.
pub(crate) async fn keep(
    pool: Pool,
    server: usize,
    command: String,
    layout: Layout,
    hung: Arc<Notify>,
) {
    let name = &pool.routing.catalog.servers[server].name;
    // Someone else's instance holds the port. It is used for as long as it lasts.
    while pool.routing.catalog.examine(server).await.is_ok() {
        sleep(Duration::from_secs(2)).await;
    }
    let mut short_lives = 0;
    loop {
        let started = Instant::now();
        (pool.report)(Event::Server {
            server: name.clone(),
            state: ServerState::Started,
            detail: one_line(&command, 200),
        });
        let ending = live(&command, name, &layout, &hung)
            .await
            .unwrap_or_else(|error| format!("its command cannot run: {error}"));
        short_lives = if started.elapsed() < SHORT_LIFE {
            short_lives + 1
        } else {
            0
        };
        if short_lives == SHORT_LIVES {
            return pool.tell(Msg::GivenUp(server, ending));
        }
        pool.tell(Msg::Failed(server, CallError::Unreachable(ending)));
        sleep(backoff(short_lives)).await;
    }
}

/// One life of the command, and how it ended.
async fn live(command: &str, name: &str, layout: &Layout, hung: &Notify) -> io::Result<String> {
    let folder = layout.create_cache()?.join("logs");
    std::fs::create_dir_all(&folder)?;
    let path = folder.join(format!("server-{}.txt", slug(name)));
    let mut log = std::fs::File::options()
        .create(true)
        .read(true)
        .append(true)
        .open(path)?;
    let mut process = ProcessTree::server(command, &layout.root, log.try_clone()?)?;
    let code = loop {
        tokio::select! {
            code = process.wait() => break code?,
            () = hung.notified() => {
                process.stop().await;
                return Ok("it hung, and was stopped".into());
            }
            () = sleep(LONGEST_PAUSE) => if log.metadata()?.len() > MAX_LOG_BYTES { log.set_len(0)? },
        }
    };
    let mut tail = Vec::new();
    log.seek(io::SeekFrom::Start(
        log.metadata()?.len().saturating_sub(2000),
    ))?;
    log.read_to_end(&mut tail)?;
    let said = one_line(
        &redact(&last_lines(&String::from_utf8_lossy(&tail), 2)),
        300,
    );
    Ok(format!(
        "its command exited with {code}{}{said}",
        if said.is_empty() { "" } else { ": " }
    ))
}
