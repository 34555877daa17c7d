//! For work that lies in one or a few definitions: short questions, and many fresh answers.

mod asking;
mod candidate;
mod dispute;
mod function;
mod plan;
mod priority;
mod prompt;
mod run;
mod sweep;

pub(super) use plan::Plan;
pub(super) use prompt::preamble;
pub(super) use run::{Sampled, run};
