//! What is known of a task before a model is asked: where the work lies, and what bears on it.

mod background;
mod callers;
mod clues;
mod excerpt;
mod gather;
mod selection;
mod sources;
mod suspects;
mod terms;
mod trace;

pub(crate) use background::Background;
pub(crate) use callers::changes_signature;
pub(crate) use excerpt::Excerpt;
pub(crate) use gather::{Evidence, lists_diagnostics};
pub(crate) use selection::Selection;
pub(crate) use suspects::Suspect;
