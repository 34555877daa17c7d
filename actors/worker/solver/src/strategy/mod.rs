//! The ways in which an attempt is made, and the choice between them.

mod agent;
mod brainstorm;
mod choice;
mod command;
mod sample;
mod steps;

pub(crate) use brainstorm::brainstorm;
pub(crate) use choice::with_model;
pub(crate) use command::{command, repair};
