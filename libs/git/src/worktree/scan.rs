//! Finds what may have changed in a worktree, by one `stat` for each path that is not known to be as it was.

use super::watch::Watcher;
use crate::database::Database;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use smallcode_languages::is_litter;
use smallcode_protocol::files::list;
use smallcode_protocol::{commit::CommitId, layout::if_found};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, io};

const UNKNOWN: u64 = 0;
/// What the watcher cannot hear stays unseen for no longer than this.
const WALK_EVERY: Duration = Duration::from_secs(300);
/// File times lag the clock by up to this.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(20);
const SCAN_DEADLINE: Duration = Duration::from_secs(120);
/// For folders that git does not track. A command that nests them deeper has run away.
const MAX_DEPTH: usize = 100;

/// When a scan may trust the watcher, and not walk.
#[derive(Clone, Copy)]
pub(crate) struct ScanPolicy {
    /// With fewer files than this, never.
    pub(crate) watch_from: usize,
    /// After a walk, for this many times as long as that took.
    pub(crate) walks_apart: u32,
}

/// What is known of the tracked files, in 16 bytes each.
pub(crate) struct Stamps {
    hasher: RandomState,
    files: HashMap<u64, u64>,
    folders: HashSet<u64>,
    /// Where the next scan looks. A folder stands for all that it holds, and one that is not watched is always here.
    suspects: BTreeSet<PathBuf>,
    watcher: Arc<Mutex<Watcher>>,
    policy: ScanPolicy,
    next_walk: Instant,
    /// The watcher's count at the last scan.
    gaps: u64,
}

/// How a worktree may differ from its commit.
#[derive(Debug, Default)]
pub(crate) struct Scan {
    /// Tracked files that may differ.
    pub(crate) touched: Vec<PathBuf>,
    pub(crate) missing: Vec<PathBuf>,
    /// Files that are neither tracked nor ignored.
    pub(crate) new: Vec<PathBuf>,
    /// Parents before their children.
    pub(crate) new_folders: Vec<PathBuf>,
    pub(crate) ignored: Vec<PathBuf>,
}

impl Stamps {
    pub(crate) fn new(watcher: Arc<Mutex<Watcher>>, policy: ScanPolicy) -> Self {
        let suspects = [PathBuf::new()].into();
        Self {
            hasher: Default::default(),
            files: Default::default(),
            folders: Default::default(),
            suspects,
            watcher,
            policy,
            next_walk: Instant::now(),
            gaps: 0,
        }
    }

    fn key(&self, path: &Path) -> u64 {
        self.hasher.hash_one(path.as_os_str())
    }

    fn of(&self, found: &fs::Metadata) -> u64 {
        self.hasher.hash_one((
            found.ctime(),
            found.ctime_nsec(),
            found.size(),
            found.ino(),
            found.mode(),
        ))
    }

    pub(crate) fn track(&mut self, path: &Path) {
        self.files.insert(self.key(path), UNKNOWN);
        for folder in path.ancestors().skip(1) {
            if !self.folders.insert(self.key(folder)) {
                break;
            }
        }
        self.suspect(path);
    }

    pub(crate) fn forget(&mut self, path: &Path) {
        self.files.remove(&self.key(path));
        self.suspect(path);
    }

    /// Makes the next scan report every tracked file as touched.
    pub(crate) fn doubt_all(&mut self) {
        self.files.values_mut().for_each(|stamp| *stamp = UNKNOWN);
        self.suspect(Path::new(""));
    }

    /// The empty path makes the next scan a walk.
    fn suspect(&mut self, path: &Path) {
        if !self.suspects.contains(Path::new("")) {
            self.suspects.insert(path.into());
        }
    }

