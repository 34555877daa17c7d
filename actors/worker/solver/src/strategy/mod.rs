//! The ways in which an attempt is made, and the choice between them.

mod agent;
mod asker;
mod brainstorm;
mod command;
mod cover;
mod ladder;
mod mend;
mod operations;
mod sample;
mod steps;

pub(crate) use brainstorm::brainstorm;
pub(crate) use command::{command, repair};
pub(crate) use ladder::with_model;
pub(crate) use mend::{apply_tools, mend_chore};

pub(crate) use cover::cover_file;
