//! Renames, moves and changes of parameters, for the rung that asks for them and for the tool.

mod families;
mod making;

pub(crate) use families::FAMILIES;
pub(crate) use making::{Made, make, operate};
