//! A model writes calls, a run gives their results, and faults put into the code say what they are worth.
//! The calls become tests, or settle a rewrite that no test would notice.

mod comparing;
mod file;
mod function;
mod probing;
mod proving;
mod question;

pub(super) use comparing::{Comparer, Finding};
pub(crate) use file::cover_file;
pub(super) use probing::bench_for;
pub(super) use proving::prove;