    /// Notes that the file is as it should be. One written within this tick of the clock could change unseen.
    pub(crate) fn confirm(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let found = fs::symlink_metadata(root.join(path))?;
        let changed =
            UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
        let tick = if found.ctime_nsec() == 0 {
            Duration::from_secs(2)
        } else {
            CLOCK_TICK
        };
        let settled = SystemTime::now()
            .duration_since(changed)
            .is_ok_and(|age| age > tick);
        self.files.insert(
            self.key(path),
            if settled { self.of(&found) } else { UNKNOWN },
        );
        Ok(())
    }

    /// The suspects that no other one covers. Each lies in real, tracked folders, so that no link is ever followed.
    fn starting_points(&mut self, root: &Path) -> Vec<PathBuf> {
        let (touched, gaps) = self.watcher.lock().take(root);
        let mut suspects = std::mem::take(&mut self.suspects);
        suspects.extend(touched);
        let missed_news = std::mem::replace(&mut self.gaps, gaps) != gaps;
        if missed_news || suspects.contains(Path::new("")) || Instant::now() >= self.next_walk {
            return vec![PathBuf::new()];
        }
        let is_tracked_folder = |path: &Path| {
            self.folders.contains(&self.key(path))
                && root
                    .join(path)
                    .symlink_metadata()
                    .is_ok_and(|at| at.is_dir())
        };
        let mut starts = Vec::<PathBuf>::new();
        for suspect in suspects {
            if starts
                .last()
                .is_none_or(|start| !suspect.starts_with(start))
            {
                let mut start = PathBuf::new();
                for name in &suspect {
                    start.push(name);
                    if !is_tracked_folder(&start) {
                        break;
                    }
                }
                starts.push(start);
            }
        }
        starts
    }

    /// `commit` holds the tracked files. Untracked paths in `apart` are neither entered nor reported.
    pub(crate) fn scan(
        &mut self,
        git: &Database,
        commit: CommitId,
        root: &Path,
        apart: &BTreeSet<PathBuf>,
    ) -> Result<Scan> {
        let started = Instant::now();
        let starts = self.starting_points(root);
        let mut walk = Walk {
            stamps: self,
            git,
            root,
            apart,
            scan: Default::default(),
            present: Default::default(),
            folders: Default::default(),
            started,
        };
        starts
            .iter()
            .try_for_each(|start| walk.ensure_rules_readable(start))?;
        starts.iter().try_for_each(|start| walk.cover(start))?;
        let Walk {
            mut scan, present, ..
        } = walk;
        let is_linked = |path: &PathBuf| {
            root.join(path)
                .symlink_metadata()
                .is_ok_and(|found| found.nlink() > 1)
        };
        if starts == [Path::new("")] {
            self.next_walk =
                Instant::now() + (started.elapsed() * self.policy.walks_apart).min(WALK_EVERY);
        } else if scan.touched.iter().chain(&scan.new).any(is_linked) {
            // Its other name may be anywhere.
            self.suspect(Path::new(""));
            return self.scan(git, commit, root, apart);
        }
        if present.len() < self.files.len() {
            let present = HashSet::<_>::from_iter(present);
            let mut expect = |path: PathBuf| {
                let key = self.key(&path);
                if self.files.contains_key(&key) && !present.contains(&key) {
                    scan.missing.push(path);
                }
            };
            let entries = git.entries(commit)?;
            for start in starts {
                let folder = match entries.at(&start) {
                    Some((id, mode)) if mode == i32::from(git2::FileMode::Tree) => {
                        git.raw.find_tree(id)?
                    }
                    _ if start == Path::new("") => git.tree(commit)?,
                    _ => {
                        expect(start);
                        continue;
                    }
                };
                git.each_difference(&start, (None, Some(&folder)), &mut |path, _, _| {
                    expect(path)
                })?;
            }
        }
        let Scan {
            touched,
            missing,
            new,
            new_folders,
            ignored,
        } = &scan;
        [touched, missing, new, new_folders, ignored]
            .into_iter()
            .flatten()
            .for_each(|path| self.suspect(path));
        Ok(scan)
    }
}

