//! What a review remembers between visits: the place, what has been read, drafts, and the verdicts that wait.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use smallcode_protocol::layout::{Layout, if_found};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub(crate) enum Verdict {
    Keep,
    Reject {
        #[serde(default)]
        words: String,
        #[serde(default)]
        cascades: bool,
    },
    Revise {
        words: String,
    },
}

/// Pieces are known by their ids, so new code is unread and has no verdict.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub(crate) place: String,
    pub(crate) read: BTreeSet<String>,
    pub(crate) drafts: BTreeMap<String, String>,
    pub(crate) verdicts: BTreeMap<String, Verdict>,
}

fn path(layout: &Layout) -> PathBuf {
    layout.cache().join("review.json")
}

impl Notes {
    pub(crate) fn read(layout: &Layout) -> Result<Self> {
        let Some(bytes) = if_found(std::fs::read(path(layout)))? else {
            return Ok(Self::default());
        };
        serde_json::from_slice(&bytes)
            .context(".small-cache/review.json cannot be read; delete it to begin the review anew")
    }

    pub(crate) fn write(&self, layout: &Layout) -> Result<()> {
        layout
            .replace(&path(layout), &serde_json::to_vec(self)?)
            .context("cannot write to .small-cache/")
    }
}
