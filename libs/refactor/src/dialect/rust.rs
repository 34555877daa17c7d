//! Rust's modules, as far as each has a file of its own.

use super::rules::{Dialect, Sharing, entries};
use crate::binding::{Binding, Form, Imports, ModuleId, Wanted};
use crate::files::{Files, file_name, folder_of, joined, stem, way};
use smallcode_syntax::{Item, Source, descendants, outwards};
use tree_sitter::Node;

pub(super) const DIALECT: Dialect = Dialect {
    sharing: Sharing::ByName,
    separator: "::",
    entry_stems: &["lib", "mod"],
    forbids_circles: false,
    has_function_scopes: false,
    imports,
    submodule,
    root,
    write,
    alias: |source, item, old, new| {
        format!(
            "{}use self::{new} as {old};",
            visibility(source.slice(&item.code))
        )
    },
    publish: |source, item| {
        Ok(
            if is_impl(source, item) || !visibility(source.slice(&item.code)).is_empty() {
                ""
            } else {
                "pub(crate) "
            },
        )
    },
    header: |_, _, _, _| String::new(),
    declaration: |files, path| Some((parent(files, path)?, format!("pub mod {};", stem(path)))),
};

fn is_impl(source: &Source, item: &Item) -> bool {
    source
        .slice(&item.code)
        .trim_start_matches("unsafe ")
        .starts_with("impl")
}

/// With its space.
fn visibility(code: &str) -> &str {
    let length = match code.strip_prefix("pub") {
        Some(rest) if rest.starts_with('(') => code.find(") ").map_or(0, |at| at + 2),
        Some(rest) if rest.starts_with(' ') => 4,
        _ => 0,
    };
    &code[..length]
}

fn is_crate_root(path: &str) -> bool {
    matches!(stem(path), "lib" | "main")
        || ["tests", "examples", "benches", "bin"].contains(&file_name(folder_of(path)))
}

fn submodule(files: &Files, module: &str, name: &str) -> Option<ModuleId> {
    let folder = if is_crate_root(module) || stem(module) == "mod" {
        folder_of(module)
    } else {
        module.trim_end_matches(".rs")
    };
    files
        .first_in(folder, [format!("{name}.rs"), format!("{name}/mod.rs")])
        .filter(|found| found != module && !matches!(name, "lib" | "main"))
}

fn parent(files: &Files, module: &str) -> Option<ModuleId> {
    if is_crate_root(module) {
        return None;
    }
    let folder = if stem(module) == "mod" {
        folder_of(folder_of(module))
    } else {
        folder_of(module)
    };
    files.first_in(
        folder,
        [
            "mod.rs",
            "lib.rs",
            "main.rs",
            &format!("../{}.rs", file_name(folder)),
        ],
    )
}

fn crate_root(files: &Files, module: &str) -> ModuleId {
    std::iter::successors(Some(module.to_owned()), |module| parent(files, module))
        .last()
        .unwrap_or_default()
}

fn crate_name(manifest: &str) -> Option<String> {
    let package = manifest.split_once("[package]")?.1;
    let name = package
        .lines()
        .find_map(|line| line.strip_prefix("name")?.split('"').nth(1))?;
    Some(name.replace('-', "_"))
}

fn root(files: &Files, path: &str, word: &str) -> Option<ModuleId> {
    match word {
        "crate" => Some(crate_root(files, path)),
        "self" => Some(path.into()),
        "super" => parent(files, path),
        _ => submodule(files, path, word).or_else(|| {
            let mut manifests = files
                .texts
                .iter()
                .filter(|(path, _)| file_name(path) == "Cargo.toml");
            let (manifest, _) =
                manifests.find(|(_, text)| crate_name(text).is_some_and(|name| name == word))?;
            joined(folder_of(manifest), "src/lib.rs").filter(|lib| files.has(lib))
        }),
    }
}

/// Where a path in a `use` has led so far.
#[derive(Clone, Default)]
struct Way {
    spelled: Vec<String>,
    module: Option<ModuleId>,
}

struct Reader<'a> {
    files: &'a Files,
    path: &'a str,
    source: &'a Source,
    statement: Node<'a>,
    imports: &'a mut Imports,
}

fn imports(files: &Files, path: &str, source: &Source) -> Imports {
    let mut imports = Imports::default();
    for node in descendants(source.root(), |node| node.kind() == "use_declaration") {
        match (
            node.kind(),
            node.child_by_field_name("argument"),
            node.child_by_field_name("name"),
        ) {
            ("use_declaration", Some(tree), _) => Reader {
                files,
                path,
                source,
                statement: node,
                imports: &mut imports,
            }
            .read(tree, Way::default()),
            ("mod_item", _, Some(name)) if node.child_by_field_name("body").is_none() => {
                imports.modules.extend(
                    submodule(files, path, source.written(name))
                        .map(|module| (name.byte_range(), module)),
                );
            }
            _ => {}
        }
    }
    imports
}

