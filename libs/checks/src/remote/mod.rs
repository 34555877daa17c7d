//! Checks on other machines. `send` is the orchestrator's side, and `node` the other.

mod code;
pub(crate) mod exclusive;
pub(crate) mod job;
mod mirror;
pub(crate) mod node;
pub(crate) mod send;
pub(crate) mod trust;
