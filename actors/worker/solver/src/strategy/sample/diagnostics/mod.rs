//! For a check that lists what is wrong, as linters and compilers do: one statement is rewritten at a time.

mod rewrite;
mod run;

pub(in crate::strategy) use run::Diagnosed;
