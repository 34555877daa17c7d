//! Brings a branch into the user's checkout. The result is made beside it, and taken over in one step.

use crate::database::Database;
use crate::merge::{Merged, Renames};
use crate::program::{git_command, output_of};
use crate::repository::Repository;
use crate::tree::Change;
use anyhow::{Context, Result, bail, ensure};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use smallcode_protocol::wording::some_of;
use std::path::Path;

use std::{fs, os::unix::process::CommandExt};

/// The hooks with which `git commit` can refuse.
const HOOKS: [&str; 2] = ["pre-commit", "commit-msg"];
const MESSAGE_FILE: &str = ".COMMIT_EDITMSG";

/// What HEAD would become.
pub struct Merge {
    pub head: CommitId,
    pub result: CommitId,
    /// Whether that is made for it, and is not the branch's own tip.
    is_new: bool,
}

impl Repository {
    /// Makes the commit, and changes no ref and no file.
    pub fn prepare_merge(
        &self,
        branch: &str,
        tip: CommitId,
        graph_file: &str,
        squash: bool,
    ) -> Result<Merge> {
        let git = self.open()?;
        let head = git.head()?;
        let base = git
            .merge_base(head, tip)
            .with_context(|| format!("HEAD and {branch} share no history"))?;
        self.ensure_clean(&git, &git.changes(base, tip)?, graph_file)?;
        // A merge from where the branch began would bring back what was squashed and then reverted.
        let taken = git.last_taken(head, tip)?.unwrap_or(base);
        let tree = match git.three_way(taken, head, tip, Renames::Followed)? {
            Merged::Clean(tree) => tree,
            Merged::Conflict(paths) => bail!(
                "{branch} conflicts with HEAD in {}; nothing was changed, so merge it yourself: git merge {branch}",
                some_of(&paths, 5)
            ),
        };
        let result = match squash {
            true => self.commit(
                &git,
                tree,
                &[head],
                &squash_message(&git, branch, taken, head, tip)?,
            )?,
            false if base == head && self.config()?.flag("merge.ff") != Some(false) => tip,
            false => self.commit(&git, tree, &[head, tip], &format!("Merge {branch}\n"))?,
        };
        if let Some(why) = self.unsigned() {
            bail!("the commit cannot be signed, as `commit.gpgsign` asks: {why}");
        }
        Ok(Merge {
            head,
            result,
            is_new: result != tip,
        })
    }

    fn ensure_clean(&self, git: &Database, incoming: &[Change], graph_file: &str) -> Result<()> {
        // A run leaves these changed, and no task can have touched them.
        let is_ours = |path: &String| path.starts_with(".small") || path == graph_file;
        let changed = |staged: &[&str]| -> Result<Vec<String>> {
            let names = output_of(
                git_command(&self.root)
                    .args(["diff", "--name-only", "-z"])
                    .args(staged),
            )?;
            Ok(String::from_utf8_lossy(&names)
                .split_terminator('\0')
                .map(str::to_owned)
                .collect())
        };
        let mut dirty = changed(&["--cached"])?;
        dirty.extend(changed(&[])?.into_iter().filter(|path| !is_ours(path)));
        // git would overwrite an ignored file without a word.
        let tracked = git.entries(git.head()?)?;
        let in_the_way = |change: &&Change| {
            tracked.at(&change.path).is_none()
                && self.root.join(&change.path).symlink_metadata().is_ok()
        };
        dirty.extend(
            incoming
                .iter()
                .filter(in_the_way)
                .map(|change| change.name()),
        );
        ensure!(
            dirty.is_empty(),
            "there are uncommitted changes in {}; commit or stash them first",
            some_of(&dirty, 8)
        );
        Ok(())
    }

    /// Shows the user's commit hooks the merge as a staged change, in a checkout of its own.
    pub fn run_commit_hooks(&self, merge: &mut Merge) -> Result<()> {
        let hooks = output_of(git_command(&self.root).args(["rev-parse", "--git-path", "hooks"]))?;
        let hooks = self
            .root
            .join(String::from_utf8_lossy(&hooks).trim_end_matches('\n'));
        let is_executable =
            |hook: &&str| rustix::fs::access(hooks.join(hook), rustix::fs::Access::EXEC_OK).is_ok();
        if !HOOKS.iter().any(is_executable) {
            return Ok(());
        }
        let name = format!("smallcode-{}-accept", self.key());
        let folder = self.create_worktree_folder()?.join(&name);
        let remove = || {
            files::remove(&folder)
                .and_then(|()| files::remove(&self.common.join("worktrees").join(&name)))
        };
        remove()?;
        let verdict = self.commit_in(&folder, &hooks, merge);
        remove()?;
        verdict
    }

