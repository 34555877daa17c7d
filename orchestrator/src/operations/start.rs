//! Starts `up` in the background, where it outlives whoever started it.

use super::control::{self, POLL, Request};
use crate::project::Project;
use anyhow::{Context, Result};
use smallcode_ledger::Lock;
use std::ffi::OsString;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) const LOG: &str = ".small-cache/up.log";
/// An agent's client gives a call about a minute.
const LONGEST_START: Duration = Duration::from_secs(45);

/// A run in the background, as it was when it had begun or ended.
pub(crate) struct Started {
    pub(crate) pid: u32,
    /// `None` while it runs.
    pub(crate) exit_code: Option<u8>,
    /// What it has printed so far.
    pub(crate) printed: String,
}

/// `arguments` are those of a command line that runs `up`.
pub(crate) fn start(
    project: &Project,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<Started> {
    let layout = &project.layout;
    // The log of a run that is at work must stay.
    drop(Lock::acquire(layout)?);
    let path = layout.root.join(LOG);
    // It may hold the page's token.
    let log = fs::File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&path)
        .context(LOG)?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .arg("--detached")
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    let mut child = command.spawn().context("cannot start `up`")?;
    let pid = child.id();
    let started = Instant::now();
    let mut exit = None;
    while exit.is_none() && started.elapsed() < LONGEST_START {
        if Lock::holder(layout) == Some(pid)
            && control::ask::<String>(layout, &Request::Ping)?.is_some()
        {
            break;
        }
        thread::sleep(POLL / 4);
        exit = child.try_wait()?;
    }
    // A server that starts many runs must leave no zombies.
    thread::spawn(move || child.wait());
    let printed = String::from_utf8_lossy(&fs::read(path).context(LOG)?).into_owned();
    Ok(Started {
        pid,
        exit_code: exit.map(|exit| {
            exit.code()
                .and_then(|code| code.try_into().ok())
                .unwrap_or(2)
        }),
        printed,
    })
}
