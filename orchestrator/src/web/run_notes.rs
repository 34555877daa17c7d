//! What the page says of a run's command line. The ledger is committed, so it holds none of that.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::redact::redact;

const FILE: &str = "run.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunNotes {
    model_flags: Vec<String>,
    /// When `--until` ends it, in milliseconds since 1970.
    deadline: Option<i64>,
}

impl RunNotes {
    pub(crate) fn write(layout: &Layout, models: &[String], deadline: Option<i64>) -> Result<()> {
        let notes = Self {
            model_flags: models.iter().map(|flag| redact(flag).into()).collect(),
            deadline,
        };
        layout
            .replace(&layout.cache().join(FILE), &serde_json::to_vec(&notes)?)
            .context("cannot write to .small-cache/")
    }

    pub(super) fn read(layout: &Layout) -> Result<Self> {
        let bytes = if_found(std::fs::read(layout.cache().join(FILE)))?;
        bytes.map_or(Ok(Self::default()), |bytes| {
            serde_json::from_slice(&bytes)
                .context("delete .small-cache/run.json, which cannot be read")
        })
    }
}
