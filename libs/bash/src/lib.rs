//! Reads the bash that users write in a graph. It never runs any.

mod command;
mod guard;
mod negation;
mod quoting;
mod script;

pub use command::{Command, Word};
pub use quoting::Quoting;
pub use script::Script;
