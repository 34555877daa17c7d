//! Earlier names and paths, which programs written against a release still use.

pub use crate::attempt::AttemptState as Carried;
pub use crate::event::TaskSummary as Card;
pub use crate::small::ProjectRules as Mandate;
pub use crate::toolchain::{configures_tests, is_test};
