//! One long-lived bash, which no command can hang, confuse or take down for good.
//!
//! Each command is one quoted word for `eval`, so an unclosed quote swallows nothing. It reads from `/dev/null` and
//! writes to a pipe of its own, so a background job can neither delay its end nor leak into the next result.

use crate::{ProcessTree, Role, Sandbox, capture::Capture};
use smallcode_blocking::awake;
use smallcode_protocol::{layout::WorkDirs, layout::if_found, wording::shell_word};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{io, sync::Arc, time::Duration};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::Receiver;
use tokio::task::JoinSet;

const MARK: &str = "smallcode-done ";
const FILE_TOO_LARGE: i32 = 128 + libc::SIGXFSZ;

/// How a worker's shell behaves.
#[derive(Clone, Copy, Debug)]
pub struct ShellSettings {
    pub timeout: Duration,
    pub persist: bool,
    pub contain: bool,
}

/// A worker's shell, across the bash processes that it may take.
pub struct Session {
    sandbox: Arc<Sandbox>,
    dirs: WorkDirs,
    settings: ShellSettings,
    bash: Option<Bash>,
    has_run: bool,
    /// Where the next command must first go.
    return_to: Option<PathBuf>,
    /// Readers that keep background jobs from dying on a closed pipe.
    drains: JoinSet<()>,
}

/// A running bash.
struct Bash {
    process: ProcessTree,
    /// The shell's own output, which carries only the line that ends each command.
    control: BufReader<Receiver>,
}

/// How a command in the shell ended.
enum Ending {
    Done { code: i32, folder: PathBuf },
    ShellDied,
    TimedOut,
}

impl Bash {
    async fn execute(
        &mut self,
        command: &str,
        first: Option<PathBuf>,
        pipe: &Path,
    ) -> io::Result<Ending> {
        let word = |path: &Path| shell_word(&path.to_string_lossy());
        let go = first
            .map(|folder| format!("builtin cd -- {}; ", word(&folder)))
            .unwrap_or_default();
        let script = format!(
            "{go}builtin eval -- {} </dev/null >{} 2>&1; builtin printf '\\n{MARK}%s %s\\0' \"$?\" \"$PWD\"; builtin set +euxv\n",
            shell_word(&command.replace('\0', "")),
            word(pipe),
        );
        let Some(input) = &mut self.process.input else {
            return Ok(Ending::ShellDied);
        };
        if input.write_all(script.as_bytes()).await.is_err() {
            return Ok(Ending::ShellDied);
        }
        loop {
            let mut said = Vec::new();
            if (&mut self.control)
                .take(1 << 20)
                .read_until(0, &mut said)
                .await?
                == 0
            {
                return Ok(Ending::ShellDied);
            }
            let said = String::from_utf8_lossy(&said);
            // After `set -r` or a low `ulimit`, bash can no longer redirect, and says so here.
            if [
                "restricted: cannot redirect",
                "redirection error",
                "Too many open files",
            ]
            .iter()
            .any(|words| said.contains(words))
            {
                return Ok(Ending::ShellDied);
            }
            if let Some((code, folder)) = said
                .rsplit_once(MARK)
                .and_then(|(_, rest)| rest.strip_suffix('\0')?.split_once(' '))
            {
                return Ok(Ending::Done {
                    code: code.parse().unwrap_or(-1),
                    folder: folder.into(),
                });
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn make_fifo(path: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, Mode, mkfifoat};
    Ok(mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?)
}

/// rustix has no `mkfifoat` for macOS.
#[cfg(not(target_os = "linux"))]
fn make_fifo(path: &Path) -> io::Result<()> {
    let status = std::process::Command::new("mkfifo")
        .args(["-m", "600"])
        .arg(path)
        .status()?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other("mkfifo failed"))
    }
}

/// A new named pipe: its reading end, and a writing end that keeps it from reading as ended too early.
fn new_pipe(path: &Path) -> io::Result<(std::fs::File, std::fs::File)> {
    if_found(std::fs::remove_file(path))?;
    make_fifo(path)?;
    let open = |write: bool| {
        std::fs::File::options()
            .read(!write)
            .write(write)
            .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW)
            .open(path)
    };
    Ok((open(false)?, open(true)?))
}

