//! The rung on which a model names renames, moves and changes of parameters, and we make them everywhere.

mod course;
mod making;
mod question;

pub(super) use course::run;
pub(crate) use making::operate;
