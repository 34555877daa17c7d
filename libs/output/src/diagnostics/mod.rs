//! What linters, type checkers and compilers say is wrong.

mod diagnostic;
mod json;
mod read;
mod sarif;
mod text;
mod tools;

pub use diagnostic::{Diagnostic, Position, Span, ToolFix, Unit};
pub use read::{all_diagnostics, diagnostics};
