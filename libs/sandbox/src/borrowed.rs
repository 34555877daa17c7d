//! What a commit needs from the user's checkout, and git ignores: installed dependencies and generated sources.

use crate::toolchains::paths_in;
use regex::Regex;
use smallcode_languages::{extension, holds_dependencies, is_litter, language_of};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use smallcode_protocol::{files, layout::if_found, text::generated_notice};
use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// In a worktree's folder that only stands for the checkout's. As a `.gitignore`, it keeps that out of the work.
const MARK: &str = "# Lent by smallcode-orch\n*\n";
/// Compiled extensions, and declarations of types.
const BUILT_EXTENSIONS: [&str; 4] = ["so", "node", "dylib", "pyi"];
/// A copy is dated 1980, so that a build tool makes it anew from the commit's sources. No archive takes an older date.
const AGE_OF_COPIES: Duration = Duration::from_secs(316_000_000);
/// How many files tell whether a folder is generated.
const SAMPLE: usize = 20;

/// Each path is from the checkout's root.
#[derive(Debug, Default)]
pub(crate) struct Borrowed {
    root: PathBuf,
    pub(crate) folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists()
}

/// It says so at its top, or holds no text but a version. A person's own ignored file may hold a password.
fn is_made_by_a_tool(source: &str) -> bool {
    static TEXT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"["'`]v?\d+(?:\.\d+)+[\w.+-]*["'`]|(["'`])"#)
            .expect("the pattern is a constant")
    });
    let says_so =
        |line: &str| line.starts_with(['#', '/', '"']) && line.to_lowercase().contains("generated");
    source.lines().take(5).any(says_so)
        || generated_notice(source).is_some()
        || TEXT
            .captures_iter(source)
            .all(|found| found.get(1).is_none())
}

fn is_generated(folder: &Path) -> bool {
    let mut pending = vec![folder.to_owned()];
    let mut sample = Vec::new();
    while let Some(path) = pending.pop().filter(|_| sample.len() < SAMPLE) {
        match fs::read_dir(&path) {
            _ if path.is_symlink() || is_litter(&path.to_string_lossy()) => {}
            Ok(entries) => pending.extend(entries.flatten().take(SAMPLE).map(|entry| entry.path())),
            Err(_) => sample.push(path),
        }
    }
    let has_notice = |path: &&PathBuf| {
        language_of(&path.to_string_lossy()).is_some()
            && fs::read_to_string(path).is_ok_and(|text| generated_notice(&text).is_some())
    };
    2 * sample.iter().filter(has_notice).count() > sample.len()
}

impl Borrowed {
    /// `opened` are paths that the graph lets commands read, whatever they are.
    pub(crate) fn find(
        root: &Path,
        tracked: &[String],
        ignored: &[PathBuf],
        opened: &[PathBuf],
    ) -> Self {
        let stems: HashSet<_> = tracked
            .iter()
            .map(|path| Path::new(path).with_extension(""))
            .collect();
        let on_path: Vec<_> = paths_in("PATH")
            .into_iter()
            .filter_map(|folder| Some(folder.strip_prefix(root).ok()?.to_owned()))
            .collect();
        let is_needed_folder = |path: &Path| {
            let folder = root.join(path);
            holds_dependencies(&path.to_string_lossy())
                || is_environment(&folder)
                || on_path.iter().any(|own| own == path)
                || is_generated(&folder)
        };
        // What a tracked file was compiled to is a copy of older code.
        let is_needed_file = |path: &Path| {
            let name = path.to_string_lossy();
            let is_no_ones_own =
                || fs::read_to_string(root.join(path)).is_ok_and(|text| is_made_by_a_tool(&text));
            let is_source = language_of(&name).is_some()
                && !stems.contains(&path.with_extension(""))
                && is_no_ones_own();
            is_source || holds_dependencies(&name) || BUILT_EXTENSIONS.contains(&extension(&name))
        };
        let active = on_path
            .iter()
            .filter_map(|folder| folder.parent())
            .filter(|path| is_environment(&root.join(path)));
        let needed = ignored.iter().filter(|path| {
            if root.join(path).is_dir() {
                is_needed_folder(path)
            } else {
                is_needed_file(path)
            }
        });
        let mut paths: Vec<PathBuf> = needed
            .chain(opened)
            .cloned()
            .chain(active.map(Into::into))
            .collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        let (folders, files) = paths.into_iter().partition(|path| root.join(path).is_dir());
        Self {
            root: root.into(),
            folders,
            files,
        }
    }

