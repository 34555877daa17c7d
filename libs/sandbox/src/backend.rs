//! Finds out how this system can confine a command, by trying.

use crate::keeper::KeeperConfig;
use crate::policy::{Access, Mechanism, Network, Place, Policy};
use crate::toolchains;
use smallcode_protocol::{files, text::one_line};
use std::path::Path;
use std::process::Stdio;
use std::{fs, io, time::Duration};

/// The way in which a run's commands are confined, if they are.
#[derive(Clone, Debug)]
pub struct Backend {
    pub(crate) mechanism: Option<Mechanism>,
    /// Why no better one is used.
    obstacle: Option<String>,
}

impl Backend {
    pub const OFF: Self = Self {
        mechanism: None,
        obstacle: None,
    };

    /// The best that works in `folder`. The error says why none does.
    pub fn probe(folder: &Path, allows_namespaces: bool) -> Result<Self, String> {
        let candidates: &[_] = match (cfg!(target_os = "macos"), allows_namespaces) {
            (true, _) => &[Mechanism::Seatbelt],
            (false, true) => &[Mechanism::Namespaces, Mechanism::Landlock],
            (false, false) => &[Mechanism::Landlock],
        };
        let mut failures = Vec::new();
        for &mechanism in candidates {
            match try_out(mechanism, folder) {
                Ok(()) => {
                    return Ok(Self {
                        mechanism: Some(mechanism),
                        obstacle: failures.pop(),
                    });
                }
                Err(error) => failures.push(format!(
                    "{mechanism:?}: {}",
                    one_line(&error.to_string(), 200)
                )),
            }
        }
        Err(failures.join("; "))
    }

    pub fn describe(&self) -> &'static str {
        match self.mechanism {
            None => "turned off by SMALLCODE_SANDBOX",
            Some(Mechanism::Namespaces) => {
                "each command has namespaces of its own, and sees the commit at your checkout's path"
            }
            Some(Mechanism::Landlock) => "Landlock confines what models run",
            Some(Mechanism::Seatbelt) => "Seatbelt confines what models run",
        }
    }

    /// What it cannot do, if it is not the best.
    pub fn limits(&self) -> Option<String> {
        let shared = "package caches start empty in each worktree, and your installed dependencies are read-only";
        match self.mechanism? {
            Mechanism::Namespaces => None,
            Mechanism::Seatbelt => Some(shared.into()),
            Mechanism::Landlock => Some(format!(
                "without user namespaces{}, {shared}; a command can list the names of your files, change their modes, and reach local sockets; a model's shell keeps UDP, and before Linux 6.7 the whole network",
                self.obstacle
                    .as_ref()
                    .map_or(String::new(), |why| format!(" ({why})"))
            )),
        }
    }
}

/// One write must succeed, and one must have no effect.
fn try_out(mechanism: Mechanism, folder: &Path) -> io::Result<()> {
    let trial = folder
        .canonicalize()?
        .join(format!("probe-{}", std::process::id()));
    let [open, shut, upper, work] = ["open", "shut", "upper", "work"].map(|name| trial.join(name));
    [&open, &shut, &upper, &work]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    let mut places = toolchains::system();
    places.extend(Place::new(&open, &open, Access::Write));
    places.extend(Place::new(
        &shut,
        &shut,
        Access::Layered {
            upper,
            work,
            between: None,
        },
    ));
    let policy = Policy {
        mechanism,
        places,
        covered: Vec::new(),
        network: Network::Open,
        folder: open.clone(),
    };
    let config = KeeperConfig {
        policy: Some(policy),
        reads_input: false,
        grace: Duration::ZERO,
        max_file_bytes: None,
    };

    let mut command = config.command(&["/bin/sh", "-c", ": > made; : > ../shut/made"])?;
    let mut keeper = command
        .as_std_mut()
        .current_dir(&open)
        .stderr(Stdio::piped())
        .spawn()?;
    // The keeper ends its command when this closes.
    let _input = keeper.stdin.take();
    let said = keeper.wait_with_output()?.stderr;
    let is_confined = open.join("made").exists() && !shut.join("made").exists();
    files::remove(&trial)?;
    if is_confined {
        Ok(())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&said).trim()))
    }
}
