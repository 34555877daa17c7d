//! Runs the graph's commands on a commit, in a worktree that is set up, and reads what they say of each test.

mod batch;
mod check;
mod checker;
mod diagnosis;
mod formatting;
mod hidden;
mod items;
mod junit;
mod memo;
mod paths;
mod printing;
mod remote;
mod runner_command;
mod running;
mod unrunnable;
mod variables;
mod wider;
mod workspace;

pub use batch::CheckBatch;
pub use check::{Check, CheckContext, CheckReport, CommandResults, FailedCheck};
pub use checker::{explaining_command, is_known_checker};
pub use diagnosis::Diagnosed;
pub use hidden::{hidden_files, hidden_log};
pub use items::printed_items;
pub use memo::Diagnosis;
pub use remote::{node::NodeWorker, send::NodeChecks};
pub use runner_command::selected_tests;
pub use unrunnable::why_unrunnable;
pub use wider::{Wider, wider_commands};
pub use workspace::{Workspace, Workspaces, checkout_of};
