//! What differs between the languages: how modules are found, named and imported.

mod go;
mod javascript;
mod python;
mod rules;
mod rust;
mod table;

pub(crate) use go::{import_path, package_name};
pub(crate) use javascript::specifier;
pub(crate) use rules::{Dialect, Sharing};
pub(crate) use table::dialect_of;
