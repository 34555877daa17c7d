//! An opened repository: its commits and its branches.

use anyhow::{Context, Result, anyhow};
use git2::{ErrorCode, Oid, Signature, Tree};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::commit::ShortId;

/// The objects and refs of a repository, open for one thread.
pub struct Database {
    pub(crate) raw: git2::Repository,
}

/// The id of a commit's files. Commits that hold the same files share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeId(pub(crate) Oid);

pub(crate) fn oid(commit: CommitId) -> Oid {
    Oid::from_bytes(commit.as_bytes()).expect("a commit id has the length of an object id")
}

pub(crate) fn commit_id(oid: Oid) -> CommitId {
    <[u8; 20]>::try_from(oid.as_bytes())
        .expect("only SHA-1 repositories are opened")
        .into()
}

impl Database {
    pub fn head(&self) -> Result<CommitId> {
        let head = self.raw.head().and_then(|head| head.peel_to_commit());
        let head = head.map_err(|_| {
            anyhow!("this repository has no commit yet; run `git add -A && git commit -m Start`")
        })?;
        Ok(commit_id(head.id()))
    }

    /// The branch's tip, if there is such a branch.
    pub fn branch(&self, name: &str) -> Result<Option<CommitId>> {
        match self.raw.refname_to_id(&format!("refs/heads/{name}")) {
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            found => Ok(Some(commit_id(found?))),
        }
    }

    /// The commit that an event cites, if it still exists.
    pub fn cited(&self, short: ShortId) -> Option<CommitId> {
        self.raw
            .find_commit_by_prefix(&short.to_string())
            .ok()
            .map(|commit| commit_id(commit.id()))
    }

    pub fn tree_id(&self, commit: CommitId) -> Result<TreeId> {
        Ok(TreeId(self.find(commit)?.tree_id()))
    }

    /// The first line of the commit's message.
    pub fn subject(&self, commit: CommitId) -> Result<String> {
        Ok(
            String::from_utf8_lossy(self.find(commit)?.summary_bytes().unwrap_or_default())
                .into_owned(),
        )
    }

    pub fn message(&self, commit: CommitId) -> Result<String> {
        Ok(String::from_utf8_lossy(self.find(commit)?.message_bytes()).into_owned())
    }

    pub fn parents(&self, commit: CommitId) -> Result<Vec<CommitId>> {
        Ok(self.find(commit)?.parent_ids().map(commit_id).collect())
    }

    /// The branch that is checked out, or `HEAD`.
    pub fn head_name(&self) -> String {
        self.raw.head().map_or("HEAD".into(), |head| {
            String::from_utf8_lossy(head.shorthand_bytes()).into_owned()
        })
    }

    /// When the commit was made, in seconds since 1970.
    pub fn time(&self, commit: CommitId) -> Result<i64> {
        Ok(self.find(commit)?.time().seconds())
    }

    /// A commit of work in progress, which never reaches a branch.
    pub fn commit(&self, tree: TreeId, parents: &[CommitId], message: &str) -> Result<CommitId> {
        self.commit_as(
            &Signature::now("smallcode-orch", "smallcode-orch@localhost")?,
            tree,
            parents,
            message,
        )
    }

    pub(crate) fn commit_as(
        &self,
        author: &Signature,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let parents = parents
            .iter()
            .map(|parent| self.find(*parent))
            .collect::<Result<Vec<_>>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let tree = self.raw.find_tree(tree.0)?;
        Ok(commit_id(
            self.raw
                .commit(None, author, author, message, &tree, &parents)?,
        ))
    }

    pub(crate) fn find(&self, commit: CommitId) -> Result<git2::Commit<'_>> {
        let gone = || {
            format!(
                "the commit {} cannot be read; check the repository with `git fsck`",
                commit.short()
            )
        };
        self.raw.find_commit(oid(commit)).with_context(gone)
    }

    pub(crate) fn tree(&self, commit: CommitId) -> Result<Tree<'_>> {
        Ok(self.find(commit)?.tree()?)
    }
}

impl std::fmt::Display for TreeId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
