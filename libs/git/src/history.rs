//! What a commit's history holds.

use crate::database::{Database, commit_id, oid};
use crate::merge::{Merged, Renames};
use anyhow::Result;
use git2::{Revwalk, Sort};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::commit::ShortId;
use std::collections::{HashMap, HashSet};
use std::fmt;

const TASK_TRAILER: &str = "Smallcode-Task: ";
const FINGERPRINT_TRAILER: &str = "Smallcode-Fingerprint: ";

/// The lines of a commit message that say whose work the commit is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TaskTrailers {
    pub task: String,
    pub fingerprint: String,
}

impl TaskTrailers {
    pub fn new(task: &str, fingerprint: &str) -> Self {
        Self {
            task: task.into(),
            fingerprint: fingerprint.into(),
        }
    }
}

impl fmt::Display for TaskTrailers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{TASK_TRAILER}{}\n{FINGERPRINT_TRAILER}{}\n",
            self.task, self.fingerprint
        )
    }
}

fn commits(walk: Revwalk<'_>) -> impl Iterator<Item = Result<CommitId>> {
    walk.map(|id| Ok(commit_id(id?)))
}

impl Database {
    /// Those of a squash are many, and indented.
    pub fn trailers(&self, commit: CommitId) -> Result<Vec<TaskTrailers>> {
        let commit = self.find(commit)?;
        let message = String::from_utf8_lossy(commit.message_bytes());
        let lines: Vec<_> = message.lines().map(str::trim).collect();
        let read = |pair: &[&str]| {
            Some(TaskTrailers::new(
                pair[0].strip_prefix(TASK_TRAILER)?,
                pair[1].strip_prefix(FINGERPRINT_TRAILER)?,
            ))
        };
        Ok(lines.windows(2).filter_map(read).collect())
    }

    /// The commit and all before it, read as they are asked for.
    pub fn ancestors(&self, tip: CommitId) -> Result<impl Iterator<Item = Result<CommitId>>> {
        let mut walk = self.raw.revwalk()?;
        walk.push(oid(tip))?;
        Ok(commits(walk))
    }

