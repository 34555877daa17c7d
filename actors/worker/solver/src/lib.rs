//! One attempt at a task: a job goes in, and an outcome comes out.

mod agent;
mod attempt;
mod base;
mod context;

mod evidence;
mod host;

mod judge;
mod lab;
mod limits;
mod models;
mod operating;
mod progress;
mod prose;
mod reproduction;
mod solve;
mod stop;
mod strategy;
mod tools;

pub use host::Host;

pub use solve::solve;
