//! How another process steers a run: it leaves a request in `.small-cache/`, where no sandboxed command can write.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use smallcode_ledger::Lock;
use smallcode_protocol::layout::{Layout, if_found};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub(crate) const POLL: Duration = Duration::from_millis(100);
/// A run looks for requests as soon as it holds the lock.
const PICK_UP: Duration = Duration::from_secs(20);
const LONGEST_STOP: Duration = Duration::from_secs(90);
/// A rejection runs every task's check.
const LONGEST_REPLY: Duration = Duration::from_secs(24 * 3600);

/// What a run can be asked to do.
#[derive(Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub(crate) enum Request {
    /// It is answered once the run is on record.
    Ping,
    Stop,
    Reload,
    Keep {
        tasks: Vec<String>,
    },
    Reject {
        task: String,
        why: String,
        cascades: bool,
    },
}

/// What came of a request, for each task that it concerned, or why it was refused.
pub(crate) type Reply = Result<serde_json::Value, String>;

/// A request that a run has taken.
pub(crate) struct Taken {
    pub(crate) request: Request,
    reply_to: PathBuf,
}

/// A request is for one process, so that none is left over for the next run.
fn folder(layout: &Layout, holder: u32) -> PathBuf {
    layout.cache().join("requests").join(holder.to_string())
}

/// After `git clean`, a run takes a moment to say again which process it is.
fn holder(layout: &Layout) -> Result<Option<u32>> {
    let started = Instant::now();
    while Lock::is_held(layout)? {
        if let Some(holder) = Lock::holder(layout) {
            return Ok(Some(holder));
        }
        ensure!(
            started.elapsed() < PICK_UP,
            "a run is at work here, and .small-cache/pid is gone; end it with Ctrl-C or SIGTERM"
        );
        std::thread::sleep(POLL);
    }
    Ok(None)
}

/// `None` if no run is there to reply, or it ended first.
pub(crate) fn ask<T: DeserializeOwned>(
    layout: &Layout,
    request: &Request,
) -> Result<Option<Vec<T>>> {
    let Some(holder) = holder(layout)? else {
        return Ok(None);
    };
    let asked = folder(layout, holder).join(format!(
        "{}-{}.request",
        jiff::Timestamp::now().as_nanosecond(),
        std::process::id()
    ));
    let replied = asked.with_extension("reply");
    layout
        .replace(&asked, &serde_json::to_vec(request)?)
        .context("cannot write to .small-cache/requests/")?;
    let started = Instant::now();
    loop {
        let is_running = Lock::is_held(layout)? && Lock::holder(layout) == Some(holder);
        if let Some(bytes) = if_found(fs::read(&replied))? {
            if_found(fs::remove_file(&replied))?;
            let reply = serde_json::from_slice::<Reply>(&bytes)?.map_err(|why| anyhow!(why))?;
            return Ok(Some(serde_json::from_value(reply)?));
        }
        if !is_running {
            return Ok(None);
        }
        if started.elapsed() > PICK_UP && if_found(fs::remove_file(&asked))?.is_some() {
            bail!(
                "the smallcode-orch at work here (pid {holder}) takes no requests; wait for it, or end it with SIGTERM"
            );
        }
        ensure!(
            started.elapsed() < LONGEST_REPLY,
            "the run has not replied in a day; see `smallcode-orch status`"
        );
        std::thread::sleep(POLL / 4);
    }
}

/// Returns once the run has ended, and says whether there was one.
pub(crate) fn stop(layout: &Layout) -> Result<bool> {
    let was_running = Lock::is_held(layout)?;
    ask::<String>(layout, &Request::Stop)?;
    let started = Instant::now();
    while Lock::is_held(layout)? {
        ensure!(
            started.elapsed() < LONGEST_STOP,
            "the run is still ending; a SIGTERM ends it at once, and loses nothing"
        );
        std::thread::sleep(POLL / 4);
    }
    Ok(was_running)
}

/// Removes what was asked of earlier runs.
pub(crate) fn clear(layout: &Layout) -> Result<()> {
    let own = folder(layout, std::process::id());
    for entry in if_found(fs::read_dir(layout.cache().join("requests")))?
        .into_iter()
        .flatten()
    {
        let path = entry?.path();
        if path != own {
            if_found(fs::remove_dir_all(path))?;
        }
    }
    Ok(())
}

/// The requests that wait for this process, oldest first.
pub(crate) fn take(layout: &Layout) -> Result<Vec<Taken>> {
    Lock::sign(layout).context("cannot write to .small-cache/")?;
    let entries = if_found(fs::read_dir(folder(layout, std::process::id())))?
        .into_iter()
        .flatten();
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "request")
    });
    paths.sort();
    let mut taken = Vec::new();
    for path in paths {
        let Some(bytes) = if_found(fs::read(&path))? else {
            continue;
        };
        // Whoever removes it decides whether it counts.
        if if_found(fs::remove_file(&path))?.is_some() {
            let request = serde_json::from_slice(&bytes)
                .context("a request cannot be read; use the same version as the run")?;
            taken.push(Taken {
                request,
                reply_to: path.with_extension("reply"),
            });
        }
    }
    Ok(taken)
}

impl Taken {
    pub(crate) fn reply(&self, layout: &Layout, reply: &Reply) -> Result<()> {
        layout
            .replace(&self.reply_to, &serde_json::to_vec(reply)?)
            .context("cannot write to .small-cache/requests/")
    }
}
