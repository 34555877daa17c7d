//! A conversation in which a model changes files.

mod conversation;
mod format;
mod guards;
mod history;
mod prompt;

pub(crate) use conversation::{Conversation, Pause};
pub(crate) use prompt::{Step, advice};
