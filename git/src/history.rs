//! What a commit's history holds.

use crate::database::{Database, TreeId, commit_id, oid};
use crate::merge::{Merged, Renames};
use crate::tree::entry_at;
use anyhow::Result;
use git2::{Revwalk, Sort};
use smallcode_protocol::commit::CommitId;
use std::{collections::HashMap, fmt};

const TASK_TRAILER: &str = "Smallcode-Task: ";
const FINGERPRINT_TRAILER: &str = "Smallcode-Fingerprint: ";

/// The lines of a commit message that say whose work the commit is.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TaskTrailers {
    pub task: String,
    pub fingerprint: String,
}

impl TaskTrailers {
    pub fn new(task: &str, fingerprint: &str) -> Self {
        Self { task: task.into(), fingerprint: fingerprint.into() }
    }
}

impl fmt::Display for TaskTrailers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{TASK_TRAILER}{}\n{FINGERPRINT_TRAILER}{}\n", self.task, self.fingerprint)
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
            Some(TaskTrailers::new(pair[0].strip_prefix(TASK_TRAILER)?, pair[1].strip_prefix(FINGERPRINT_TRAILER)?))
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
        self.raw.merge_base(oid(one), oid(other)).ok().map(commit_id)
    }

    /// Whether the branch at `tip` only marks where HEAD once was. That commit may since have been amended or dropped,
    /// and must not come back.
    pub fn only_marks_head(&self, head: CommitId, tip: CommitId, earlier_head: Option<&str>) -> Result<bool> {
        let is_persons = |commit: &CommitId| self.trailers(*commit).is_ok_and(|trailers| trailers.is_empty());
        Ok(earlier_head == Some(&tip.short()) && self.between(Some(head), tip)?.iter().all(is_persons))
    }

    /// Whether the history of `head` holds the work of `tip`: merged, rebased or squashed, whatever was edited afterwards.
    pub fn holds(&self, head: CommitId, tip: CommitId) -> Result<bool> {
        let Some(base) = self.merge_base(head, tip) else { return Ok(false) };
        let changes = self.changes(base, tip)?;
        if changes.is_empty() {
            return Ok(base == tip || base != head);
        }
        let theirs = self.between(Some(tip), head)?;
        if self.names_all(&theirs, &self.between(Some(head), tip)?)? {
            return Ok(true);
        }
        for id in theirs.into_iter().rev() {
            let commit = self.find(id)?;
            let tree = commit.tree()?;
            let Ok(parent) = commit.parent(0).and_then(|parent| parent.tree()) else { continue };
            let touches = changes.iter().any(|change| entry_at(&tree, &change.path) != entry_at(&parent, &change.path));
            if touches && self.three_way(base, id, tip, Renames::Followed)? == Merged::Clean(TreeId(tree.id())) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether `theirs` repeat the trailers of each of `ours` that is no merge.
    fn names_all(&self, theirs: &[CommitId], ours: &[CommitId]) -> Result<bool> {
        let mut named = HashMap::<TaskTrailers, usize>::new();
        for commit in theirs {
            for trailers in self.trailers(*commit)? {
                *named.entry(trailers).or_default() += 1;
            }
        }
        for commit in ours {
            match self.trailers(*commit)?.pop().and_then(|trailers| named.get_mut(&trailers)) {
                Some(count) if *count > 0 => *count -= 1,
                _ if self.find(*commit)?.parent_count() > 1 => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}
