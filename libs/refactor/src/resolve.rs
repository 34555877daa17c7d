//! What a name means, by the scopes and imports that lead from it.

use crate::binding::{Binding, Form, ModuleId};
use crate::dialect::{Dialect, Sharing};
use crate::module::Module;
use crate::project::Project;
use crate::scope::Qualifier;
use smallcode_protocol::words::mentions;
use std::ops::Range;

/// Imports may lead in a circle.
const MAX_STEPS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Meaning {
    /// One at a file's top level.
    Definition {
        path: String,
        name: String,
    },
    Module(ModuleId),
}

#[derive(Clone, Debug)]
pub(crate) struct Resolved {
    pub(crate) meaning: Meaning,
    /// The files that pass the name on, from the first that is asked.
    pub(crate) via: Vec<String>,
}

fn found(meaning: Meaning) -> Option<Resolved> {
    Some(Resolved {
        meaning,
        via: Vec::new(),
    })
}

impl Project {
    /// What the name at this place means. `None` for a local, a member of some value, or a name from outside the project.
    pub(crate) fn resolve(&self, module: &Module, at: &Range<usize>) -> Option<Resolved> {
        if let Some((_, named)) = module.imports.modules.iter().find(|(range, _)| range == at) {
            return found(Meaning::Module(named.clone()));
        }
        let word = module.text(at);
        if module.is_in_import(at.start) {
            let binding = module
                .bindings()
                .iter()
                .find(|binding| binding.name == *at)
                .or(module
                    .bindings()
                    .iter()
                    .find(|binding| binding.entry.contains(&at.start)))?;
            return self.follow(module, binding, 0);
        }
        match module.qualifier(at) {
            Qualifier::Value => None,
            Qualifier::Name(before) => {
                let is_rust_value = module.dialect.separator == "::"
                    && !module.text(&(before.end..at.start)).contains("::");
                let is_in_inline_module = || {
                    smallcode_syntax::outwards(module.node(at))
                        .any(|node| node.kind() == "mod_item")
                };
                let outer = match module.text(&before) {
                    _ if is_rust_value => return None,
                    "super" if module.dialect.separator == "::" && is_in_inline_module() => {
                        Meaning::Module(module.id())
                    }
                    _ => self.resolve(module, &before)?.meaning,
                };
                let Meaning::Module(outer) = outer else {
                    return None;
                };
                self.member(module.dialect, &outer, word, 0)
            }
            Qualifier::Nothing if module.local_at(at).is_some() => None,
            Qualifier::Nothing => self.lookup(module, word, at.start),
        }
    }

    /// What a plain name that is no local means in the file.
    pub(crate) fn lookup(&self, module: &Module, name: &str, byte: usize) -> Option<Resolved> {
        if module.definition(name).is_some() {
            return found(Meaning::Definition {
                path: module.path.clone(),
                name: name.into(),
            });
        }
        // Of several, the last one before it is the likeliest to be its function's own.
        let bindings = module
            .bindings()
            .iter()
            .filter(|binding| binding.local == name);
        if let Some(binding) = bindings
            .clone()
            .rfind(|binding| binding.statement.start <= byte)
            .or(bindings.clone().next())
        {
            return self.follow(module, binding, 0);
        }
        let is_outside_test = |folder: &str| {
            !module.source.text.contains(&format!(
                "package {}_test",
                crate::dialect::package_name(&self.files, folder)
            ))
        };
        if module.dialect.sharing == Sharing::ByFolder
            && is_outside_test(&module.id())
            && let sibling @ Some(_) = self.member(module.dialect, &module.id(), name, 0)
        {
            return sibling;
        }
        let mut stars = module
            .bindings()
            .iter()
            .filter(|binding| binding.form == Form::Star && !binding.local.is_empty());
        let starred =
            stars.find_map(|star| self.member(module.dialect, star.module.as_ref()?, name, 1));
        let is_path = module
            .source
            .text
            .get(byte + name.len()..)
            .is_some_and(|rest| rest.starts_with("::"));
        starred.or_else(|| {
            found(Meaning::Module(
                (module.dialect.root)(&self.files, &module.path, name).filter(|_| is_path)?,
            ))
        })
    }

