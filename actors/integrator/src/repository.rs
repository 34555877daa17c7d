//! The user's repository: finding it, and the few things that are read from it or written to it directly.

use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{Commit, ErrorCode, Oid, Signature, Tree};
use smallcode_protocol::layout::{if_found, user_cache};
use smallcode_protocol::naming::{digest, slug};
use smallcode_protocol::text::one_line;
use std::path::{Path, PathBuf};
use std::{fs, process::Stdio, time::Duration};

const GIT_DEADLINE: Duration = Duration::from_secs(600);
/// libgit2 counts raw sizes, and a parsed commit or tree takes several times that.
const OBJECT_CACHE_BYTES: isize = 1 << 20;
/// git holds a ref's lock for milliseconds, so one this old was left by a process that was killed.
const STALE_LOCK: Duration = Duration::from_secs(2);
const MAX_DIFF_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Repository {
    pub root: PathBuf,
    /// The `.git` that all its worktrees share.
    pub(crate) common: PathBuf,
}

/// A path that differs between two trees.
#[derive(Clone, Debug)]
pub struct Change {
    pub path: PathBuf,
    pub existed: bool,
}

impl Change {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

impl Repository {
    /// The repository that holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        // git does not hash what it reads again either.
        git2::opts::strict_hash_verification(false);
        // SAFETY: it sets one number that libgit2 reads atomically. Its default of 256 MiB fills up over a long run.
        unsafe { git2::opts::set_cache_max_size(OBJECT_CACHE_BYTES) }?;
        let git = git2::Repository::discover(folder).map_err(|error| match error.code() {
            ErrorCode::NotFound => {
                anyhow!("{} is not in a git repository; run `git init` and commit your files", folder.display())
            }
            ErrorCode::Owner => anyhow!("{}; add it to git's `safe.directory` if you trust it", error.message()),
            _ => anyhow!(
                "cannot open the repository: {}; SHA-256 and reftable repositories are not supported, so work in an ordinary clone",
                error.message()
            ),
        })?;
        let root = git.workdir().context("this repository is bare; work in a clone of it")?.canonicalize()?;
        Ok(Self { root, common: git.commondir().canonicalize()? })
    }

    pub(crate) fn open(&self) -> Result<git2::Repository> {
        git2::Repository::open(&self.root).context("cannot open the repository")
    }

    pub fn head(&self) -> Result<String> {
        Ok(head(&self.open()?)?.id().to_string())
    }

    /// Where its worktrees live.
    pub fn yard(&self) -> Result<PathBuf> {
        let cache = user_cache().context("there is no home folder for worktrees; set HOME or XDG_CACHE_HOME")?;
        let name = slug(&self.root.file_name().unwrap_or_default().to_string_lossy().to_lowercase());
        Ok(cache.join("smallcode").join("worktrees").join(format!("{name}-{}", self.key())))
    }

    /// Tells this checkout's worktrees from those of another checkout of the same repository.
    pub(crate) fn key(&self) -> String {
        digest(self.root.as_os_str().as_encoded_bytes())[..8].to_owned()
    }

