//! `status`: each task's status, and what needs a person.

use crate::operations::{changes::Branch, changes::net_change, status::Standing};
use crate::output::json_line;
use crate::project::{PlannedTask, Project};
use crate::views::summary::note_on;
use anyhow::Result;
use smallcode_protocol::{small::Status, text::one_line, wording::shell_word};

/// Of a chore that is not opened.
const ITEMS_SHOWN: usize = 10;

/// A chore is one row, followed by those of its items that need a person.
pub(super) fn status(project: &Project, opened: Option<&str>, json: bool) -> Result<()> {
    let standing = Standing::read(project)?;
    if json {
        out!("{}", json_line(&standing.to_json()));
        return Ok(());
    }
    opened.map(|chore| project.task(chore)).transpose()?;
    let branch = Branch::latest_or_empty(project, &standing.board)?;
    let git = project.repository.open()?;
    let note = |task: &PlannedTask| note_on(standing.record(&task.id), task.status);
    let mut rows = Vec::new();
    for task in standing
        .tasks
        .iter()
        .filter(|task| opened.map_or(standing.chore_of(&task.id).is_none(), |id| id == task.id))
    {
        let Some(counts) = standing.counts(&task.id) else {
            rows.push((task, note(task)));
            continue;
        };
        let items = standing.items_of(&task.id).map(|item| (item, note(item)));
        let items: Vec<_> = match opened {
            Some(_) => items.collect(),
            None => items
                .filter(|(item, note)| note.is_some() || item.status == Status::InProgress)
                .take(ITEMS_SHOWN)
                .collect(),
        };
        let more = (items.len() < counts.total).then(|| {
            format!(
                "; `smallcode-orch status {}` lists all",
                shell_word(&task.id)
            )
        });
        rows.push((
            task,
            note(task).or(Some(format!("{counts}{}", more.unwrap_or_default()))),
        ));
        rows.extend(items);
    }
    let width = rows
        .iter()
        .map(|(task, _)| task.id.chars().count())
        .max()
        .unwrap_or(0)
        .min(48);
    for (task, note) in rows {
        let state = if standing.record(&task.id).is_held() && task.status == Status::Blocked {
            "held"
        } else {
            task.status.name()
        };
        let mut title = one_line(&task.title, 80);
        if let commits @ [_, ..] = branch.commits_of(&task.id) {
            let (from, to) = net_change(&git, commits)?;
            title += &format!("  ({})", git.diffstat(from, to)?);
        }
        out!("{state:11}  {:width$}  {title}", task.id);
        // A file that is done has nothing for a person to do, and so no note.
        let tally = standing.record(&task.id).diagnostics();
        let note = note.or(tally.map(|tally| tally.to_string()));
        note.iter()
            .flat_map(|note| note.lines())
            .for_each(|line| out!("{:11}  {:width$}  {line}", "", ""));
    }
    let completed = standing
        .work()
        .filter(|task| task.status == Status::Completed)
        .count();
    let mut total = format!("{completed} of {} completed", standing.work().count());
    if !branch.name.is_empty() {
        total += &format!(" on {}", branch.name);
    }
    if let Some(tip) = branch.tip {
        total += &format!("; to review: {}", git.diffstat_to(tip)?);
    }
    out!("{total}");
    if standing.is_running {
        say!("A run is at work.");
    } else if standing
        .tasks
        .iter()
        .any(|task| task.status == Status::InProgress)
    {
        say!("The last run was cut short, and nothing is running. `smallcode-orch up` resumes it.");
    }
    branch
        .others_waiting(project, "diff")?
        .iter()
        .for_each(|line| say!("{line}"));
    Ok(())
}
