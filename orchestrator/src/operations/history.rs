//! What happened to a task, and what was said in each attempt.

use crate::project::Project;
use crate::transcripts::{read_transcripts, render_message};
use crate::views::lines::describe;
use anyhow::{Result, ensure};
use smallcode_protocol::event::Event;
use smallcode_protocol::layout::if_found;
use smallcode_protocol::small::entry::read_events;

/// With `only`, the one transcript of that attempt.
pub(crate) fn history(project: &Project, task: &str, only: Option<u32>) -> Result<String> {
    let planned = project.task(task)?;
    let mut lines = vec![format!(
        "{task}: {} ({})",
        planned.title,
        planned.status.name()
    )];
    let mut attempts = 0;
    read_events(&project.layout, &mut |stamped| {
        if stamped.event.task() == Some(task)
            && let Some(line) = describe(&stamped.event)
        {
            lines.push(format!("{:.0}  {}", stamped.at, line.text));
            lines.extend(
                line.detail
                    .iter()
                    .flat_map(|detail| detail.lines())
                    .map(|line| format!("    {line}")),
            );
            if let Event::AttemptStarted { attempt, .. } = stamped.event {
                attempts = attempts.max(attempt);
            }
        }
    })?;
    if let Some(hidden) = if_found(std::fs::read_to_string(smallcode_checks::hidden_log(
        &project.repository,
        task,
    )?))? {
        lines.push(format!("\n=== the hidden check ===\n{}", hidden.trim_end()));
    }
    ensure!(
        only.is_none_or(|only| (1..=attempts).contains(&only)),
        "{task} has had {}; name one of them",
        smallcode_protocol::wording::counted(attempts as usize, "attempt")
    );
    for (attempt, messages) in read_transcripts(
        &project.layout,
        task,
        only.map_or(1..=attempts, |only| only..=only),
    )? {
        lines.push(format!("\n=== attempt {attempt} ==="));
        lines.extend(
            messages
                .iter()
                .map(render_message)
                .map(|(speaker, text)| format!("\n--- {speaker}\n{text}")),
        );
    }
    Ok(lines.join("\n"))
}
