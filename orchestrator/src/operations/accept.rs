//! Merges a work branch into the checkout, and says what came with it.

use super::changes::Branch;
use super::status::Standing;
use crate::project::Project;
use anyhow::{Result, ensure};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::small::Status;
use smallcode_protocol::wording::{counted, some_of};
use std::{collections::HashMap, fmt};

/// What `accept` did.
pub(crate) struct Accepted {
    branch: String,
    /// `None` when there was nothing to merge.
    tasks: Option<Vec<String>>,
    concerns: Vec<String>,
    other_branches: Vec<String>,
}

/// Why each task's work on the branch should not be taken unread.
pub(crate) fn concerns(project: &Project, standing: &Standing, branch: &Branch) -> Result<Vec<(String, String)>> {
    let git = project.repository.open()?;
    let statuses: HashMap<_, _> = standing.tasks.iter().map(|task| (&task.id, task.status)).collect();
    let is_latest = standing.board.branch.as_ref() == Some(&branch.name);
    let mut concerns = Vec::new();
    for work in &branch.work {
        let record = standing
            .board
            .tasks
            .get(&work.task)
            .filter(|record| record.fingerprint.as_ref() == Some(&work.fingerprint));
        let mut doubts: Vec<_> =
            record.iter().flat_map(|record| &record.doubts).map(|(_, doubt)| doubt.clone()).collect();
        for commit in work.commits.iter().filter(|_| record.is_none()) {
            doubts.extend(git.doubts(*commit)?);
        }
        let state = match statuses.get(&work.task) {
            _ if !is_latest => None,
            None => Some("its task is no longer in the graph"),
            Some(Status::Cancelled) => Some("its task was cancelled after it landed"),
            Some(Status::Blocked) => Some("its task is blocked now"),
            Some(Status::Completed) => None,
            Some(_) => Some("its task has been reopened, and is not done"),
        };
        let words = state.map(String::from).into_iter().chain(doubts.iter().map(ToString::to_string));
        concerns.extend(words.map(|concern| (work.task.clone(), concern)));
    }
    Ok(concerns)
}

/// With `reviewed_tip`, nothing is merged that has landed since.
pub(crate) fn accept(
    project: &Project,
    name: Option<&str>,
    squash: bool,
    reviewed_tip: Option<ShortId>,
) -> Result<Accepted> {
    let standing = Standing::read(project)?;
    let branch = Branch::named(project, &standing.board, name)?;
    let other_branches = branch.others_waiting(project, "accept")?;
    let Some(tip) = branch.tip else {
        return Ok(Accepted { branch: branch.name, tasks: None, concerns: Vec::new(), other_branches });
    };
    let name = &branch.name;
    ensure!(
        reviewed_tip.is_none_or(|reviewed| reviewed == tip.short()),
        "{name} has moved meanwhile; look at it again"
    );
    let git = project.repository.open()?;
    ensure!(
        git.rewritten_head(git.head()?, tip, branch.earlier_head)?.is_none(),
        "{name} holds commits that you have since amended or dropped; run `smallcode-orch up` to put its work on HEAD, and check it there"
    );
    let concerns = concerns(project, &standing, &branch)?
        .into_iter()
        .map(|(task, concern)| format!("{task}: {concern}"))
        .collect();
    project.repository.accept(name, &branch.graph_file, squash)?;
    let tasks = Some(branch.work.into_iter().map(|work| work.task).collect());
    Ok(Accepted { branch: branch.name, tasks, concerns, other_branches })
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
            write!(f, "\nWorth a look, with `smallcode-orch diff TASK`:\n  {}", self.concerns.join("\n  "))?;
        }
        self.other_branches.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}
