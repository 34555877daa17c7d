//! What source files contain: definitions, imports, calls and syntax errors.

mod behaviour;
mod docstring;
pub mod edit;
mod errors;
mod file;
mod identity;
mod imports;
mod item;
mod tree;

mod names;
pub mod notebook;
mod outline;

mod source;
mod statement;
mod symbols;

pub use behaviour::{Token, TokenKind};
pub use errors::first_error;
pub use file::File;
pub use imports::Import;
pub use item::{Item, Kind};
pub use tree::{descendants, is_block, outwards};

pub use names::{Name, Role};
pub use outline::{Heading, outline};
pub use source::Source;
pub use symbols::{Definition, Symbols, Use, symbols};
