//! Carries each tool call to the actor that owns its subject.

mod edit;
mod result;
mod search;
mod toolbox;

pub(crate) use edit::{read_text, write_text};
pub(crate) use result::Effect;
pub(crate) use toolbox::Toolbox;
