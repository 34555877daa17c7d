//! What a review remembers between visits: the place, what has been read, drafts, and the verdicts that wait.

use anyhow::{Context, Result};
use parking_lot::Mutex;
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
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub(crate) place: String,
    pub(crate) read: BTreeSet<String>,
    pub(crate) drafts: BTreeMap<String, String>,
    pub(crate) verdicts: BTreeMap<String, Verdict>,
}

static WRITING: Mutex<()> = Mutex::new(());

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

    /// Stores how these differ from `before`. Another tab or a terminal may have stored its own meanwhile.
    pub(crate) fn write_changes(&self, before: &Self, layout: &Layout) -> Result<()> {
        let _one_at_a_time = WRITING.lock();
        let mut stored = Self::read(layout)?;
        if self.place != before.place {
            stored.place.clone_from(&self.place);
        }
        stored
            .read
            .extend(self.read.difference(&before.read).cloned());
        stored
            .read
            .retain(|id| self.read.contains(id) || !before.read.contains(id));
        carry_changes(&before.drafts, &self.drafts, &mut stored.drafts);
        carry_changes(&before.verdicts, &self.verdicts, &mut stored.verdicts);
        layout
            .replace(&path(layout), &serde_json::to_vec(&stored)?)
            .context("cannot write to .small-cache/")
    }
}

fn carry_changes<T: Clone + PartialEq>(
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
    stored: &mut BTreeMap<String, T>,
) {
    stored.retain(|key, value| after.contains_key(key) || before.get(key) != Some(value));
    let changed = after
        .iter()
        .filter(|(key, value)| before.get(*key) != Some(value));
    stored.extend(changed.map(|(key, value)| (key.clone(), value.clone())));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_view_keeps_what_another_has_stored() {
        let map = |keys: &str| keys.chars().map(|key| (key.to_string(), ())).collect();
        let mut stored = map("abx");
        carry_changes(&map("ab"), &map("bc"), &mut stored);
        assert_eq!(stored, map("bcx"));
    }
}
