//! What an import statement brings into a file, in no language's form.

use std::ops::Range;

/// A file or, in Go, a folder.
pub(crate) type ModuleId = String;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// One name of a module.
    Name,
    /// The module itself.
    Module,
    /// What a script exports without a name.
    Default,
    /// All of its names.
    Star,
}

#[derive(Clone, Debug)]
pub(crate) struct Binding {
    pub(crate) form: Form,
    /// The name that it has in this file. It is empty for one that only passes a name on.
    pub(crate) local: String,
    /// The name that other files may import it by.
    pub(crate) exported: Option<String>,
    /// `None` for one outside the project.
    pub(crate) module: Option<ModuleId>,
    /// The module, as the statement writes it.
    pub(crate) spelled: String,
    /// Where the module's own name for it is written.
    pub(crate) name: Range<usize>,
    /// With its alias.
    pub(crate) entry: Range<usize>,
    /// The list that it is an entry of, if further entries can be put there.
    pub(crate) list: Option<Range<usize>>,
    pub(crate) statement: Range<usize>,
    /// Whether the statement runs when the file is loaded.
    pub(crate) is_top_level: bool,
}

/// A file's imports.
#[derive(Default)]
pub(crate) struct Imports {
    pub(crate) bindings: Vec<Binding>,
    /// Each word or string in them that names a module.
    pub(crate) modules: Vec<(Range<usize>, ModuleId)>,
}

/// An import that is to be written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wanted {
    pub(crate) form: Form,
    pub(crate) module: Option<ModuleId>,
    /// For a module outside the project. Others are spelt anew for each file.
    pub(crate) spelled: String,
    pub(crate) entry: String,
    /// The statement whose style it follows, such as `export` or `require`.
    pub(crate) like: String,
}

impl Binding {
    pub(crate) fn new(form: Form, statement: tree_sitter::Node, entry: Range<usize>) -> Self {
        Self {
            form,
            local: String::new(),
            exported: None,
            module: None,
            spelled: String::new(),
            name: entry.clone(),
            entry,
            list: None,
            statement: statement.byte_range(),
            is_top_level: statement
                .parent()
                .is_some_and(|parent| parent.parent().is_none()),
        }
    }

    /// The same import, for another file.
    pub(crate) fn wanted(&self, text: &str) -> Wanted {
        Wanted {
            form: self.form,
            module: self.module.clone(),
            spelled: self.spelled.clone(),
            entry: text[self.entry.clone()].into(),
            like: text[self.statement.clone()].into(),
        }
    }
}
