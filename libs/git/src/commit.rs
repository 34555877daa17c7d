//! Commits for the user's branch: by the identity that git would use, and signed if git would sign.

use crate::database::{Database, TreeId, commit_id};
use crate::program::{git_command, output_with};
use crate::repository::Repository;
use anyhow::Result;
use git2::Signature;
use smallcode_protocol::commit::CommitId;
use std::time::Duration;

/// Longer means a prompt for a passphrase, which nobody answers at night.
const SIGNING_DEADLINE: Duration = Duration::from_secs(30);

impl Repository {
    fn identity(&self) -> Result<(String, String)> {
        let config = self.config()?;
        let given = |variable: &str, key: &str| {
            let configured = || {
                config
                    .text(&format!("author.{key}"))
                    .or(config.text(&format!("user.{key}")))
            };
            std::env::var(variable)
                .ok()
                .filter(|value| !value.is_empty())
                .or(configured().map(Into::into))
        };
        let identity = given("GIT_AUTHOR_NAME", "name").zip(given("GIT_AUTHOR_EMAIL", "email"));
        let is_valid = |(name, email): &(String, String)| Signature::now(name, email).is_ok();
        Ok(identity
            .filter(is_valid)
            .unwrap_or(("smallcode-orch".into(), "smallcode-orch@localhost".into())))
    }

    /// Once signing has failed it is not tried again, and [`unsigned`](Self::unsigned) says why.
    pub fn commit(
        &self,
        git: &Database,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let (name, email) = self.identity()?;
        if self.config()?.flag("commit.gpgsign") == Some(true) && self.unsigned().is_none() {
            match self.signed_commit((&name, &email), tree, parents, message) {
                Ok(commit) => return Ok(commit),
                Err(error) => _ = self.known.unsigned.set(format!("{error:#}")),
            }
        }
        git.commit_as(&Signature::now(&name, &email)?, tree, parents, message)
    }

    /// Why commits go unsigned although `commit.gpgsign` is set.
    pub fn unsigned(&self) -> Option<&str> {
        self.known.unsigned.get().map(String::as_str)
    }

    fn signed_commit(
        &self,
        (name, email): (&str, &str),
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut command = git_command(&self.root);
        command.args([
            "-c",
            &format!("user.name={name}"),
            "-c",
            &format!("user.email={email}"),
        ]);
        command.args(["commit-tree", "-S", &tree.0.to_string()]);
        command.args(
            parents
                .iter()
                .flat_map(|parent| ["-p".into(), parent.to_string()]),
        );
        let printed = output_with(&mut command, message.into(), SIGNING_DEADLINE)?;
        Ok(commit_id(String::from_utf8_lossy(&printed).trim().parse()?))
    }
}
