//! A repository and a home folder of its own, and the binary run in them.

use crate::server::Server;
use serde_json::Value;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub(crate) const BRANCH: &str = "smallcode/work";

pub(crate) struct Project {
    folder: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) variables: Vec<(&'static str, String)>,
}

/// Killed when dropped, so that a failing test leaves nothing running.
pub(crate) struct Running {
    pub(crate) child: Child,
    logs: tempfile::TempDir,
}

pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

/// A task that is done once the file named like it exists. `more` is further fields, in flow style.
pub(crate) fn task(id: &str, more: &str) -> String {
    format!("- {{id: {id}, title: Write {id}, verify: test -f {id}, {more}}}\n")
}

impl Running {
    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.logs.path().join("stderr")).unwrap()
    }

    pub(crate) fn signal(&self, name: &str) {
        assert!(
            Command::new("bash")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    pub(crate) fn end(mut self) -> Ran {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        let stdout = fs::read_to_string(self.logs.path().join("stdout")).unwrap();
        Ran {
            code: self.child.wait().unwrap().code(),
            stdout,
            stderr: self.stderr(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stderr, self.stdout);
        self
    }

    /// A command's result is on stdout.
    #[track_caller]
    pub(crate) fn prints(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words),
            "no {words:?} in:\n{}",
            self.stdout
        );
        self
    }

    /// Its progress, warnings and errors are on stderr.
    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "no {words:?} in:\n{}",
            self.stderr
        );
        self
    }
}

impl Project {
    /// Its path has a space and an accent, as people's do.
    pub(crate) fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, home) = (folder.path().join("mon dépôt"), folder.path().join("home"));
        [&root, &home]
            .into_iter()
            .for_each(|path| fs::create_dir(path).unwrap());
        let project = Self {
            folder,
            root,
            home,
            variables: Vec::new(),
        };
        project.git(&["init", "-qb", "main"]);
        project
    }

    pub(crate) fn new(graph: &str) -> Self {
        let project = Self::empty();
        project.commit(&[("tasks.yml", graph), ("notes.txt", "one\ntwo\n")]);
        project
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A folder that commands can see, so that a test can signal to them, and the graph's line for that.
    pub(crate) fn signals(&self) -> (PathBuf, String) {
        let folder = self.beside("signals");
        fs::create_dir_all(&folder).unwrap();
        let line = format!("sandbox: {{readable: {}}}\n", folder.display());
        (folder, line)
    }

    pub(crate) fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    /// No key, proxy or identity of the developer's gets in, and no usual port is probed.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home);
        command.envs([
            ("SMALLCODE_LOCAL_PORTS", "none"),
            ("HF_HUB_OFFLINE", "1"),
            ("SMALL_NO_UPDATE_CHECK", "1"),
        ]);
        command
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ];
        let output = self
            .command("git")
            .args(identity)
            .args(arguments)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), content).unwrap();
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            self.write(path, content);
            self.git(&["add", path]);
        }
        self.git(&["commit", "-qm", "A person's change"]);
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Running {
        let logs = tempfile::tempdir().unwrap();
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| fs::File::create(logs.path().join(name)).unwrap());
        let mut command = self.command(env!("CARGO_BIN_EXE_smallcode-orch"));
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            // Tests that run under `nohup` would pass their ignoring of it on.
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        Running {
            child: command
                .args(arguments)
                .stdout(stdout)
                .stderr(stderr)
                .spawn()
                .unwrap(),
            logs,
        }
    }

    #[track_caller]
    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).end()
    }

    /// Whatever the run does, it must leave a valid workspace.
    #[track_caller]
    pub(crate) fn up(&self, server: &Server, more: &[&str]) -> Ran {
        let ran = self.run(&[&["up", &server.flag], more].concat());
        if ran.code.is_some() && self.root.join(".small").exists() {
            self.assert_valid();
        }
        ran
    }

    /// By the reference CLI too, when `SMALL_CLI` names it.
    #[track_caller]
    pub(crate) fn assert_valid(&self) {
        self.run(&["verify", "--strict"]).exits(0);
        if let Ok(reference) = std::env::var("SMALL_CLI") {
            let output = self
                .command(&reference)
                .args(["verify", "--strict"])
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stdout)
            );
        }
    }

    pub(crate) fn on_branch(&self, path: &str) -> String {
        self.git(&["show", &format!("{BRANCH}:{path}")])
    }

    /// From the trailers, sorted.
    pub(crate) fn landed(&self) -> Vec<String> {
        let log = self.git(&[
            "log",
            "--format=%(trailers:key=Smallcode-Task,valueonly)",
            BRANCH,
        ]);
        let mut tasks: Vec<_> = log.split_whitespace().map(String::from).collect();
        tasks.sort();
        tasks
    }

    pub(crate) fn status(&self, task: &str) -> Value {
        let status: Value =
            serde_json::from_str(&self.run(&["status", "--json"]).exits(0).stdout).unwrap();
        status["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["id"] == task)
            .unwrap()
            .clone()
    }

    /// The ledger's evidence of one kind.
    pub(crate) fn events(&self, kind: &str) -> Vec<Value> {
        let progress: Value =
            serde_yaml::from_str(&self.read(".small/progress.small.yml")).unwrap();
        progress["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["evidence"].clone())
            .filter(|evidence| evidence["event"] == kind)
            .collect()
    }
}
