//! How another process reaches the ledger: one file per answer, which the ledger records and then removes.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use smallcode_protocol::event::Event;
use smallcode_protocol::layout::{Layout, if_found};
use std::{fs, path::PathBuf};

const MAX_ANSWER_BYTES: usize = 16 << 10;

#[derive(Serialize, Deserialize)]
struct Answer {
    task: String,
    text: String,
}

fn folder(layout: &Layout) -> PathBuf {
    layout.cache().join("inbox")
}

pub fn post(layout: &Layout, task: &str, text: &str) -> Result<()> {
    ensure!(!text.trim().is_empty(), "the answer is empty");
    ensure!(text.len() <= MAX_ANSWER_BYTES, "the answer is over the limit of 16 KiB; put it in the task's description");
    let name = format!("{:024}-{}.json", jiff::Timestamp::now().as_nanosecond(), std::process::id());
    let answer = serde_json::to_vec(&Answer { task: task.into(), text: text.into() })?;
    layout.replace(&folder(layout).join(name), &answer).context("cannot write to .small-cache/inbox/")
}

/// The answers that wait, oldest first, each with its file.
pub fn waiting(layout: &Layout) -> Result<Vec<(PathBuf, Event)>> {
    let listed = if_found(fs::read_dir(folder(layout)))?.into_iter().flatten();
    let mut paths = listed.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut answers = Vec::new();
    for path in paths {
        let Some(bytes) = if_found(fs::read(&path))? else { continue };
        let event = match serde_json::from_slice(&bytes) {
            Ok(Answer { task, text }) => Event::Answered { task, text },
            Err(error) => Event::Warning {
                text: format!("a file in .small-cache/inbox/ was not an answer, and was dropped: {error}"),
            },
        };
        answers.push((path, event));
    }
    Ok(answers)
}
