//! The variables that commands get: the user's, less those that are secret or would mislead.

use smallcode_languages::{MOVABLE_FOLDERS, TOOLCHAINS};
use smallcode_protocol::redact::{is_secret_name, redact};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tokio::process::Command;

/// No command ever sees these, whatever the graph says.
pub(crate) const CLOUD_KEYS: [&str; 3] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "DEEPSEEK_API_KEY"];
/// They would point a command at the user's own checkout, or make worktrees share build output.
const MISLEADING: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG_GLOBAL",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "BASH_ENV",
    "CDPATH",
];
/// They say who and where the user is, and would be wrong on another machine.
const OF_THIS_MACHINE: [&str; 10] = [
    "USER",
    "LOGNAME",
    "HOSTNAME",
    "SHLVL",
    "DISPLAY",
    "LANG",
    "LC_",
    "SSH_",
    "SMALLCODE_",
    "OTEL_",
];
const QUIET: [(&str, &str); 6] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
];

#[derive(Debug)]
pub(crate) struct Variables {
    removed: Vec<OsString>,
    /// Those of them that `sandbox.env` can let through.
    pub(crate) withheld: Vec<String>,
}

fn is_never_passed(name: &str) -> bool {
    // git refuses to start when one of its counted settings is missing, and any may hold a token.
    let is_gits = [
        "GIT_CONFIG_COUNT",
        "GIT_CONFIG_KEY_",
        "GIT_CONFIG_VALUE_",
        "GIT_CONFIG_PARAMETERS",
    ]
    .iter()
    .any(|start| name.starts_with(start));
    CLOUD_KEYS.contains(&name)
        || MISLEADING.contains(&name)
        || name.starts_with("SMALLCODE_NATS_")
        || is_gits
}

fn is_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) || (value.contains(['@', '_', '-']) && redact(value) != value)
}

/// Those that a check gets here, that are no secret, and that mean the same on another machine.
pub fn portable_variables() -> Vec<(String, String)> {
    let all = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let is_local = |name: &str, value: &str| {
        value.starts_with('/')
            || name.to_uppercase().ends_with("_PROXY")
            || OF_THIS_MACHINE.iter().any(|start| name.starts_with(start))
    };
    all.filter(|(name, value)| {
        !is_never_passed(name) && !is_secret(name, value) && !is_local(name, value)
    })
    .collect()
}

impl Variables {
    /// `wanted` are secret ones that the graph lets through.
    pub(crate) fn new(wanted: &[String]) -> Self {
        let is_removed = |(name, value): &(OsString, OsString)| {
            let name = name.to_string_lossy();
            is_never_passed(&name)
                || (is_secret(&name, &value.to_string_lossy())
                    && !wanted.iter().any(|passed| *passed == name))
        };
        let removed: Vec<_> = env::vars_os()
            .filter(is_removed)
            .map(|(name, _)| name)
            .collect();
        let names = removed
            .iter()
            .map(|name| name.to_string_lossy().into_owned());
        Self {
            withheld: names.filter(|name| !is_never_passed(name)).collect(),
            removed,
        }
    }

    pub(crate) fn set(&self, command: &mut Command, temporary: &Path, has_network: bool) {
        self.removed
            .iter()
            .for_each(|name| _ = command.env_remove(name));
        command
            .env("TMPDIR", temporary)
            .env("JAVA_TOOL_OPTIONS", java_options(temporary, None))
            .envs(QUIET);
        command.envs(
            TOOLCHAINS
                .iter()
                .flat_map(|toolchain| toolchain.variables)
                .copied(),
        );
        command.envs(
            TOOLCHAINS
                .iter()
                .flat_map(|toolchain| toolchain.offline)
                .copied()
                .filter(|_| !has_network),
        );
    }
}

/// The JVM ignores `TMPDIR` and `HOME`. A Gradle daemon would run the build outside this sandbox, or in another worktree's.
fn java_options(temporary: &Path, home: Option<&Path>) -> String {
    let users = env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
    let home = home
        .map(PathBuf::from)
        .or_else(smallcode_protocol::layout::home)
        .unwrap_or_default();
    let own = format!(
        "-Djava.io.tmpdir=\"{}\" -Duser.home=\"{}\" -Dorg.gradle.daemon=false",
        temporary.display(),
        home.display()
    );
    format!("{users} {own}").trim_start().into()
}

/// Makes every tool keep its caches in this home folder.
pub(crate) fn move_home(command: &mut Command, home: &Path, temporary: &Path) {
    let kept = TOOLCHAINS
        .iter()
        .flat_map(|toolchain| toolchain.kept)
        .flat_map(|kept| kept.moved_by);
    kept.chain(&MOVABLE_FOLDERS)
        .for_each(|(name, _)| _ = command.env_remove(name));
    command
        .env("HOME", home)
        .env("JAVA_TOOL_OPTIONS", java_options(temporary, Some(home)));
}

/// The variables that lead into the checkout, leading into the worktree instead.
pub(crate) fn redirected(checkout: &Path, worktree: &Path) -> Vec<(OsString, OsString)> {
    let inside = |path: &Path| {
        Some(
            path.canonicalize()
                .ok()
                .filter(|_| path.is_absolute())?
                .strip_prefix(checkout)
                .ok()?
                .to_owned(),
        )
    };
    let is_moved = |path: &Path| inside(path).filter(|below| worktree.join(below).exists());
    let redirect = |(name, value): (OsString, OsString)| {
        // A home folder can be a repository, and stays the home folder.
        let is_home = name == "HOME" || name.to_string_lossy().starts_with("XDG_");
        env::split_paths(&value)
            .find_map(|path| is_moved(&path))
            .filter(|_| !is_home)?;
        let moved = env::split_paths(&value).map(|path| {
            is_moved(&path).map_or(path, |below| worktree.iter().chain(&below).collect())
        });
        Some((name, env::join_paths(moved).ok()?))
    };
    env::vars_os().filter_map(redirect).collect()
}
