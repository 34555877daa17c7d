//! The user's repository: finding it, and the few things that are read from it or written to it directly.

use crate::config::Config;
use crate::database::{Database, commit_id, oid};
use crate::program::{git_command, has_lfs, output_of};
use crate::ref_lock::RefLock;
use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{ErrorCode, Oid};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::layout::{file_aside, if_found, user_cache};
use smallcode_protocol::naming::{digest, slug};
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{ffi::OsStr, fs, time::Duration};

/// libgit2 counts raw sizes, and a parsed commit or tree takes several times that.
const OBJECT_CACHE_BYTES: isize = 1 << 20;
/// Any other git holds a lock for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Where a user's checkout and its `.git` are.
#[derive(Clone, Debug)]
pub struct Repository {
    pub root: PathBuf,
    /// The `.git` that all its worktrees share.
    pub(crate) common: PathBuf,
    /// The checkout's own part of it.
    pub(crate) own: PathBuf,
    /// Where the user wants worktrees, if not in their cache folder.
    worktrees: Option<PathBuf>,
    pub(crate) known: Arc<Known>,
}

/// What is found out about a repository once.
#[derive(Debug, Default)]
pub(crate) struct Known {
    config: OnceLock<Config>,
    pub(crate) unsigned: OnceLock<String>,
}

