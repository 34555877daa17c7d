//! The requests by which the page changes something.

use super::handlers::{PageServer, reply};
use crate::operations::{accept, answers};
use crate::review::{self, Notes, Verdict};
use anyhow::Result;
use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use smallcode_blocking::blocking;
use smallcode_protocol::commit::ShortId;
use std::collections::BTreeMap;
use tokio::task::block_in_place;

#[derive(Deserialize)]
pub(super) struct Words {
    task: String,
    text: String,
}

/// What the person has confirmed.
#[derive(Deserialize)]
pub(super) struct Merge {
    /// The branch's tip, as it was reviewed.
    tip: ShortId,
    into: String,
}

/// An action goes on to its end if the page is closed.
async fn to_its_end<T: Serialize + Send + 'static>(
    action: impl Future<Output = Result<T>> + Send + 'static,
) -> Response {
    reply(
        tokio::spawn(action)
            .await
            .unwrap_or_else(|error| Err(error.into())),
    )
}

pub(super) async fn answer(
    State(server): State<PageServer>,
    Json(Words { task, text }): Json<Words>,
) -> Response {
    to_its_end(blocking(move || {
        answers::post_answer(&server.project, &task, &text)
    }))
    .await
}

pub(super) async fn apply(
    State(server): State<PageServer>,
    Json(verdicts): Json<BTreeMap<String, Verdict>>,
) -> Response {
    let runtime = tokio::runtime::Handle::current();
    to_its_end(blocking(move || {
        runtime.block_on(review::apply(&server.project, &verdicts))
    }))
    .await
}

pub(super) async fn accept(
    State(server): State<PageServer>,
    Json(Merge { tip, into }): Json<Merge>,
) -> Response {
    to_its_end(async move {
        let now = server.project.repository.open()?.head_name();
        anyhow::ensure!(
            now == into,
            "your checkout is on {now} now, and not on {into}; nothing was merged"
        );
        block_in_place(|| review::ensure_no_objection_waits(&server.project))?;
        Ok(accept::accept(&server.project, None, false, Some(tip))
            .await?
            .to_string())
    })
    .await
}

pub(super) async fn read_notes(State(server): State<PageServer>) -> Response {
    reply(blocking(move || Notes::read(&server.project.layout)).await)
}

pub(super) async fn write_notes(
    State(server): State<PageServer>,
    Json([before, notes]): Json<[Notes; 2]>,
) -> Response {
    to_its_end(blocking(move || {
        notes.write_changes(&before, &server.project.layout)
    }))
    .await
}
