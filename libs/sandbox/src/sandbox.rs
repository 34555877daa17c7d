//! What a command may touch: its writable folders, the secrets hidden from it, and its variables.

use crate::checkout::Checkout;
use crate::confine::{Policy, sandbox_works};
use smallcode_languages::TOOLCHAINS;
use smallcode_protocol::graph;
use smallcode_protocol::layout::{WorkDirs, home, if_found, short_temporary_root, user_config};
use smallcode_protocol::redact::{is_secret_name, redact};
use std::{env, ffi::OsString, io, path::Path, path::PathBuf};
use tokio::process::Command;

/// No command ever sees these, whatever the graph says.
pub(crate) const CLOUD_KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"];
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];
const KEY_PATHS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".git-credentials",
    ".pypirc",
    ".config/git/credentials",
    ".password-store",
    ".config/gcloud",
    ".config/gh",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".local/share/keyrings",
    ".cache/huggingface/token",
    ".ollama/id_ed25519",
];
/// Variables that would point a command at the user's own checkout, or make worktrees share build output.
const MISLEADING: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "BASH_ENV",
    "CDPATH",
];
const QUIET: &[(&str, &str)] = &[
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
];

/// The limits under which commands run.
#[derive(Debug)]
pub struct Sandbox {
    confined: bool,
    network: bool,
    writable: Vec<PathBuf>,
    /// Package caches, each with the manifests whose tools use it.
    caches: Vec<(PathBuf, &'static [&'static str])>,
    hidden: Vec<PathBuf>,
    /// Readable, although they lie in a hidden folder.
    shown: Vec<PathBuf>,
    removed: Vec<OsString>,
    /// Those of them that `sandbox.env` can let through.
    withheld: Vec<String>,
    checkout: Checkout,
}

fn is_never_passed(name: &str) -> bool {
    CLOUD_KEYS.contains(&name) || MISLEADING.contains(&name) || name.starts_with("SMALLCODE_NATS_")
}

fn package_caches(home: &Path) -> Vec<(PathBuf, &'static [&'static str])> {
    let caches = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.package_caches);
    caches.map(|cache| (cache.folder(home), cache.created_for)).collect()
}

/// The JVM ignores `TMPDIR`. A Gradle daemon would run the build outside this sandbox, or in another worktree's.
fn java_options(temporary: &Path) -> String {
    let users = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    format!("{users} -Djava.io.tmpdir=\"{}\" -Dorg.gradle.daemon=false", temporary.display()).trim_start().into()
}

