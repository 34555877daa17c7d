//! Carries jobs to other machines, and their results back, over NATS. It does not know what a job is.

mod address;
mod broker;
mod dispatcher;
mod lease;
mod messages;
mod packs;
mod roster;
mod server;

pub use address::Address;
pub use broker::{Broker, NoBroker};
pub use dispatcher::{Dispatcher, Slot};
pub use lease::Delivery;
pub use packs::is_absent;
pub use roster::{Node, Wish};
pub use server::{Server, Worker};
