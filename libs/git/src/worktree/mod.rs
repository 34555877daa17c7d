//! Linked worktrees, which live outside the repository and are reused.

mod conversions;
mod fill;
mod indexes;
mod inner_git;
mod linked;
mod pool;
mod pooled;
mod scan;
mod setup;
mod snapshot;
mod submodule;
mod temporary;
pub use inner_git::GitAccess;

#[cfg(test)]
mod tests;
mod watch;

pub use pool::WorktreePool;
pub use pooled::{PooledWorktree, Purpose, Snapshot};
