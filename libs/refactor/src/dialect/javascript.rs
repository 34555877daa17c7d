//! The modules of JavaScript and TypeScript, in both their kinds.

use super::rules::{Dialect, Sharing, entries};
use crate::binding::{Binding, Form, Imports, ModuleId, Wanted};
use crate::files::{Files, folder_of, stem, upwards, way};
use smallcode_languages::extension;
use smallcode_syntax::{Item, Kind, Source, descendants};
use tree_sitter::Node;

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

pub(super) const DIALECT: Dialect = Dialect {
    sharing: Sharing::ByName,
    separator: ".",
    entry_stems: &["index"],
    forbids_circles: false,
    has_function_scopes: false,
    imports,
    submodule: |_, _, _| None,
    root: |_, _, _| None,
    write,
    alias: |source, item, old, new| match item.kind == Kind::Type
        && !source.slice(&item.header()).contains("enum ")
    {
        true => format!("export type {{ {new} as {old} }};"),
        false => format!("export {{ {new} as {old} }};"),
    },
    publish,
    header: |_, _, _, _| String::new(),
    declaration: |_, _| None,
};

fn publish(source: &Source, item: &Item) -> Result<&'static str, String> {
    let code = source.slice(&item.code);
    if code.starts_with("export default") || source.text.contains("module.exports") {
        return Err(format!(
            "`{}` is a default export, or lies in a CommonJS module",
            item.name
        ));
    }
    Ok(if code.starts_with("export ") {
        ""
    } else {
        "export "
    })
}

fn module_of(files: &Files, importer: &str, spelled: &str) -> Option<ModuleId> {
    let find = |folder: &str, path: &str| {
        // TypeScript is imported by the name that it will be compiled to.
        let bare = path
            .rsplit_once('.')
            .filter(|(_, end)| EXTENSIONS.contains(end))
            .map_or(path, |(bare, _)| bare);
        let with = |start: String| EXTENSIONS.map(|end| format!("{start}.{end}"));
        let exact = (bare != path).then(|| path.to_owned());
        files.first_in(
            folder,
            exact
                .into_iter()
                .chain(with(bare.into()))
                .chain(with(format!("{path}/index"))),
        )
    };
    if spelled.starts_with('.') {
        return find(folder_of(importer), spelled);
    }
    // The usual aliases for a package's own root.
    let rest = spelled
        .strip_prefix("@/")
        .or(spelled.strip_prefix("~/"))
        .or(spelled.starts_with("src/").then_some(spelled))?;
    upwards(folder_of(importer))
        .find_map(|folder| find(folder, &format!("src/{rest}")).or_else(|| find(folder, rest)))
}

fn unquoted<'a>(source: &'a Source, string: Node) -> &'a str {
    source.written(string).trim_matches(['"', '\'', '`'])
}

/// The string in `require("a")`, `import("a")` and `jest.mock("a")`.
fn loaded_by<'a>(source: &Source, call: Node<'a>) -> Option<Node<'a>> {
    let callee = source.written(call.child_by_field_name("function")?);
    let loads = matches!(callee, "require" | "import")
        || callee.starts_with("jest.")
        || callee.starts_with("vi.");
    call.child_by_field_name("arguments")?
        .named_child(0)
        .filter(|first| loads && first.kind() == "string")
}

fn imports(files: &Files, path: &str, source: &Source) -> Imports {
    let mut imports = Imports::default();
    for node in descendants(source.root(), |_| false) {
        let string = match node.kind() {
            "import_statement" | "export_statement" => node.child_by_field_name("source"),
            "call_expression" => loaded_by(source, node),
            _ => None,
        };
        let Some(string) = string else { continue };
        let spelled = unquoted(source, string);
        let module = module_of(files, path, spelled);
        imports.modules.extend(
            module
                .clone()
                .map(|module| (string.start_byte() + 1..string.end_byte() - 1, module)),
        );
        let bindings = if node.kind() == "call_expression" {
            required(source, node)
        } else {
            declared(source, node)
        };
        imports
            .bindings
            .extend(bindings.into_iter().map(|binding| Binding {
                module: module.clone(),
                spelled: spelled.into(),
                ..binding
            }));
    }
    imports
}

