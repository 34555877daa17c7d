//! Owns the state of every task, and decides what runs next. After a restart it is rebuilt from the ledger.

mod actor;
mod effects;
mod ids;
mod locks;
mod opening;
mod policy;
mod rehearsal;
mod schedule;
mod setback;
mod start;
mod state;
mod tip;

pub use opening::opening;
pub use policy::priorities;
pub use rehearsal::rehearse;
pub use state::{Finish, Message, Options, SchedulerActor, State};
