//! Reconciles the work branch with HEAD and with the ledger before a run.

use crate::merge::{Renames, three_way, trailers};
use crate::repository::{self, Repository, cited, entry_at, find_branch};
use anyhow::{Result, bail};
use git2::{Oid, Sort};
use smallcode_protocol::event::{Event, short};
use smallcode_protocol::wording::{shell_word, some_of};
use smallcode_protocol::{board::Board, graph::Graph, small::Status};
use std::collections::{HashMap, HashSet};

/// How far back completed work is looked for.
const MAX_HISTORY: usize = 200_000;
const MAX_SEARCHES_BY_CONTENT: usize = 20;

/// Completed work that must still be there.
pub struct Claim {
    pub task: String,
    pub fingerprint: String,
    pub commit: String,
}

/// What the ledger and the user say of the branch, before a run.
pub struct Standing {
    pub claims: Vec<Claim>,
    /// HEAD when the last run started.
    pub earlier_head: Option<String>,
    pub assume_merged: bool,
}

/// The branch only marks where HEAD once was. That commit may since have been amended or dropped, and must not come back.
pub(crate) fn is_bare(git: &git2::Repository, head: Oid, tip: Oid, earlier_head: Option<&str>) -> Result<bool> {
    let is_persons = |id: &Oid| git.find_commit(*id).is_ok_and(|commit| trailers(&commit).is_empty());
    Ok(earlier_head == Some(&short(&tip.to_string())) && between(git, Some(head), tip)?.iter().all(is_persons))
}

pub(crate) fn ensure_at(git: &git2::Repository, branch: &str, tip: Oid) -> Result<()> {
    if find_branch(git, branch)? != Some(tip) {
        bail!("{branch} was moved during the run, and the checked work is at {tip}; run `smallcode-orch up` again");
    }
    Ok(())
}

/// Newest first.
pub(crate) fn between(git: &git2::Repository, hidden: Option<Oid>, tip: Oid) -> Result<Vec<Oid>> {
    let mut walk = git.revwalk()?;
    walk.set_sorting(Sort::TOPOLOGICAL)?;
    walk.push(tip)?;
    hidden.map(|hidden| walk.hide(hidden)).transpose()?;
    Ok(walk.collect::<Result<_, _>>()?)
}

pub(crate) fn reaches(git: &git2::Repository, tip: Oid, commit: Oid) -> Result<bool> {
    Ok(tip == commit || git.graph_descendant_of(tip, commit)?)
}

/// Work that reached the branch when the process died before the ledger heard of it.
pub(crate) fn unrecorded(git: &git2::Repository, graph: &Graph, board: &Board) -> Result<Vec<Event>> {
    let known = board.tip.as_ref().filter(|_| board.branch == Some(graph.branch())).and_then(|known| cited(git, known));
    let (branch, head) = (find_branch(git, &graph.branch())?, repository::head(git)?.id());
    // The branch may have been merged and deleted since.
    let Some(tip) = branch.or(known.map(|_| head)) else { return Ok(Vec::new()) };
    let mut events = Vec::new();
    for id in between(git, Some(known.unwrap_or(head)), tip)?.into_iter().rev() {
        for (task, fingerprint) in trailers(&git.find_commit(id)?) {
            let recorded = board.tasks.get(&task).filter(|record| record.fingerprint.as_ref() == Some(&fingerprint));
            if graph.position(&task).is_some_and(|at| graph.tasks[at].fingerprint() == fingerprint)
                && recorded.is_none_or(|record| {
                    record.status != Status::Completed && (branch.is_some() || record.commit.is_none())
                })
            {
                let reason = "it had landed, and its commit's trailers say so".into();
                events.push(Event::Adopted { task, fingerprint, commit: Some(short(&id.to_string())), reason });
            }
        }
    }
    Ok(events)
}

