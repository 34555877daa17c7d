//! What a person does with landed work: look at it, audit it, and clear up afterwards.

use crate::database::commit_id;
use smallcode_protocol::files;

use crate::program::{git_command, output_of};
use crate::repository::Repository;
use crate::tree::entry_at;
use anyhow::{Context, Result};
use smallcode_protocol::commit::{CommitId, ShortId};
use smallcode_protocol::layout::if_found;

use std::{fs, path::Path};

impl Repository {
    /// Other tools cite commits in the ledger too, at any length.
    pub fn has_commit(&self, commits: &[String]) -> Result<Vec<bool>> {
        let git = self.open()?;
        Ok(commits
            .iter()
            .map(|commit| git.raw.find_commit_by_prefix(commit).is_ok())
            .collect())
    }

    /// What one commit changed, if it still exists.
    pub fn diff_of(&self, commit: ShortId) -> Result<Option<String>> {
        let git = self.open()?;
        let Some(id) = git.cited(commit) else {
            return Ok(None);
        };
        git.diff(commit_id(git.find(id)?.parent_id(0)?), id)
            .map(Some)
    }

    /// The branch's tip, if it has work that HEAD's history does not hold.
    pub fn unaccepted(
        &self,
        branch: &str,
        earlier_head: Option<ShortId>,
    ) -> Result<Option<CommitId>> {
        let git = self.open()?;
        let Some(tip) = git.branch(branch)? else {
            return Ok(None);
        };
        let head = git.head()?;
        Ok(
            (!git.holds(head, tip)? && !git.only_marks_head(head, tip, earlier_head)?)
                .then_some(tip),
        )
    }

    /// All that `accept` would bring in.
    pub fn diff_to(&self, tip: CommitId) -> Result<String> {
        let printed = output_of(git_command(&self.root).args([
            "diff",
            "--no-color",
            "--no-ext-diff",
            &format!("HEAD...{tip}"),
        ]))?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    /// Every committed version of a file in HEAD's history, oldest first, with its commit.
    pub fn each_version(&self, path: &str, visit: &mut dyn FnMut(&str, &[u8])) -> Result<()> {
        let git = self.open()?;
        let Ok(head) = git.head() else { return Ok(()) };
        let mut seen = std::collections::HashSet::new();
        for id in git.between(None, head)?.into_iter().rev() {
            let entry = entry_at(&git.tree(id)?, Path::new(path));
            if let Some((blob, _)) = entry.filter(|(blob, _)| seen.insert(*blob)) {
                let missing = || {
                    format!(
                        "{path} of {} is not in this partial clone; use a full one",
                        id.short()
                    )
                };
                visit(
                    &id.to_string()[..10],
                    git.raw.find_blob(blob).with_context(missing)?.content(),
                );
            }
        }
        Ok(())
    }

    /// Removes this checkout's worktrees, and git's records of them.
    pub fn remove_worktrees(&self) -> Result<()> {
        let folder = self.worktree_folder()?;
        files::remove(&folder)
            .with_context(|| format!("cannot remove {}; remove it yourself", folder.display()))?;
        let ours = format!("smallcode-{}-", self.key());
        for entry in if_found(fs::read_dir(self.common.join("worktrees")))?
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(&ours) {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}
