//! All that is known of each language and its tools. To add one, write a file in `table/` and list it there.

mod configured;
mod language;
mod questions;
mod recipes;
mod table;
mod toolchain;

pub use configured::{configured_checkers, formatter_for};
pub use language::{Blocks, ImportList, Language, Methods, Parameters, extension};
pub use questions::{
    configures_tests, holds_dependencies, is_build_cache, is_litter, is_lock_file, is_lock_of,
    is_manifest, is_test, language_of,
};
pub use recipes::{ProjectCommands, project_commands};
pub use table::TOOLCHAINS;
pub use toolchain::{Kept, KeptKind, MOVABLE_FOLDERS, Toolchain};