    /// Changed and untracked paths, less the orchestrator's own.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        // libgit2 cannot read a sparse index. Without optional locks, git leaves the index as it is.
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules"];
        let filters_off = ["-c", "filter.lfs.required=false"];
        let listed = output_of(git_command(&self.root).args(filters_off).args(status))?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter_map(|entry| Some(String::from_utf8_lossy(entry.get(3..)?).into_owned()));
        Ok(paths.filter(|path| !path.starts_with(".small")).collect())
    }

    /// Whether files are stored in LFS while git has no way to fetch them.
    pub fn lacks_lfs(&self) -> Result<bool> {
        let attributes = if_found(fs::read(self.root.join(".gitattributes")))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&attributes).contains("filter=lfs")
            && (self.open()?.config()?.get_string("filter.lfs.smudge").is_err() || !has_lfs()))
    }

    pub fn ensure_not_checked_out(&self, branch: &str) -> Result<()> {
        let linked = if_found(fs::read_dir(self.common.join("worktrees")))?.into_iter().flatten().flatten();
        for folder in linked.map(|entry| entry.path()).chain([self.common.clone()]) {
            let head = if_found(fs::read_to_string(folder.join("HEAD")))?.unwrap_or_default();
            ensure!(
                head.trim().strip_prefix("ref: refs/heads/") != Some(branch),
                "{branch} is checked out, and work would move it under you; switch to another branch first"
            );
        }
        Ok(())
    }

    /// Moves the branch, unless somebody else has.
    pub(crate) fn move_branch(&self, git: &git2::Repository, branch: &str, from: Option<Oid>, to: Oid) -> Result<()> {
        self.ensure_not_checked_out(branch)?;
        let name = format!("refs/heads/{branch}");
        let write =
            || git.reference_matching(&name, to, true, from.unwrap_or(Oid::ZERO_SHA1), "smallcode-orch").map(drop);
        let mut written = write();
        if written.as_ref().is_err_and(|error| error.code() == ErrorCode::Locked) {
            std::thread::sleep(STALE_LOCK);
            let lock = self.common.join(format!("{name}.lock"));
            if if_found(fs::metadata(&lock))?
                .is_some_and(|found| found.modified().is_ok_and(|at| at.elapsed().is_ok_and(|age| age >= STALE_LOCK)))
            {
                fs::remove_file(lock)?;
            }
            written = write();
        }
        match written {
            Err(error) if error.code() == ErrorCode::Modified => {
                bail!("{branch} was moved during the run; run `smallcode-orch up` again to go on from there")
            }
            Err(_) if find_branch(git, "smallcode").is_ok_and(|clash| clash.is_some()) => {
                bail!(
                    "git cannot hold {branch} beside a branch named smallcode; rename that with `git branch -m smallcode NAME`"
                )
            }
            other => other.with_context(|| format!("cannot move {branch}")),
        }
    }
}

pub(crate) fn head(git: &git2::Repository) -> Result<Commit<'_>> {
    let head = git.head().and_then(|head| head.peel_to_commit());
    head.map_err(|_| anyhow!("this repository has no commit yet; run `git add -A && git commit -m Start`"))
}

pub(crate) fn find_branch(git: &git2::Repository, branch: &str) -> Result<Option<Oid>> {
    match git.refname_to_id(&format!("refs/heads/{branch}")) {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}

/// The commit that an event cites, if it still exists.
pub(crate) fn cited(git: &git2::Repository, short: &str) -> Option<Oid> {
    git.find_commit_by_prefix(short).ok().map(|commit| commit.id())
}

pub(crate) fn tree_of(git: &git2::Repository, commit: Oid) -> Result<Tree<'_>> {
    Ok(git.find_commit(commit)?.tree()?)
}

/// A path's object and mode in a tree.
pub(crate) fn entry_at(tree: &Tree, path: &Path) -> Option<(Oid, i32)> {
    tree.get_path(path).ok().map(|entry| (entry.id(), entry.filemode()))
}