    /// The commits that `tip` has and `hidden` lacks, newest first.
    pub fn between(&self, hidden: Option<CommitId>, tip: CommitId) -> Result<Vec<CommitId>> {
        let mut walk = self.raw.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL)?;
        walk.push(oid(tip))?;
        if let Some(hidden) = hidden {
            walk.hide(oid(hidden))?;
        }
        commits(walk).collect()
    }

    /// The same along first parents alone. None when `tip` does not come after `hidden`.
    pub fn first_parents_since(&self, hidden: CommitId, tip: CommitId) -> Result<Vec<CommitId>> {
        if !self.reaches(tip, hidden)? {
            return Ok(Vec::new());
        }
        let mut walk = self.raw.revwalk()?;
        walk.simplify_first_parent()?;
        walk.push(oid(tip))?;
        walk.hide(oid(hidden))?;
        commits(walk).collect()
    }

    pub fn reaches(&self, tip: CommitId, commit: CommitId) -> Result<bool> {
        Ok(tip == commit || self.raw.graph_descendant_of(oid(tip), oid(commit))?)
    }

    /// `None` when they share no history.
    pub fn merge_base(&self, one: CommitId, other: CommitId) -> Option<CommitId> {
        self.raw
            .merge_base(oid(one), oid(other))
            .ok()
            .map(commit_id)
    }

    /// Whether the branch at `tip` only marks where HEAD once was. That commit may since have been amended or dropped,
    /// and must not come back.
    pub fn only_marks_head(
        &self,
        head: CommitId,
        tip: CommitId,
        earlier_head: Option<ShortId>,
    ) -> Result<bool> {
        let is_persons = |commit: &CommitId| {
            self.trailers(*commit)
                .is_ok_and(|trailers| trailers.is_empty())
        };
        Ok(earlier_head == Some(tip.short())
            && self.between(Some(head), tip)?.iter().all(is_persons))
    }

    /// The HEAD of the last run, if `tip` is built on it and the user has since amended, rebased or dropped it.
    pub fn rewritten_head(
        &self,
        head: CommitId,
        tip: CommitId,
        earlier_head: Option<ShortId>,
    ) -> Result<Option<CommitId>> {
        let Some(earlier) = earlier_head.and_then(|earlier| self.cited(earlier)) else {
            return Ok(None);
        };
        if self.reaches(head, earlier)? || !self.reaches(tip, earlier)? {
            return Ok(None);
        }
        let current = self.raw.head()?;
        let name = String::from_utf8_lossy(current.name_bytes());
        let was_here = current.is_branch()
            && self
                .raw
                .reflog(&name)?
                .iter()
                .any(|entry| entry.id_new() == oid(earlier));
        // Otherwise it may simply belong to another branch.
        let mut is_elsewhere = false;
        for branch in self.raw.branches(Some(git2::BranchType::Local))? {
            let (branch, _) = branch?;
            let other = branch.get().target().filter(|_| {
                !branch
                    .name_bytes()
                    .is_ok_and(|name| name.starts_with(b"smallcode/"))
            });
            is_elsewhere |= other
                .map(|other| self.reaches(commit_id(other), earlier))
                .transpose()?
                == Some(true);
        }
        Ok((was_here || !is_elsewhere).then_some(earlier))
    }

    /// The commits that were made on the branch at `tip` itself, oldest first, without its merges of `bases`.
    pub fn own_commits(&self, tip: CommitId, bases: [CommitId; 2]) -> Result<Vec<CommitId>> {
        let mut walk = self.raw.revwalk()?;
        walk.push(oid(tip))?;
        bases.iter().try_for_each(|base| walk.hide(oid(*base)))?;
        let new: HashSet<_> = commits(walk).collect::<Result<_>>()?;
        let mut own = Vec::new();
        let mut next = Some(tip);
        while let Some(commit) = next.filter(|commit| new.contains(commit)) {
            let mut parents = self.parents(commit)?;
            let is_merge = parents.len() > 1;
            parents.retain(|parent| new.contains(parent));
            if !is_merge || parents.len() > 1 {
                own.push(commit);
            }
            next = parents.first().copied();
        }
        own.reverse();
        Ok(own)
    }

    /// Whether the history of `head` holds the work of `tip`: merged, rebased or squashed, whatever was edited afterwards.
    pub fn holds(&self, head: CommitId, tip: CommitId) -> Result<bool> {
        let Some(base) = self.merge_base(head, tip) else {
            return Ok(false);
        };
        let changes = self.changes(base, tip)?;
        if changes.is_empty() {
            return Ok(base == tip || base != head);
        }
        let theirs = self.between(Some(tip), head)?;
        if self.names_all(&theirs, &self.between(Some(head), tip)?)? {
            return Ok(true);
        }
        for id in theirs.into_iter().rev() {
            let Some(parent) = self.parents(id)?.first().copied() else {
                continue;
            };
            let (after, before) = (self.entries(id)?, self.entries(parent)?);
            let touches = changes
                .iter()
                .any(|change| after.at(&change.path) != before.at(&change.path));
            if touches
                && self.three_way(base, id, tip, Renames::Followed)?
                    == Merged::Clean(self.tree_id(id)?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The latest commit of the branch at `tip` that `head` has taken by a squash or by picking, with all before it.
    pub fn last_taken(&self, head: CommitId, tip: CommitId) -> Result<Option<CommitId>> {
        let mut named = self.count_trailers(&self.between(Some(tip), head)?)?;
        let mut taken = None;
        for commit in self.between(Some(head), tip)?.into_iter().rev() {
            match self
                .trailers(commit)?
                .pop()
                .and_then(|trailers| named.get_mut(&trailers))
            {
                Some(count) if *count > 0 => *count -= 1,
                _ => break,
            }
            taken = Some(commit);
        }
        Ok(taken)
    }

    fn count_trailers(&self, commits: &[CommitId]) -> Result<HashMap<TaskTrailers, usize>> {
        let mut named = HashMap::new();
        for commit in commits {
            for trailers in self.trailers(*commit)? {
                *named.entry(trailers).or_default() += 1;
            }
        }
        Ok(named)
    }

    /// Whether `theirs` repeat the trailers of each of `ours` that is no merge.
    fn names_all(&self, theirs: &[CommitId], ours: &[CommitId]) -> Result<bool> {
        let mut named = self.count_trailers(theirs)?;
        for commit in ours {
            match self
                .trailers(*commit)?
                .pop()
                .and_then(|trailers| named.get_mut(&trailers))
            {
                Some(count) if *count > 0 => *count -= 1,
                _ if self.find(*commit)?.parent_count() > 1 => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
