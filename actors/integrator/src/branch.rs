//! Reconciles the work branch with HEAD and with the ledger before a run.

use crate::merge::{three_way, trailers};
use crate::repository::{self, Repository, cited, entry_at, find_branch};
use anyhow::{Result, anyhow, bail};
use git2::{Oid, Sort};
use smallcode_protocol::event::{Event, short};
use smallcode_protocol::text::{shell_word, some_of};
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
    let Some(tip) = find_branch(git, &graph.branch())? else { return Ok(Vec::new()) };
    let known = board.tip.as_ref().filter(|_| board.branch == Some(graph.branch())).and_then(|known| cited(git, known));
    let mut events = Vec::new();
    for id in between(git, Some(known.unwrap_or(repository::head(git)?.id())), tip)?.into_iter().rev() {
        for (task, fingerprint) in trailers(&git.find_commit(id)?) {
            let recorded = board.tasks.get(&task).filter(|record| record.fingerprint.as_ref() == Some(&fingerprint));
            if graph.position(&task).is_some_and(|at| graph.tasks[at].fingerprint() == fingerprint)
                && recorded.is_none_or(|record| record.status != Status::Completed)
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
        if touches && three_way(git, base, id, tip)? == Ok(tree.id()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Puts the branch where the run starts. Returns that commit, and what the ledger should learn.
pub(crate) fn settle(
    repository: &Repository,
    branch: &str,
    claims: Vec<Claim>,
    assume_merged: bool,
) -> Result<(Oid, Vec<Event>)> {
    let git = &repository.open()?;
    let (head, old) = (repository::head(git)?.id(), find_branch(git, branch)?);
    let mut held = HashSet::new();
    let tip = match old {
        None => head,
        Some(old) if holds(git, head, old)? => {
            held.extend(between(git, Some(head), old)?);
            head
        }
        Some(old) if reaches(git, old, head)? => old,
        Some(old) => bring_in(git, branch, old, head)?,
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
    Ok((tip, events))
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

fn bring_in(git: &git2::Repository, branch: &str, tip: Oid, head: Oid) -> Result<Oid> {
    let advice = format!("merge them yourself (`git merge {branch}`), or start afresh (`git branch -D {branch}`)");
    let base = git.merge_base(tip, head).map_err(|_| anyhow!("HEAD and {branch} share no history; {advice}"))?;
    let tree = three_way(git, base, tip, head)?
        .map_err(|paths| anyhow!("HEAD has moved, and conflicts with {branch} in {paths}; {advice}"))?;

    repository::commit(git, tree, &[tip, head], &format!("Merge HEAD into {branch}\n"))
}
