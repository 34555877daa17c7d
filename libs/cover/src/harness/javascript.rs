//! vitest, jest and node:test, in JavaScript and TypeScript.

use super::rules::{Harness, Setting};
use super::text::{importing, indented, with_watched_arguments};
use crate::bench::{Bench, Framework, Style, split, stem};
use crate::case::Case;
use crate::seen::{Ending, Seen};
use smallcode_languages::extension;
use smallcode_protocol::words::mentions;
use smallcode_syntax::{Item, Source};

pub(super) struct JavaScript;

fn requires(source: &Source) -> bool {
    source.imports.is_empty() && mentions(&source.text, "exports")
}

/// How the file `from` names `to`, without its extension.
fn relative(from: &str, to: &str) -> String {
    let (from, to): (Vec<_>, Vec<_>) = (
        split(from).0.split_terminator('/').collect(),
        to.split('/').collect(),
    );
    let shared = from
        .iter()
        .zip(&to)
        .take_while(|(one, other)| one == other)
        .count();
    let up = if shared == from.len() {
        "./".into()
    } else {
        "../".repeat(from.len() - shared)
    };
    let path = up + &to[shared..].join("/");
    path.rsplit_once('.')
        .map_or(path.clone(), |(bare, _)| bare.into())
}

impl Harness for JavaScript {
    fn can_call(&self, source: &Source, item: &Item) -> bool {
        let outer = item.parent.map_or(item, |parent| &source.items[parent]);
        let code = source.slice(&outer.code);
        let is_listed = |mark: &str| {
            source.text.split(mark).skip(1).any(|rest| {
                mentions(
                    rest.split(['}', ';']).next().unwrap_or_default(),
                    &outer.name,
                )
            })
        };
        let is_exported = (code.starts_with("export") && !code.starts_with("export default"))
            || is_listed("export {")
            || is_listed("exports");
        is_exported
            && item.name != "constructor"
            && !["private", "protected", "get ", "set ", "#"]
                .iter()
                .any(|word| source.slice(&item.code).starts_with(word))
    }

    fn settle(
        &self,
        Setting {
            path,
            texts,
            check,
            nearest,
            own,
            ..
        }: &Setting,
    ) -> Result<(String, Style), String> {
        let kind = extension(path);
        let test_path = match (own, nearest) {
            (Some(own), _) => own.to_string(),
            (None, Some((other, _))) => {
                let (folder, name) = split(other);
                let is_beside_source =
                    texts.contains_key(&format!("{folder}{}.{kind}", stem(other)));
                format!(
                    "{}{}{}",
                    if is_beside_source {
                        split(path).0
                    } else {
                        folder
                    },
                    stem(path),
                    &name[stem(other).len()..]
                )
            }
            (None, None) => format!("{}{}.test.{kind}", split(path).0, stem(path)),
        };
        let neighbour = nearest.map_or("", |(_, text)| text);
        let manifest = texts.get("package.json").map_or("", String::as_str);
        let known = [
            ("vitest", Framework::Vitest),
            ("node:test", Framework::Node),
            ("--test", Framework::Node),
            ("jest", Framework::Jest),
        ];
        let found = [neighbour, check, manifest]
            .into_iter()
            .find_map(|text| known.into_iter().find(|(word, _)| text.contains(word)));
        let (_, framework) =
            found.ok_or("its tests run with none of vitest, jest and node:test")?;
        let is_relative = |line: &&str| {
            line.contains("\"./")
                || line.contains("\"../")
                || line.contains("'./")
                || line.contains("'../")
        };
        let written = neighbour.lines().find(is_relative).map(|line| {
            ["js", "mjs", "cjs", "ts"].into_iter().find(|end| {
                line.contains(&format!(".{end}\"")) || line.contains(&format!(".{end}'"))
            })
        });
        let ending = written
            .unwrap_or((framework == Framework::Node).then_some(kind))
            .map(|end| format!(".{end}"));
        Ok((
            test_path.clone(),
            Style {
                framework,
                module: relative(&test_path, path) + &ending.unwrap_or_default(),
            },
        ))
    }

