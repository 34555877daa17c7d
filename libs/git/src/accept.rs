//! What a person does with landed work: look at it, audit it, take it, and clear up afterwards.

use crate::database::commit_id;
use crate::files;
use crate::merge::{Merged, Renames};
use crate::program::{git_command, output_of};
use crate::repository::Repository;
use crate::tree::{Change, entry_at};
use anyhow::{Context, Result, bail, ensure};
use smallcode_protocol::commit::{CommitId, ShortId};
use smallcode_protocol::layout::if_found;
use smallcode_protocol::wording::some_of;
use std::{fs, path::Path};

impl Repository {
    /// Other tools cite commits in the ledger too, at any length.
    pub fn has_commit(&self, commits: &[String]) -> Result<Vec<bool>> {
        let git = self.open()?;
        Ok(commits.iter().map(|commit| git.raw.find_commit_by_prefix(commit).is_ok()).collect())
    }

    /// What one commit changed, if it still exists.
    pub fn diff_of(&self, commit: ShortId) -> Result<Option<String>> {
        let git = self.open()?;
        let Some(id) = git.cited(commit) else { return Ok(None) };
        git.diff(commit_id(git.find(id)?.parent_id(0)?), id).map(Some)
    }

    /// The branch's tip, if it has work that HEAD's history does not hold.
    pub fn unaccepted(&self, branch: &str, earlier_head: Option<ShortId>) -> Result<Option<CommitId>> {
        let git = self.open()?;
        let Some(tip) = git.branch(branch)? else { return Ok(None) };
        let head = git.head()?;
        Ok((!git.holds(head, tip)? && !git.only_marks_head(head, tip, earlier_head)?).then_some(tip))
    }

    /// All that `accept` would bring in.
    pub fn diff_to(&self, tip: CommitId) -> Result<String> {
        let printed =
            output_of(git_command(&self.root).args(["diff", "--no-color", "--no-ext-diff", &format!("HEAD...{tip}")]))?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Merges the branch into the user's checkout with their own git, hooks and all.
    pub fn accept(&self, branch: &str, graph_file: &str, squash: bool) -> Result<()> {
        let git = self.open()?;
        let head = git.head()?;
        let tip = git.branch(branch)?.context("the branch is gone")?;
        let base = git.merge_base(head, tip).with_context(|| format!("HEAD and {branch} share no history"))?;
        // A run leaves these changed, and no task can have touched them.
        let is_ours = |path: &String| path.starts_with(".small") || path == graph_file;
        let changed = |staged: &[&str]| -> Result<Vec<String>> {
            let names = output_of(git_command(&self.root).args(["diff", "--name-only", "-z"]).args(staged))?;
            Ok(String::from_utf8_lossy(&names).split_terminator('\0').map(str::to_owned).collect())
        };
        let mut dirty = changed(&["--cached"])?;
        let incoming = git.changes(base, tip)?;
        dirty.extend(changed(&[])?.into_iter().filter(|path| !is_ours(path)));
        // git would overwrite an ignored file without a word.
        let tracked = git.entries(head)?;
        let in_the_way = |change: &&Change| {
            tracked.at(&change.path).is_none() && self.root.join(&change.path).symlink_metadata().is_ok()
        };
        dirty.extend(incoming.iter().filter(in_the_way).map(|change| change.name()));
        ensure!(
            dirty.is_empty(),
            "there are uncommitted changes in {}; commit or stash them first",
            some_of(&dirty, 8)
        );
        if let Merged::Conflict(paths) = git.three_way(base, head, tip, Renames::Followed)? {
            let paths = some_of(&paths, 5);
            bail!(
                "{branch} conflicts with HEAD in {paths}; nothing was changed, so merge it yourself: git merge {branch}"
            );
        }
        let command = |arguments: &[&str]| {
            let mut command = git_command(&self.root);
            if self.config()?.text("user.email").is_none() {
                command.args(["-c", "user.name=smallcode-orch", "-c", "user.email=smallcode-orch@localhost"]);
            }
            output_of(command.args(arguments)).map(drop)
        };
        let name = format!("refs/heads/{branch}");
        if !squash {
            return command(&["merge", "--no-edit", "-m", &format!("Merge {branch}"), &name]);
        }
        command(&["merge", "--squash", "--ff", &name])?;
        let mut message = format!("Squash {branch}\n");
        for id in git.between(Some(head), tip)?.into_iter().rev() {
            let commit = git.find(id)?;
            if commit.parent_count() == 1 {
                message.extend(["\n", &String::from_utf8_lossy(commit.message_bytes())]);
            }
        }
        fs::write(git.raw.path().join("SQUASH_MSG"), message)?;
        command(&["commit", "--no-edit"]).context("the work is staged, and could not be committed")
    }

    /// Every committed version of a file in HEAD's history, oldest first, with its commit.
    pub fn each_version(&self, path: &str, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        let git = self.open()?;
        let Ok(head) = git.head() else { return Ok(()) };
        let mut seen = std::collections::HashSet::new();
        for id in git.between(None, head)?.into_iter().rev() {
            let entry = entry_at(&git.tree(id)?, Path::new(path));
            if let Some((blob, _)) = entry.filter(|(blob, _)| seen.insert(*blob)) {
                let missing = || format!("{path} of {} is not in this partial clone; use a full one", id.short());
                visit(&id.to_string()[..10], git.raw.find_blob(blob).with_context(missing)?.content());
            }
        }
        Ok(())
    }

    /// Removes this checkout's worktrees, and git's records of them.
    pub fn remove_worktrees(&self) -> Result<()> {
        let folder = self.worktree_folder()?;
        files::remove(&folder).with_context(|| format!("cannot remove {}; remove it yourself", folder.display()))?;
        let ours = format!("smallcode-{}-", self.key());
        for entry in if_found(fs::read_dir(self.common.join("worktrees")))?.into_iter().flatten() {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(&ours) {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}
