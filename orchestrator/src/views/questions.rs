//! When only answers are missing, asks for them on the terminal.

use super::lines::question;
use crate::operations::answers::{board_with_answers, post_answer};
use crate::output;
use crate::project::Project;
use anyhow::{Context, Result};
use smallcode_protocol::wording::shell_word;
use std::sync::Arc;

/// Asks a run's questions on the terminal.
pub(super) struct Questions {
    project: Arc<Project>,
    is_listening: bool,
}

/// The first task that waits, and its question.
fn first_open(project: &Project) -> Result<Option<(String, String)>> {
    let board = board_with_answers(project)?;
    Ok(project
        .plan()?
        .into_iter()
        .find_map(|task| Some((task.id.clone(), question(board.question(&task.id)?)))))
}

fn prompt(project: &Project) -> Result<()> {
    if let Some((task, question)) = first_open(project)? {
        let how = if output::is_attended() {
            "Type".into()
        } else {
            format!(
                "Run `smallcode-orch answer {} TEXT`, with",
                shell_word(&task)
            )
        };
        say!("\n{task} asks: {question}\n{how} an approach's number, `none`, or your own words.");
    }
    Ok(())
}

fn take(project: &Project, answer: &str) -> Result<()> {
    let (task, _) = first_open(project)?.context("no task waits for an answer")?;
    post_answer(project, &task, answer)?;
    prompt(project)
}

impl Questions {
    pub(super) fn new(project: Arc<Project>) -> Self {
        Self {
            project,
            is_listening: false,
        }
    }

    pub(super) fn ask(&mut self, seconds: u64) {
        let complain = |error: anyhow::Error| output::warning(&format!("{error:#}"));
        let wait = output::duration(seconds as f64);
        if first_open(&self.project).is_ok_and(|question| question.is_none()) {
            return say!(
                "Only blocked tasks and held work are left. The run waits {wait} for a hint or a `keep`; Ctrl-C ends it now."
            );
        }
        say!("Only answers are missing. The run waits {wait} for one.");
        prompt(&self.project).unwrap_or_else(complain);
        if output::is_attended() && !std::mem::replace(&mut self.is_listening, true) {
            let project = self.project.clone();
            std::thread::spawn(move || {
                let answers = std::io::stdin()
                    .lines()
                    .map_while(Result::ok)
                    .filter(|line| !line.trim().is_empty());
                answers.for_each(|answer| take(&project, &answer).unwrap_or_else(complain));
            });
        }
    }
}
