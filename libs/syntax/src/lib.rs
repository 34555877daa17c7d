//! What source files contain: definitions, imports, calls and syntax errors.

mod errors;
mod imports;
mod item;

mod names;
pub mod notebook;
mod outline;
mod parse;
mod source;
mod statement;
mod symbols;

pub use errors::first_error;
pub use imports::Import;
pub use item::{Item, Kind};

pub use names::{Name, Role};
pub use outline::{Heading, outline};
pub use source::Source;
pub use symbols::{Definition, Symbols, Use, symbols};
