//! Go's `testing`.

use super::rules::{Harness, Setting};
use super::text::{capitalised, indented, standard_imports};
use crate::bench::{Bench, Style, split, stem};
use crate::case::Case;
use crate::seen::{Ending, Seen};
use smallcode_syntax::{Item, Source};

pub(super) struct Go;

fn package(text: &str) -> &str {
    let clause = text.lines().find_map(|line| line.strip_prefix("package "));
    clause
        .and_then(|rest| rest.split_whitespace().next())
        .unwrap_or_default()
}

impl Harness for Go {
    fn as_body(&self, code: &str) -> String {
        format!("package p\nfunc f() {{\n{code}\n}}\n")
    }

    fn can_call(&self, source: &Source, item: &Item) -> bool {
        let has_result = item.parameters.as_ref().is_none_or(|list| {
            !source
                .slice(&(list.end..item.header().end))
                .trim()
                .is_empty()
        });
        has_result && !["init", "main"].contains(&item.name.as_str())
    }

    fn settle(
        &self,
        Setting {
            path,
            source,
            texts,
            ..
        }: &Setting,
    ) -> Result<(String, Style), String> {
        let module = package(&source.text);
        let named = |end: &str| format!("{}{}{end}.go", split(path).0, stem(path));
        let is_outside = texts
            .get(&named("_test"))
            .is_some_and(|text| package(text) != module);
        Ok((
            named(if is_outside {
                "_internal_test"
            } else {
                "_test"
            }),
            Style {
                module: module.into(),
                ..Style::default()
            },
        ))
    }

    fn probe_name(&self, _: &str, _: &str, probe: &str) -> String {
        format!("{probe}_test.go")
    }

    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String {
        let define = |(number, case): (usize, &Case)| {
            format!(
                "func smallcodeCase{number}() []string {{\n{}return smallcodeValues({})\n}}\n",
                indented(&case.setup, ""),
                case.call
            )
        };
        let defined: String = cases.iter().enumerate().map(define).collect();
        let list: String = (0..cases.len())
            .map(|number| format!("smallcodeCase{number}, "))
            .collect();
        let own = ["fmt", "os", "strings", "testing"]
            .map(|name| format!("import smallcode{name} \"{name}\""));
        let imports = indented(
            standard_imports(bench.source.language, &defined)
                .iter()
                .chain(&own),
            "",
        );
        let package = &bench.style.module;
        format!(
            "package {package}\n{imports}{defined}var smallcodeCases = []func() []string{{{list}}}\nconst smallcodeRecord = {record}\nconst smallcodePackage = \"{package}\"\n{}",
            include_str!("probe.go.txt")
        )
    }

    fn test_name(&self, words: &[String]) -> String {
        ["Test".into()]
            .into_iter()
            .chain(words.iter().map(|word| capitalised(word)))
            .collect()
    }

    fn test(
        &self,
        _: &Bench,
        name: &str,
        Case { setup, call, .. }: &Case,
        Seen { ending, text, .. }: &Seen,
    ) -> String {
        let mut lines = setup.clone();
        if *ending == Ending::Raises {
            let blanks = "_, ".repeat(
                text.parse()
                    .map_or(0, |count: usize| count.saturating_sub(1)),
            );
            lines.push(format!(
                "if {blanks}err := {call}; err == nil {{\n\tt.Error(\"got no error\")\n}}"
            ));
        } else {
            let values: Vec<_> = text.split('\x1f').collect();
            let variable = |at: usize| match at {
                _ if values[at] == "nil" && at + 1 == values.len() => "err".into(),
                0 => "got".into(),
                _ => format!("got{}", at + 1),
            };
            let variables: Vec<String> = (0..values.len()).map(variable).collect();
            lines.push(format!("{} := {call}", variables.join(", ")));
            for (got, want) in variables.iter().zip(values) {
                let differs = if want.ends_with('}') || want.ends_with("(nil)") {
                    format!("!reflect.DeepEqual({got}, want)")
                } else {
                    format!("{got} != want")
                };
                let complaint = format!("t.Errorf(\"got %#v, want %#v\", {got}, want)");
                // In an `if`, Go would take a struct's brace for the block's.
                let needs_brackets = want.ends_with('}') && !want.starts_with(['[', 'm']);
                lines.push(match want {
                    "nil" => {
                        format!("if {got} != nil {{\n\tt.Errorf(\"got %v, want nil\", {got})\n}}")
                    }
                    _ if needs_brackets => {
                        format!("if want := ({want}); {differs} {{\n\t{complaint}\n}}")
                    }
                    _ => format!("if want := {want}; {differs} {{\n\t{complaint}\n}}"),
                });
            }
        }
        format!("func {name}(t *testing.T) {{\n{}}}", indented(lines, "\t"))
    }

    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String {
        let language = bench.source.language;
        let text = if bench.tests.is_none() {
            format!("package {}\n\n{text}", bench.style.module)
        } else {
            text.into()
        };
        let Some(source) = Source::parse(language, text.clone()) else {
            return text;
        };
        let known: String = source
            .imports
            .iter()
            .map(|import| source.slice(&import.range))
            .collect();
        let mut wanted: Vec<_> = standard_imports(language, added)
            .iter()
            .map(|import| import.trim_start_matches("import ").to_owned())
            .collect();
        wanted.extend(
            ["reflect", "testing"]
                .into_iter()
                .filter(|name| added.contains(&format!("{name}.")))
                .map(|name| format!("\"{name}\"")),
        );
        wanted.retain(|path| !known.contains(path));
        if wanted.is_empty() {
            return text;
        }
        let first = source.imports.first().map(|import| import.range.clone());
        let old = first.as_ref().map_or("", |range| {
            source
                .slice(range)
                .trim_start_matches("import")
                .trim()
                .trim_matches(['(', ')'])
                .trim()
        });
        // The standard library's come first, and the groups after it stay as they are.
        let (standard, others) = old
            .split_once("\n\n")
            .map_or((old, String::new()), |(standard, others)| {
                (standard, format!("\n{others}\n"))
            });
        wanted.extend(standard.lines().map(|line| line.trim().to_owned()));
        wanted.sort_by_key(|line| line.split('"').nth(1).map(str::to_owned));
        wanted.dedup();
        let block = format!("import (\n{}{others})", indented(wanted, "\t"));
        match first {
            Some(range) => [&text[..range.start], &block, &text[range.end..]].concat(),
            None => format!(
                "{}\n\n{block}\n\n{}",
                text[..source.header_end].trim_end(),
                text[source.header_end..].trim_start()
            ),
        }
    }
}