    pub(crate) fn environments(&self) -> Vec<PathBuf> {
        self.folders
            .iter()
            .map(|path| self.root.join(path))
            .filter(|folder| is_environment(folder))
            .collect()
    }

    /// Copies the files that the worktree lacks.
    pub(crate) fn lend_files(&self, worktree: &Path) -> io::Result<()> {
        for path in self.files.iter().filter(|path| has_place(worktree, path)) {
            let copy = worktree.join(path);
            if copy.symlink_metadata().is_err() && self.root.join(path).exists() {
                fs::create_dir_all(copy.parent().unwrap_or(worktree))?;
                fs::copy(self.root.join(path), &copy)?;
                fs::File::open(copy)?.set_modified(SystemTime::UNIX_EPOCH + AGE_OF_COPIES)?;
            }
        }
        Ok(())
    }

    /// Removes the copies that no command has changed, and says whether there was one.
    pub(crate) fn take_back_files(&self, worktree: &Path) -> io::Result<bool> {
        let is_lent = |copy: &PathBuf| {
            copy.symlink_metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|at| at == SystemTime::UNIX_EPOCH + AGE_OF_COPIES)
        };
        let copies: Vec<_> = self
            .files
            .iter()
            .filter(|path| has_place(worktree, path))
            .map(|path| worktree.join(path))
            .filter(is_lent)
            .collect();
        copies.iter().try_for_each(fs::remove_file)?;
        Ok(!copies.is_empty())
    }

    /// Returns the folders that the worktree lacks, each of which gets a stand-in. With `as_links`, that holds a link to
    /// each of the folder's entries.
    pub(crate) fn lend_folders(&self, worktree: &Path, as_links: bool) -> io::Result<Vec<&Path>> {
        let mut lent = Vec::new();
        for path in self.folders.iter().filter(|path| has_place(worktree, path)) {
            let stand_in = worktree.join(path);
            if is_stand_in(&stand_in) {
                lent.push(path.as_path());
            } else if !stand_in.is_symlink()
                && fs::read_dir(&stand_in)
                    .map_or(!stand_in.exists(), |mut entries| entries.next().is_none())
            {
                fs::create_dir_all(&stand_in)?;
                if as_links {
                    link_entries(&self.root.join(path), &stand_in)?;
                }
                fs::write(stand_in.join(".gitignore"), MARK)?;
                lent.push(path);
            }
        }
        Ok(lent)
    }

    /// Removes the stand-ins, so that `setup` can install the worktree's own.
    pub(crate) fn take_back(&self, worktree: &Path) -> io::Result<()> {
        let stand_ins = self
            .folders
            .iter()
            .map(|path| worktree.join(path))
            .filter(|folder| is_stand_in(folder));
        stand_ins
            .into_iter()
            .try_for_each(|folder| files::remove(&folder))
    }
}

/// A folder on the way may be a link or a file that a command has made.
fn has_place(worktree: &Path, path: &Path) -> bool {
    let is_in_the_way = |outer: &Path| {
        worktree
            .join(outer)
            .symlink_metadata()
            .is_ok_and(|found| !found.is_dir())
    };
    !path.ancestors().skip(1).any(is_in_the_way)
}

fn is_stand_in(folder: &Path) -> bool {
    !folder.is_symlink()
        && fs::read_to_string(folder.join(".gitignore")).is_ok_and(|text| text == MARK)
}

/// A link is copied as it is, so that one to a package of the project leads to the commit's. npm groups packages in `@scope`.
fn link_entries(source: &Path, folder: &Path) -> io::Result<()> {
    for entry in if_found(fs::read_dir(source))?.into_iter().flatten() {
        let entry = entry?;
        let name = entry.file_name();
        let link = folder.join(&name);
        if name.to_string_lossy().starts_with('@') && entry.file_type()?.is_dir() {
            fs::create_dir(&link)?;
            link_entries(&entry.path(), &link)?;
        } else if name != ".gitignore" && name != ".cache" {
            symlink(entry.path().read_link().unwrap_or(entry.path()), link)?;
        }
    }
    Ok(())
}