/// Whether the history of `head` holds the work of `tip`: merged, rebased or squashed, whatever was edited afterwards.
pub(crate) fn holds(git: &git2::Repository, head: Oid, tip: Oid) -> Result<bool> {
    let Ok(base) = git.merge_base(head, tip) else { return Ok(false) };
    let changes = repository::changes(git, base, tip)?;
    if changes.is_empty() {
        return Ok(base == tip || base != head);
    }
    let theirs = between(git, Some(tip), head)?;
    let mut named = HashMap::<_, usize>::new();
    for id in &theirs {
        trailers(&git.find_commit(*id)?).into_iter().for_each(|pair| *named.entry(pair).or_default() += 1);
    }
    let mut all_named = true;
    for id in between(git, Some(head), tip)? {
        let commit = git.find_commit(id)?;
        let count = trailers(&commit).pop().and_then(|pair| named.get_mut(&pair)).filter(|count| **count > 0);
        all_named &= count.map(|count| *count -= 1).is_some() || commit.parent_count() > 1;
    }
    if all_named {
        return Ok(true);
    }
    for id in theirs.into_iter().rev() {
        let commit = git.find_commit(id)?;
        let (tree, Ok(parent)) = (commit.tree()?, commit.parent(0).and_then(|parent| parent.tree())) else { continue };
        let touches = changes.iter().any(|change| entry_at(&tree, &change.path) != entry_at(&parent, &change.path));
        if touches && three_way(git, base, id, tip, Renames::Followed)? == Ok(tree.id()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Puts the branch where the run starts. Returns that commit, HEAD, and what the ledger should learn.
pub(crate) fn settle(repository: &Repository, branch: &str, standing: Standing) -> Result<(Oid, Oid, Vec<Event>)> {
    let Standing { claims, earlier_head, assume_merged } = standing;
    let git = &repository.open()?;
    let (head, old) = (repository::head(git)?.id(), find_branch(git, branch)?);
    let mut held = HashSet::new();
    let tip = match old {
        None => head,
        Some(old) if holds(git, head, old)? => {
            held.extend(between(git, Some(head), old)?);
            head
        }
        Some(old) if is_bare(git, head, old, earlier_head.as_deref())? => head,
        Some(old) if reaches(git, old, head)? => old,
        Some(old) => match bring_in(git, branch, old, head)? {
            Ok(merged) => merged,
            Err(_) if assume_merged => head,
            Err(why) => bail!(
                "{why}\n  to merge them yourself: git merge {branch}\n  if HEAD already has the work: --assume-merged\n  to start afresh: git branch -D {branch}"
            ),
        },
    };
    let (mut events, mut lost) = (Vec::new(), Vec::new());
    let mut unseen: Vec<_> =
        unseen(git, tip, claims)?.into_iter().map(|claim| (cited(git, &claim.commit), claim)).collect();
    // A squash holds the newest commit's work, and with it that of all before.
    unseen.sort_by_cached_key(|(id, _)| {
        id.and_then(|id| git.find_commit(id).ok()).map(|commit| -commit.time().seconds())
    });
    let mut searches = 0..MAX_SEARCHES_BY_CONTENT;
    for id in unseen.iter().filter_map(|(id, _)| *id) {
        if !held.contains(&id) && searches.next().is_some() && holds(git, head, id)? {
            held.extend(between(git, Some(head), id)?);
        }
    }
    for (id, Claim { task, fingerprint, .. }) in unseen {
        // The old commit will be collected one day, so the ledger learns where the work is now.
        let (commit, reason) = match id.is_some_and(|id| held.contains(&id)) {
            true => (Some(short(&head.to_string())), "HEAD's history holds its work"),
            false if assume_merged => (None, "--assume-merged says that its work was merged"),
            false => {
                lost.push(task);
                continue;
            }
        };
        events.push(Event::Adopted { task, fingerprint, commit, reason: reason.into() });
    }
    if let Some(first) = lost.first() {
        bail!(
            "the completed work of {} is neither on {branch} nor in HEAD's history\n  to do a task again: --redo {}\n  if it was merged in some other way: --assume-merged",
            some_of(&lost, 10),
            shell_word(first)
        );
    }
    if old != Some(tip) {
        repository.move_branch(git, branch, old, tip)?;
    }
    Ok((tip, head, events))
}

/// The claims that the history of `tip` shows neither by commit nor by trailer.
fn unseen(git: &git2::Repository, tip: Oid, claims: Vec<Claim>) -> Result<Vec<Claim>> {
    let mut by_commit = HashMap::<_, Vec<_>>::new();
    claims.iter().for_each(|claim| by_commit.entry(claim.commit.clone()).or_default().push(claim.task.clone()));
    let mut wanted: HashMap<_, _> = claims.into_iter().map(|claim| (claim.task.clone(), claim)).collect();
    let mut walk = git.revwalk()?;
    walk.push(tip)?;
    for id in walk.take(MAX_HISTORY) {
        if wanted.is_empty() {
            break;
        }
        let id = id?;
        by_commit.remove(&short(&id.to_string())).into_iter().flatten().for_each(|task| drop(wanted.remove(&task)));
        for (task, fingerprint) in trailers(&git.find_commit(id)?) {
            if wanted.get(&task).is_some_and(|claim| claim.fingerprint == fingerprint) {
                wanted.remove(&task);
            }
        }
    }
    let mut unseen: Vec<_> = wanted.into_values().collect();
    unseen.sort_by(|one, other| one.task.cmp(&other.task));
    Ok(unseen)
}

/// The merge commit, or why there can be none.
fn bring_in(git: &git2::Repository, branch: &str, tip: Oid, head: Oid) -> Result<Result<Oid, String>> {
    let Ok(base) = git.merge_base(tip, head) else { return Ok(Err(format!("HEAD and {branch} share no history"))) };
    Ok(match three_way(git, base, tip, head, Renames::Followed)? {
        Ok(tree) => Ok(repository::commit(git, tree, &[tip, head], &format!("Merge HEAD into {branch}\n"))?),
        Err(paths) => Err(format!("HEAD has moved, and conflicts with {branch} in {paths}")),
    })
}
