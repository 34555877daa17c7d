//! What the steps of a move share.

use crate::binding::{Binding, Form, Wanted};
use crate::change::Change;
use crate::dialect::{Sharing, import_path, package_name};
use crate::imports::ImportEdits;
use crate::module::Module;
use crate::project::Project;
use crate::target::Target;
use smallcode_syntax::Item;
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, rc::Rc};

/// One move, while its edits are worked out.
pub(super) struct Move<'a> {
    pub(super) project: &'a Project,
    pub(super) from: Rc<Module>,
    pub(super) to: Rc<Module>,
    pub(super) names: BTreeSet<String>,
    /// The lines that go, in their order.
    pub(super) parts: Vec<Range<usize>>,
    pub(super) takes_all: bool,
    pub(super) change: Change,
    pub(super) imports: BTreeMap<String, ImportEdits>,
    /// The names that their own file no longer has to itself.
    pub(super) published: BTreeSet<String>,
}

impl Move<'_> {
    pub(super) fn is_moved(&self, module: &Module, byte: usize) -> bool {
        module.path == self.from.path && self.parts.iter().any(|part| part.contains(&byte))
    }

    pub(super) fn target(&self, item: &Item) -> Target {
        Target {
            module: self.from.clone(),
            item: item.clone(),
        }
    }

    pub(super) fn edits_of(&mut self, module: &Module) -> &mut ImportEdits {
        self.imports.entry(module.path.clone()).or_default()
    }

    /// Makes a definition of `home` known to `user`, and returns how it is written there.
    pub(super) fn import(
        &mut self,
        user: &Module,
        home: &Module,
        name: &str,
        like: Option<&Binding>,
    ) -> Result<String, String> {
        if user.id() == home.id()
            && (user.dialect.sharing == Sharing::ByName
                || like.is_none_or(|like| like.module != Some(home.id())))
        {
            return Ok(name.into());
        }
        self.published.insert(name.into());
        let module = Some(home.id());
        if user.dialect.sharing == Sharing::ByFolder {
            if let Some(known) = user
                .bindings()
                .iter()
                .find(|binding| binding.module == module)
            {
                return Ok(format!("{}.{name}", known.local));
            }
            let spelled = import_path(&self.project.files, &home.id())
                .ok_or("there is no go.mod to name the package by")?;
            self.edits_of(user).add(
                Wanted {
                    form: Form::Module,
                    module,
                    entry: format!("\"{spelled}\""),
                    spelled,
                    like: String::new(),
                },
                None,
            );
            return Ok(format!(
                "{}.{name}",
                package_name(&self.project.files, &home.id())
            ));
        }
        // It follows the file's way of spelling modules, and exports nothing.
        let model = like.map(|binding| (user, binding)).or_else(|| {
            [user, &*self.from].into_iter().find_map(|module| {
                Some((
                    module,
                    module
                        .bindings()
                        .iter()
                        .find(|binding| binding.module.is_some())?,
                ))
            })
        });
        let style = model
            .map(|(module, binding)| module.text(&binding.statement))
            .filter(|text| {
                !["pub", "export", "import type"]
                    .iter()
                    .any(|word| text.starts_with(word))
            });
        let spelled = model
            .map(|(_, binding)| binding.spelled.clone())
            .unwrap_or_default();
        let wanted = Wanted {
            form: Form::Name,
            module,
            spelled,
            entry: name.into(),
            like: style.unwrap_or_default().into(),
        };
        let before = like
            .filter(|binding| !binding.is_top_level)
            .map(|binding| binding.statement.clone());
        self.edits_of(user).add(wanted, before);
        Ok(name.into())
    }
}
