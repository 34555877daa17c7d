//! Linked worktrees, which live outside the repository and are reused.

mod conversions;
mod fill;
mod indexes;
mod inner_git;
mod linked;
mod pool;
mod scan;
mod setup;
mod snapshot;
mod submodule;
mod temporary;
#[cfg(test)]
mod tests;
mod watch;

pub use pool::{PooledWorktree, Purpose, Snapshot, WorktreePool};
