//! A small process between the orchestrator and each command, so that nothing outlives its purpose.
//!
//! Its standard input is a pipe from the orchestrator. When that closes, as it does even after SIGKILL, or when the
//! command exits, the keeper ends everything that the command started, daemons that left its process group included.

use crate::confine::{Policy, confine};
use serde::{Deserialize, Serialize};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::{ffi::OsString, io, time::Duration};

/// The first argument that makes the binary a keeper.
pub const ARGUMENT: &str = "__keep";
/// As a shell reports a command that it cannot run.
const CANNOT_RUN: i32 = 126;

#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub(crate) policy: Option<Policy>,
    /// Whether the command reads the orchestrator's pipe, as the long-lived shell does.
    pub(crate) reads_input: bool,
    /// How long it may take to obey SIGTERM.
    pub(crate) grace: Duration,
}

/// Takes the arguments after [`ARGUMENT`]: the orders, then the command.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ! {
    std::process::exit(keep(arguments).unwrap_or_else(|error| {
        eprintln!("smallcode-orch cannot run the command: {error}");
        CANNOT_RUN
    }))
}

fn keep(mut arguments: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let orders: Orders = serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
    // SAFETY: neither call touches memory. A session of our own has no terminal, so no prompt can wait on one.
    unsafe {
        libc::setsid();
        #[cfg(target_os = "linux")]
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
    }
    let mut command = Command::new(arguments.next().unwrap_or_default());
    command.args(arguments).process_group(0).stdin(if orders.reads_input { Stdio::inherit() } else { Stdio::null() });
    if let Some(policy) = orders.policy {
        // SAFETY: this process has one thread, so the forked child may allocate.
        unsafe { command.pre_exec(move || confine(&policy)) };
    }
    let group = command.spawn()?.id() as i32;
    std::thread::spawn(move || {
        wait_for_hangup();
        signal(-group, libc::SIGTERM);
        std::thread::sleep(orders.grace);
        signal(-group, libc::SIGKILL);
        children().into_iter().for_each(|child| signal(child, libc::SIGKILL));
    });
    let status = loop {
        // Orphans come to us, and are reaped along the way.
        match reap(0) {
            (pid, status) if pid == group => break status,
            (-1, _) if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted => {
                return Err(io::Error::last_os_error());
            }
            _ => {}
        }
    };
    signal(-group, libc::SIGKILL);
    // Each child that dies hands us its own children, until none is left.
    while let (pid @ 0.., _) = reap(libc::WNOHANG) {
        if pid == 0 {
            children().into_iter().for_each(|child| signal(child, libc::SIGKILL));
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

fn signal(target: i32, signal: i32) {
    // SAFETY: no memory is involved. A target that is already gone is what we want.
    unsafe { libc::kill(target, signal) };
}

fn reap(options: i32) -> (i32, ExitStatus) {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let pid = unsafe { libc::waitpid(-1, &mut status, options) };
    (pid, ExitStatus::from_raw(status))
}

fn wait_for_hangup() {
    let mut watched = libc::pollfd { fd: 0, events: libc::POLLHUP, revents: 0 };
    // SAFETY: one valid `pollfd` is passed, with a count of one.
    while unsafe { libc::poll(&mut watched, 1, -1) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

/// Our own children. Without `/proc` there are no adopted ones, and the process group covers the rest.
fn children() -> Vec<i32> {
    let ours = std::process::id().to_string();
    let is_ours = |pid: &i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        String::from_utf8_lossy(&stat).rsplit(')').next().and_then(|rest| rest.split(' ').nth(2)) == Some(&ours)
    };
    let listed = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_ours).collect()
}