fn declared(source: &Source, statement: Node) -> Vec<Binding> {
    let mut bindings = Vec::new();
    for node in descendants(statement, |node| {
        node.kind().ends_with("_specifier") || node.kind().starts_with("namespace_")
    }) {
        let form = match node.kind() {
            "import_specifier" | "export_specifier" => Form::Name,
            "namespace_import" | "namespace_export" => Form::Module,
            "identifier" => Form::Default,
            "*" => Form::Star,
            _ => continue,
        };
        let name = node
            .child_by_field_name("name")
            .or(node.named_child(0))
            .unwrap_or(node);
        let known_as = source
            .written(node.child_by_field_name("alias").unwrap_or(name))
            .to_owned();
        let list = node
            .parent()
            .filter(|_| form == Form::Name)
            .map(|list| list.byte_range());
        let mut binding = Binding {
            name: name.byte_range(),
            list,
            ..Binding::new(form, statement, node.byte_range())
        };
        match statement.kind() {
            "export_statement" => binding.exported = Some(known_as),
            _ => binding.local = known_as,
        }
        bindings.push(binding);
    }
    bindings
}

fn required(source: &Source, call: Node) -> Vec<Binding> {
    let value = call
        .parent()
        .filter(|parent| parent.kind() == "await_expression")
        .unwrap_or(call);
    let declarator = value
        .parent()
        .filter(|parent| parent.kind() == "variable_declarator");
    let Some((target, statement)) =
        declarator.and_then(|one| one.child_by_field_name("name").zip(one.parent()))
    else {
        return Vec::new();
    };
    if target.kind() == "identifier" {
        return vec![Binding {
            local: source.written(target).into(),
            ..Binding::new(Form::Module, statement, target.byte_range())
        }];
    }
    let binding = |entry: Node| Binding {
        local: source
            .written(entry.child_by_field_name("value").unwrap_or(entry))
            .into(),
        name: entry
            .child_by_field_name("key")
            .unwrap_or(entry)
            .byte_range(),
        list: Some(target.byte_range()),
        ..Binding::new(Form::Name, statement, entry.byte_range())
    };
    target
        .named_children(&mut target.walk())
        .map(binding)
        .collect()
}

/// The module's path from the file, with the kind of ending that `like` has.
pub(crate) fn specifier(path: &str, module: &str, like: &str) -> String {
    let (ups, mut parts) = way(folder_of(path), folder_of(module));
    let ending = Some(extension(like.rsplit('/').next().unwrap_or(like)))
        .filter(|ending| EXTENSIONS.contains(ending));
    let name = format!(
        "{}{}",
        stem(module),
        ending
            .map(|ending| format!(".{ending}"))
            .unwrap_or_default()
    );
    if name != "index" || like.ends_with("/index") {
        parts.push(&name);
    }
    let start = if ups == 0 { vec!["."] } else { vec![".."; ups] };
    [start, parts].concat().join("/")
}

fn write(files: &Files, path: &str, wanted: &[&Wanted]) -> String {
    let first = wanted[0];
    let own = [
        &files.texts.get(path),
        &first
            .module
            .as_ref()
            .and_then(|module| files.texts.get(module)),
    ];
    let neighbours = own
        .into_iter()
        .flatten()
        .flat_map(|text| text.lines())
        .filter(|line| line.contains("from \".") || line.contains("from '."));
    let model = if first.like.is_empty() {
        neighbours.into_iter().next().unwrap_or("\"\";")
    } else {
        &first.like
    };
    let quote = if model.contains('\'') { '\'' } else { '"' };
    let like = model.split(quote).nth(1).unwrap_or_default();
    let spelled = first
        .module
        .as_ref()
        .map_or(first.spelled.clone(), |module| {
            specifier(path, module, like)
        });
    let end = if model.trim_end().ends_with(';') {
        ";"
    } else {
        ""
    };
    let list = if first.form == Form::Name {
        format!("{{ {} }}", entries(wanted))
    } else {
        entries(wanted)
    };
    if first.like.contains("require(") {
        return format!("const {list} = require({quote}{spelled}{quote}){end}");
    }
    let keyword = ["import type", "export type", "export"]
        .into_iter()
        .find(|word| first.like.starts_with(&format!("{word} ")));
    format!(
        "{} {list} from {quote}{spelled}{quote}{end}",
        keyword.unwrap_or("import")
    )
}
