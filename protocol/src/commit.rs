//! The name of a git commit.

use std::{fmt, str::FromStr};

/// A commit's whole id. Events cite it in its [`short`](Self::short) form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommitId([u8; 20]);

/// Text that is not a whole commit id.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a commit id of 40 hex digits")]
pub struct BadCommitId(String);

impl CommitId {
    pub fn as_bytes(&self) -> &[u8; 20] {
        &self.0
    }

    pub fn short(self) -> String {
        crate::event::short(&self.to_string())
    }
}

impl From<[u8; 20]> for CommitId {
    fn from(bytes: [u8; 20]) -> Self {
        Self(bytes)
    }
}

impl FromStr for CommitId {
    type Err = BadCommitId;

    fn from_str(text: &str) -> Result<Self, BadCommitId> {
        let mut bytes = [0; 20];
        hex::decode_to_slice(text, &mut bytes).map_err(|_| BadCommitId(text.into()))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
