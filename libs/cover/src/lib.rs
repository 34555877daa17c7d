//! Turns calls of a function into tests, with the results of a run as their expected values. It runs nothing itself.

mod bench;
mod case;
mod choice;
mod function;
mod harness;
mod runner;
mod seen;

pub use bench::{Bench, can_cover};
pub use case::{Case, documented_cases, read_cases};
pub use choice::fewest_that_catch;
pub use function::{faults_in, full_name, is_unsteady};
pub use seen::{Ending, Seen, read_seen};
