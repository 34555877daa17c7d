//! Changes across files: renames, moves and changes of parameters, each made everywhere or refused with its cause.
//!
//! It follows scopes and imports by itself, in Python, JavaScript, TypeScript, Go and Rust, and runs nothing.

mod apply;
mod binding;
mod change;
mod circles;
mod dialect;
mod files;
mod imports;
mod list;
mod members;
mod mentions;
mod module;
mod moving;
mod operation;
mod parameters;
mod project;
mod references;
mod rename;
mod resolve;
mod scope;
mod target;
mod wording;

pub use apply::{Outcome, apply};
pub use operation::{Alteration, Extent, NewParameter, Operation, read_operations};
pub use project::Project;
pub use references::callers;
pub use wording::{absent_names, are_evident, grounded, has_given_value, names_for};
