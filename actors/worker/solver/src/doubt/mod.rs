//! Questions a green check: what made it pass, if not the work?

mod change;
mod code;
mod expected;
mod judges;
mod probes;
mod question;
mod suite;
mod tests_run;

pub(crate) use question::{Doubts, Inquiry};
