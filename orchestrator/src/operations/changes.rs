//! What a branch holds that HEAD lacks, and what each task has changed.

use crate::project::Project;
use anyhow::{Context, Result, ensure};
use smallcode_git::TaskWork;
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::event::Event;
use smallcode_protocol::small::{Status, entry::read_events};
use smallcode_protocol::{commit::CommitId, layout::if_found};
use smallcode_protocol::{doubt, wording::shell_word};
use std::collections::BTreeMap;

/// A work branch, beside HEAD.
#[derive(Clone, Default)]
pub(crate) struct Branch {
    pub(crate) name: String,
    pub(crate) graph_file: String,
    /// HEAD when its last run started.
    pub(crate) earlier_head: Option<ShortId>,
    /// HEAD when each of its runs started. Known only of a branch from [`all`](Self::all).
    pub(crate) heads: Vec<ShortId>,
    /// `None` when it has nothing that HEAD lacks.
    pub(crate) tip: Option<CommitId>,
    /// Without what has been rejected.
    pub(crate) work: Vec<TaskWork>,
}

/// The diffs that a task may have.
pub(crate) struct TaskDiffs {
    pub(crate) landed: Option<String>,
    pub(crate) held: Option<String>,
    /// The best of its work since then, which has not passed.
    pub(crate) failed: Option<String>,
    /// Whether `clean --logs` may have taken that.
    pub(crate) is_cleaned: bool,
}

impl Branch {
    fn read(
        project: &Project,
        name: String,
        graph_file: String,
        earlier_head: Option<ShortId>,
    ) -> Result<Self> {
        let tip = project.repository.unaccepted(&name, earlier_head)?;
        let git = project.repository.open()?;
        let mut work = tip
            .map(|tip| git.work_between(git.head()?, tip))
            .transpose()?
            .unwrap_or_default();
        work.retain(|work| !work.commits.is_empty());
        Ok(Self {
            name,
            graph_file,
            earlier_head,
            heads: Vec::new(),
            tip,
            work,
        })
    }

    /// That of the latest run.
    pub(crate) fn latest(project: &Project, board: &Board) -> Result<Self> {
        let name = board
            .branch
            .clone()
            .context("nothing has run in this repository yet; start with `smallcode-orch up`")?;
        Self::read(
            project,
            name,
            board.graph.clone().unwrap_or_default(),
            board.head,
        )
    }

    /// An empty one before the first run.
    pub(crate) fn latest_or_empty(project: &Project, board: &Board) -> Result<Self> {
        match board.branch {
            Some(_) => Self::latest(project, board),
            None => Ok(Self::default()),
        }
    }

    /// Every branch that a run has used.
    pub(crate) fn all(project: &Project) -> Result<Vec<Self>> {
        let mut runs = BTreeMap::<_, (String, Vec<_>)>::new();
        read_events(&project.layout, &mut |stamped| {
            if let Event::RunStarted {
                branch,
                graph,
                head,
                ..
            } = stamped.event
            {
                let (graph_file, heads) = runs.entry(branch).or_default();
                *graph_file = graph;
                heads.push(head);
            }
        })?;
        let read = |(name, (graph_file, heads)): (_, (_, Vec<_>))| {
            let branch = Self::read(project, name, graph_file, heads.last().copied())?;
            Ok(Self { heads, ..branch })
        };
        runs.into_iter().map(read).collect()
    }

    /// With or without its `smallcode/`. Without a name, the latest.
    pub(crate) fn named(project: &Project, board: &Board, name: Option<&str>) -> Result<Self> {
        let Some(name) = name.or(board.branch.as_deref()) else {
            return Self::latest(project, board);
        };
        let (fitting, others): (Vec<_>, Vec<_>) =
            Self::all(project)?.into_iter().partition(|branch| {
                [name, &format!("smallcode/{name}")].contains(&branch.name.as_str())
            });
        let others: Vec<_> = others.into_iter().map(|branch| branch.name).collect();
        ensure!(
            !fitting.is_empty(),
            "no run has used a branch `{name}`; there are {}",
            others.join(", ")
        );
        Ok(fitting.into_iter().next().unwrap_or_default())
    }

    /// A line for each other branch whose work still waits, with the command for it.
    pub(crate) fn others_waiting(&self, project: &Project, command: &str) -> Result<Vec<String>> {
        let waiting = Self::all(project)?
            .into_iter()
            .filter(|other| other.name != self.name && other.tip.is_some());
        let line = |Self {
                        name, graph_file, ..
                    }| {
            format!(
                "{name}, from {graph_file}, has work that HEAD lacks: smallcode-orch {command} --branch {name}"
            )
        };
        Ok(waiting.map(line).collect())
    }

