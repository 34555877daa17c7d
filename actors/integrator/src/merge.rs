//! Combines a task's work with the branch, in memory, and writes its commit message.

use crate::repository::{self, Change, entry_at, tree_of};
use anyhow::Result;
use git2::{FileMode, Oid, build::TreeUpdateBuilder};
use smallcode_protocol::text::one_line;
use smallcode_protocol::wording::some_of;
use smallcode_protocol::{graph::Task, redact::redact};

const TASK_TRAILER: &str = "Smallcode-Task: ";
const FINGERPRINT_TRAILER: &str = "Smallcode-Fingerprint: ";

/// The tree of `onto`, with the given paths as they are in `from`.
pub(crate) fn overlay(git: &git2::Repository, onto: Oid, from: Oid, changes: &[Change]) -> Result<Oid> {
    let (onto, from) = (tree_of(git, onto)?, tree_of(git, from)?);
    let (mut removals, mut additions) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
    let modes = [FileMode::Blob, FileMode::BlobExecutable, FileMode::Link, FileMode::Commit];
    for Change { path, .. } in changes {
        let file = entry_at(&from, path)
            .and_then(|(id, mode)| Some((id, modes.into_iter().find(|known| i32::from(*known) == mode)?)));
        match file {
            Some((id, mode)) => additions.upsert(path, id, mode),
            None => removals.remove(path),
        };
    }
    let thinned = git.find_tree(removals.create_updated(git, &onto)?)?;
    Ok(additions.create_updated(git, &thinned)?)
}

#[derive(PartialEq)]
pub(crate) enum Renames {
    Followed,
    /// Following one would carry a task's change to a path that its fences never saw.
    Conflict,
}

/// git's own three-way merge, or the paths that conflict.
pub(crate) fn three_way(
    git: &git2::Repository,
    base: Oid,
    ours: Oid,
    theirs: Oid,
    renames: Renames,
) -> Result<Result<Oid, String>> {
    let mut options = git2::MergeOptions::new();
    options.find_renames(renames == Renames::Followed);
    let mut index =
        git.merge_trees(&tree_of(git, base)?, &tree_of(git, ours)?, &tree_of(git, theirs)?, Some(&options))?;
    if !index.has_conflicts() {
        return Ok(Ok(index.write_tree_to(git)?));
    }
    let sides = index.conflicts()?.flatten().filter_map(|conflict| conflict.our.or(conflict.their));
    Ok(Err(some_of(&sides.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect::<Vec<_>>(), 5)))
}

/// The tree of `tip` with the work of `base..work`, or why the two cannot be combined.
/// Unless something will be `checked`, changes to one file are never combined.
pub(crate) fn combine(
    git: &git2::Repository,
    tip: Oid,
    (base, work): (Oid, Oid),
    checked: bool,
) -> Result<Result<Oid, String>> {
    let (changes, then, now) = (repository::changes(git, base, work)?, tree_of(git, base)?, tree_of(git, tip)?);
    let is_file_now = |path| entry_at(&now, path).is_some_and(|(_, mode)| mode != i32::from(FileMode::Tree));
    let contested: Vec<_> = changes
        .iter()
        .filter(|Change { path, .. }| {
            let mut folders = path.ancestors().skip(1);
            entry_at(&then, path) != entry_at(&now, path)
                || folders.any(|folder| is_file_now(folder) && entry_at(&then, folder) != entry_at(&now, folder))
        })
        .map(Change::name)
        .collect();
    Ok(match &contested[..] {
        [] => Ok(overlay(git, tip, work, &changes)?),
        _ if checked => three_way(git, base, tip, work, Renames::Conflict)?
            .map_err(|paths| format!("it conflicts with newer work in {paths}")),
        _ => Err(format!(
            "newer work also changed {}, and no check could vouch for the two together",
            some_of(&contested, 5)
        )),
    })
}

pub(crate) fn message(task: &Task, model: Option<&str>, summary: &str) -> String {
    // On one line and behind a name, a model's words cannot pass for a trailer.
    let said = model.filter(|_| !summary.trim().is_empty());
    let body = said.map(|model| format!("By {}: {}\n\n", one_line(model, 80), one_line(&redact(summary), 600)));
    let (title, fingerprint) = (one_line(&task.title, 200), task.fingerprint());
    format!("{title}\n\n{}{TASK_TRAILER}{}\n{FINGERPRINT_TRAILER}{fingerprint}\n", body.unwrap_or_default(), task.id)
}

/// Each task and fingerprint that a message names. That of a squash holds many, indented.
pub(crate) fn trailers(commit: &git2::Commit) -> Vec<(String, String)> {
    let message = String::from_utf8_lossy(commit.message_bytes());
    let lines: Vec<_> = message.lines().map(str::trim).collect();
    let pair = |pair: &[&str]| {
        Some((pair[0].strip_prefix(TASK_TRAILER)?.to_owned(), pair[1].strip_prefix(FINGERPRINT_TRAILER)?.to_owned()))
    };
    lines.windows(2).filter_map(pair).collect()
}
