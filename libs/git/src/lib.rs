//! The user's repository, and the worktrees in which tasks are done. Every call blocks.

mod accept;
mod commit;
mod config;
mod database;
mod diffstat;
mod held;
mod history;
mod merge;
mod pack;
mod program;
mod ref_lock;
mod repository;
mod review;
mod space;
mod tree;
mod work;
mod worktree;

pub use accept::Merge;
pub use database::{Database, TreeId};
pub use diffstat::Diffstat;
pub use history::TaskTrailers;
pub use merge::{Combined, Merged, Renames};
pub use pack::remove_folder;
pub use repository::Repository;
pub use space::DiskFull;
pub use tree::{BlobId, Change, FileVersion};
pub use work::TaskWork;
pub use worktree::{GitAccess, PooledWorktree, Purpose, Snapshot, WorktreePool};
