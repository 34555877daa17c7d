//! The refs that keep held work from `git gc`.

use crate::database::{Database, oid};
use anyhow::{Context, Result};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::naming::digest;

/// An id may hold what a ref's name cannot.
fn folder(branch: &str, task: &str) -> String {
    format!(
        "refs/smallcode/held/{}",
        &digest(format!("{branch} {task}"))[..16]
    )
}

impl Database {
    /// Each commit has a ref of its own, so that earlier work is safe until the ledger knows of the later.
    pub fn hold(&self, branch: &str, task: &str, commit: CommitId) -> Result<()> {
        let name = format!("{}/{}", folder(branch, task), commit.short());
        self.raw
            .reference(&name, oid(commit), true, "smallcode-orch")
            .with_context(|| format!("cannot write {name}"))?;
        Ok(())
    }

    /// Lets go of all the task's held work, but for `spared`.
    pub fn release_held(&self, branch: &str, task: &str, spared: Option<CommitId>) -> Result<()> {
        let refs = self
            .raw
            .references_glob(&format!("{}/*", folder(branch, task)))?;
        for mut held in refs.collect::<Result<Vec<_>, _>>()? {
            if held.target() != spared.map(oid) {
                held.delete()?;
            }
        }
        Ok(())
    }
}
