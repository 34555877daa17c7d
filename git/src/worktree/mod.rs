//! Linked worktrees, which live outside the repository and are reused.

mod indexes;
mod linked;
mod pool;
mod scan;
mod setup;
mod submodule;
mod watch;

pub use pool::{PooledWorktree, Purpose, Snapshot, WorktreePool};
