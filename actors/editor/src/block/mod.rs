//! What a code block means for a file: its new text, some of its definitions, or a list of replacements.

mod coverage;
mod edit;
mod hunks;
mod imports;
mod intent;
mod modifiers;
mod namesake;
#[cfg(test)]
mod properties;
mod render;
mod splice;
#[cfg(test)]
mod tests;
mod text_edits;

pub use edit::{BlockEdit, Edited};
pub use hunks::Relocation;
