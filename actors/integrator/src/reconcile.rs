//! Reconciles the work branch with HEAD and with the ledger before a run.

use crate::moved_head::{Followed, MovedHead};
use anyhow::{Result, bail};
use smallcode_git::{Database, Repository, TaskTrailers, TaskWork};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::wording::{shell_word, some_of};
use smallcode_protocol::{
    board::Board, board::Record, commit::CommitId, event::Event, graph::Graph, small::Status,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

/// How far back completed work is looked for.
const MAX_HISTORY: usize = 200_000;
const MAX_SEARCHES_BY_CONTENT: usize = 20;

/// Completed work that must still be there.
pub struct Claim {
    pub task: String,
    pub fingerprint: String,
    pub commit: ShortId,
}

/// What the ledger and the user say of the branch, before a run.
pub struct BranchClaims {
    pub claims: Vec<Claim>,
    /// HEAD when the last run started.
    pub earlier_head: Option<ShortId>,
    pub assume_merged: bool,
}

/// Where a run starts.
pub(crate) struct Start {
    pub(crate) tip: CommitId,
    pub(crate) head: CommitId,
    /// What the ledger should learn of work that moved.
    pub(crate) events: Vec<Event>,
}

/// What the ledger should say of work that it knows only from its commits.
pub(crate) fn event_for(
    TaskWork {
        task,
        fingerprint,
        commits,
        latest,
        ..
    }: TaskWork,
) -> Event {
    let commit = Some(latest.short());
    if commits.is_empty() {
        let reason = "it had been rejected, and a commit's trailers say so".into();
        return Event::Rejected {
            task,
            fingerprint,
            reason,
            commit,
        };
    }
    let reason = "it had landed, and its commit's trailers say so".into();
    Event::Adopted {
        task,
        fingerprint,
        commit,
        reason,
    }
}

/// Work that reached or left the branch when the process died before the ledger heard of it.
pub(crate) fn unrecorded(git: &Database, graph: &Graph, board: &Board) -> Result<Vec<Event>> {
    let known = board
        .tip
        .filter(|_| board.branch == Some(graph.branch()))
        .and_then(|known| git.cited(known));
    let branch = git.branch(&graph.branch())?;
    let head = git.head()?;
    // The branch may have been merged and deleted since.
    let Some(tip) = branch.or(known.map(|_| head)) else {
        return Ok(Vec::new());
    };
    let is_news = |work: &TaskWork| {
        let is_declared = graph
            .position(&work.task)
            .is_some_and(|at| graph.tasks[at].fingerprint() == work.fingerprint);
        let record = board
            .tasks
            .get(&work.task)
            .filter(|record| record.fingerprint.as_ref() == Some(&work.fingerprint));
        let is_unknown = |record: &Record| match record.status {
            Status::Cancelled if work.commits.is_empty() => false,
            _ if work.commits.is_empty() => known.is_some() || record.commit.is_some(),
            // Work that was sent back is on the branch, and still not done.
            _ if record.commit == Some(work.latest.short()) => false,
            status => status != Status::Completed && (branch.is_some() || record.commit.is_none()),
        };
        is_declared && record.is_none_or(|record| is_unknown(record))
    };
    Ok(git
        .work_between(known.unwrap_or(head), tip)?
        .into_iter()
        .filter(is_news)
        .map(event_for)
        .collect())
}

/// Puts the branch where the run starts.
pub(crate) fn settle(repository: &Repository, branch: &str, claims: BranchClaims) -> Result<Start> {
    let BranchClaims {
        claims,
        earlier_head,
        assume_merged,
    } = claims;
    let git = &repository.open()?;
    let head = git.head()?;
    let old = git.branch(branch)?;
    let mut held = HashSet::new();
    let mut events = Vec::new();
    let tip = match old {
        None => head,
        Some(old) if git.holds(head, old)? => {
            held.extend(git.between(Some(head), old)?);
            head
        }
        Some(old) if git.only_marks_head(head, old, earlier_head)? => head,
        Some(old) => {
            let moved = MovedHead {
                repository,
                git,
                branch,
                tip: old,
                head,
                assume_merged,
            };
            let Followed {
                tip,
                replayed,
                notice,
            } = moved.follow(earlier_head)?;
            events.extend(notice.map(|text| Event::Warning { text }));
            events.extend(claims.iter().filter_map(
                |Claim {
                     task,
                     fingerprint,
                     commit,
                 }| {
                    let commit = Some(replayed.get(commit)?.short());
                    let reason = "its commit was replayed on a rewritten HEAD".into();
                    Some(Event::Adopted {
                        task: task.clone(),
                        fingerprint: fingerprint.clone(),
                        commit,
                        reason,
                    })
                },
            ));
            tip
        }
    };
    let mut unseen: Vec<_> = unseen(git, tip, claims)?
        .into_iter()
        .map(|claim| (git.cited(claim.commit), claim))
        .collect();
    // A squash holds the newest commit's work, and with it that of all before.
    unseen.sort_by_cached_key(|(commit, _)| {
        commit.and_then(|commit| git.time(commit).ok()).map(Reverse)
    });
    let mut searches = 0..MAX_SEARCHES_BY_CONTENT;
    for commit in unseen.iter().filter_map(|(commit, _)| *commit) {
        if !held.contains(&commit) && searches.next().is_some() && git.holds(head, commit)? {
            held.extend(git.between(Some(head), commit)?);
        }
    }
    let mut lost = Vec::new();
    let newest = unseen
        .first()
        .and_then(|(commit, _)| *commit)
        .filter(|_| old.is_none());
    for (
        commit,
        Claim {
            task, fingerprint, ..
        },
    ) in unseen
    {
        // The old commit will be collected one day, so the ledger learns where the work is now.
        let (commit, reason) = match commit.is_some_and(|commit| held.contains(&commit)) {
            true => (Some(head.short()), "HEAD's history holds its work"),
            false if assume_merged => (None, "--assume-merged says that its work was merged"),
            false => {
                lost.push(task);
                continue;
            }
        };
        events.push(Event::Adopted {
            task,
            fingerprint,
            commit,
            reason: reason.into(),
        });
    }
    if let Some(first) = lost.first() {
        let restore = newest.map(|commit| {
            format!(
                "\n  to have the branch back: git branch {branch} {}",
                commit.short()
            )
        });
        let restore = restore.unwrap_or_default();
        bail!(
            "the completed work of {} is neither on {branch} nor in HEAD's history{restore}\n  to do a task again: --redo {}\n  if it was merged in some other way: --assume-merged",
            some_of(&lost, 10),
            shell_word(first)
        );
    }
    if old != Some(tip) {
        repository.move_branch(git, branch, old, tip)?;
    }
    Ok(Start { tip, head, events })
}

/// The claims that the history of `tip` shows neither by commit nor by trailer, by their tasks' ids.
fn unseen(git: &Database, tip: CommitId, claims: Vec<Claim>) -> Result<Vec<Claim>> {
    let mut by_commit = HashMap::<_, Vec<_>>::new();
    for claim in &claims {
        by_commit
            .entry(claim.commit)
            .or_default()
            .push(claim.task.clone());
    }
    let mut wanted: BTreeMap<_, _> = claims
        .into_iter()
        .map(|claim| (claim.task.clone(), claim))
        .collect();
    for commit in git.ancestors(tip)?.take(MAX_HISTORY) {
        if wanted.is_empty() {
            break;
        }
        let commit = commit?;
        for task in by_commit.remove(&commit.short()).unwrap_or_default() {
            wanted.remove(&task);
        }
        for TaskTrailers {
            task, fingerprint, ..
        } in git.trailers(commit)?
        {
            if wanted
                .get(&task)
                .is_some_and(|claim| claim.fingerprint == fingerprint)
            {
                wanted.remove(&task);
            }
        }
    }
    Ok(wanted.into_values().collect())
}