impl Reader<'_> {
    fn read(&mut self, tree: Node, way: Way) {
        let through = |reader: &mut Self, path: Option<Node>| {
            path.map_or(way.clone(), |path| reader.follow(path, way.clone()))
        };
        match tree.kind() {
            "use_list" => {
                for entry in tree
                    .named_children(&mut tree.walk())
                    .filter(|entry| !entry.is_extra())
                {
                    self.read(entry, way.clone());
                }
            }
            "scoped_use_list" => {
                let way = through(self, tree.child_by_field_name("path"));
                tree.child_by_field_name("list")
                    .into_iter()
                    .for_each(|list| self.read(list, way.clone()));
            }
            "use_wildcard" => {
                let way = through(self, tree.named_child(0));
                self.bind(
                    Form::Star,
                    tree,
                    tree.end_byte() - 1..tree.end_byte(),
                    "*",
                    way,
                );
            }
            _ => {
                let path = tree
                    .child_by_field_name("path")
                    .filter(|_| tree.kind() == "use_as_clause")
                    .unwrap_or(tree);
                let name = path.child_by_field_name("name").unwrap_or(path);
                let mut way = through(self, path.child_by_field_name("path"));
                let written = self.source.written(name);
                let own = if written == "self" {
                    way.spelled.last().map_or("", String::as_str)
                } else {
                    written
                };
                let local = tree
                    .child_by_field_name("alias")
                    .map_or(own, |alias| self.source.written(alias))
                    .to_owned();
                let form = if written == "self" || way.spelled.is_empty() {
                    Form::Module
                } else {
                    Form::Name
                };
                if way.spelled.is_empty() {
                    way.module = root(self.files, self.path, written);
                }
                self.bind(form, tree, name.byte_range(), &local, way);
            }
        }
    }

    fn follow(&mut self, path: Node, mut way: Way) -> Way {
        for word in
            descendants(path, |_| false).filter(|node| node.is_named() && node.child_count() == 0)
        {
            let written = self.source.written(word);
            let is_in_inline_module =
                outwards(self.statement).any(|node| node.kind() == "mod_item");
            let next = match (&way.module, written) {
                (_, "super") if way.spelled.is_empty() && is_in_inline_module => {
                    Some(self.path.into())
                }
                _ if way.spelled.is_empty() => root(self.files, self.path, written),
                (Some(module), "super") => parent(self.files, module),
                (Some(module), _) => submodule(self.files, module, written),
                (None, _) => None,
            };
            match &next {
                Some(module) => self
                    .imports
                    .modules
                    .push((word.byte_range(), module.clone())),
                // As the enum in `use crate::a::Colour::Red`.
                None if way.module.is_some() || way.spelled.is_empty() => {
                    let module = way.module.clone().or(Some(self.path.into()));
                    self.imports.bindings.push(Binding {
                        module,
                        ..Binding::new(Form::Name, self.statement, word.byte_range())
                    });
                }
                None => {}
            }
            way.module = next;
            way.spelled.push(written.into());
        }
        way
    }

    fn bind(
        &mut self,
        form: Form,
        tree: Node,
        name: std::ops::Range<usize>,
        local: &str,
        way: Way,
    ) {
        let list = tree
            .parent()
            .filter(|list| list.kind() == "use_list" && name.start == tree.start_byte());
        self.imports.bindings.push(Binding {
            local: local.into(),
            exported: Some(local.into()),
            module: way.module,
            spelled: way.spelled.join("::"),
            list: list.map(|list| list.byte_range()),
            entry: name.start..tree.end_byte(),
            name,
            ..Binding::new(form, self.statement, 0..0)
        });
    }
}

fn write(files: &Files, path: &str, wanted: &[&Wanted]) -> String {
    let first = wanted[0];
    let spelled = first
        .module
        .as_ref()
        .filter(|_| !first.spelled.is_empty() || first.form == Form::Name)
        .map_or(first.spelled.clone(), |module| {
            let root = crate_root(files, module);
            let name = files
                .manifest(folder_of(module), "Cargo.toml")
                .and_then(|(_, text)| crate_name(text));
            let start = name
                .filter(|_| root != crate_root(files, path))
                .unwrap_or("crate".into());
            let below = module.trim_end_matches(".rs").trim_end_matches("/mod");
            let parts = if *module == root {
                Vec::new()
            } else {
                way(folder_of(&root), below).1
            };
            [vec![start.as_str()], parts].concat().join("::")
        });
    let list = if wanted.len() > 1 || first.entry.starts_with("self") {
        format!("{{{}}}", entries(wanted))
    } else {
        entries(wanted)
    };
    let separator = if spelled.is_empty() { "" } else { "::" };
    format!("{}use {spelled}{separator}{list};", visibility(&first.like))
}
