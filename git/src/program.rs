//! The `git` program, for what libgit2 cannot do.

use anyhow::{Context, Result, ensure};
use smallcode_protocol::text::one_line;
use std::{path::Path, process::Stdio, time::Duration};

const GIT_DEADLINE: Duration = Duration::from_secs(600);

pub(crate) fn has_lfs() -> bool {
    which::which("git-lfs").is_ok()
}

pub(crate) fn git_command(folder: &Path) -> tokio::process::Command {
    let mut command = tokio::process::Command::new("git");
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Its standard output. Call it off the runtime's threads.
pub(crate) fn output_of(command: &mut tokio::process::Command) -> Result<Vec<u8>> {
    let running = async { tokio::time::timeout(GIT_DEADLINE, command.output()).await };
    let output = tokio::runtime::Handle::current().block_on(running).context("git did not finish in ten minutes")?;
    let output = output.context("cannot run git; install it")?;
    let said = [output.stderr, output.stdout.iter().take(2000).copied().collect()].concat();
    ensure!(output.status.success(), "git failed: {}", one_line(&String::from_utf8_lossy(&said), 600));
    Ok(output.stdout)
}
