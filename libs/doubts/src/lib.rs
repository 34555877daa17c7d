//! Questions a green check: what made it pass, if not the work?
//!
//! It decides from syntax trees and from runs, which a [`Lab`] makes for it. No English word raises or excuses a doubt.

mod bypass;
mod change;
mod departures;
mod expected;
mod fixes;
mod inquiry;
mod judges;
mod losses;
mod new_tests;
mod probes;
mod question;
mod rewrites;
mod scripts;
mod shortcuts;
mod suite;
mod suppression;
mod surroundings;
mod tests_run;
mod unneeded;
mod untested;

pub use change::ChangedFile;
pub use fixes::{question_fix, untested_fixes};
pub use inquiry::{FailingTest, Inquiry, Lab, Trial, Variant, Version};
pub use question::{Doubts, question};

pub use untested::{Outcome, Suite};
