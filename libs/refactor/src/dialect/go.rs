//! Go's packages.

use super::rules::{Dialect, Sharing};
use crate::binding::{Binding, Form, Imports, ModuleId};
use crate::files::{Files, file_name, folder_of, joined, way};
use smallcode_syntax::{Item, Kind, Source, descendants};

pub(super) const DIALECT: Dialect = Dialect {
    sharing: Sharing::ByFolder,
    separator: ".",
    entry_stems: &[],
    forbids_circles: true,
    has_function_scopes: false,
    imports,
    submodule: |_, _, _| None,
    root: |_, _, _| None,
    write: |_, _, wanted| {
        wanted
            .iter()
            .map(|one| format!("import {}", one.entry))
            .collect::<Vec<_>>()
            .join("\n")
    },
    alias,
    publish: |_, item| match item.name.starts_with(char::is_uppercase) {
        true => Ok(""),
        false => Err(format!(
            "`{}` is private to its package, and would be used from another",
            item.name
        )),
    },
    header: |files, path, from, source| {
        let is_beside = folder_of(path) == folder_of(from);
        let name = if is_beside {
            declared_package(&source.text).map(Into::into)
        } else {
            None
        };
        format!(
            "package {}\n",
            name.unwrap_or_else(|| package_name(files, folder_of(path)))
        )
    },
    declaration: |_, _| None,
};

fn alias(source: &Source, item: &Item, old: &str, new: &str) -> String {
    let keyword = match item.kind {
        Kind::Type => "type",
        _ if source.slice(&item.code).starts_with("const") => "const",
        _ => "var",
    };
    format!("{keyword} {old} = {new}")
}

fn declared_package(text: &str) -> Option<&str> {
    text.lines()
        .find_map(|line| line.strip_prefix("package ")?.split_whitespace().next())
}

pub(crate) fn package_name(files: &Files, folder: &str) -> String {
    let own = files
        .within(folder)
        .filter(|path| path.ends_with(".go") && !path.ends_with("_test.go"));
    own.into_iter()
        .find_map(|path| declared_package(&files.texts[path]))
        .unwrap_or(file_name(folder))
        .into()
}

/// The module's folder, and the path that it is imported by.
fn go_module<'a>(files: &'a Files, folder: &'a str) -> Option<(&'a str, &'a str)> {
    let (root, text) = files.manifest(folder, "go.mod")?;
    Some((
        root,
        text.lines()
            .find_map(|line| line.strip_prefix("module ")?.split_whitespace().next())?
            .trim_matches('"'),
    ))
}

pub(crate) fn import_path(files: &Files, folder: &str) -> Option<String> {
    let (root, name) = go_module(files, folder)?;
    Some([vec![name], way(root, folder).1].concat().join("/"))
}

fn module_of(files: &Files, importer: &str, spelled: &str) -> Option<ModuleId> {
    let (root, name) = go_module(files, folder_of(importer))?;
    joined(
        root,
        spelled
            .strip_prefix(name)
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))?,
    )
}

fn imports(files: &Files, path: &str, source: &Source) -> Imports {
    let mut imports = Imports::default();
    let root = source.root();
    for statement in root
        .named_children(&mut root.walk())
        .filter(|node| node.kind() == "import_declaration")
    {
        for entry in descendants(statement, |_| false).filter(|node| node.kind() == "import_spec") {
            let spelled = entry
                .child_by_field_name("path")
                .map_or("", |string| source.written(string).trim_matches(['"', '`']));
            let module = module_of(files, path, spelled);
            // A path may end in a version, or begin its last part with `go-`.
            let is_version = |part: &&str| {
                part.strip_prefix('v')
                    .is_some_and(|number| number.parse::<u32>().is_ok())
            };
            let last = spelled
                .rsplit('/')
                .find(|part| !is_version(part))
                .unwrap_or(spelled);
            let guessed = last
                .trim_start_matches("go-")
                .split(['.', '-'])
                .next()
                .unwrap_or(last);
            let local = match (entry.child_by_field_name("name"), &module) {
                (Some(alias), _) => source.written(alias).into(),
                (None, Some(folder)) => package_name(files, folder),
                (None, None) => guessed.into(),
            };
            let form = if local == "." {
                Form::Star
            } else {
                Form::Module
            };
            let list = entry
                .parent()
                .filter(|list| list.kind() == "import_spec_list")
                .map(|list| list.byte_range());
            imports.bindings.push(Binding {
                local,
                module,
                spelled: spelled.into(),
                list,
                ..Binding::new(form, statement, entry.byte_range())
            });
        }
    }
    imports
}