    pub(crate) fn commits_of(&self, task: &str) -> &[CommitId] {
        self.work
            .iter()
            .find(|work| work.task == task)
            .map_or(&[], |work| &work.commits)
    }

    /// All that `accept` would bring in.
    pub(crate) fn diff(&self, project: &Project) -> Result<Option<String>> {
        self.tip
            .map(|tip| project.repository.diff_to(tip))
            .transpose()
    }
}

/// Two commits that differ by all of these, and by nothing that landed between them if that can be left out.
pub(crate) fn net_change(
    git: &smallcode_git::Database,
    commits: &[CommitId],
) -> Result<(CommitId, CommitId)> {
    let (first, later) = commits.split_first().context("it has no commit")?;
    let mut top = *first;
    for commit in later {
        top = git.replayed(*commit, top)?.unwrap_or(*commit);
    }
    Ok((git.parents(*first)?.first().copied().unwrap_or(*first), top))
}

/// `commits` are the task's on the branch. Without any, its latest stands for it, wherever that is now.
pub(crate) fn diffs_of(
    project: &Project,
    task: &str,
    record: &Record,
    commits: &[CommitId],
) -> Result<TaskDiffs> {
    let latest = record
        .landed
        .as_ref()
        .map_or(record.commit, |landed| landed.commit);
    let mut cited: Vec<_> = commits.iter().map(|commit| commit.short()).collect();
    cited.extend(latest.filter(|_| commits.is_empty()));
    let landed = cited
        .iter()
        .filter_map(|commit| project.repository.diff_of(*commit).transpose())
        .collect::<Result<String>>()?;
    let landed = match commits {
        [_, _, ..] => {
            let git = project.repository.open()?;
            let (from, to) = net_change(&git, commits)?;
            git.diff(from, to)?
        }
        _ => landed,
    };
    let held = record
        .held_commit()
        .map(|commit| project.repository.diff_of(commit))
        .transpose()?
        .flatten();
    let has_failed = record.has_failed && record.status != Status::Completed && held.is_none();
    let saved = record
        .saved
        .as_ref()
        .filter(|_| has_failed)
        .map(|saved| project.repository.diff_of(saved.commit));
    let failed = match saved.transpose()?.flatten() {
        None if has_failed => if_found(std::fs::read_to_string(project.layout.best_diff(task)))?,
        saved => saved,
    };
    let sent_back = record
        .sent_back_held
        .map(|commit| project.repository.diff_of(commit));
    let failed = failed.or(sent_back.transpose()?.flatten());
    let is_cleaned = has_failed && !project.layout.logs(task).exists();
    Ok(TaskDiffs {
        landed: Some(landed).filter(|diff| !diff.is_empty()),
        held,
        failed,
        is_cleaned,
    })
}

/// One diff, and what must be said of it.
pub(crate) fn diff_of_task(
    project: &Project,
    task: &str,
) -> Result<(Option<String>, Option<String>)> {
    let status = project.task(task)?.status;
    let board = project.board()?;
    let record = board.record(task);
    let branch = Branch::latest_or_empty(project, &board)?;
    let chores = board.chores();
    let items = branch
        .work
        .iter()
        .filter(|work| chores.get(&work.task) == Some(&task));
    let commits: Vec<_> = branch
        .commits_of(task)
        .iter()
        .chain(items.flat_map(|work| &work.commits))
        .copied()
        .collect();
    let TaskDiffs {
        landed,
        held,
        failed,
        is_cleaned,
    } = diffs_of(project, task, record, &commits)?;
    if let Some((diff, work)) = held.zip(record.held.as_ref()) {
        let doubts = doubt::listed(&work.doubts);
        let keep = format!("smallcode-orch keep {}", shell_word(task));
        return Ok((
            Some(diff),
            Some(format!(
                "This work of {task} is held: {doubts}. To land it: {keep}"
            )),
        ));
    }
    let is = format!("{task} is {}.", status.name());
    Ok(match (landed, failed) {
        (Some(_), Some(failed)) => (
            Some(failed),
            Some(format!(
                "{is} Its earlier work has landed. This is its best change since, which has not passed."
            )),
        ),
        (None, Some(failed)) => (
            Some(failed),
            Some(format!(
                "{is} This is its best change, which has not passed."
            )),
        ),
        (Some(landed), None) => (
            Some(landed),
            (status != Status::Completed)
                .then(|| format!("{is} This part of its work has landed.")),
        ),
        (None, None) if is_cleaned => (
            None,
            Some(format!(
                "{is} Its logs are gone, and with them any change that it made."
            )),
        ),
        (None, None) => (None, Some(format!("{task} has no change to show."))),
    })
}
