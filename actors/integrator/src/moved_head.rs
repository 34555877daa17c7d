//! Brings the work branch up to a HEAD that has moved since the last run.

use anyhow::{Result, bail};
use smallcode_git::{Database, Merged, Renames, Repository};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::{commit::CommitId, wording::some_of};
use std::collections::HashMap;

/// A branch with work that HEAD lacks.
pub(crate) struct MovedHead<'a> {
    pub(crate) repository: &'a Repository,
    pub(crate) git: &'a Database,
    pub(crate) branch: &'a str,
    pub(crate) tip: CommitId,
    pub(crate) head: CommitId,
    pub(crate) assume_merged: bool,
}

/// Where the branch belongs now.
pub(crate) struct Followed {
    pub(crate) tip: CommitId,
    /// The new commit for each short id that has one.
    pub(crate) replayed: HashMap<ShortId, CommitId>,
    /// What the user should know of it.
    pub(crate) notice: Option<String>,
}

impl Followed {
    fn at(tip: CommitId, notice: Option<String>) -> Self {
        Self {
            tip,
            replayed: HashMap::new(),
            notice,
        }
    }
}

impl MovedHead<'_> {
    pub(crate) fn follow(&self, earlier_head: Option<ShortId>) -> Result<Followed> {
        match self.git.rewritten_head(self.head, self.tip, earlier_head)? {
            Some(earlier) => self.replay(earlier),
            None if self.git.reaches(self.tip, self.head)? => Ok(Followed::at(self.tip, None)),
            None => self.merge(),
        }
    }

    fn merge(&self) -> Result<Followed> {
        let Self {
            repository,
            git,
            branch,
            tip,
            head,
            ..
        } = *self;
        // What HEAD has squashed and then reverted must not come back.
        let base = git.last_taken(head, tip)?.or(git.merge_base(tip, head));
        let merged = base.map(|base| git.three_way(base, tip, head, Renames::Followed));
        let obstacle = match merged.transpose()? {
            Some(Merged::Clean(tree)) => {
                let merge = repository.commit(
                    git,
                    tree,
                    &[tip, head],
                    &format!("Merge HEAD into {branch}\n"),
                )?;
                let name = git.head_name();
                let notice = format!(
                    "{name} has been merged into {branch}, so `accept` brings its commits along"
                );
                return Ok(Followed::at(merge, Some(notice)));
            }
            Some(Merged::Conflict(paths)) => {
                format!(
                    "HEAD has moved, and conflicts with {branch} in {}",
                    some_of(&paths, 5)
                )
            }
            None => format!("HEAD and {branch} share no history"),
        };
        self.give_up(
            &obstacle,
            &format!("to merge them yourself: git merge {branch}"),
        )
    }

    /// A merge would bring back what the user has amended or dropped.
    fn replay(&self, earlier: CommitId) -> Result<Followed> {
        let Self {
            repository,
            git,
            branch,
            tip,
            head,
            ..
        } = *self;
        let notice = format!(
            "HEAD's history was rewritten, so the work on {branch} has been put on top of it anew"
        );
        let mut followed = Followed::at(head, Some(notice));
        for commit in git.own_commits(tip, [earlier, head])? {
            let Some(parent) = git.parents(commit)?.first().copied() else {
                continue;
            };
            let tree = match git.three_way(parent, followed.tip, commit, Renames::Followed)? {
                Merged::Clean(tree) => tree,
                Merged::Conflict(paths) => {
                    let paths = some_of(&paths, 5);
                    let obstacle = format!(
                        "HEAD's history was rewritten, and conflicts with {branch} in {paths}"
                    );
                    let rebase = format!(
                        "git rebase --onto {} {} {branch}",
                        head.short(),
                        earlier.short()
                    );
                    return self
                        .give_up(&obstacle, &format!("to move the work yourself: {rebase}"));
                }
            };
            followed.tip = repository.commit(git, tree, &[followed.tip], &git.message(commit)?)?;
            followed.replayed.insert(commit.short(), followed.tip);
        }
        Ok(followed)
    }

    fn give_up(&self, obstacle: &str, remedy: &str) -> Result<Followed> {
        if self.assume_merged {
            return Ok(Followed::at(self.head, None));
        }
        let afresh = format!("to start afresh: git branch -D {}", self.branch);
        bail!("{obstacle}\n  {remedy}\n  if HEAD already has the work: --assume-merged\n  {afresh}")
    }
}
