//! Keeps Python from importing an installed copy of the project in place of the commit.

use crate::toolchains::paths_in;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The project's top-level modules, and where Python may have others of their names.
#[derive(Debug, Default)]
pub(crate) struct Modules {
    /// Each as the folder that holds it, and its own file or folder.
    own: BTreeSet<(&'static str, String)>,
    sites: Vec<PathBuf>,
}

fn sites_of(prefix: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(prefix.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    let pythons = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name)))
        .collect()
}

impl Modules {
    pub(crate) fn find(tracked: &[String], home: &Path, environments: &[PathBuf]) -> Self {
        let has = |name: &str| tracked.iter().any(|path| path == name);
        if !["pyproject.toml", "setup.py", "setup.cfg"]
            .into_iter()
            .any(has)
        {
            return Self::default();
        }
        let module = |path: &String| {
            let folder = ["src/", "lib/"]
                .into_iter()
                .find(|folder| path.starts_with(folder))
                .unwrap_or("");
            let name = path[folder.len()..]
                .strip_suffix("/__init__.py")
                .or(path[folder.len()..]
                    .ends_with(".py")
                    .then(|| &path[folder.len()..]))?;
            (!name.contains('/')).then(|| (folder, name.to_owned()))
        };
        let pyenv = fs::read_dir(
            paths_in("PYENV_ROOT")
                .pop()
                .unwrap_or(home.join(".pyenv"))
                .join("versions"),
        );
        let on_path = paths_in("PATH")
            .into_iter()
            .filter_map(|folder| Some(folder.parent()?.to_owned()));
        let others = pyenv
            .into_iter()
            .flatten()
            .flatten()
            .map(|version| version.path());
        let prefixes = on_path
            .chain(others)
            .chain([home.join(".local")])
            .chain(environments.iter().cloned());
        Self {
            own: tracked.iter().filter_map(module).collect(),
            sites: prefixes.flat_map(|prefix| sites_of(&prefix)).collect(),
        }
    }

    /// The project's folders that must come first in `PYTHONPATH`. Without `sees_commit`, an editable install is a copy too.
    pub(crate) fn first_folders(
        &self,
        worktree: &Path,
        sees_commit: bool,
    ) -> BTreeSet<&'static str> {
        if self.own.is_empty() {
            return BTreeSet::new();
        }
        let installed = sites_of(&worktree.join(".venv"));
        let has_copy = |name: &str| {
            !sees_commit
                || self
                    .sites
                    .iter()
                    .chain(&installed)
                    .any(|site| site.join(name).exists())
        };
        self.own
            .iter()
            .filter(|(_, name)| has_copy(name))
            .map(|(folder, _)| *folder)
            .collect()
    }
}
