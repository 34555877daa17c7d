//! A command under its keeper.

use crate::keeper::KeeperConfig;
use crate::policy::Policy;
use crate::sandbox::{Role, Sandbox};
use crate::variables::CLOUD_KEYS;
use smallcode_protocol::layout::{WorkDirs, free_space};
use std::os::fd::OwnedFd;
use std::{io, time::Duration};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{Child, ChildStdin, Command};

const COMMAND_GRACE: Duration = Duration::from_millis(200);
const HUGE_FILE: u64 = 1 << 30;
const SERVER_GRACE: Duration = Duration::from_secs(2);

/// Dropping it ends the command and all that it started.
pub struct ProcessTree {
    keeper: Child,
    pub(crate) input: Option<ChildStdin>,
    pub(crate) policy: Option<Policy>,
}

impl ProcessTree {
    fn spawn(mut command: Command, policy: Option<Policy>) -> io::Result<Self> {
        let mut keeper = command.spawn()?;
        Ok(Self {
            input: keeper.stdin.take(),
            keeper,
            policy,
        })
    }

    /// Starts bash in the sandbox. Its output and errors arrive together.
    pub(crate) fn bash(
        sandbox: &Sandbox,
        dirs: &WorkDirs,
        arguments: &[&str],
        variables: &[(&str, String)],
        role: Role,
    ) -> io::Result<(Self, Receiver)> {
        let reads_input = role == Role::Shell;
        // A check that outgrows a small disk must fail as that, and not as a runaway.
        let max_file_bytes = free_space(&dirs.worktree)
            .map(|free| free / 2)
            .filter(|half| reads_input || *half > HUGE_FILE);
        let config = KeeperConfig {
            policy: sandbox.ready(dirs, role)?,
            reads_input,
            grace: COMMAND_GRACE,
            max_file_bytes,
        };
        let mut command =
            config.command(&[&["bash", "--noprofile", "--norc"], arguments].concat())?;
        sandbox.set_variables(&mut command, dirs, role);
        command.envs(variables.iter().cloned());
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        Ok((
            Self::spawn(command, config.policy)?,
            Receiver::from_owned_fd(OwnedFd::from(reader))?,
        ))
    }

    /// Starts the user's own command for a model server, outside the sandbox.
    pub fn server(line: &str, folder: &std::path::Path, log: std::fs::File) -> io::Result<Self> {
        let config = KeeperConfig {
            policy: None,
            reads_input: false,
            grace: SERVER_GRACE,
            max_file_bytes: None,
        };
        let mut command = config.command(&["bash", "-c", line])?;
        CLOUD_KEYS
            .iter()
            .for_each(|name| _ = command.env_remove(name));
        command
            .current_dir(folder)
            .stdout(log.try_clone()?)
            .stderr(log);
        Self::spawn(command, None)
    }

    /// The exit code, once the command and all that it started are gone.
    pub async fn wait(&mut self) -> io::Result<i32> {
        Ok(self.keeper.wait().await?.code().unwrap_or(-1))
    }

    /// Ends it, and waits a little for that. A process stuck in the kernel is left to its keeper.
    pub async fn stop(mut self) {
        self.input = None;
        drop(tokio::time::timeout(SERVER_GRACE * 2, self.keeper.wait()).await);
    }
}