    fn probe_name(&self, like: &str, _: &str, probe: &str) -> String {
        format!("{probe}{}", &like[stem(like).len()..])
    }

    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String {
        let calls: String = cases
            .iter()
            .map(|case| {
                let kinds = ["array", "object", "identifier"];
                let call = with_watched_arguments(
                    bench.source.language,
                    &case.call,
                    &kinds,
                    "smallcodeWatch(",
                );
                format!(
                    "(smallcodeWatch) => {{\n{}return {call};\n}},\n",
                    indented(&case.setup, "")
                )
            })
            .collect();
        let code = format!(
            "const smallcodeRecord = {record};\nconst smallcodeCases = [\n{calls}];\n{}",
            include_str!("probe.js.txt")
        );
        let files = if requires(&bench.source) {
            "const smallcodeFiles = require(\"node:fs\");"
        } else {
            "import * as smallcodeFiles from \"node:fs\";"
        };
        format!(
            "// @ts-nocheck\n{files}\n{}",
            self.with_imports(bench, &code, &format!("test([{calls}])"))
        )
    }

    fn test_name(&self, words: &[String]) -> String {
        words.join(" ")
    }

    fn test(
        &self,
        bench: &Bench,
        name: &str,
        Case { setup, call, .. }: &Case,
        Seen { ending, text, .. }: &Seen,
    ) -> String {
        let (asynchronous, got) = if *ending == Ending::Awaited {
            ("async ", format!("await {call}"))
        } else {
            ("", call.clone())
        };
        let assertion = match (ending, bench.style.framework) {
            (Ending::Raises, Framework::Node) => format!("assert.throws(() => {got}, {text});"),
            (Ending::Raises, _) => format!("expect(() => {got}).toThrow({text});"),
            (_, Framework::Node) => format!("assert.deepStrictEqual({got}, {text});"),
            _ if text.ends_with([']', '}', ')']) => format!("expect({got}).toStrictEqual({text});"),
            _ => format!("expect({got}).toBe({text});"),
        };
        let word = if bench.tests.as_ref().is_some_and(|old| old.contains(" it(")) {
            "it"
        } else {
            "test"
        };
        format!(
            "{word}(\"{name}\", {asynchronous}() => {{\n{}}});",
            indented(
                setup.iter().chain([&assertion]),
                bench.source.indentation_step().unwrap_or("  ")
            )
        )
    }

    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String {
        let used = |names: &[&'static str]| -> Vec<&str> {
            names
                .iter()
                .copied()
                .filter(|name| added.contains(&format!("{name}(")) && mentions(added, name))
                .collect()
        };
        let mut wanted = match bench.style.framework {
            Framework::Vitest => vec![("vitest", used(&["expect", "it", "test"]))],
            Framework::Node => vec![
                (
                    "node:assert",
                    Vec::from_iter(added.contains("assert.").then_some("assert")),
                ),
                ("node:test", used(&["it", "test"])),
            ],
            _ => Vec::new(),
        };
        wanted.push((&bench.style.module, self.own_names(bench, added)));
        let list = |from: &str, names: &[&str]| {
            if from == "node:assert" {
                "assert".into()
            } else {
                format!("{{ {} }}", names.join(", "))
            }
        };
        if requires(&bench.source) {
            let declared: String = text
                .split(';')
                .filter(|statement| statement.contains("require("))
                .collect();
            let line = |(from, mut names): (&str, Vec<&str>)| {
                names.retain(|name| !mentions(&declared, name));
                (!names.is_empty())
                    .then(|| format!("const {} = require(\"{from}\");\n", list(from, &names)))
            };
            let lines: String = wanted.into_iter().filter_map(line).collect();
            let at = text
                .find("require(")
                .map_or(0, |at| text[..at].rfind("const ").unwrap_or(0));
            return format!(
                "{}{lines}{}{}",
                &text[..at],
                if declared.is_empty() { "\n" } else { "" },
                &text[at..]
            );
        }
        wanted.into_iter().fold(text.into(), |text, (from, names)| {
            let is_it = |written: &str| {
                written.starts_with("import {")
                    && written.replace('\'', "\"").contains(&format!("\"{from}\""))
            };
            importing(bench.source.language, &text, &names, is_it, |names| {
                format!("import {} from \"{from}\";", list(from, names))
            })
        })
    }
}
