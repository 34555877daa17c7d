//! Keeps the machine from falling asleep during a run.

use std::process::{Child, Command, Stdio};

/// Holds for as long as the process is kept: the `cat` in it ends with its input, even if this one is killed.
/// `None` where the system offers nothing. A request that it refuses only ends early.
pub(crate) fn stay_awake() -> Option<Child> {
    let words: &[&str] = match cfg!(target_os = "macos") {
        true => &["caffeinate", "-i", "cat"],
        false => &[
            "systemd-inhibit",
            "--what=idle:sleep",
            "--who=smallcode-orch",
            "--why=A run is at work",
            "cat",
        ],
    };
    Command::new(words[0])
        .args(&words[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}
