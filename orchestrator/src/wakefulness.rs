//! Keeps the machine from falling asleep during a run.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// No machine falls asleep so soon, and a short run spares itself the process.
const DELAY: Duration = Duration::from_secs(5);

/// Holds until it is dropped.
pub(crate) async fn stay_awake() {
    tokio::time::sleep(DELAY).await;
    let _request = ask_system();
    std::future::pending().await
}

/// Holds for as long as the process is kept: the `cat` in it ends with its input, even if this one is killed.
/// `None` where the system offers nothing. A request that it refuses only ends early.
fn ask_system() -> Option<Child> {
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
