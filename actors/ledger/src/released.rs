//! Earlier names and paths, which programs written against a release still use.

pub use crate::{LedgerConfig as Charter, LedgerState as Snapshot};
