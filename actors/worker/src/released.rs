//! Earlier names and paths, which programs written against a release still use.

pub use crate::Services as Crew;
