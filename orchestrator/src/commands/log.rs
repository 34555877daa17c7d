//! `log`: what happened to a task, and what was said in each attempt.

use crate::project::Project;
use crate::transcripts::{read_transcripts, render_message};
use crate::views::lines::describe;
use anyhow::Result;
use smallcode_protocol::event::Event;
use smallcode_protocol::layout::if_found;
use smallcode_protocol::small::entry::read_events;

pub(super) fn log(project: &Project, task: &str, only: Option<u32>) -> Result<()> {
    let (card, status) = project.task(task)?;
    out!("{}: {} ({})", card.id, card.title, status.name());
    let mut attempts = 0;
    read_events(&project.layout, &mut |stamped| {
        if let Some(line) = describe(&stamped.event).filter(|_| stamped.event.task() == Some(task)) {
            out!("{:.0}  {}", stamped.at, line.text);
            line.detail.iter().flat_map(|detail| detail.lines()).for_each(|line| out!("    {line}"));
            if let Event::AttemptStarted { attempt, .. } = stamped.event {
                attempts = attempts.max(attempt);
            }
        }
    })?;
    if let Some(hidden) = if_found(std::fs::read_to_string(smallcode_checks::hidden_log(&project.repository, task)?))? {
        out!("\n=== the hidden check ===\n{}", hidden.trim_end());
    }
    anyhow::ensure!(
        only.is_none_or(|only| (1..=attempts).contains(&only)),
        "{task} has had {attempts} attempts; name one of them"
    );
    for (attempt, messages) in read_transcripts(&project.layout, task, only.map_or(1..=attempts, |only| only..=only))? {
        out!("\n=== attempt {attempt} ===");
        messages.iter().map(render_message).for_each(|(speaker, text)| out!("\n--- {speaker}\n{text}"));
    }
    Ok(())
}
