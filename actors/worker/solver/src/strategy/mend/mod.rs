//! For work that a checker lists: each diagnostic goes to the cheapest source that has not failed on it.

mod chore;
mod landing;
mod mender;
mod proof;
mod question;
mod task;
mod tools;
mod trial;

pub(crate) use chore::mend_chore;
pub(crate) use task::apply_tools;
pub(super) use task::for_check;