/// Visits every file that differs. Equal subtrees are skipped, so the cost follows the change and not the repository.
pub(crate) fn each_difference(
    git: &git2::Repository,
    folder: &Path,
    (old, new): (Option<&Tree>, Option<&Tree>),
    visit: &mut dyn FnMut(PathBuf, bool, Option<(Oid, i32)>),
) -> Result<()> {
    use std::os::unix::ffi::OsStrExt;
    type Side = Option<(Oid, i32)>;
    let mut names = std::collections::BTreeMap::<Vec<u8>, [Side; 2]>::new();
    for (side, tree) in [old, new].into_iter().enumerate() {
        for entry in tree.into_iter().flatten() {
            names.entry(entry.name_bytes().to_vec()).or_default()[side] = Some((entry.id(), entry.filemode()));
        }
    }
    let is_tree = |(_, mode): &(Oid, i32)| *mode == i32::from(git2::FileMode::Tree);
    for (name, [before, after]) in names.into_iter().filter(|(_, [before, after])| before != after) {
        let path = folder.join(std::ffi::OsStr::from_bytes(&name));
        let subtree = |side: Side| side.filter(is_tree).map(|(id, _)| git.find_tree(id)).transpose();
        let (old, new) = (subtree(before)?, subtree(after)?);
        if old.is_some() || new.is_some() {
            each_difference(git, &path, (old.as_ref(), new.as_ref()), visit)?;
        }
        let (before, after) = (before.filter(|side| !is_tree(side)), after.filter(|side| !is_tree(side)));
        if before != after {
            visit(path, before.is_some(), after);
        }
    }
    Ok(())
}

pub(crate) fn changes(git: &git2::Repository, from: Oid, to: Oid) -> Result<Vec<Change>> {
    let (old, new, mut changes) = (tree_of(git, from)?, tree_of(git, to)?, Vec::new());
    each_difference(git, Path::new(""), (Some(&old), Some(&new)), &mut |path, existed, _| {
        changes.push(Change { path, existed });
    })?;
    Ok(changes)
}

/// A patch that `git apply` takes, cut off at a mebibyte.
pub(crate) fn diff(git: &git2::Repository, from: Oid, to: Oid) -> Result<String> {
    let (mut options, changed) = (git2::DiffOptions::new(), changes(git, from, to)?);
    if changed.is_empty() {
        return Ok(String::new());
    }
    changed.into_iter().for_each(|change| _ = options.pathspec(change.path));
    options.disable_pathspec_match(true);
    let diff = git.diff_tree_to_tree(Some(&tree_of(git, from)?), Some(&tree_of(git, to)?), Some(&mut options))?;
    let mut text = Vec::new();
    diff.print(git2::DiffFormat::Patch, |_, _, line| {
        if text.len() < MAX_DIFF_BYTES {
            text.extend(Some(line.origin() as u8).filter(|origin| b"+- ".contains(origin)));
            text.extend(line.content());
        }
        true
    })?;
    let cut = if text.len() >= MAX_DIFF_BYTES { "[the rest of the diff is left out]\n" } else { "" };
    Ok(String::from_utf8_lossy(&text).into_owned() + cut)
}

/// A commit on no branch, by the user if git knows who that is.
pub(crate) fn commit(git: &git2::Repository, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
    let author = git.signature().or_else(|_| Signature::now("smallcode-orch", "smallcode-orch@localhost"))?;
    let parents = parents.iter().map(|id| git.find_commit(*id)).collect::<Result<Vec<_>, _>>()?;
    Ok(git.commit(None, &author, &author, message, &git.find_tree(tree)?, &parents.iter().collect::<Vec<_>>())?)
}

pub(crate) fn has_lfs() -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("git-lfs").exists())
}

/// The `git` program, for what libgit2 cannot do.
pub(crate) fn git_command(folder: &Path) -> tokio::process::Command {
    let mut command = tokio::process::Command::new("git");
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        command.env_remove(name);
    }
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// Its standard output. Call it off the runtime's threads.
pub(crate) fn output_of(command: &mut tokio::process::Command) -> Result<Vec<u8>> {
    let running = async { tokio::time::timeout(GIT_DEADLINE, command.output()).await };
    let output = tokio::runtime::Handle::current().block_on(running).context("git did not finish in ten minutes")?;
    let output = output.context("cannot run git; install it")?;
    let said = [output.stderr, output.stdout.iter().take(2000).copied().collect()].concat();
    ensure!(output.status.success(), "git failed: {}", one_line(&String::from_utf8_lossy(&said), 600));
    Ok(output.stdout)
}
