//! The record of what the graph's `setup` has done in a worktree.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use smallcode_protocol::commit::ShortId;
use smallcode_protocol::files::replace;
use smallcode_protocol::layout::if_found;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const FILE: &str = "setup.json";

/// The paths that `setup` made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SetupOutputs {
    /// Files and ignored folders. They are neither removed nor committed.
    pub(crate) apart: BTreeSet<PathBuf>,
    /// These stay even when empty, and what a task adds to them is the task's.
    pub(crate) folders: BTreeSet<PathBuf>,
}

/// The commands that last ran to their end, and on which commit.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SetupRecord {
    pub(crate) commands: Vec<String>,
    /// The latest commit for which they are taken to hold.
    pub(crate) commit: Option<ShortId>,
    /// The commit on which they really ran.
    #[serde(default)]
    pub(crate) ran_on: Option<ShortId>,
    pub(crate) made: SetupOutputs,
}

impl SetupRecord {
    /// A record that cannot be read, or is of other commands, only means that `setup` runs again.
    pub(crate) fn load(folder: &Path, commands: &[String]) -> Result<Self> {
        let saved = if_found(std::fs::read(folder.join(FILE)))?;
        let saved = saved.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Ok(saved
            .filter(|saved| saved.commands == commands)
            .unwrap_or_default())
    }

    pub(crate) fn save(&self, folder: &Path) -> Result<()> {
        // JSON cannot hold a name that is not UTF-8. An empty record only makes the next run set up again.
        Ok(replace(
            &folder.join(FILE),
            &serde_json::to_vec(self).unwrap_or_default(),
        )?)
    }
}
