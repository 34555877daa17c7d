//! Puts candidates on top of the branch in memory, one commit for each.

use anyhow::Result;
use smallcode_git::{Change, Combined, Database, Merged, Renames, Repository, TaskTrailers};
use smallcode_protocol::mending::count_rules;
use smallcode_protocol::{attempt::Work, commit::CommitId, graph::Task};
use smallcode_protocol::{redact::redact, text::one_line, wording::some_of};
use std::collections::HashSet;
use std::sync::Arc;
use tracing::Span;

const RULES_IN_SUBJECT: usize = 3;

/// Work that passed alone, and asks to land.
pub struct Candidate {
    pub task: Arc<Task>,
    pub attempt: u32,
    pub model: Option<String>,
    pub work: Work,
    /// How many tasks had landed when its first attempt began.
    pub since: usize,
    /// The checks of other tasks that it has broken before.
    pub also_verify: Vec<Vec<String>>,
    /// It was held, and may land now whatever its doubts.
    pub is_kept: bool,
    pub span: Span,
}

impl Candidate {
    /// Whether it stays beside the branch if it passes the gate.
    pub(crate) fn is_held(&self) -> bool {
        !self.is_kept && self.task.holds(&self.work.doubts)
    }
}

/// What became of one candidate when its batch was stacked on the tip.
pub(crate) enum Stacked {
    /// No commit when it changes nothing.
    On {
        commit: Option<CommitId>,
        files: Vec<String>,
    },
    Lost(String),
}

/// Returns what became of each, and the top commit. `others_check` says, from a candidate's `since`, whether anything
/// but its own commands will run on the result.
pub(crate) fn stack(
    repository: &Repository,
    git: &Database,
    tip: CommitId,
    batch: &[Arc<Candidate>],
    others_check: impl Fn(usize) -> bool,
) -> Result<(Vec<Stacked>, CommitId)> {
    let mut stacked = Vec::new();
    let mut top = tip;
    for one in batch {
        let is_checked =
            !one.task.checks().is_empty() || !one.also_verify.is_empty() || others_check(one.since);
        let result = put_on(repository, git, top, one, is_checked)?;
        if let Stacked::On {
            commit: Some(commit),
            ..
        } = result
        {
            top = commit;
        }
        stacked.push(result);
    }
    Ok((stacked, top))
}

/// Unless the result `is_checked`, changes to one file are never combined.
fn put_on(
    repository: &Repository,
    git: &Database,
    top: CommitId,
    one: &Candidate,
    is_checked: bool,
) -> Result<Stacked> {
    let state = &one.work.carried;
    let base = state.base;
    let work = state.commit.unwrap_or(base);
    let tree = match git.combine(top, base, work)? {
        Combined::Clean(tree) => tree,
        Combined::Contested(paths) if !is_checked => {
            let paths = some_of(&paths, 5);
            return Ok(Stacked::Lost(format!(
                "newer work also changed {paths}, and no check could vouch for the two together"
            )));
        }
        Combined::Contested(_) => match git.three_way(base, top, work, Renames::Conflict)? {
            Merged::Clean(tree) => tree,
            Merged::Conflict(paths) => {
                return Ok(Stacked::Lost(format!(
                    "it conflicts with newer work in {}",
                    some_of(&paths, 5)
                )));
            }
        },
    };
    if tree == git.tree_id(top)? {
        return Ok(Stacked::On {
            commit: None,
            files: Vec::new(),
        });
    }
    let commit = repository.commit(git, tree, &[top], &message(one))?;
    let files = git.changes(top, commit)?.iter().map(Change::name).collect();
    Ok(Stacked::On {
        commit: Some(commit),
        files,
    })
}

/// A file's fixes may land in several commits, which their rules tell apart.
fn subject(task: &Task, work: &Work) -> String {
    let title = one_line(&task.title, 200);
    let fixes = work.mending.iter().flat_map(|mending| &mending.fixes);
    let counts = count_rules(fixes.map(|fixes| (&*fixes.rule, fixes.count)));
    let rules: Vec<_> = counts.iter().map(|one| one_line(&one.rule, 40)).collect();
    if rules.is_empty() {
        title
    } else {
        format!("{title} ({})", some_of(&rules, RULES_IN_SUBJECT))
    }
}

fn message(
    Candidate {
        task, model, work, ..
    }: &Candidate,
) -> String {
    // On one line and behind a name, a model's words cannot pass for a trailer.
    let author = model.as_ref().filter(|_| !work.summary.trim().is_empty());
    let summary = one_line(&redact(&work.summary), 600);
    let body = match author {
        _ if work.mending.is_some() || work.covering.is_some() => Some(format!("{summary}\n\n")),
        author => author.map(|model| format!("By {}: {summary}\n\n", one_line(model, 80))),
    };
    let trailers = TaskTrailers::new(&task.id, &task.fingerprint());
    let evidence: String = work
        .doubts
        .iter()
        .map(|doubt| format!("In doubt, as {doubt}\n\n"))
        .collect();
    let mut kinds: Vec<_> = work.doubts.iter().map(|doubt| doubt.kind.name()).collect();
    let mut seen = HashSet::new();
    kinds.retain(|kind| seen.insert(*kind));
    let doubts: String = kinds
        .iter()
        .map(|kind| format!("Smallcode-Doubt: {kind}\n"))
        .collect();
    format!(
        "{}\n\n{}{evidence}{trailers}{doubts}",
        subject(task, work),
        body.unwrap_or_default()
    )
}
