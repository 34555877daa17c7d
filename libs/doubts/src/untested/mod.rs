//! Would the tests notice if a rewrite were wrong? A failure is planted in its lines, and then they are mutated.

mod marks;
mod site;
mod suite;
mod survey;
mod verdict;

pub(crate) use verdict::{unrun_places, untested, untested_places};

pub use suite::{Outcome, Suite};
