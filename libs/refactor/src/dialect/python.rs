//! Python's modules.

use super::rules::{Dialect, Sharing, entries};
use crate::binding::{Binding, Form, Imports, ModuleId, Wanted};
use crate::files::{Files, folder_of, joined, stem, upwards, way};
use smallcode_syntax::{Source, descendants, outwards};
use std::collections::HashMap;
use tree_sitter::Node;

pub(super) const DIALECT: Dialect = Dialect {
    sharing: Sharing::ByName,
    separator: ".",
    entry_stems: &["__init__"],
    forbids_circles: true,
    has_function_scopes: true,
    imports,
    submodule: |files, module, name| in_folder(files, module.strip_suffix("__init__.py")?, name),
    root: |files, path, word| absolute(files, path, word),
    write,
    alias: |_, _, old, new| format!("{old} = {new}"),
    publish: |_, _| Ok(""),
    header: |_, _, _, _| String::new(),
    declaration: |_, _| None,
};

fn in_folder(files: &Files, folder: &str, name: &str) -> Option<ModuleId> {
    files.first_in(
        folder,
        [format!("{name}/__init__.py"), format!("{name}.py")],
    )
}

/// The folder from which the file's dotted name starts.
fn top_of<'a>(files: &Files, path: &'a str) -> &'a str {
    upwards(folder_of(path))
        .find(|folder| files.first_in(folder, ["__init__.py"]).is_none())
        .unwrap_or_default()
}

fn dotted_from(top: &str, path: &str) -> String {
    way(
        top,
        path.trim_end_matches(".py").trim_end_matches("__init__"),
    )
    .1
    .join(".")
}

/// The module of this dotted name, as `importer` would find it.
fn absolute(files: &Files, importer: &str, dotted: &str) -> Option<ModuleId> {
    let index = files.dotted.get_or_init(|| {
        let mut index = HashMap::<_, Vec<_>>::new();
        for path in files.texts.keys().filter(|path| path.ends_with(".py")) {
            let root = if path.starts_with("src/") { "src" } else { "" };
            let mut names = vec![
                dotted_from(top_of(files, path), path),
                dotted_from(root, path),
            ];
            names.dedup();
            names
                .into_iter()
                .for_each(|name| index.entry(name).or_default().push(path.clone()));
        }
        index
    });
    // A lone script elsewhere must not pass for a module of the standard library.
    let is_in_reach = |path: &&String| {
        let top = top_of(files, path);
        top != folder_of(path)
            || dotted.contains('.')
            || ["", "src", "lib"].contains(&top)
            || importer.starts_with(&format!("{top}/"))
    };
    index
        .get(dotted)?
        .iter()
        .filter(is_in_reach)
        .min_by_key(|path| (way(folder_of(importer), path).0, path.len()))
        .cloned()
}

fn module_of(files: &Files, importer: &str, spelled: &str) -> Option<ModuleId> {
    let name = spelled.trim_start_matches('.');
    let Some(ups) = (spelled.len() - name.len()).checked_sub(1) else {
        return absolute(files, importer, name);
    };
    let folder = upwards(folder_of(importer)).nth(ups)?;
    match name {
        "" => joined(folder, "__init__.py"),
        name => in_folder(files, folder, &name.replace('.', "/")),
    }
}

fn imports(files: &Files, path: &str, source: &Source) -> Imports {
    let mut imports = Imports::default();
    let is_import = |node: &Node| {
        matches!(
            node.kind(),
            "import_statement" | "import_from_statement" | "future_import_statement"
        )
    };
    for statement in descendants(source.root(), |node| {
        is_import(&node) || node.kind() == "expression_statement"
    })
    .filter(is_import)
    {
        let from = statement.child_by_field_name("module_name");
        let mut note_modules = |name: Node| {
            for word in descendants(name, |_| false).filter(|node| node.kind() == "identifier") {
                let module = module_of(
                    files,
                    path,
                    &source.text[name.start_byte()..word.end_byte()],
                );
                imports
                    .modules
                    .extend(module.map(|module| (word.byte_range(), module)));
            }
        };
        from.into_iter().for_each(&mut note_modules);
        let mut bindings = Vec::new();
        let mut entries: Vec<_> = statement
            .children_by_field_name("name", &mut statement.walk())
            .collect();
        entries.extend(
            statement
                .children(&mut statement.walk())
                .filter(|child| child.kind() == "wildcard_import"),
        );
        for entry in entries {
            let name = entry.child_by_field_name("name").unwrap_or(entry);
            let alias = entry
                .child_by_field_name("alias")
                .map(|alias| source.written(alias));
            let written = source.written(name);
            let mut binding = Binding {
                name: name.byte_range(),
                ..Binding::new(Form::Name, statement, entry.byte_range())
            };
            if statement.kind() == "import_statement" {
                note_modules(name);
                binding.form = Form::Module;
                binding.spelled = written.into();
                binding.local = alias
                    .or(written.split('.').next())
                    .unwrap_or(written)
                    .into();
                binding.module = module_of(
                    files,
                    path,
                    if alias.is_some() {
                        written
                    } else {
                        &binding.local
                    },
                );
            } else {
                binding.form = if written == "*" {
                    Form::Star
                } else {
                    Form::Name
                };
                binding.spelled = from
                    .map_or("__future__", |from| source.written(from))
                    .into();
                binding.local = alias.unwrap_or(written).into();
                binding.module = module_of(files, path, &binding.spelled);
                binding.list = (binding.form == Form::Name).then(|| statement.byte_range());
            }
            let is_in_function =
                outwards(statement).any(|node| node.kind() == "function_definition");
            binding.exported = (!is_in_function).then(|| binding.local.clone());
            bindings.push(binding);
        }
        imports.bindings.extend(bindings);
    }
    imports
}

fn write(files: &Files, path: &str, wanted: &[&Wanted]) -> String {
    let first = wanted[0];
    if first.form == Form::Module {
        return format!("import {}", entries(wanted));
    }
    let spelled = first
        .module
        .as_ref()
        .map_or(first.spelled.clone(), |module| {
            let top = top_of(files, module);
            let package = |path| way(top, path).1.first().copied();
            let is_own_package = top != folder_of(module)
                && top_of(files, path) == top
                && package(path) == package(module);
            let likes_dots = first.like.starts_with("from .")
                || (first.like.is_empty() && files.texts[module].contains("from ."));
            if !is_own_package || !likes_dots {
                let root = if module.starts_with("src/") {
                    "src"
                } else {
                    ""
                };
                // Without `__init__.py`, only the old spelling shows where names start.
                return dotted_from(
                    if top == folder_of(module) && first.spelled.contains('.') {
                        root
                    } else {
                        top
                    },
                    module,
                );
            }
            let target = if stem(module) == "__init__" {
                folder_of(module)
            } else {
                module.trim_end_matches(".py")
            };
            let (ups, parts) = way(folder_of(path), target);
            ".".repeat(ups + 1) + &parts.join(".")
        });
    format!("from {spelled} import {}", entries(wanted))
}
