//! Runs the graph's commands on a commit, in a worktree that is set up, and leaves the evidence of each.

mod batch;
mod check;
mod memo;
mod workspace;

pub use batch::CheckBatch;
pub use check::{Check, CheckContext, CommandResults, FailedCheck};
pub use workspace::{Workspace, Workspaces};
