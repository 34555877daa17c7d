//! Fixes for diagnostics: applying many to one file, telling which helped, and generalising those that landed.
//!
//! It runs nothing. What a checker says of a text is given to it.

mod draft;
mod finding;
mod fix;
mod guards;
mod hunks;
mod indentation;
mod lessons;
mod pattern;
mod round;
mod salvage;
mod snippet;

pub use draft::{Draft, Unit};
pub use finding::{Finding, findings};
pub use fix::{Fix, compatible};
pub use guards::adds_directive;
pub use hunks::{as_one_fix, fixes_between};
pub use lessons::Lessons;
pub use pattern::{Pattern, nearest_example};
pub use round::{Round, added};
pub use snippet::{Reach, Snippet};
