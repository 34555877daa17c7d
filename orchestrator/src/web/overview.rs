//! A row for each task, kept so that a page can be sent only those that have changed.

use super::report::ReportData;
use crate::operations::{
    accept::concerns, answers::apply_waiting, changes::Branch, status::Standing,
};
use crate::project::{PlannedTask, Project};
use crate::review::{Group, Piece, grouped, pieces_of};
use crate::views::summary::note_on;
use anyhow::Result;
use serde_json::{Value, json};
use smallcode_ledger::Lock;
use smallcode_protocol::small::Status;
use std::collections::{HashMap, HashSet};

/// The page's view of the project, as of its latest refresh.
#[derive(Default)]
pub(super) struct Overview {
    /// Rises with each refresh.
    pub(super) version: u64,
    pub(super) branch: Branch,
    pub(super) tasks: HashMap<String, PlannedTask>,
    head: Value,
    /// Each with the version in which it last changed.
    order: (u64, Vec<String>),
    rows: HashMap<String, (u64, Value)>,
    /// Each task's, with what they were made from.
    pieces: HashMap<String, (String, Vec<Piece>)>,
    groups: (u64, Value),
}

impl Overview {
    pub(super) fn ids(&self) -> &[String] {
        &self.order.1
    }

    pub(super) fn refresh(&mut self, project: &Project, report: &ReportData) -> Result<()> {
        let standing = standing(project, report)?;
        self.branch = Branch::latest_or_empty(project, &standing.board)?;
        let mut worries = HashMap::<_, Vec<_>>::new();
        for (task, concern) in concerns(project, &standing, &self.branch)? {
            worries.entry(task).or_default().push(concern);
        }
        let planned: HashSet<_> = standing.tasks.iter().map(|task| &task.id).collect();
        let gone = self
            .branch
            .work
            .iter()
            .filter(|work| !planned.contains(&work.task));
        let gone = gone.map(|work| PlannedTask::unplanned(&work.task, Status::Cancelled));
        let tasks: Vec<_> = standing.tasks.iter().cloned().chain(gone).collect();
        let on_branch: HashSet<_> = self.branch.work.iter().map(|work| &work.task).collect();
        self.version += 1;
        let git = project.repository.open()?;
        for task in &tasks {
            let (record, commits) = (standing.record(&task.id), self.branch.commits_of(&task.id));
            let made_from = format!(
                "{commits:?} {:?} {:?} {:?}",
                record.held_commit(),
                record.commit,
                task.status
            );
            if self
                .pieces
                .get(&task.id)
                .is_none_or(|(known, _)| *known != made_from)
            {
                let pieces = pieces_of(&git, task, standing.chore_of(&task.id), record, commits)?;
                self.pieces
                    .insert(task.id.clone(), (made_from.clone(), pieces));
            }
            let mut row = row(task, &standing, report);
            row["on_branch"] = on_branch.contains(&task.id).into();
            row["work"] = smallcode_protocol::naming::digest(made_from)[..8].into();
            row["concerns"] = worries.remove(&task.id).unwrap_or_default().into();
            if self.rows.get(&task.id).is_none_or(|(_, old)| *old != row) {
                self.rows.insert(task.id.clone(), (self.version, row));
            }
        }
        let pieces = tasks
            .iter()
            .filter_map(|task| self.pieces.get(&task.id))
            .flat_map(|(_, pieces)| pieces);
        let groups: Value = grouped(pieces).iter().map(group_row).collect();
        if groups != self.groups.1 {
            self.groups = (self.version, groups);
        }
        let order: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
        if order != self.order.1 {
            self.order = (self.version, order);
        }
        self.tasks = tasks
            .into_iter()
            .map(|task| (task.id.clone(), task))
            .collect();
        let servers = report.servers.iter().map(
            |((model, server), tally)| json!({"model": model, "server": server, "tally": tally}),
        );
        self.head = json!({
            "branch": standing.board.branch,
            "graph": standing.board.graph,
            "running": standing.is_running,
            "tip": self.branch.tip.map(|tip| tip.short()),
            "models": standing.board.models,
            "servers": servers.collect::<Vec<_>>(),
            "machines": Vec::from_iter(&report.machines),
            "into": git.head_name(),
            "flags": super::RunNotes::read(&project.layout)?,
        });
        Ok(())
    }

