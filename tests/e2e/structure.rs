//! Holds the source to the map in `docs/architecture.md`.

use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

/// A crate of the workspace.
struct Crate {
    name: String,
    folder: PathBuf,
    imports: BTreeSet<String>,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .into()
}

fn crates() -> Vec<Crate> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .current_dir(root())
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let short = |value: &Value| {
        value["name"]
            .as_str()
            .unwrap()
            .trim_start_matches("smallcode-")
            .to_owned()
    };
    let read = |package: &Value| Crate {
        name: short(package),
        folder: Path::new(package["manifest_path"].as_str().unwrap())
            .parent()
            .unwrap()
            .into(),
        imports: package["dependencies"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["kind"].is_null())
            .map(short)
            .collect(),
    };
    metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(read)
        .collect()
}

/// Each crate of the map from the top, with the names in its last column.
fn map() -> Vec<(String, Vec<String>)> {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with("Crates"))
        .unwrap();
    let names = |cell: &str| {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(|name| name.rsplit('/').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let rows = section
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|row| row.split('|').collect::<Vec<_>>());
    rows.map(|cells| (names(cells[1]).remove(0), names(cells[3])))
        .collect()
}

#[test]
fn each_crate_imports_only_those_below_it_and_nothing_that_it_must_not_know() {
    let (crates, map) = (crates(), map());
    assert_eq!(crates.len(), map.len());
    for (row, (name, forbidden)) in map.iter().enumerate() {
        let imports = &crates
            .iter()
            .find(|one| one.name == *name)
            .expect(name)
            .imports;
        let above = map[..row].iter().map(|(above, _)| above);
        let wrong: Vec<_> = above
            .chain(forbidden)
            .filter(|other| imports.contains(*other))
            .collect();
        assert!(wrong.is_empty(), "{name} imports {wrong:?}");
    }
}

#[test]
fn no_library_imports_an_actor() {
    let crates = crates();
    let under = |folder: &'static str| {
        crates
            .iter()
            .filter(move |one| one.folder.starts_with(root().join(folder)))
    };
    assert!(under("libs").count() > 5);
    for library in under("libs") {
        let mut actors = under("actors")
            .map(|actor| actor.name.as_str())
            .chain(["ractor"]);
        assert_eq!(
            actors.find(|actor| library.imports.contains(*actor)),
            None,
            "{}",
            library.name
        );
    }
}

/// A module's path within its crate.
type Module = Vec<String>;

/// Each file's code, without its tests and comments.
fn modules(folder: &Path, module: &Module, found: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let child = [&module[..], &[stem.to_owned()]].concat();
        if path.is_dir() {
            modules(&path, &child, found);
        } else if path.extension().is_some_and(|end| end == "rs") && stem != "tests" {
            let text = fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim().starts_with("//"));
            let module = if matches!(stem, "lib" | "main" | "mod") {
                module.clone()
            } else {
                child
            };
            found.insert(module, code.collect::<Vec<_>>().join("\n"));
        }
    }
}

/// Every path in the code, with braces multiplied out.
fn paths(code: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut prefixes: Vec<Option<Vec<String>>> = Vec::new();
    let mut path: Vec<String> = Vec::new();
    for token in code
        .replace("::", "§")
        .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
    {
        let word = token.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        let sign = &token[word.len()..];
        let prefix = prefixes.last().cloned().flatten().unwrap_or_default();
        if !word.is_empty() {
            path.push(word.into());
        }
        match sign {
            "§" => continue,
            "{" if word.is_empty() && !path.is_empty() => {
                prefixes.push(Some([&prefix[..], &path].concat()))
            }
            "{" => prefixes.push(None),
            "}" => drop(prefixes.pop()),
            _ => {}
        }
        found.push([prefix, std::mem::take(&mut path)].concat());
    }
    found.retain(|path| path.len() > 1);
    found
}

/// The module that a path leads to, through any `pub use`.
fn resolve(all: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Option<Module> {
    let mut at = from.clone();
    for (position, part) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(part)].concat();
        match part.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            _ if all.contains_key(&child) => at = child,
            _ if position == 0 => return None,
            _ => {
                let exports = all
                    .get(&at)?
                    .split(';')
                    .filter(|statement| is_export(statement))
                    .flat_map(paths);
                return match exports
                    .into_iter()
                    .find(|export| export.last() == Some(part))
                {
                    Some(export) => resolve(all, &at, &export),
                    None => Some(at),
                };
            }
        }
    }
    Some(at)
}

fn is_export(statement: &str) -> bool {
    let statement = statement.trim();
    statement.starts_with("pub") && statement.split_whitespace().nth(1) == Some("use")
}

#[test]
fn no_files_of_a_crate_use_each_other_in_a_circle() {
    let mut circles = Vec::new();
    for Crate { name, folder, .. } in crates() {
        let mut all = BTreeMap::new();
        modules(&folder.join("src"), &Vec::new(), &mut all);
        let used_by = |(module, code): (&Module, &String)| {
            let code = code
                .split(';')
                .filter(|statement| !is_export(statement))
                .collect::<Vec<_>>()
                .join(";");
            let used = paths(&code)
                .into_iter()
                .filter_map(|path| resolve(&all, module, &path));
            (
                module.clone(),
                used.filter(|other| other != module)
                    .collect::<BTreeSet<_>>(),
            )
        };
        let mut uses: BTreeMap<_, _> = all.iter().map(used_by).collect();
        // Files that use none of the rest, or that none of the rest use, are in no circle.
        while let Some(free) = uses.keys().find(|module| {
            !uses[*module].iter().any(|used| uses.contains_key(used))
                || !uses.values().any(|used| used.contains(*module))
        }) {
            uses.remove(&free.clone());
        }
        circles.extend(uses.iter().map(|(module, used)| {
            let used: Vec<_> = used
                .iter()
                .filter(|used| uses.contains_key(*used))
                .map(|used| used.join("::"))
                .collect();
            format!("{name}::{} uses {used:?}", module.join("::"))
        }));
    }
    assert!(circles.is_empty(), "{circles:#?}");
}
