//! Turns calls of a function into tests, with the results of a run as their expected values. It runs nothing itself.

mod bench;
mod case;
mod choice;
mod function;
mod harness;
mod placing;
mod reading;
mod rewritten;
mod runner;
mod seen;
mod uses;
mod writing;

pub use bench::Bench;
pub use case::Case;
pub use choice::fewest_that_catch;
pub use function::{faults_in, full_name, is_unsteady};
pub use placing::can_cover;
pub use reading::{documented_cases, read_cases};
pub use rewritten::{Rewritten, rewritten};
pub use seen::{Ending, Seen, read_seen};
pub use uses::{documented_uses, read_uses};
