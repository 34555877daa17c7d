//! Small faults to put into code, to learn whether its tests would notice them. It runs nothing.

mod faults;
mod mutation;
mod statement;

pub use mutation::{Fault, Mutation};
pub use statement::{PLANTED, Statement};

#[cfg(test)]
mod tests;
