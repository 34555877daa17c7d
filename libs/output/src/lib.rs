//! The one reader of what a check prints. Everything else reads the typed results that it gives.

mod diagnostics;
mod junit;
mod line;
mod places;
mod runners;
mod shorten;
mod tests_run;

pub use diagnostics::{Diagnostic, Position, Span, ToolFix, Unit, all_diagnostics, diagnostics};
pub use junit::read_junit;
pub use line::LineKind;
pub use places::{Place, paths, places, undefined_names};
pub use runners::TestReader;
pub use shorten::{causes, gist, shorten};
pub use tests_run::{Comparison, TestName, TestOutcome, TestsRun};
