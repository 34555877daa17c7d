//! The tasks' work on a branch, as its commits' trailers tell it.

use crate::database::{Database, commit_id};
use crate::history::TaskTrailers;
use anyhow::Result;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use std::collections::HashMap;

const REJECTED_TRAILER: &str = "Smallcode-Rejected: ";
const DOUBT_TRAILER: &str = "Smallcode-Doubt: ";

/// What a stretch of history holds of one task.
#[derive(Clone)]
pub struct TaskWork {
    pub task: String,
    /// That of its latest commit.
    pub fingerprint: String,
    /// Those that no rejection has reverted, oldest first. None are left of work that was rejected last.
    pub commits: Vec<CommitId>,
    /// Its latest commit, or the one that reverted it.
    pub latest: CommitId,
}

impl TaskTrailers {
    /// The line that says that a commit reverts this work.
    pub fn rejection(&self) -> String {
        format!("{REJECTED_TRAILER}{} {}\n", self.fingerprint, self.task)
    }
}

impl Database {
    /// Each task's work in the commits that `tip` has and `hidden` lacks, in the order in which the tasks first landed.
    pub fn work_between(&self, hidden: CommitId, tip: CommitId) -> Result<Vec<TaskWork>> {
        let mut all: Vec<TaskWork> = Vec::new();
        let mut positions = HashMap::new();
        for commit in self.between(Some(hidden), tip)?.into_iter().rev() {
            let landed = self
                .trailers(commit)?
                .into_iter()
                .map(|trailers| (trailers, false));
            let rejected = self
                .rejections(commit)?
                .into_iter()
                .map(|trailers| (trailers, true));
            for (TaskTrailers { task, fingerprint }, is_rejected) in landed.chain(rejected) {
                let at = *positions.entry(task.clone()).or_insert(all.len());
                let mut commits = all
                    .get_mut(at)
                    .map(|work| std::mem::take(&mut work.commits))
                    .unwrap_or_default();
                commits.push(commit);
                commits.retain(|_| !is_rejected);
                let work = TaskWork {
                    task,
                    fingerprint,
                    commits,
                    latest: commit,
                };
                if at == all.len() {
                    all.push(work)
                } else {
                    all[at] = work
                }
            }
        }
        Ok(all)
    }

    fn rejections(&self, commit: CommitId) -> Result<Vec<TaskTrailers>> {
        let read = |line: &str| {
            let (fingerprint, task) = line
                .trim()
                .strip_prefix(REJECTED_TRAILER)?
                .split_once(' ')?;
            Some(TaskTrailers::new(task, fingerprint))
        };
        Ok(self.message(commit)?.lines().filter_map(read).collect())
    }

    /// The doubts that a commit's trailers name, for work that this ledger never saw land.
    pub fn doubts(&self, commit: CommitId) -> Result<Vec<Doubt>> {
        let message = self.message(commit)?;
        let names = message
            .lines()
            .filter_map(|line| line.strip_prefix(DOUBT_TRAILER));
        Ok(names
            .map(|name| Doubt::new(name.parse().unwrap_or(DoubtKind::Unknown), ""))
            .collect())
    }

    /// The tip of `origin`'s branch of this name, as it was last fetched.
    pub fn origins_branch(&self, name: &str) -> Option<CommitId> {
        self.raw
            .refname_to_id(&format!("refs/remotes/origin/{name}"))
            .ok()
            .map(commit_id)
    }

    /// The paths of the commit's plain files.
    pub fn paths(&self, commit: CommitId) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        self.each_changed_version(None, commit, &mut |file| {
            paths.push(file.path.to_string_lossy().into_owned())
        })?;
        paths.sort();
        Ok(paths)
    }
}
