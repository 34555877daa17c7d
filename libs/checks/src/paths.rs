//! Finds the files that a tool means, which may have run in a subfolder.

use smallcode_output::{Diagnostic, Place};
use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

/// The files of a worktree, as one command saw them.
pub(crate) struct Files<'a> {
    worktree: &'a Path,
    /// Those that the command entered, the latest first.
    folders: Vec<String>,
    /// Listing them costs as much as the repository is large, so it is put off until a path needs it.
    all: OnceCell<Vec<PathBuf>>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(worktree: &'a Path, folders: Vec<String>) -> Self {
        Self {
            worktree,
            folders,
            all: OnceCell::new(),
        }
    }

    /// With paths from the root, and without those of files that the worktree lacks.
    pub(crate) fn locate_diagnostics(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let located = |diagnostic: Diagnostic| {
            let path = self
                .in_known_folder(&diagnostic.path)
                .or_else(|| self.by_ending(&diagnostic.path))?;
            Some(Diagnostic { path, ..diagnostic })
        };
        diagnostics.into_iter().filter_map(located).collect()
    }

    /// A stack trace may give only a file's name, so a place that is not found stays as it is.
    pub(crate) fn locate_places(&self, places: Vec<Place>) -> Vec<Place> {
        let located = |place: Place| Place {
            path: self.in_known_folder(&place.path).unwrap_or(place.path),
            ..place
        };
        places.into_iter().map(located).collect()
    }

    fn in_known_folder(&self, printed: &str) -> Option<String> {
        let folders = self.folders.iter().map(String::as_str).chain([""]);
        let mut paths = folders.filter_map(|folder| normalized(&Path::new(folder).join(printed)));
        paths
            .find(|path| self.worktree.join(path).is_file())
            .map(|path| path.display().to_string())
    }

    /// For a folder that a script entered, or `make -C`. The path must fit one file alone.
    fn by_ending(&self, printed: &str) -> Option<String> {
        let ending = normalized(Path::new(printed))?;
        let all = self.all.get_or_init(|| {
            let walk = ignore::WalkBuilder::new(self.worktree)
                .require_git(false)
                .build();
            walk.flatten().map(ignore::DirEntry::into_path).collect()
        });
        match all
            .iter()
            .filter(|path| path.ends_with(&ending))
            .collect::<Vec<_>>()[..]
        {
            [only] => Some(only.strip_prefix(self.worktree).ok()?.display().to_string()),
            _ => None,
        }
    }
}

/// `None` for a path that leaves the worktree.
fn normalized(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => normal.push(name),
            Component::CurDir => {}
            Component::ParentDir if normal.pop() => {}
            _ => return None,
        }
    }
    Some(normal)
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallcode_bash::Script;

    #[test]
    fn a_diagnostic_gets_the_path_from_the_root_or_is_dropped() {
        let root = tempfile::tempdir().unwrap();
        for path in ["web/src/a.ts", "api/src/a.ts", "api/src/b.ts", "src/a.ts"] {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), "").unwrap();
        }
        for (command, printed, path) in [
            ("tsc", "src/a.ts", Some("src/a.ts")),
            ("cd web && tsc", "src/a.ts", Some("web/src/a.ts")),
            ("(cd web; tsc)", "../api/src/b.ts", Some("api/src/b.ts")),
            (
                "npm --prefix api run types",
                "src/b.ts",
                Some("api/src/b.ts"),
            ),
            ("./lint", "a.ts", None),
            ("tsc", "/usr/lib/a.ts", None),
        ] {
            let diagnostic = Diagnostic::new(printed, 1, "", "");
            let located = Files::new(root.path(), Script::parse(command).folders())
                .locate_diagnostics(vec![diagnostic]);
            assert_eq!(
                located.first().map(|one| one.path.as_str()),
                path,
                "{command}"
            );
        }
    }
}
