//! How another process reaches the ledger: one file per answer, which the ledger records and then removes.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::{answer::Meaning, board::Board, event::Event, small::Status};
use std::{fs, path::PathBuf};

const MAX_ANSWER_BYTES: usize = 16 << 10;

/// A person's answer, waiting for the ledger.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub(crate) task: String,
    text: String,
    /// Whether it sends landed work back.
    #[serde(default)]
    revises: bool,
    /// Its file's name, by which the ledger knows one that it recorded just before a kill.
    #[serde(skip)]
    pub(crate) id: String,
}

impl Answer {
    pub fn event(self, board: &Board) -> Event {
        let Self {
            task,
            text,
            id,
            revises,
        } = self;
        Event::Answered {
            meaning: Meaning::of(&text, board.question(&task)),
            task,
            text,
            id,
            revises,
        }
    }

    /// Its event, and the one that reopens the task if it is sent back.
    pub fn events(self, board: &Board) -> Vec<Event> {
        let record = board.tasks.get(&self.task).filter(|record| {
            self.revises
                && (record.status == Status::Completed
                    || (record.status == Status::Blocked && record.has_only_landed_work()))
        });
        let reopened = record
            .and_then(|record| record.fingerprint.clone())
            .map(|fingerprint| Event::Reopened {
                task: self.task.clone(),
                fingerprint,
                reason: "a person sent it back".into(),
                listing: None,
                keeps_held: false,
            });
        std::iter::once(self.event(board)).chain(reopened).collect()
    }
}

fn folder(layout: &Layout) -> PathBuf {
    layout.cache().join("inbox")
}

pub fn post(layout: &Layout, task: &str, text: &str) -> Result<()> {
    leave(
        layout,
        Answer {
            task: task.into(),
            text: text.into(),
            revises: false,
            id: String::new(),
        },
    )
}

/// Words about a completed task, which is then done again.
pub fn post_revision(layout: &Layout, task: &str, text: &str) -> Result<()> {
    leave(
        layout,
        Answer {
            task: task.into(),
            text: text.into(),
            revises: true,
            id: String::new(),
        },
    )
}

fn leave(layout: &Layout, answer: Answer) -> Result<()> {
    let text = &answer.text;
    ensure!(!text.trim().is_empty(), "the answer is empty");
    ensure!(
        text.len() <= MAX_ANSWER_BYTES,
        "the answer is over the limit of 16 KiB; put it in the task's description"
    );
    let name = format!(
        "{:024}-{}.json",
        jiff::Timestamp::now().as_nanosecond(),
        std::process::id()
    );
    let answer = serde_json::to_vec(&answer)?;
    layout
        .replace(&folder(layout).join(name), &answer)
        .context("cannot write to .small-cache/inbox/")
}

/// The answers that wait, oldest first, each with its file.
pub fn waiting(layout: &Layout) -> Result<Vec<(PathBuf, serde_json::Result<Answer>)>> {
    let list = || {
        if_found(fs::read_dir(folder(layout)))?
            .into_iter()
            .flatten()
            .collect::<std::io::Result<Vec<_>>>()
    };
    let mut entries = list().context("cannot list .small-cache/inbox/")?;
    entries.retain(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut answers = Vec::new();
    for (path, id) in entries.iter().map(|entry| {
        (
            entry.path(),
            entry.file_name().to_string_lossy().into_owned(),
        )
    }) {
        if let Some(bytes) =
            if_found(fs::read(&path)).with_context(|| format!("cannot read {}", path.display()))?
        {
            answers.push((
                path,
                serde_json::from_slice(&bytes).map(|answer| Answer { id, ..answer }),
            ));
        }
    }
    Ok(answers)
}
