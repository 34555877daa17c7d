//! Runs every command, confined: a worker's long-lived bash, and the fresh processes of checks and model servers.

mod backend;
mod borrowed;
mod capture;
mod denial;
mod home;
pub mod keeper;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespaces;
mod policy;
mod process;
mod python;
mod runner;
mod sandbox;
mod seatbelt;
mod session;
mod toolchains;
mod variables;

pub use backend::Backend;
pub use process::ProcessTree;
pub use runner::{CommandResult, Runner};
pub use sandbox::{Checkout, Role, Sandbox};
pub use session::{Session, ShellSettings};
pub use variables::portable_variables;
