//! For work that lies in one or a few definitions: short questions, and many fresh answers.

mod asker;
mod asking;
mod diagnostics;
mod function;
mod plan;
mod priority;
mod prompt;
mod run;

pub(super) use diagnostics::Diagnosed;
pub(super) use plan::Plan;
pub(super) use run::{Sampled, run};
