//! An opened repository: its commits and its branches.

use anyhow::{Result, anyhow};
use git2::{ErrorCode, Oid, Signature, Tree};
use smallcode_protocol::commit::CommitId;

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
    <[u8; 20]>::try_from(oid.as_bytes()).expect("only SHA-1 repositories are opened").into()
}

impl Database {
    pub fn head(&self) -> Result<CommitId> {
        let head = self.raw.head().and_then(|head| head.peel_to_commit());
        let head =
            head.map_err(|_| anyhow!("this repository has no commit yet; run `git add -A && git commit -m Start`"))?;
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
    pub fn cited(&self, short: &str) -> Option<CommitId> {
        self.raw.find_commit_by_prefix(short).ok().map(|commit| commit_id(commit.id()))
    }

    pub fn tree_id(&self, commit: CommitId) -> Result<TreeId> {
        Ok(TreeId(self.find(commit)?.tree_id()))
    }

    /// The first line of the commit's message.
    pub fn subject(&self, commit: CommitId) -> Result<String> {
        Ok(String::from_utf8_lossy(self.find(commit)?.summary_bytes().unwrap_or_default()).into_owned())
    }

    /// When the commit was made, in seconds since 1970.
    pub fn time(&self, commit: CommitId) -> Result<i64> {
        Ok(self.find(commit)?.time().seconds())
    }

    /// A commit on no branch, by the user if git knows who that is.
    pub fn commit(&self, tree: TreeId, parents: &[CommitId], message: &str) -> Result<CommitId> {
        let author = self.raw.signature().or_else(|_| Signature::now("smallcode-orch", "smallcode-orch@localhost"))?;
        let parents = parents.iter().map(|parent| self.find(*parent)).collect::<Result<Vec<_>>>()?;
        let parents: Vec<_> = parents.iter().collect();
        let tree = self.raw.find_tree(tree.0)?;
        Ok(commit_id(self.raw.commit(None, &author, &author, message, &tree, &parents)?))
    }

    pub(crate) fn find(&self, commit: CommitId) -> Result<git2::Commit<'_>> {
        Ok(self.raw.find_commit(oid(commit))?)
    }

    pub(crate) fn tree(&self, commit: CommitId) -> Result<Tree<'_>> {
        Ok(self.find(commit)?.tree()?)
    }
}
