//! One language's rules for modules.

use crate::binding::{Imports, ModuleId, Wanted};
use crate::files::Files;
use smallcode_syntax::{Item, Source};

/// How one file comes to use another's definitions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sharing {
    /// It imports each name.
    ByName,
    /// The files of a folder share their names, and others write the folder's before each.
    ByFolder,
}

pub(crate) struct Dialect {
    pub(crate) sharing: Sharing,
    /// What stands between a module and a name in it.
    pub(crate) separator: &'static str,
    /// The names of the files that make up a package's face.
    pub(crate) entry_stems: &'static [&'static str],
    /// Whether modules may not import each other as they load.
    pub(crate) forbids_circles: bool,
    /// Whether a name that is bound anywhere in a function is that function's throughout.
    pub(crate) has_function_scopes: bool,
    pub(crate) imports: fn(&Files, &str, &Source) -> Imports,
    pub(crate) submodule: fn(&Files, &str, &str) -> Option<ModuleId>,
    /// The module that a word means in a file without any import, such as Rust's `crate`.
    pub(crate) root: fn(&Files, &str, &str) -> Option<ModuleId>,
    /// The statement for a file, with entries that share their module, form and style.
    pub(crate) write: fn(&Files, &str, &[&Wanted]) -> String,
    /// A statement that gives a definition's old name, the first, to its new one.
    pub(crate) alias: fn(&Source, &Item, &str, &str) -> String,
    /// What to put before a definition so that other files can use it, unless they can.
    pub(crate) publish: fn(&Source, &Item) -> Result<&'static str, String>,
    /// The start of a new file, given one that it takes code from.
    pub(crate) header: fn(&Files, &str, &str, &Source) -> String,
    /// The file that must declare a new one, and the line for that.
    pub(crate) declaration: fn(&Files, &str) -> Option<(String, String)>,
}

pub(super) fn entries(wanted: &[&Wanted]) -> String {
    wanted
        .iter()
        .map(|one| one.entry.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}
