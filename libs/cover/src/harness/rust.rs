//! Rust's `#[test]`, in the crate's `tests` folder, since the file itself never changes.

use super::rules::{Harness, Setting};
use super::text::{importing, indented};
use crate::bench::{Bench, Style, split, stem};
use crate::case::Case;
use crate::seen::Seen;
use smallcode_syntax::{Item, Source};

const PROBE: &str = r#"
#[test]
fn smallcode_probe() {
    use std::io::Write;
    let mut record = std::fs::OpenOptions::new().create(true).append(true).open(RECORD).unwrap();
    for (number, case) in CASES.iter().enumerate() {
        writeln!(record, "{number}\tbegun").unwrap();
        match std::panic::catch_unwind(case) {
            // A hash map's order may well be the same a few times.
            Ok(text) if (0..30).any(|_| case() != text) => writeln!(record, "{number}\tuseless").unwrap(),
            Ok(text) => writeln!(record, "{number}\tshown\t{text:?}").unwrap(),
            Err(_) => writeln!(record, "{number}\tcrashes\ta panic").unwrap(),
        }
    }
}
"#;

pub(super) struct Rust;

impl Harness for Rust {
    fn as_body(&self, code: &str) -> String {
        let end = |line: &str| {
            if line.trim_end().ends_with(')') && !line.starts_with([' ', '/']) {
                ";\n"
            } else {
                "\n"
            }
        };
        format!(
            "fn f() {{\n{}}}\n",
            code.lines()
                .map(|line| line
                    .split_once(")  //")
                    .or(line.split_once(") //"))
                    .map_or(line, |(call, _)| &line[..=call.len()]))
                .flat_map(|line| [line, end(line)])
                .collect::<String>()
        )
    }

    fn can_call(&self, source: &Source, item: &Item) -> bool {
        let header = source.slice(&item.header());
        let is_in_module = item.parent.is_some() && item.owner.is_none();
        header.starts_with("pub ")
            && !header.contains("async ")
            && !header.contains("unsafe ")
            && !is_in_module
    }

    fn settle(&self, Setting { path, texts, .. }: &Setting) -> Result<(String, Style), String> {
        let (root, inside) = path
            .rsplit_once("src/")
            .ok_or("it is in no crate's `src`")?;
        let library = texts
            .get(&format!("{root}src/lib.rs"))
            .ok_or("its crate is no library, so no test file can call it")?;
        let manifest = texts
            .get(&format!("{root}Cargo.toml"))
            .map_or("", String::as_str);
        let name = manifest
            .lines()
            .find_map(|line| line.strip_prefix("name")?.split('"').nth(1))
            .ok_or("its crate has no name")?;
        let modules: Vec<_> = inside
            .trim_end_matches(".rs")
            .split('/')
            .filter(|part| !["lib", "mod"].contains(part))
            .collect();
        // What a private module offers is taken from the crate's root.
        let is_public = modules
            .first()
            .is_some_and(|first| library.contains(&format!("pub mod {first};")));
        let module = [name.replace('-', "_").as_str()]
            .into_iter()
            .chain(modules.iter().copied().filter(|_| is_public))
            .collect::<Vec<_>>()
            .join("::");
        let file = if stem(path) == "mod" {
            stem(split(path).0.trim_end_matches('/'))
        } else {
            stem(path)
        };
        Ok((
            format!("{root}tests/{file}.rs"),
            Style {
                module,
                ..Style::default()
            },
        ))
    }

    fn probe_name(&self, _: &str, _: &str, probe: &str) -> String {
        format!("{probe}.rs")
    }

    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String {
        let list: String = cases
            .iter()
            .map(|case| {
                format!(
                    "|| {{\n{}format!(\"{{:?}}\", {})\n}},\n",
                    indented(&case.setup, ""),
                    case.call
                )
            })
            .collect();
        let code = format!("const CASES: &[fn() -> String] = &[\n{list}];\n");
        format!(
            "{}const RECORD: &str = {record};\n{PROBE}",
            self.with_imports(bench, &code, &code)
        )
    }

    fn test_name(&self, words: &[String]) -> String {
        // A test of the function's own name would hide it.
        if words.len() == 1 {
            format!("{}_works", words[0])
        } else {
            words.join("_")
        }
    }

    fn test(
        &self,
        _: &Bench,
        name: &str,
        Case { setup, call, .. }: &Case,
        Seen { text, .. }: &Seen,
    ) -> String {
        let shown: String = serde_json::from_str(text).unwrap_or_default();
        let is_number = |c: char| c.is_ascii_digit() || "-., ()".contains(c);
        let is_plain = !shown.is_empty()
            && (shown.starts_with(['"', '\''])
                || shown.trim_start_matches("Some").chars().all(is_number));
        let assertion = match shown.as_str() {
            "true" => format!("assert!({call});"),
            "false" => format!("assert!(!{call});"),
            "None" => format!("assert!({call}.is_none());"),
            _ if is_plain => format!("assert_eq!({call}, {shown});"),
            _ => format!("assert_eq!(format!(\"{{:?}}\", {call}), {text});"),
        };
        format!(
            "#[test]\nfn {name}() {{\n{}}}",
            indented(setup.iter().chain([&assertion]), "    ")
        )
    }

    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String {
        let module = &bench.style.module;
        let statement = |names: &[&str]| match names {
            [name] => format!("use {module}::{name};"),
            _ => format!("use {module}::{{{}}};", names.join(", ")),
        };
        let is_it = |written: &str| {
            written
                .strip_prefix(&format!("use {module}::"))
                .is_some_and(|rest| !rest.contains("::"))
        };
        importing(
            bench.source.language,
            text,
            &self.own_names(bench, added),
            is_it,
            statement,
        )
    }
}
