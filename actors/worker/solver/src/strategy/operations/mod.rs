//! The rung on which a model names renames, moves and changes of parameters, and we make them everywhere.

mod course;

mod question;

pub(super) use course::run;