    pub(crate) fn follow(
        &self,
        module: &Module,
        binding: &Binding,
        steps: usize,
    ) -> Option<Resolved> {
        let from = binding.module.as_ref()?;
        match binding.form {
            Form::Module => found(Meaning::Module(from.clone())),
            Form::Star => None,
            Form::Default => self.member(module.dialect, from, "default", steps + 1),
            Form::Name => {
                let name = module.text(&binding.name);
                // `from . import a` in a package's own file.
                let own_child = (module.dialect.submodule)(&self.files, from, name)
                    .filter(|_| *from == module.path);
                own_child.map_or_else(
                    || self.member(module.dialect, from, name, steps + 1),
                    |child| found(Meaning::Module(child)),
                )
            }
        }
    }

    /// What other files get under this name from the module.
    pub(crate) fn member(
        &self,
        dialect: &Dialect,
        id: &str,
        name: &str,
        steps: usize,
    ) -> Option<Resolved> {
        if steps > MAX_STEPS {
            return None;
        }
        let definition = |module: &Module, name: &str| {
            found(Meaning::Definition {
                path: module.path.clone(),
                name: module.definition(name)?.name.clone(),
            })
        };
        if dialect.sharing == Sharing::ByFolder {
            let files = self
                .files
                .within(id)
                .filter(|path| path.ends_with(".go") && mentions(&self.files.texts[*path], name));
            return files
                .filter_map(|path| self.module(path))
                .find_map(|module| definition(&module, name));
        }
        let module = self.module(id)?;
        let own = module.exported_as(name).unwrap_or(name);
        if let own @ Some(_) = definition(&module, own) {
            return own;
        }
        let is_passed_on = |binding: &&Binding| {
            binding.exported.as_deref() == Some(name)
                || (binding.local == own && binding.is_top_level)
        };
        let named = module
            .bindings()
            .iter()
            .filter(is_passed_on)
            .find_map(|binding| self.follow(&module, binding, steps));
        if named.is_none()
            && let Some(child) = (dialect.submodule)(&self.files, id, name)
        {
            return found(Meaning::Module(child));
        }
        let mut stars = module
            .bindings()
            .iter()
            .filter(|binding| binding.form == Form::Star && binding.module.as_deref() != Some(id));
        let mut resolved = named.or_else(|| {
            stars.find_map(|star| self.member(dialect, star.module.as_ref()?, name, steps + 1))
        })?;
        resolved.via.insert(0, id.into());
        Some(resolved)
    }
}

impl Module {
    /// The file's own name for what a script exports as this, in `export { a as b }` or `export default a`.
    fn exported_as(&self, name: &str) -> Option<&str> {
        let root = self.source.root();
        let mut cursor = root.walk();
        let mut exports = root.named_children(&mut cursor).filter(|node| {
            node.kind() == "export_statement" && node.child_by_field_name("source").is_none()
        });
        exports.find_map(|export| {
            if self.source.written(export).starts_with("export default") {
                let exported = export
                    .child_by_field_name("declaration")
                    .and_then(|one| one.child_by_field_name("name"));
                return exported
                    .or(export.child_by_field_name("value"))
                    .filter(|_| name == "default")
                    .map(|own| self.source.written(own));
            }
            let list = export
                .named_child(0)
                .filter(|list| list.kind() == "export_clause")?;
            let mut cursor = list.walk();
            let mut entries = list.named_children(&mut cursor);
            let entry = entries.find(|entry| {
                entry
                    .child_by_field_name("alias")
                    .is_some_and(|alias| self.source.written(alias) == name)
            })?;
            Some(self.source.written(entry.child_by_field_name("name")?))
        })
    }
}
