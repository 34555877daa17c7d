//! Lends workspaces, and is the only one to move the work branch, after merged work has passed its checks.

mod actor;
mod audit;
mod gate;
mod handle;
mod items;
mod keep;
mod moved_head;
mod queue;
mod reconcile;
mod resources;
mod revert;
mod stack;

pub use actor::{IntegratorActor, State};
pub use audit::BrokenTask;
pub use gate::failure_of_merge;
pub use handle::{FoundItems, Integrator, Kept, Message, Settled, Verdict};
pub use reconcile::{BranchClaims, Claim};
pub use resources::Resources;
pub use revert::Reject;
pub use stack::Candidate;