impl Session {
    pub fn new(sandbox: Arc<Sandbox>, dirs: WorkDirs, settings: ShellSettings) -> Self {
        Self {
            sandbox,
            dirs,
            settings,
            bash: None,
            has_run: false,
            return_to: None,
            drains: JoinSet::new(),
        }
    }

    pub async fn end(&mut self) {
        self.return_to = None;
        if let Some(bash) = self.bash.take() {
            bash.process.stop().await;
        }
    }

    pub async fn run(&mut self, command: &str) -> String {
        let mut capture = Capture::default();
        let ending = self.execute(command, &mut capture).await;
        let mut lines = vec![capture.text().trim_end().to_owned()];
        let lost = "The next command gets a new shell at the repository's root; variables and background jobs are gone.";
        if matches!(
            ending,
            Ok(Ending::Done {
                code: FILE_TOO_LARGE,
                ..
            })
        ) {
            lines.push(
                "[A file grew to half of the disk's free space, so the command was stopped. Remove the file.]".into(),
            );
        }
        let failed = !matches!(ending, Ok(Ending::Done { code: 0, .. }));
        let policy = self
            .bash
            .as_ref()
            .and_then(|bash| bash.process.policy.as_ref());
        lines.extend(
            failed
                .then(|| self.sandbox.explain(policy, &self.dirs, command, &lines[0]))
                .flatten(),
        );
        if !self.settings.persist || !matches!(ending, Ok(Ending::Done { .. })) {
            self.end().await;
        }
        match ending {
            Ok(Ending::Done { code, folder }) => {
                lines.extend((code != 0 || lines[0].is_empty()).then(|| format!("[exit {code}]")));
                let root = self.sandbox.root_for(&self.dirs);
                let real = folder
                    .strip_prefix(root)
                    .ok()
                    .and_then(|below| self.dirs.worktree.join(below).canonicalize().ok());
                let inside = real.map_or(folder.starts_with(root), |real| {
                    real.starts_with(&self.dirs.worktree)
                });
                if self.settings.persist && self.settings.contain && !inside {
                    self.return_to = Some(root.into());
                    lines.push(
                        "[That left the repository, so the shell is back at its root.]".into(),
                    );
                }
            }
            Ok(Ending::ShellDied) => lines.push(format!("[The shell exited. {lost}]")),
            Ok(Ending::TimedOut) => lines.push(format!(
                "[Stopped after {} s. {lost}]",
                self.settings.timeout.as_secs()
            )),
            Err(error) => lines.push(format!("[The shell failed: {error}. {lost}]")),
        }
        lines.join("\n").trim_start_matches('\n').to_owned()
    }

    async fn execute(&mut self, command: &str, capture: &mut Capture) -> io::Result<Ending> {
        let bash = match &mut self.bash {
            Some(bash) => bash,
            empty => {
                if !std::mem::replace(&mut self.has_run, true) {
                    self.sandbox.forget_shell(&self.dirs)?;
                }
                let (process, control) =
                    ProcessTree::bash(&self.sandbox, &self.dirs, &["-s"], &[], Role::Shell)?;
                empty.insert(Bash {
                    process,
                    control: BufReader::new(control),
                })
            }
        };
        std::fs::create_dir_all(self.dirs.temporary())?;
        let pipe = self.dirs.scratch.join("output");
        let (reader, _keep_open) = new_pipe(&pipe)?;
        let mut output = Receiver::from_file(reader.try_clone()?)?;
        let mut buffer = vec![0; 64 << 10];
        let executing = awake::timeout(
            self.settings.timeout,
            bash.execute(command, self.return_to.take(), &pipe),
        );
        let mut executing = std::pin::pin!(executing);
        let ending = loop {
            tokio::select! {
                ending = &mut executing => break ending.unwrap_or(Ok(Ending::TimedOut))?,
                count = output.read(&mut buffer) => capture.push(&buffer[..count?]),
            }
        };
        // All that the command wrote is in the pipe by now. The bound is for a background job that never stops.
        for _ in 0..16 {
            match io::Read::read(&mut &reader, &mut buffer) {
                Ok(count @ 1..) => capture.push(&buffer[..count]),
                _ => break,
            }
        }
        while self.drains.try_join_next().is_some() {}
        self.drains
            .spawn(async move { drop(tokio::io::copy(&mut output, &mut tokio::io::sink()).await) });
        Ok(ending)
    }
}
