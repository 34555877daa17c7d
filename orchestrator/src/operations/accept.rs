//! Merges a work branch into the checkout, if it holds only what was shown and the result passes its checks.

use super::changes::Branch;
use super::offline::{recalled_graph, workspaces};
use super::status::Standing;
use crate::project::Project;
use anyhow::{Context, Result, bail, ensure};
use smallcode_checks::CheckBatch;
use smallcode_git::Merge;
use smallcode_integrator::failure_of_merge;
use smallcode_ledger::Lock;
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::{counted, shell_word, some_of};
use smallcode_protocol::{commit::CommitId, graph::Graph, text::one_line};
use std::sync::Arc;
use std::{collections::HashMap, fmt};
use tokio::task::block_in_place;

/// What `accept` did.
pub(crate) struct Accepted {
    branch: String,
    /// `None` when there was nothing to merge.
    tasks: Option<Vec<String>>,
    concerns: Vec<String>,
    other_branches: Vec<String>,
}

/// Why each task's work on the branch should not be taken unread.
pub(crate) fn concerns(
    project: &Project,
    standing: &Standing,
    branch: &Branch,
) -> Result<Vec<(String, String)>> {
    let git = project.repository.open()?;
    let statuses: HashMap<_, _> = standing
        .tasks
        .iter()
        .map(|task| (&task.id, task.status))
        .collect();
    let is_latest = standing.board.branch.as_ref() == Some(&branch.name);
    let mut concerns = Vec::new();
    for work in &branch.work {
        let record = standing
            .board
            .tasks
            .get(&work.task)
            .filter(|record| record.fingerprint.as_ref() == Some(&work.fingerprint));
        let mut doubts: Vec<_> = record
            .iter()
            .flat_map(|record| &record.doubts)
            .map(|(_, doubt)| doubt.clone())
            .collect();
        for commit in work.commits.iter().filter(|_| record.is_none()) {
            doubts.extend(git.doubts(*commit)?);
        }
        let state = match statuses.get(&work.task) {
            _ if !is_latest => None,
            None => Some("its task is no longer in the graph"),
            Some(Status::Cancelled) => Some("its task was cancelled after it landed"),
            // A file of a chore lands piece by piece, and what is left says nothing against those.
            _ if record.is_some_and(|record| {
                (record.diagnostics().is_some() || record.covering.is_some())
                    && !record.is_sent_back
            }) =>
            {
                None
            }
            Some(Status::Blocked) => Some("its task is blocked now"),
            Some(Status::Completed) => None,
            Some(_) => Some("its task has been reopened, and is not done"),
        };
        let words = state
            .map(String::from)
            .into_iter()
            .chain(doubts.iter().map(ToString::to_string));
        concerns.extend(words.map(|concern| (work.task.clone(), concern)));
    }
    Ok(concerns)
}

/// With `reviewed_tip`, nothing is merged that has landed since.
pub(crate) async fn accept(
    project: &Project,
    name: Option<&str>,
    squash: bool,
    reviewed_tip: Option<ShortId>,
) -> Result<Accepted> {
    let _lock = block_in_place(|| Lock::acquire(&project.layout))
        .context("nothing can be accepted while the branch may move")?;
    let standing = Standing::read(project)?;
    let branch = Branch::named(project, &standing.board, name)?;
    let other_branches = branch.others_waiting(project, "accept")?;
    let Some(tip) = branch.tip else {
        return Ok(Accepted {
            branch: branch.name,
            tasks: None,
            concerns: Vec::new(),
            other_branches,
        });
    };
    let name = &branch.name;
    ensure!(
        reviewed_tip.is_none_or(|reviewed| reviewed == tip.short()),
        "{name} has moved meanwhile; look at it again"
    );
    ensure_built_on_head(project, &branch, tip)?;
    let graph = Arc::new(recalled_graph(project, &branch.graph_file)?.0);
    ensure_wanted(&standing, &graph, &branch)?;

    let repository = &project.repository;
    let mut merge =
        block_in_place(|| repository.prepare_merge(name, tip, &branch.graph_file, squash))?;
    ensure_green(project, &standing, &graph, &branch, &merge).await?;
    block_in_place(|| repository.run_commit_hooks(&mut merge))?;
    let concerns = concerns(project, &standing, &branch)?;
    block_in_place(|| repository.take_over(&merge))?;

    let concerns = concerns
        .into_iter()
        .map(|(task, concern)| format!("{task}: {concern}"))
        .collect();
    let tasks = Some(branch.work.into_iter().map(|work| work.task).collect());
    Ok(Accepted {
        branch: branch.name,
        tasks,
        concerns,
        other_branches,
    })
}