    fn commit_in(
        &self,
        folder: &Path,
        hooks: &Path,
        Merge {
            head,
            result,
            is_new,
        }: &mut Merge,
    ) -> Result<()> {
        let git = self.open()?;
        let without_hooks = ["-c", "core.hooksPath=/dev/null"];
        let adding = ["worktree", "add", "--detach", "--no-checkout"];
        output_of(
            git_command(&self.root)
                .args(without_hooks)
                .args(adding)
                .arg(folder)
                .arg(head.to_string()),
        )?;
        output_of(git_command(folder).args(without_hooks).args([
            "read-tree",
            "-u",
            "--reset",
            &result.to_string(),
        ]))?;
        if let Some(branch) = git
            .raw
            .head()?
            .name()
            .ok()
            .filter(|name| name.starts_with("refs/heads/"))
        {
            output_of(git_command(folder).args(without_hooks).args([
                "symbolic-ref",
                "HEAD",
                branch,
            ]))?;
        }
        self.link_ignored(folder)?;

        for hook in HOOKS {
            let mut command = git_command(folder);
            command
                .arg("-c")
                .arg(format!("core.hooksPath={}", hooks.display()));
            command.args(["hook", "run", "--ignore-missing", hook]);
            if hook == "commit-msg" {
                // As from git, the path is relative, so that a hook need not quote it.
                fs::write(folder.join(MESSAGE_FILE), git.message(*result)?)?;
                command.args(["--", MESSAGE_FILE]);
            }
            output_of(&mut command).with_context(|| {
                format!("your {hook} hook refuses the work, so nothing was merged")
            })?;
        }
        let changed =
            output_of(git_command(folder).args(["diff", "--name-only", &result.to_string()]))?;
        let changed = String::from_utf8_lossy(&changed);
        let changed: Vec<_> = changed.lines().collect();
        ensure!(
            changed.is_empty(),
            "your pre-commit hook rewrites {}, so nothing was merged; give the tasks its command as their `fix`, or merge with git",
            some_of(&changed, 5)
        );
        let message = fs::read_to_string(folder.join(MESSAGE_FILE))?;
        if *is_new && message != git.message(*result)? {
            *result = self.commit(
                &git,
                git.tree_id(*result)?,
                &git.parents(*result)?,
                &message,
            )?;
        }
        Ok(())
    }

    /// Hooks find their programs in folders such as `node_modules`.
    fn link_ignored(&self, folder: &Path) -> Result<()> {
        for path in self.ignored()? {
            let link = folder.join(&path);
            if link.parent().is_some_and(Path::is_dir) && link.symlink_metadata().is_err() {
                std::os::unix::fs::symlink(self.root.join(path), link)?;
            }
        }
        Ok(())
    }

    /// Moves the checkout to the merge.
    pub fn take_over(&self, Merge { head, result, .. }: &Merge) -> Result<()> {
        ensure!(
            self.open()?.head()? == *head,
            "HEAD has moved meanwhile, so nothing was merged; try again"
        );
        let mut command = git_command(&self.root);
        // In a group of its own, git finishes although this process is interrupted.
        command
            .process_group(0)
            .args(["merge", "--quiet", "--ff-only", &result.to_string()]);
        output_of(&mut command).map(drop)
    }
}

fn squash_message(
    git: &Database,
    branch: &str,
    taken: CommitId,
    head: CommitId,
    tip: CommitId,
) -> Result<String> {
    let mut message = format!("Squash {branch}\n");
    for commit in git.between(Some(head), tip)?.into_iter().rev() {
        if git.parents(commit)?.len() == 1 && !git.reaches(taken, commit)? {
            message.extend(["\n", &git.message(commit)?]);
        }
    }
    Ok(message)
}