    /// What has changed after this version, and the calls after the one of this number.
    pub(super) fn since(&self, version: u64, report: &ReportData, call: u64) -> Value {
        let mut overview = json!(report.run);
        for (name, value) in self.head.as_object().into_iter().flatten() {
            overview[name] = value.clone();
        }
        let rows = self
            .ids()
            .iter()
            .filter_map(|id| self.rows.get(id))
            .filter(|(changed, _)| *changed > version);
        overview["version"] = self.version.into();
        overview["order"] = json!((self.order.0 > version).then_some(self.ids()));
        overview["groups"] = json!((self.groups.0 > version).then_some(&self.groups.1));
        let with_pieces = |(_, row): &(u64, Value)| {
            let mut row = row.clone();
            row["pieces"] = json!(
                row["id"]
                    .as_str()
                    .and_then(|id| self.pieces.get(id))
                    .map(|(_, pieces)| pieces)
            );
            row
        };
        overview["tasks"] = rows.map(with_pieces).collect();
        overview["calls"] = report
            .calls
            .iter()
            .filter(|(number, _)| *number > call)
            .map(|(_, call)| call.clone())
            .collect();
        overview
    }
}

/// The events are newer than the plan, which alone knows what the graph cancels.
fn standing(project: &Project, report: &ReportData) -> Result<Standing> {
    let mut board = report.board.clone();
    project.square_doubts(&mut board)?;
    apply_waiting(project, &mut board)?;
    let mut tasks = project.plan()?;
    for task in tasks
        .iter_mut()
        .filter(|task| task.status != Status::Cancelled)
    {
        task.status = board
            .tasks
            .get(&task.id)
            .map_or(task.status, |record| record.status);
    }
    Ok(Standing::new(tasks, board, Lock::is_held(&project.layout)?))
}

fn row(task: &PlannedTask, standing: &Standing, report: &ReportData) -> Value {
    let record = standing.record(&task.id);
    let story = report.tasks.get(&task.id);
    let is_cut_short = task.status == Status::InProgress && !standing.is_running;
    // Between two attempts a task only waits.
    let is_resting =
        task.status == Status::InProgress && story.is_some_and(|story| story.has_ended);
    let landed = record.held.as_ref().or(record.landed.as_ref());
    let doing = story.and_then(|story| story.doing.as_ref());
    let items = match standing.counts(&task.id) {
        None if report.run.chores.contains(&task.id) => Some("its items are not listed yet".into()),
        counts => counts.map(|counts| counts.to_string()),
    };
    json!({
        "id": task.id,
        "title": task.title,
        "needs": task.needs,
        "attempts": record.attempts,
        "diagnostics": record.diagnostics(),
        "is_cover": record.covering.is_some(),
        "status": if is_cut_short || is_resting { Status::Pending } else { task.status },
        "cut_short": is_cut_short,
        "note": note_on(record, task.status),
        "question": record.question,
        "commit": record.commit,
        "usage": record.usage,
        "doing": doing.filter(|_| standing.is_running),
        "changed": story.and_then(|story| story.lines.back()).map(|(at, _)| at),
        "event": story.map(|story| story.latest),
        "doubts": record.all_doubts().map(ToString::to_string).collect::<Vec<_>>(),
        "held": record.held_commit(),
        "model": landed.and_then(|landed| landed.model.as_ref()),
        "summary": landed.map(|landed| &landed.summary),
        "hints": record.advice.hints,
        "chore": standing.chore_of(&task.id),
        "items": items,
    })
}

fn group_row(group: &Group) -> Value {
    let pieces: Vec<_> = group.pieces.iter().map(|piece| &piece.id).collect();
    json!({"kind": group.kind, "place": group.place, "pieces": pieces})
}
