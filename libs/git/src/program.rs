//! The `git` program, for what libgit2 cannot do.

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use smallcode_protocol::text::one_line;
use std::process::{Command, Stdio};
use std::{fs::File, io::Write};
use std::{path::Path, sync::mpsc, thread, time::Duration};

pub(crate) const GIT_DEADLINE: Duration = Duration::from_secs(600);

pub(crate) fn has_lfs() -> bool {
    which::which("git-lfs").is_ok()
}

pub(crate) fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for name in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
    ] {
        command.env_remove(name);
    }
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0");
    command
}

/// Its standard output.
pub(crate) fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    output_with(command, Vec::new(), GIT_DEADLINE)
}

/// Its standard output, given this input.
pub(crate) fn output_with(
    command: &mut Command,
    input: Vec<u8>,
    deadline: Duration,
) -> Result<Vec<u8>> {
    finish(
        command.stdin(Stdio::piped()).stdout(Stdio::piped()),
        input,
        deadline,
    )
}

/// For output that is too large for memory.
pub(crate) fn output_into(command: &mut Command, input: String, file: File) -> Result<()> {
    finish(
        command.stdin(Stdio::piped()).stdout(file),
        input.into(),
        GIT_DEADLINE,
    )
    .map(drop)
}

/// For input that is too large for memory.
pub(crate) fn input_from(command: &mut Command, file: File) -> Result<()> {
    finish(
        command.stdin(file).stdout(Stdio::piped()),
        Vec::new(),
        GIT_DEADLINE,
    )
    .map(drop)
}

fn finish(command: &mut Command, input: Vec<u8>, deadline: Duration) -> Result<Vec<u8>> {
    let mut child = command
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run git; install it")?;
    let pid = Pid::from_child(&child);
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        // If git stops reading, its own message says why.
        thread::spawn(move || stdin.write_all(&input));
    }
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = ended.recv_timeout(deadline) else {
        // It may have ended just now.
        _ = kill_process(pid, Signal::TERM);
        bail!("git did not finish in {} s", deadline.as_secs());
    };
    let output = output.context("cannot read git's output")?;
    let said = [
        output.stderr,
        output.stdout.iter().take(2000).copied().collect(),
    ]
    .concat();
    ensure!(
        output.status.success(),
        "git failed: {}",
        one_line(&String::from_utf8_lossy(&said), 600)
    );
    Ok(output.stdout)
}
