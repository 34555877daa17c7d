//! A small process between the orchestrator and each command, so that nothing outlives its purpose.
//!
//! Its standard input is a pipe from the orchestrator. When that closes, as it does even after SIGKILL, or when the
//! command exits, the keeper ends everything that the command started, daemons that left its process group included.

use crate::policy::{Mechanism, Policy};
use crate::seatbelt;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Resource, Rlimit, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{ffi::OsString, io, time::Duration};

/// The first argument that makes the binary a keeper.
pub const ARGUMENT: &str = "__keep";
/// As a shell reports a command that it cannot run.
const CANNOT_RUN: i32 = 126;

/// What a keeper is told when it starts.
#[derive(Serialize, Deserialize)]
pub(crate) struct KeeperConfig {
    pub(crate) policy: Option<Policy>,
    /// Whether the command reads the orchestrator's pipe, as the long-lived shell does.
    pub(crate) reads_input: bool,
    /// How long it may take to obey SIGTERM.
    pub(crate) grace: Duration,
    /// Keeps a runaway log from filling the disk under every other task.
    pub(crate) max_file_bytes: Option<u64>,
}

impl KeeperConfig {
    /// A keeper that runs these arguments.
    pub(crate) fn command(&self, arguments: &[&str]) -> io::Result<tokio::process::Command> {
        // This path still works after an upgrade replaced the binary in the night.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let mut command = tokio::process::Command::new(program);
        command
            .arg0("smallcode-orch")
            .arg(ARGUMENT)
            .arg(serde_json::to_string(self)?)
            .args(arguments)
            .stdin(Stdio::piped());
        Ok(command)
    }
}

/// Takes the arguments after [`ARGUMENT`]: the config, then the command.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ! {
    std::process::exit(keep(arguments).unwrap_or_else(|error| {
        eprintln!("smallcode-orch cannot run the command: {error}");
        CANNOT_RUN
    }))
}

fn keep(mut arguments: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let config: KeeperConfig =
        serde_json::from_slice(arguments.next().unwrap_or_default().as_encoded_bytes())?;
    // A session of our own has no terminal, so no prompt can wait on one. A group's leader is refused, and keeps its own.
    _ = process::setsid();
    #[cfg(target_os = "linux")]
    if let Some(policy) = config
        .policy
        .as_ref()
        .filter(|policy| policy.mechanism == Mechanism::Namespaces)
    {
        crate::namespaces::enter(policy)?;
    }
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let limit = process::getrlimit(Resource::Fsize);
    let current = limit.current.into_iter().chain(config.max_file_bytes).min();
    process::setrlimit(Resource::Fsize, Rlimit { current, ..limit })?;
    let group = Pid::from_child(&start(&config, arguments)?);
    std::thread::spawn(move || {
        wait_for_hangup();
        signal_group(group, Signal::TERM);
        std::thread::sleep(config.grace);
        signal_group(group, Signal::KILL);
        kill_children();
    });
    let status = loop {
        // Orphans come to us, and are reaped along the way.
        match retry_on_intr(|| process::wait(WaitOptions::empty()))? {
            Some((pid, status)) if pid == group => break status,
            _ => {}
        }
    };
    signal_group(group, Signal::KILL);
    // Each child that dies hands us its own children, until none is left.
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            kill_children();
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    Ok(status
        .exit_status()
        .unwrap_or(128 + status.terminating_signal().unwrap_or(0)))
}

fn start(config: &KeeperConfig, arguments: impl Iterator<Item = OsString>) -> io::Result<Child> {
    let with = |mechanism| {
        config
            .policy
            .clone()
            .filter(|policy| policy.mechanism == mechanism)
    };
    let mut words = with(Mechanism::Seatbelt)
        .map(|policy| seatbelt::wrapper(&policy))
        .into_iter()
        .flatten()
        .chain(arguments);
    let mut command = Command::new(words.next().ok_or(io::ErrorKind::InvalidInput)?);
    command
        .args(words)
        .process_group(0)
        .stdin(if config.reads_input {
            Stdio::inherit()
        } else {
            Stdio::null()
        });
    #[cfg(target_os = "linux")]
    if let Some(policy) = with(Mechanism::Landlock) {
        crate::landlock::check_support(&policy)?;
        // SAFETY: this process has one thread, so the forked child may allocate.
        unsafe { command.pre_exec(move || crate::landlock::confine(&policy)) };
    }
    command.spawn()
}

fn signal_group(group: Pid, signal: Signal) {
    // A group that is already gone is what we want.
    _ = process::kill_process_group(group, signal);
}

fn kill_children() {
    for child in children().into_iter().filter_map(Pid::from_raw) {
        // A child that is already gone is what we want.
        _ = process::kill_process(child, Signal::KILL);
    }
}

fn wait_for_hangup() {
    let input = io::stdin();
    // A pipe that cannot be watched is as good as closed.
    _ = retry_on_intr(|| poll(&mut [PollFd::new(&input, PollFlags::HUP)], None));
}

/// Our own children. Without `/proc` there are no adopted ones, and the process group covers the rest.
fn children() -> Vec<i32> {
    let ours = std::process::id().to_string();
    let is_ours = |pid: &i32| {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        String::from_utf8_lossy(&stat)
            .rsplit(')')
            .next()
            .and_then(|rest| rest.split(' ').nth(2))
            == Some(&ours)
    };
    let listed = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    listed
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(is_ours)
        .collect()
}
