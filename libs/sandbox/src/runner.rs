//! Runs `setup`, `run`, `verify` and `check`, each in a fresh sandboxed `bash -e`.

use crate::{ProcessTree, Role, Sandbox, capture::Capture};
use dashmap::DashMap;
use smallcode_blocking::awake;
use smallcode_output::shorten;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::{Checked, Phase, seconds};
use smallcode_protocol::layout::{Layout, WorkDirs};
use smallcode_protocol::naming::digest;
use smallcode_protocol::redact::learn_stated;
use smallcode_protocol::text::{clip, last_lines, one_line};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};
use tokio::io::AsyncReadExt;
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};

/// Output beyond this goes to a log file, and the ledger refers to it.
const EXCERPT_BYTES: usize = 600;
/// Where a test runner sums up.
const PASSING_LINES: usize = 3;

const JVM_NOTICE: &str = "Picked up JAVA_TOOL_OPTIONS";

/// Hears a command's output as it comes.
type Observer<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

/// What one command did.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct CommandResult {
    pub command: String,
    /// `None` when it ran out of time.
    pub exit_code: Option<i32>,
    pub output: String,
    pub took: Duration,
}

/// Runs the graph's commands, a few at a time.
pub struct Runner {
    pub sandbox: Arc<Sandbox>,
    /// At most this many commands run at once.
    pub jobs: usize,
    layout: Layout,
    turns: Semaphore,
    /// Each command holds a copy while it runs or waits.
    tickets: Arc<()>,
    exclusive: DashMap<String, Arc<Mutex<()>>>,
}

impl CommandResult {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// `` `make test` exited with 2 ``
    pub fn headline(&self) -> String {
        let command = one_line(&self.command, 120);
        match self.exit_code {
            Some(code) => format!("`{command}` exited with {code}"),
            None => format!(
                "`{command}` ran out of time after {} s; `timeout` sets the limit",
                self.took.as_secs()
            ),
        }
    }

    /// The program that bash itself could not find or start, if that is how the command ended.
    pub fn missing_program(&self) -> Option<&str> {
        let starters = ["bash: ", "timeout: ", "env: ", "nice: ", "xargs: "];
        let said = self
            .output
            .lines()
            .rev()
            .find_map(|line| starters.iter().find_map(|name| line.strip_prefix(name)))?;
        let program = said
            .rsplit(": ")
            .nth(1)?
            .trim_start_matches("failed to run command ")
            .trim_matches(['\'', '‘', '’']);
        (matches!(self.exit_code, Some(126 | 127)) && self.command.contains(program))
            .then_some(program)
    }

    pub fn report(&self, limit: usize) -> String {
        format!(
            "{}\n{}",
            self.headline(),
            shorten(self.output.trim(), limit)
        )
        .trim_end()
        .to_owned()
    }
}

impl Runner {
    pub fn new(sandbox: Sandbox, layout: Layout, jobs: usize) -> Self {
        Self {
            sandbox: Arc::new(sandbox),
            layout,
            jobs,
            turns: Semaphore::new(jobs),
            tickets: Arc::default(),
            exclusive: DashMap::new(),
        }
    }

    /// The commands that run or wait, for each that may run at once.
    pub fn load(&self) -> f64 {
        (Arc::strong_count(&self.tickets) - 1) as f64 / self.jobs as f64
    }

    /// Lists of commands that share an `exclusive` name take turns, even a landed task's check that is run again.
    pub async fn take_turn(&self, exclusive: &[String]) -> Vec<OwnedMutexGuard<()>> {
        let mut held = Vec::new();
        for name in exclusive.iter().collect::<std::collections::BTreeSet<_>>() {
            let lock = self.exclusive.entry(name.clone()).or_default().clone();
            held.push(lock.lock_owned().await);
        }
        held
    }

    pub async fn run(
        &self,
        command: &str,
        dirs: &WorkDirs,
        role: Role,
        timeout: Duration,
    ) -> io::Result<CommandResult> {
        self.run_observed(command, dirs, role, timeout, &[], &mut |_| {})
            .await
    }

    /// The same with more variables, and someone who hears all of the output, however long.
    pub async fn run_observed(
        &self,
        command: &str,
        dirs: &WorkDirs,
        role: Role,
        timeout: Duration,
        variables: &[(&str, String)],
        observer: Observer<'_>,
    ) -> io::Result<CommandResult> {
        let _ticket = self.tickets.clone();
        let _job = self.turns.acquire().await.map_err(io::Error::other)?;
        let started = awake::Instant::now();
        let (mut process, mut output) =
            ProcessTree::bash(&self.sandbox, dirs, &["-e", "-c", command], variables, role)?;
        let mut capture = Capture::default();
        let mut buffer = vec![0; 16 << 10];
        let finishing = async {
            while let count @ 1.. = output.read(&mut buffer).await? {
                capture.push(&buffer[..count]);
                observer(&buffer[..count]);
            }
            process.wait().await
        };
        let exit_code = awake::timeout(timeout, finishing).await.ok().transpose()?;
        let policy = process.policy.take();
        process.stop().await;
        // Paths from the root mean the same in every worktree, and cost a small model fewer tokens.
        let mut output = capture
            .text()
            .replace(&format!("{}/", self.sandbox.root_for(dirs).display()), "");
        learn_stated(&output);
        // The JVM announces the options that the sandbox gives it.
        if output.contains(JVM_NOTICE) {
            output = output
                .split_inclusive('\n')
                .filter(|line| !line.starts_with(JVM_NOTICE))
                .collect();
        }
        if exit_code != Some(0)
            && let Some(hint) = self
                .sandbox
                .explain(policy.as_ref(), dirs, command, &output)
        {
            output = format!("{}\n{hint}", output.trim_end());
        }
        Ok(CommandResult {
            command: command.into(),
            exit_code,
            output,
            took: started.elapsed(),
        })
    }

    /// The event for a command. Long output of a failed one goes to a log file.
    pub fn evidence(
        &self,
        ran: &CommandResult,
        task: Option<&str>,
        phase: Phase,
        commit: CommitId,
    ) -> io::Result<Checked> {
        let mut log = None;
        if !ran.passed() && ran.output.len() > EXCERPT_BYTES {
            let folder = task.map_or_else(
                || self.layout.cache().join("logs"),
                |task| self.layout.logs(task),
            );
            let path = folder.join(format!("output-{}.txt", &digest(&ran.output)[..12]));
            self.layout.create_cache()?;
            fs::create_dir_all(folder)?;
            fs::write(&path, &ran.output)?;
            log = path
                .strip_prefix(&self.layout.root)
                .ok()
                .map(|path| path.display().to_string());
        }
        Ok(Checked {
            task: task.map(Into::into),
            phase,
            command: clip(&ran.command, EXCERPT_BYTES),
            exit_code: ran.exit_code,
            commit: commit.short(),
            seconds: seconds(ran.took),
            output: match ran.passed() {
                true => Some(clip(
                    &last_lines(&ran.output, PASSING_LINES),
                    EXCERPT_BYTES / 2,
                ))
                .filter(|end| !end.is_empty()),
                false => Some(shorten(ran.output.trim(), EXCERPT_BYTES)),
            },
            log,
            node: None,
        })
    }
}