impl Sandbox {
    /// `checkout` is the user's own, and `wanted` is false when they turned the sandbox off.
    /// Of the worktrees in `worktrees`, a command sees only its own, so that no check can lean on a model's files.
    pub fn new(rules: &graph::Sandbox, checkout: &Path, worktrees: &Path, wanted: bool) -> io::Result<Self> {
        std::fs::create_dir_all(worktrees)?;
        let home = home().unwrap_or_default();
        let mut writable: Vec<PathBuf> = DEVICES.iter().map(PathBuf::from).collect();
        for typed in &rules.writable {
            let path = typed
                .strip_prefix('~')
                .map_or_else(|| checkout.join(typed), |rest| home.join(rest.trim_start_matches('/')));
            if !path.exists() {
                std::fs::create_dir_all(&path)
                    .map_err(|error| io::Error::other(format!("sandbox.writable: cannot create {typed}: {error}")))?;
            }
            writable.push(path);
        }
        let secrets = KEY_PATHS
            .iter()
            .map(|path| home.join(path))
            .chain(user_config())
            .chain([worktrees.into()])
            .chain([".env", ".env.local"].map(|name| checkout.join(name)));
        let is_removed = |(name, value): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            let value = value.to_string_lossy();
            let secret = is_secret_name(&name) || (value.contains(['@', '_', '-']) && redact(&value) != value);
            is_never_passed(&name) || (secret && !rules.env.iter().any(|passed| *passed == name))
        };
        let mut removed: Vec<_> = env::vars_os().filter(is_removed).map(|(name, _)| name).collect();
        let names = removed.iter().map(|name| name.to_string_lossy().into_owned());
        let withheld = names.filter(|name| !is_never_passed(name)).collect();
        // git refuses to start when one of its counted settings is missing.
        if removed.iter().any(|name| name.to_string_lossy().starts_with("GIT_CONFIG_")) {
            removed.push("GIT_CONFIG_COUNT".into());
        }
        Ok(Self {
            confined: wanted && sandbox_works(),
            network: rules.network,
            writable,
            caches: package_caches(&home),
            hidden: secrets.filter_map(|path| path.canonicalize().ok()).collect(),
            shown: Vec::new(),
            removed,
            withheld,
            checkout: Checkout::default(),
        })
    }

    /// Hides what git tracks in the user's checkout, given as its top-level names, and the `secret` files there.
    pub fn without_checkout(mut self, root: &Path, tracked: &[PathBuf], secret: &[PathBuf]) -> Self {
        self.checkout = Checkout::new(root, tracked);
        self.hidden.extend(self.checkout.tracked.iter().cloned());
        self.hidden.extend(secret.iter().filter_map(|path| root.join(path).canonicalize().ok()));
        self
    }

    /// Lets commands read a folder within the worktrees.
    pub fn showing(mut self, folder: &Path) -> Self {
        self.shown.push(folder.into());
        self
    }

    /// Keeps commands from reading a file, if there is one.
    pub fn hiding(mut self, file: Option<&Path>) -> io::Result<Self> {
        self.hidden.extend(if_found(file.map(Path::canonicalize).transpose())?.flatten());
        Ok(self)
    }

    pub(crate) fn policy(&self, dirs: &WorkDirs) -> io::Result<Option<Policy>> {
        std::fs::create_dir_all(dirs.temporary())?;
        if !self.confined {
            return Ok(None);
        }
        let mut writable =
            [&self.writable[..], &[dirs.worktree.clone(), dirs.scratch.clone(), dirs.temporary()]].concat();
        for (cache, manifests) in &self.caches {
            // A rule needs its folder to exist, and the tool could not create it from inside.
            let needed = || manifests.iter().any(|manifest| dirs.worktree.join(manifest).exists());
            if cache.exists() || (needed() && std::fs::create_dir_all(cache).is_ok()) {
                writable.push(cache.clone());
            }
        }
        Ok(Some(Policy {
            writable,
            hidden: self.hidden.iter().cloned().chain(short_temporary_root().canonicalize()).collect(),
            shown: [&self.checkout.environments[..], &self.shown].concat(),
            network: self.network,
        }))
    }

    pub(crate) fn prepare(&self, command: &mut Command, dirs: &WorkDirs) {
        command.envs(self.checkout.variables_for(&dirs.worktree));
        self.removed.iter().for_each(|name| _ = command.env_remove(name));
        command
            .current_dir(&dirs.worktree)
            .env("PWD", &dirs.worktree)
            .env("TMPDIR", dirs.temporary())
            .env("JAVA_TOOL_OPTIONS", java_options(&dirs.temporary()))
            .envs(QUIET.iter().copied())
            .envs(TOOLCHAINS.iter().flat_map(|toolchain| toolchain.variables).copied());
    }

    /// The variables that look secret, and that commands therefore do not get.
    pub fn withheld(&self) -> &[String] {
        &self.withheld
    }

    /// If a failure looks like the sandbox's doing, the setting that lifts it.
    pub(crate) fn explain(&self, command: &str, output: &str) -> Option<String> {
        let says = |phrases: &[&str]| self.confined && phrases.iter().any(|phrase| output.contains(phrase));
        let is_wanted = |name: &&String| output.contains(*name) || command.contains(*name);
        let no_network = ["unreachable", "resolve host", "name resolution", "EAI_AGAIN", "ENOTFOUND", "ENETUNREACH"];
        if !self.network && says(&no_network) {
            Some("[The sandbox cuts the network. `sandbox.network: true` in the graph lifts that.]".into())
        } else if let Some(name) = self.withheld.iter().find(is_wanted) {
            Some(format!(
                "[{name} looks secret, so it is withheld. `sandbox.env: [{name}]` in the graph passes it on.]"
            ))
        } else if !says(&["Permission denied", "permission denied", "EACCES", "AccessDeniedException"]) {
            None
        } else if output.lines().any(|line| line.contains(".git/") && line.contains("denied")) {
            // Opening it would let a model write hooks that run outside the sandbox.
            Some("[Commands cannot change your repository's branches, tags or settings. Leave that step out.]".into())
        } else {
            Some("[The sandbox allows writes only in the worktree, $TMPDIR and package caches, and hides key folders and your checkout. `sandbox.writable` in the graph opens a path.]".into())
        }
    }
}
