//! What differs between languages: where tests go, and how a probe and a test are written.

mod go;
mod javascript;
mod python;
mod rules;
mod rust;
mod table;
mod text;

pub(crate) use rules::{Harness, Setting};
pub(crate) use table::harness_of;
