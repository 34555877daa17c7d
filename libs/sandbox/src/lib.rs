//! Runs every command, confined: a worker's long-lived bash, and the fresh processes of checks and model servers.

mod capture;
mod checkout;
mod confine;
pub mod keeper;
mod process;
mod runner;
mod sandbox;
mod session;

pub use confine::sandbox_works;
pub use process::ProcessTree;
pub use runner::{CommandResult, Runner};
pub use sandbox::Sandbox;
pub use session::{Session, ShellSettings};