/// The branch holds each HEAD that it was run on, and must bring none along.
fn ensure_built_on_head(project: &Project, branch: &Branch, tip: CommitId) -> Result<()> {
    let name = &branch.name;
    let git = project.repository.open()?;
    let head = git.head()?;
    ensure!(
        git.rewritten_head(head, tip, branch.earlier_head)?
            .is_none(),
        "{name} holds commits that you have since amended or dropped; run `smallcode-orch up` to put its work on HEAD, and check it there"
    );
    for earlier in branch
        .heads
        .iter()
        .filter_map(|earlier| git.cited(*earlier))
    {
        ensure!(
            !git.reaches(tip, earlier)? || git.holds(head, earlier)?,
            "{name} was run on another branch, and would bring its commits into {}, such as {earlier:.7} ({}); switch to that branch and accept there, or merge that branch first",
            git.head_name(),
            one_line(&git.subject(earlier)?, 60)
        );
    }
    Ok(())
}

fn ensure_wanted(standing: &Standing, graph: &Graph, branch: &Branch) -> Result<()> {
    for task in branch.work.iter().map(|work| &work.task) {
        let reject = format!("smallcode-orch reject {}", shell_word(task));
        ensure!(
            !standing.record(task).is_sent_back,
            "the work of {task} was sent back, and no revision has landed; run `smallcode-orch up`, or take it off: {reject}"
        );
        let is_planned_so = standing
            .tasks
            .iter()
            .any(|planned| planned.id == *task && planned.status == Status::Cancelled);
        let is_cancelled = match graph.position(task) {
            Some(at) => graph.tasks[at].status == Status::Cancelled,
            None => is_planned_so && standing.board.branch.as_ref() == Some(&branch.name),
        };
        ensure!(
            !is_cancelled,
            "{task} is cancelled, and its work is still on {}; take it off: {reject}",
            branch.name
        );
    }
    Ok(())
}

async fn ensure_green(
    project: &Project,
    standing: &Standing,
    graph: &Arc<Graph>,
    branch: &Branch,
    merge: &Merge,
) -> Result<()> {
    let is_audited = {
        let git = project.repository.open()?;
        let audited = standing
            .board
            .audited_tip
            .and_then(|audited| git.cited(audited));
        audited.map(|audited| git.tree_id(audited)).transpose()? == Some(git.tree_id(merge.result)?)
    };
    let tasks = branch.work.iter().filter_map(|work| {
        let task = &graph.tasks[graph.position(&work.task)?];
        let has_passed = is_audited && standing.board.status(&task.id) == Status::Completed;
        (task.fingerprint() == work.fingerprint && task.is_rechecked() && !has_passed)
            .then(|| task.clone())
    });
    let tasks: Vec<_> = tasks.collect();
    if tasks.is_empty() && graph.check.is_empty() {
        return Ok(());
    }
    let mut checker = CheckBatch::new(workspaces(project, graph, &branch.graph_file, drop)?);
    match failure_of_merge(&mut checker, graph, &tasks, (merge.head, merge.result)).await? {
        Some(ran) => bail!(
            "a check fails on {} merged with your checkout, so nothing was merged: {}\n  `smallcode-orch up` shows which task breaks; `revise` or `reject` it",
            branch.name,
            ran.report(1500)
        ),
        None => Ok(()),
    }
}

impl fmt::Display for Accepted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let branch = &self.branch;
        match self.tasks.as_deref() {
            None => write!(f, "{branch} has nothing that HEAD lacks.")?,
            Some([]) => write!(f, "Merged {branch} into your checkout.")?,
            Some(tasks) => write!(
                f,
                "Merged {branch} into your checkout, with the work of {}: {}.",
                counted(tasks.len(), "task"),
                some_of(tasks, 40)
            )?,
        }
        if !self.concerns.is_empty() {
            write!(
                f,
                "\nWorth a look, with `smallcode-orch diff TASK`:\n  {}",
                self.concerns.join("\n  ")
            )?;
        }
        self.other_branches
            .iter()
            .try_for_each(|line| write!(f, "\n{line}"))
    }
}
