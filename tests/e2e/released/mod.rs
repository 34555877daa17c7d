//! The public items of release 41e644a, used as a program would use them. It passes by compiling, and never runs.
//!
//! Each struct is built and each enum matched, so a new field or variant fails here. Never edit a line to make it pass.
#![allow(dead_code, deprecated, clippy::too_many_arguments, clippy::type_complexity)]

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn bounded<T: $($bounds)+>() {}
        bounded::<$type>();
    }};
}

mod editor;
#[cfg(feature = "embedded")]
mod embedded;
mod escalation;
mod integrator;
mod ledger;
mod mailbox;
mod marrow;
mod pool;
mod protocol;
mod protocol_run;
mod retriever;
mod scheduler;
mod shell;
mod supervisor;
mod syntax;
mod worker;

/// A value of any type.
fn any<T>() -> T {
    unreachable!("this module is only compiled")
}
