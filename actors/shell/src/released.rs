//! Earlier names and paths, which programs written against a release still use.

pub use crate::{CommandResult as Ran, ProcessTree as Kept};
pub use smallcode_protocol::layout::WorkDirs as Site;
