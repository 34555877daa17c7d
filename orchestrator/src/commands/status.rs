//! `status`: each task's status, and what needs a person.

use crate::output::json_line;
use crate::project::Project;
use crate::views::summary::note_on;
use anyhow::Result;
use serde_json::json;
use smallcode_protocol::text::one_line;
use smallcode_protocol::{event::FORMAT, small::Status};

pub(super) fn status(project: &Project, json: bool) -> Result<()> {
    let (plan, board) = (project.plan()?, project.board()?);
    let running = smallcode_ledger::Lock::is_held(&project.layout)?;
    let record = |id: &str| board.tasks.get(id).cloned().unwrap_or_default();
    if json {
        let task = |(card, status): &(smallcode_protocol::event::TaskSummary, Status)| {
            let record = record(&card.id);
            let findings: Vec<_> = record.findings.iter().map(|(_, finding)| finding).collect();
            let mut doubts = Vec::new();
            for finding in &findings {
                if !doubts.contains(&finding.name) {
                    doubts.push(finding.name);
                }
            }
            json!({
                "id": card.id, "title": card.title, "status": status, "dependencies": card.needs,
                "attempts": record.attempts, "commit": record.commit, "reason": record.reason, "question": record.question,
                "model": record.landed.as_ref().and_then(|landed| landed.model.as_ref()),
                "doubts": doubts, "findings": findings, "usage": record.usage,
            })
        };
        out!(
            "{}",
            json_line(
                &json!({"format": FORMAT, "running": running, "branch": board.branch, "tasks": plan.iter().map(task).collect::<Vec<_>>()})
            )
        );
        return Ok(());
    }
    let width = plan.iter().map(|(card, _)| card.id.chars().count()).max().unwrap_or(0).min(30);
    for (card, status) in &plan {
        out!("{:11}  {:width$}  {}", status.name(), card.id, one_line(&card.title, 80));
        note_on(&record(&card.id), *status)
            .iter()
            .flat_map(|note| note.lines())
            .for_each(|line| out!("{:11}  {:width$}  {line}", "", ""));
    }
    let completed = plan.iter().filter(|(_, status)| *status == Status::Completed).count();
    out!(
        "{completed} of {} completed{}",
        plan.len(),
        board.branch.as_ref().map_or(String::new(), |branch| format!(" on {branch}"))
    );
    if !running && plan.iter().any(|(_, status)| *status == Status::InProgress) {
        say!("The last run was cut short, and nothing is running. `smallcode-orch up` resumes it.");
    }
    Ok(())
}
