//! Keeps commands away from the user's checkout, so that they see only the commit in their worktree.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The user's checkout, and which parts of it a worktree has its own version of.
#[derive(Debug, Default)]
pub(crate) struct Checkout {
    root: PathBuf,
    /// The top-level files and folders that git tracks.
    pub(crate) tracked: Vec<PathBuf>,
    /// Python environments in it that the user has on their PATH. No commit holds one.
    pub(crate) environments: Vec<PathBuf>,
    /// The variables that lead into it.
    variables: Vec<(OsString, OsString)>,
}

impl Checkout {
    pub(crate) fn new(root: &Path, tracked: &[PathBuf]) -> Self {
        let path = env::var_os("PATH").unwrap_or_default();
        let parents = env::split_paths(&path).filter_map(|folder| folder.parent()?.canonicalize().ok());
        let mut checkout = Self {
            root: root.into(),
            tracked: tracked.iter().map(|name| root.join(name)).collect(),
            environments: parents
                .filter(|folder| folder.starts_with(root) && folder.join("pyvenv.cfg").exists())
                .collect(),
            variables: Vec::new(),
        };
        // A home folder can be a repository, and stays the home folder.
        let is_home = |name: &OsStr| name == "HOME" || name.to_string_lossy().starts_with("XDG_");
        let leads_in = |value: &OsStr| env::split_paths(value).any(|path| checkout.relative(&path).is_some());
        checkout.variables = env::vars_os().filter(|(name, value)| !is_home(name) && leads_in(value)).collect();
        checkout
    }

    /// The path from the root, if a worktree has its own version of it.
    fn relative(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(path).filter(|path| path.is_absolute())?.canonicalize().unwrap_or_else(|_| path.into());
        let is_under = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
        let is_committed = path == self.root || (is_under(&self.tracked) && !is_under(&self.environments));
        path.strip_prefix(&self.root).ok().filter(|_| is_committed).map(Into::into)
    }

    /// Those variables, leading into the worktree instead.
    pub(crate) fn variables_for(&self, worktree: &Path) -> impl Iterator<Item = (&OsStr, OsString)> {
        self.variables.iter().filter_map(move |(name, value)| {
            let moved =
                |path: PathBuf| self.relative(&path).map_or(path, |inside| worktree.iter().chain(&inside).collect());
            Some((name.as_os_str(), env::join_paths(env::split_paths(value).map(moved)).ok()?))
        })
    }
}
