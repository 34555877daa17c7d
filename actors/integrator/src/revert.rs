//! Takes a task's work off the branch, and finds what leans on it.

use crate::gate::{Breakage, CheckedCommit, try_revert};
use crate::resources::Resources;
use anyhow::{Result, bail, ensure};
use smallcode_checks::CheckBatch;
use smallcode_git::{Change, Database, Merged, Renames, TaskTrailers, TaskWork};
use smallcode_protocol::wording::{shell_word, some_of};
use smallcode_protocol::{
    board::Board, commit::CommitId, graph::Graph, small::Status, text::one_line,
};
use std::collections::HashMap;

/// A person's wish to have a task's work taken off the branch.
#[derive(Clone)]
pub struct Reject {
    pub task: String,
    pub why: String,
    /// Whether what leans on the work goes too.
    pub cascades: bool,
}

/// A task whose work goes.
#[derive(Clone)]
pub(crate) struct Taken {
    pub(crate) task: String,
    pub(crate) fingerprint: String,
    pub(crate) reason: String,
}

/// A revert that has passed the gate.
pub(crate) struct Revert {
    /// The rejected task comes first.
    pub(crate) taken: Vec<Taken>,
    pub(crate) top: CheckedCommit,
}

/// Completed tasks that cannot stay without the work, and how that shows.
struct Leaning(Vec<String>, &'static str);

/// A rejection under way.
struct Search<'a> {
    resources: &'a Resources,
    board: Board,
    tip: CommitId,
    work: Vec<TaskWork>,
    taken: Vec<Taken>,
}

pub(crate) async fn revert(
    resources: &Resources,
    checker: &mut CheckBatch,
    tip: CommitId,
    wish: &Reject,
) -> Result<Revert> {
    let Reject {
        task,
        why,
        cascades,
    } = wish;
    let board = resources.ledger.snapshot().await?.board;
    let work = resources
        .git(move |git| git.work_between(git.head()?, tip))
        .await?;
    let mut search = Search {
        resources,
        board,
        tip,
        work,
        taken: Vec::new(),
    };
    search.take(
        task,
        if why.is_empty() {
            "a person rejected it".into()
        } else {
            one_line(why, 400)
        },
    )?;
    loop {
        let Leaning(tasks, sign) = match search.try_taken(checker).await? {
            Ok(top) => {
                return Ok(Revert {
                    taken: search.taken,
                    top,
                });
            }
            Err(leaning) => leaning,
        };
        ensure!(
            cascades,
            "other work leans on {task}, and {sign}: {}\n  to take that off too: smallcode-orch reject --cascade {}",
            some_of(&tasks, 10),
            shell_word(task)
        );
        for leaner in tasks {
            search.take(&leaner, format!("it leaned on {task}, which was rejected"))?;
        }
    }
}

