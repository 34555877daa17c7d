//! Writes tests: a model writes calls, a run gives their results, and faults put into the code say which are worth keeping.

mod file;
mod function;
mod probing;
mod question;

pub(crate) use file::cover_file;
pub(super) use probing::{Prober, bench_for};
pub(super) use question::ask_for_calls;