impl Repository {
    /// The repository that holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        // git does not hash what it reads again either.
        git2::opts::strict_hash_verification(false);
        // SAFETY: it sets one number that libgit2 reads atomically. Its default of 256 MiB fills up over a long run.
        unsafe { git2::opts::set_cache_max_size(OBJECT_CACHE_BYTES) }?;
        // Unlike `discover`, this keeps the checkout of a git folder that lies elsewhere.
        let found = git2::Repository::open_ext(
            folder,
            git2::RepositoryOpenFlags::CROSS_FS,
            [] as [&OsStr; 0],
        );
        let git = found.map_err(|error| match error.code() {
            ErrorCode::NotFound => {
                anyhow!("{} is not in a git repository; run `git init` and commit your files", folder.display())
            }
            ErrorCode::Owner => anyhow!("{}; if you trust it, add its exact path to git's `safe.directory`, since a pattern such as `/parent/*` is not read here", error.message()),
            _ if error.message().to_lowercase().contains("partialclone") => anyhow!(
                "cannot open the repository: {}; set `remote.origin.promisor` to true in its place, as git does today, or clone it again",
                error.message()
            ),
            _ => anyhow!(
                "cannot open the repository: {}; SHA-256 and reftable repositories are not supported, so work in an ordinary clone",
                error.message()
            ),
        })?;
        let workdir = git
            .workdir()
            .context("this repository is bare; work in a clone of it")?
            .canonicalize()?;
        // libgit2 follows a `.git` that is a link, and takes the target's parent for the checkout.
        let folder = folder.canonicalize()?;
        let nearest = folder
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let root = nearest
            .filter(|root| root.join(".git").is_symlink())
            .map_or(workdir, Into::into);
        let common = git.commondir().canonicalize()?;
        let own = git.path().canonicalize()?;
        Ok(Self {
            root,
            common,
            own,
            worktrees: None,
            known: Arc::default(),
        })
    }

    /// Keeps its worktrees below this folder.
    pub fn with_worktrees_in(self, folder: PathBuf) -> Self {
        Self {
            worktrees: Some(folder),
            ..self
        }
    }

    pub(crate) fn config(&self) -> Result<&Config> {
        if let Some(config) = self.known.config.get() {
            return Ok(config);
        }
        let config = Config::read(&self.root)?;
        Ok(self.known.config.get_or_init(|| config))
    }

    pub fn open(&self) -> Result<Database> {
        let failed = || {
            format!(
                "cannot open the repository in {}; try `git status` there",
                self.root.display()
            )
        };
        Ok(Database {
            raw: git2::Repository::open(&self.root).with_context(failed)?,
        })
    }

    pub fn head(&self) -> Result<String> {
        Ok(self.open()?.head()?.to_string())
    }

    /// Where its worktrees live.
    pub fn worktree_folder(&self) -> Result<PathBuf> {
        let parent = self
            .worktrees
            .clone()
            .or_else(|| Some(user_cache()?.join("smallcode").join("worktrees")));
        let parent = parent
            .context("there is no home folder for worktrees; set HOME or SMALLCODE_WORKTREES")?;
        let name = slug(
            &self
                .root
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase(),
        );
        Ok(parent.join(format!("{name}-{}", self.key())))
    }

    /// Creates that folder, and makes sure that it and the git folder can be written.
    pub fn create_worktree_folder(&self) -> Result<PathBuf> {
        let folder = self.worktree_folder()?;
        fs::create_dir_all(&folder)
            .and_then(|()| file_aside(&folder))
            .with_context(|| {
                format!(
                    "cannot write to {}; mend that, or name another folder in SMALLCODE_WORKTREES",
                    folder.display()
                )
            })?;
        let objects = self.common.join("objects");
        rustix::fs::access(&objects, rustix::fs::Access::WRITE_OK).with_context(|| {
            format!(
                "cannot write to {}; work in a clone of your own",
                objects.display()
            )
        })?;
        Ok(folder)
    }

    /// Tells this checkout's worktrees from those of another checkout of the same repository.
    pub(crate) fn key(&self) -> String {
        digest(self.root.as_os_str().as_encoded_bytes())[..8].to_owned()
    }

    /// Changed and untracked paths, less the orchestrator's own.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        // libgit2 cannot read a sparse index. Without optional locks, git leaves the index as it is.
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--ignore-submodules",
        ];
        let filters_off = ["-c", "filter.lfs.required=false"];
        let listed = output_of(git_command(&self.root).args(filters_off).args(status))?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter_map(|entry| Some(String::from_utf8_lossy(entry.get(3..)?).into_owned()));
        Ok(paths.filter(|path| !path.starts_with(".small")).collect())
    }

    /// What git ignores in the checkout. A folder stands for all that is in it.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        let listing = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        let listed = output_of(git_command(&self.root).args(listing))?;
        let paths = listed
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty());
        Ok(paths
            .map(|path| Path::new(OsStr::from_bytes(path)).components().collect())
            .collect())
    }

    /// Whether the file is committed, and so comes with a clone.
    pub fn tracks(&self, path: &str) -> Result<bool> {
        let git = self.open()?;
        git.head()
            .map_or(Ok(false), |head| git.has_path(head, Path::new(path)))
    }

    /// The file as the remotes have it, and as they had it where HEAD parted from them.
    pub fn remote_versions(&self, path: &str, most_bytes: usize) -> Result<Vec<Vec<u8>>> {
        let git = self.open()?;
        let head = git.head().ok();
        let mut commits = BTreeSet::new();
        for reference in git.raw.references_glob("refs/remotes/*")? {
            if let Ok(tip) = reference?
                .peel_to_commit()
                .map(|commit| commit_id(commit.id()))
            {
                commits.insert(tip);
                commits.extend(head.and_then(|head| git.merge_base(head, tip)));
            }
        }
        let versions = commits
            .into_iter()
            .filter_map(|commit| git.file(commit, Path::new(path), most_bytes).transpose());
        Ok(versions
            .collect::<Result<BTreeSet<_>>>()?
            .into_iter()
            .collect())
    }

    /// Whether files are stored in LFS while git has no way to fetch them.
    pub fn lacks_lfs(&self) -> Result<bool> {
        let attributes = if_found(fs::read(self.root.join(".gitattributes")))?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&attributes).contains("filter=lfs")
            && (self.config()?.text("filter.lfs.smudge").is_none() || !has_lfs()))
    }

    pub fn ensure_not_checked_out(&self, branch: &str) -> Result<()> {
        let linked = if_found(fs::read_dir(self.common.join("worktrees")))?
            .into_iter()
            .flatten()
            .flatten();
        for folder in linked
            .map(|entry| entry.path())
            .chain([self.common.clone()])
        {
            let head = if_found(fs::read_to_string(folder.join("HEAD")))?.unwrap_or_default();
            ensure!(
                head.trim().strip_prefix("ref: refs/heads/") != Some(branch),
                "{branch} is checked out, and work would move it under you; switch to another branch first"
            );
            for state in ["rebase-merge/head-name", "rebase-apply/head-name"] {
                let rebased = if_found(fs::read_to_string(folder.join(state)))?.unwrap_or_default();
                ensure!(
                    rebased.trim().strip_prefix("refs/heads/") != Some(branch),
                    "{branch} is being rebased; finish that, or run `git rebase --abort`"
                );
            }
        }
        Ok(())
    }

    /// Fails if somebody else has moved or deleted the branch, and says how to have it back.
    pub fn ensure_unmoved(&self, git: &Database, branch: &str, tip: CommitId) -> Result<()> {
        let found = git.branch(branch)?;
        let short = tip.short();
        ensure!(
            found.is_some(),
            "{branch} was deleted during the run; `git branch {branch} {short}` brings its work back"
        );
        ensure!(
            found == Some(tip),
            "{branch} was moved during the run, and the checked work is at {short}; run `smallcode-orch up` again to go on from there"
        );
        Ok(())
    }

    /// Moves the branch, unless somebody else has.
    pub fn move_branch(
        &self,
        git: &Database,
        branch: &str,
        from: Option<CommitId>,
        to: CommitId,
    ) -> Result<()> {
        self.ensure_not_checked_out(branch)?;
        let name = format!("refs/heads/{branch}");
        let write = || {
            git.raw
                .reference_matching(
                    &name,
                    oid(to),
                    true,
                    from.map_or(Oid::ZERO_SHA1, oid),
                    "smallcode-orch",
                )
                .map(drop)
        };
        let lock = RefLock::new(&self.common, &name);
        let cannot_write = || {
            format!(
                "cannot move {branch}; check the room and rights in {}",
                self.common.display()
            )
        };
        let mut written = lock.noted(to, write).with_context(cannot_write)?;
        if written
            .as_ref()
            .is_err_and(|error| error.code() == ErrorCode::Locked)
        {
            std::thread::sleep(LOCK_PATIENCE);
            written = lock.noted(to, write).with_context(cannot_write)?;
        }
        match written {
            Err(error) if error.code() == ErrorCode::Locked => bail!(
                "another git process has locked {branch}; if none is running, remove {} and run `smallcode-orch up` again",
                lock.path.display()
            ),
            Err(error) if matches!(error.code(), ErrorCode::Modified | ErrorCode::NotFound) => {
                self.ensure_unmoved(git, branch, from.unwrap_or(to))?;
                Err(error)
                    .with_context(|| format!("cannot move {branch}; run `smallcode-orch up` again"))
            }
            Err(_) if git.branch("smallcode").is_ok_and(|clash| clash.is_some()) => {
                bail!(
                    "git cannot hold {branch} beside a branch named smallcode; rename that with `git branch -m smallcode NAME`"
                )
            }
            other => other.with_context(cannot_write),
        }
    }
}