impl Search<'_> {
    fn is_taken(&self, task: &str) -> bool {
        self.taken.iter().any(|taken| taken.task == task)
    }

    fn take(&mut self, task: &str, reason: String) -> Result<()> {
        let record = self.board.tasks.get(task);
        let work = self
            .work
            .iter()
            .find(|work| work.task == task && !work.commits.is_empty());
        if work.is_none() && record.is_none_or(|record| record.held.is_none()) {
            let status = self.board.status(task);
            ensure!(
                status != Status::Cancelled,
                "{task} has been rejected already"
            );
            ensure!(
                status == Status::Completed,
                "{task} has no work on the branch; to leave it out, give it `status: cancelled`"
            );
            if let Some(commit) = record.and_then(|record| record.commit.as_ref()) {
                bail!(
                    "the work of {task} is not on {} alone; if it is accepted, undo it with `git revert {commit:.10}`, and if it is another graph's, run that graph first",
                    self.resources.branch()
                );
            }
        }
        let fingerprint = record
            .and_then(|record| record.fingerprint.clone())
            .or(work.map(|work| work.fingerprint.clone()));
        if !self.is_taken(task) {
            self.taken.push(Taken {
                task: task.into(),
                fingerprint: fingerprint.unwrap_or_default(),
                reason,
            });
        }
        Ok(())
    }

    /// The cheap signs are looked for first.
    async fn try_taken(&self, checker: &mut CheckBatch) -> Result<Result<CheckedCommit, Leaning>> {
        let graph = self.resources.steering.graph();
        let stays = |id: &str| self.board.status(id) == Status::Completed && !self.is_taken(id);
        let staying = graph
            .tasks
            .iter()
            .filter(|task| task.status != Status::Cancelled && stays(&task.id));
        let staying: Vec<_> = staying
            .filter(|task| graph.chore(&task.id).is_none())
            .cloned()
            .collect();
        let needing = staying
            .iter()
            .filter(|task| task.dependencies.iter().any(|need| self.is_taken(need)));
        let needing: Vec<_> = needing.map(|task| task.id.clone()).collect();
        if !needing.is_empty() {
            return Ok(Err(Leaning(needing, "names it under `needs`")));
        }
        let (going, others): (Vec<_>, Vec<_>) = self
            .work
            .iter()
            .cloned()
            .partition(|work| self.is_taken(&work.task));
        let tip = self.tip;
        let message = self.message(&graph);
        let repository = self.resources.repository.clone();
        let reverting = self
            .resources
            .git(move |git| match undo(git, tip, &going, &others)? {
                Ok(undone) if undone != tip => repository
                    .commit(git, git.tree_id(undone)?, &[tip], &message)
                    .map(Ok),
                other => Ok(other),
            });
        let top = match reverting.await? {
            Ok(top) => top,
            Err(leaning) => return Ok(Err(leaning)),
        };
        match try_revert(self.resources, checker, (tip, top), &staying).await? {
            Ok(top) => Ok(Ok(top)),
            Err(Breakage::Tasks(tasks)) => Ok(Err(Leaning(tasks, "fails its check without it"))),
            Err(Breakage::GraphCheck(refusal)) => bail!(
                "the graph's `check` fails without this work, so it stays; `revise` it, or first reject what uses it\n{}",
                refusal.check.ran.report(1500)
            ),
        }
    }

    fn message(&self, graph: &Graph) -> String {
        let Taken { task, reason, .. } = &self.taken[0];
        let title = graph
            .position(task)
            .map_or(task, |at| &graph.tasks[at].title);
        let trailers = self
            .taken
            .iter()
            .map(|taken| TaskTrailers::new(&taken.task, &taken.fingerprint).rejection());
        format!(
            "Revert \"{}\"\n\nRejected: {reason}\n\n{}",
            one_line(title, 200),
            trailers.collect::<String>()
        )
    }
}

/// A commit with the files of `tip`, less the work that is `going`.
fn undo(
    git: &Database,
    tip: CommitId,
    going: &[TaskWork],
    others: &[TaskWork],
) -> Result<Result<CommitId, Leaning>> {
    let ages: HashMap<_, _> = git
        .between(Some(git.head()?), tip)?
        .into_iter()
        .zip(0..)
        .collect();
    let mut commits: Vec<_> = going.iter().flat_map(|work| work.commits.clone()).collect();
    commits.sort_by_key(|commit| ages.get(commit));
    let mut top = tip;
    for commit in commits {
        let Some(&parent) = git.parents(commit)?.first() else {
            continue;
        };
        let paths = match git.three_way(commit, top, parent, Renames::Followed)? {
            Merged::Clean(tree) => {
                top = git.commit(tree, &[top], "A revert in progress\n")?;
                continue;
            }
            Merged::Conflict(paths) => paths,
        };
        // The nearest one may be all that is in the way.
        let later = others
            .iter()
            .flat_map(|work| work.commits.iter().map(move |later| (later, &work.task)));
        let mut later: Vec<_> = later
            .filter(|(later, _)| ages.get(later) < ages.get(&commit))
            .collect();
        later.sort_by_key(|(later, _)| std::cmp::Reverse(ages.get(later)));
        for (&later, task) in later {
            let before = git.parents(later)?.first().copied().unwrap_or(later);
            let touches = git
                .changes(before, later)?
                .iter()
                .map(Change::name)
                .any(|path| paths.contains(&path));
            if touches
                && matches!(
                    git.three_way(commit, later, parent, Renames::Followed)?,
                    Merged::Conflict(_)
                )
            {
                return Ok(Err(Leaning(vec![task.clone()], "changed the same lines")));
            }
        }
        bail!(
            "later commits that are no task's changed the same lines of {}; `revise` the task, or revert it yourself",
            some_of(&paths, 5)
        );
    }
    Ok(Ok(top))
}
