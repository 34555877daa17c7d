//! What must be known of a language's tools: its manifests, commands, caches, litter and test settings.

use crate::language::Language;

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
    /// What its tools keep in the user's home folder, and commands need.
    pub kept: &'static [Kept],
    /// Variables that keep its tools inside the worktree.
    pub variables: &'static [(&'static str, &'static str)],
    /// Variables that tell its tools that there is no network.
    pub offline: &'static [(&'static str, &'static str)],
    /// Variables that name folders or files which its tools read.
    pub search_paths: Names,
    /// The folders of a project in which its dependencies are installed.
    pub(crate) dependencies: Names,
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

/// A file or a folder that a tool keeps outside any project.
pub struct Kept {
    pub kind: KeptKind,
    /// Variables that move it, each with its place below that one's value. The first that is set counts.
    pub moved_by: &'static [(&'static str, &'static str)],
    /// Its place in the home folder.
    pub default: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeptKind {
    /// Downloads and build results, to which the tool adds.
    Cache,
    Programs,
    /// They name mirrors, and may hold a password.
    Settings,
}

/// The folders of a home that a variable moves as a whole.
pub const MOVABLE_FOLDERS: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

impl Kept {
    /// Where this user has it.
    pub fn place(&self, home: &Path) -> PathBuf {
        let with_folder = MOVABLE_FOLDERS.iter().filter_map(|(variable, folder)| {
            Some((
                *variable,
                self.default.strip_prefix(folder)?.strip_prefix('/')?,
            ))
        });
        for (variable, below) in self.moved_by.iter().copied().chain(with_folder) {
            if let Some(value) =
                std::env::var_os(variable).filter(|value| Path::new(value).is_absolute())
            {
                return Path::new(&value).iter().chain(Path::new(below)).collect();
            }
        }
        home.join(self.default)
    }
}

pub(crate) const fn recipe(markers: Names, setup: Setup, test: &'static str) -> Recipe {
    Recipe {
        markers,
        setup,
        test,
    }
}

pub(crate) const fn cache(default: &'static str, moved_by: &'static [(&str, &str)]) -> Kept {
    Kept {
        kind: KeptKind::Cache,
        moved_by,
        default,
    }
}

pub(crate) const fn programs(default: &'static str, moved_by: &'static [(&str, &str)]) -> Kept {
    Kept {
        kind: KeptKind::Programs,
        moved_by,
        default,
    }
}

pub(crate) const fn settings(default: &'static str, moved_by: &'static [(&str, &str)]) -> Kept {
    Kept {
        kind: KeptKind::Settings,
        moved_by,
        default,
    }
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
    kept: &[],
    offline: &[],
    search_paths: &[],
    dependencies: &[],
    variables: &[],
};
