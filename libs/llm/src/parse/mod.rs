//! Reads what a model meant to do. What was cut off, only mused about, or is mere data never runs.

mod blocks;
mod calls;
mod cursor;
mod dialects;
mod literal;
mod reading;
mod scan;
#[cfg(test)]
mod tests;
mod text;
mod validate;

pub use crate::thought::without_thinking;
pub use blocks::{read_blocks, unfenced};
pub use calls::read_calls;
pub use reading::Reading;
pub use text::first_json;