/// One scan under way.
struct Walk<'a> {
    stamps: &'a mut Stamps,
    git: &'a Database,
    root: &'a Path,
    apart: &'a BTreeSet<PathBuf>,
    scan: Scan,
    /// The keys of the tracked files that it has met.
    present: Vec<u64>,
    /// Those still to list.
    folders: Vec<PathBuf>,
    started: Instant,
}

impl Walk<'_> {
    /// git would wait for ever on a pipe or a device that is named as one of its files of rules.
    fn ensure_rules_readable(&self, path: &Path) -> Result<()> {
        let is_rules = path.ends_with(".gitignore") || path.ends_with(".gitattributes");
        let is_special = || {
            self.root
                .join(path)
                .metadata()
                .is_ok_and(|found| !found.is_file() && !found.is_dir())
        };
        ensure!(
            !(is_rules && is_special()),
            "{} is no plain file",
            path.display()
        );
        Ok(())
    }

    fn cover(&mut self, start: &Path) -> Result<()> {
        if start == Path::new("") {
            self.enter_tracked(start.into());
        } else if let Some(found) = if_found(fs::symlink_metadata(self.root.join(start)))? {
            self.visit(start.into(), found.file_type(), || Ok(found))?;
        }
        while let Some(folder) = self.folders.pop() {
            ensure!(
                self.started.elapsed() < SCAN_DEADLINE,
                "it holds too many files to look at"
            );
            let entries =
                list(&self.root.join(&folder)).and_then(Iterator::collect::<io::Result<Vec<_>>>);
            let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
            for entry in entries
                .iter()
                .filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_file()))
            {
                self.ensure_rules_readable(&folder.join(entry.file_name()))?;
            }
            for entry in entries {
                self.visit(folder.join(entry.file_name()), entry.file_type()?, || {
                    entry.metadata()
                })?;
            }
        }
        Ok(())
    }

    /// It is watched before it is listed, so that no change falls between the two.
    fn enter_tracked(&mut self, folder: PathBuf) {
        let stamps = &mut *self.stamps;
        if stamps.files.len() < stamps.policy.watch_from
            || !stamps.watcher.lock().watch(&self.root.join(&folder))
        {
            stamps.suspect(&folder);
        }
        self.folders.push(folder);
    }

    fn visit(
        &mut self,
        path: PathBuf,
        kind: fs::FileType,
        metadata: impl FnOnce() -> io::Result<fs::Metadata>,
    ) -> Result<()> {
        let key = self.stamps.key(&path);
        let is_file = kind.is_file() || kind.is_symlink();
        if let Some(stamp) = self.stamps.files.get(&key).filter(|_| is_file) {
            // A background job may be deleting it.
            let Some(found) = if_found(metadata())? else {
                return Ok(());
            };
            self.present.push(key);
            if *stamp != self.stamps.of(&found) {
                self.scan.touched.push(path);
            }
        } else if kind.is_dir() && self.stamps.folders.contains(&key) {
            self.enter_tracked(path);
        } else if self.apart.contains(&path) || path == Path::new(".git") {
            self.stamps.suspect(&path);
        } else if !(is_file || kind.is_dir()) || self.is_ignored(&path, kind)? {
            self.scan.ignored.push(path);
        } else if is_file {
            self.scan.new.push(path);
        } else {
            let top = || Path::new(path.iter().next().unwrap_or_default()).display();
            ensure!(
                path.iter().count() <= MAX_DEPTH,
                "folders are nested more than {MAX_DEPTH} deep in {}",
                top()
            );
            self.scan.new_folders.push(path.clone());
            self.folders.push(path);
        }
        Ok(())
    }

    fn is_ignored(&self, path: &Path, kind: fs::FileType) -> Result<bool> {
        let name = path.file_name().unwrap_or_default();
        let is_tagged = |tag: &&str| self.root.join(path).join(tag).exists();
        Ok(name.eq_ignore_ascii_case(".git")
            || is_litter(&name.to_string_lossy())
            || self.git.raw.is_path_ignored(path)?
            || (kind.is_dir() && ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(is_tagged)))
    }
}
