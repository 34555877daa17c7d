//! What must be known of a language's tools: its manifests, commands, caches, litter and test settings.

use crate::language::Language;
use smallcode_protocol::layout::user_cache;
use std::path::{Path, PathBuf};

/// File names, in which `*` stands for any text.
pub(crate) type Names = &'static [&'static str];

/// What is known of one language's tools.
pub struct Toolchain {
    pub(crate) name: &'static str,
    /// Those that its tools build, if they have a grammar here.
    pub(crate) languages: &'static [Language],
    pub(crate) manifests: Names,
    /// The first whose marker is there counts.
    pub(crate) recipes: &'static [Recipe],
    pub(crate) build_caches: Names,
    pub(crate) litter: Names,
    pub(crate) test_settings: Names,
    /// The files that its runners take for tests, and the folders in which they look for tests and their data.
    pub(crate) test_files: Names,
    pub(crate) test_folders: Names,
    pub package_caches: &'static [PackageCache],
    /// Variables that keep its tools inside the worktree.
    pub variables: &'static [(&'static str, &'static str)],
}

/// The commands for a project that has one of the marker files.
pub(crate) struct Recipe {
    pub(crate) markers: Names,
    pub(crate) setup: Setup,
    pub(crate) test: &'static str,
}

/// How a project's dependencies are installed.
pub(crate) enum Setup {
    Nothing,
    Command(&'static str),
    /// With pip, from whichever lists the project has.
    Virtualenv,
}

/// A folder of downloads that sandboxed commands may write to. Never a tool's programs or settings, which run later,
/// outside any sandbox.
pub struct PackageCache {
    /// Variables that move it, each with its place below that one's value. The first that is set counts.
    moved_by: &'static [(&'static str, &'static str)],
    /// From the home folder after `~/`, and otherwise from the user's cache folder. `{uid}` is the user's number.
    default: &'static str,
    /// The manifests whose tools use it.
    pub created_for: Names,
}

impl PackageCache {
    pub fn folder(&self, home: &Path) -> PathBuf {
        for (variable, below) in self.moved_by {
            if let Some(value) = std::env::var_os(variable) {
                return Path::new(&value).iter().chain(Path::new(below)).collect();
            }
        }
        let default = self.default.replace("{uid}", &rustix::process::geteuid().as_raw().to_string());
        match default.strip_prefix("~/") {
            Some(below) => home.join(below),
            None => user_cache().unwrap_or_default().join(default),
        }
    }
}

pub(crate) const fn recipe(markers: Names, setup: Setup, test: &'static str) -> Recipe {
    Recipe { markers, setup, test }
}

pub(crate) const fn cache(
    default: &'static str,
    moved_by: &'static [(&str, &str)],
    created_for: Names,
) -> PackageCache {
    PackageCache { moved_by, default, created_for }
}

pub(crate) const EMPTY: Toolchain = Toolchain {
    name: "",
    languages: &[],
    manifests: &[],
    recipes: &[],
    build_caches: &[],
    litter: &[],
    test_settings: &[],
    test_files: &[],
    test_folders: &[],
    package_caches: &[],
    variables: &[],
};
