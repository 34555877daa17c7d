//! Has a model turn goals into tasks.

mod context;
mod draft;
pub(crate) mod issues;
mod planner;

pub(crate) use planner::Planner;
