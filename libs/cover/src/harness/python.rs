//! pytest and unittest.

use super::rules::{Harness, Setting};
use super::text::{capitalised, importing, indented, standard_imports, with_watched_arguments};
use crate::bench::{Bench, Framework, Style, split, stem};
use crate::case::Case;
use crate::seen::{Ending, Seen};
use smallcode_protocol::words::{mentions, parts};
use smallcode_syntax::{Item, Kind, Source};

const LINE: usize = 88;
const STEP: &str = "    ";

pub(super) struct Python;

/// The dotted name, from the first folder that is a package.
fn module(Setting { path, texts, .. }: &Setting) -> String {
    let starts = [0]
        .into_iter()
        .chain(path.match_indices('/').map(|(at, _)| at + 1));
    let is_package = |start: &usize| {
        path[*start..].split_once('/').is_some_and(|(folder, _)| {
            texts.contains_key(&format!("{}{folder}/__init__.py", &path[..*start]))
        })
    };
    let inside = starts
        .into_iter()
        .find(is_package)
        .map_or(path.trim_start_matches("src/"), |start| &path[start..]);
    inside
        .trim_end_matches(".py")
        .trim_end_matches("/__init__")
        .replace('/', ".")
}

fn from_import(module: &str, names: &[&str]) -> String {
    let line = format!("from {module} import {}", names.join(", "));
    if line.len() <= LINE {
        line
    } else {
        format!(
            "from {module} import (\n{})",
            indented(names.iter().map(|name| format!("{name},")), STEP)
        )
    }
}

impl Harness for Python {
    fn comment_mark(&self) -> &'static str {
        "#"
    }

    fn can_call(&self, source: &Source, item: &Item) -> bool {
        let is_property = item.attributes.iter().any(|attribute| {
            ["property", "setter", "overload"]
                .iter()
                .any(|word| source.slice(attribute).ends_with(word))
        });
        !is_property && !source.slice(&item.code).starts_with("async")
    }

    fn settle(&self, setting: &Setting) -> Result<(String, Style), String> {
        let module = module(setting);
        let name = module
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .trim_start_matches('_');
        let path = match (setting.own, setting.nearest) {
            (Some(own), _) => own.into(),
            (None, Some((other, _))) if stem(other).ends_with("_test") => {
                format!("{}{name}_test.py", split(other).0)
            }
            (None, Some((other, _))) => format!("{}test_{name}.py", split(other).0),
            (None, None) => format!("tests/test_{name}.py"),
        };
        let is_unittest = mentions(setting.check, "unittest")
            || setting
                .nearest
                .is_some_and(|(_, text)| mentions(text, "TestCase") && !mentions(text, "pytest"));
        let framework = if is_unittest {
            Framework::Unittest
        } else {
            Framework::Usual
        };
        Ok((path, Style { framework, module }))
    }

    fn probe_name(&self, like: &str, _: &str, probe: &str) -> String {
        if like.ends_with("_test.py") {
            format!("{probe}_test.py")
        } else {
            format!("test_{probe}.py")
        }
    }

    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String {
        let define = |(number, case): (usize, &Case)| {
            let kinds = ["list", "dictionary", "set"];
            let call = with_watched_arguments(
                bench.source.language,
                &case.call,
                &kinds,
                "_watched(_objects, ",
            );
            let lines = case
                .setup
                .iter()
                .cloned()
                .chain(["_objects.update(locals())".into(), format!("return {call}")]);
            format!("def _case{number}(_objects):\n{}\n", indented(lines, STEP))
        };
        let defined: String = cases.iter().enumerate().map(define).collect();
        let list: String = (0..cases.len())
            .map(|number| format!("_case{number}, "))
            .collect();
        let classes: Vec<_> = bench
            .source
            .items
            .iter()
            .filter(|item| item.kind == Kind::Container && item.parent.is_none())
            .map(|item| &item.name)
            .collect();
        let code = self.with_imports(bench, &defined, &defined);
        format!(
            "{code}\n_CASES = [{list}]\n_OWN = {classes:?}\n_RECORD = {record}\n{}",
            include_str!("probe.py.txt")
        )
    }

    fn test_name(&self, words: &[String]) -> String {
        format!("test_{}", words.join("_"))
    }

    fn test(
        &self,
        bench: &Bench,
        name: &str,
        case: &Case,
        Seen { ending, text, .. }: &Seen,
    ) -> String {
        let is_unittest = bench.style.framework == Framework::Unittest;
        let mut lines = case.setup.clone();
        let mut got = match ending {
            Ending::Listed => format!("list({})", case.call),
            Ending::Shown => format!("repr({})", case.call),
            _ => case.call.clone(),
        };
        if *ending != Ending::Raises && got.len() + text.len() + 15 > LINE {
            lines.push(format!("result = {got}"));
            got = "result".into();
        }
        let is_constant = ["True", "False", "None"].contains(&text.as_str());
        lines.push(match (ending, is_unittest) {
            (Ending::Raises, false) => format!("with pytest.raises({text}):\n{STEP}{got}"),
            (Ending::Raises, true) => format!("with self.assertRaises({text}):\n{STEP}{got}"),
            (_, false) => format!(
                "assert {got} {} {text}",
                if is_constant { "is" } else { "==" }
            ),
            (_, true) => format!(
                "self.{}({got}, {text})",
                if is_constant {
                    "assertIs"
                } else {
                    "assertEqual"
                }
            ),
        });
        format!(
            "def {name}({}):\n{}",
            if is_unittest { "self" } else { "" },
            indented(lines, STEP).trim_end()
        )
    }

    fn grouped(&self, bench: &Bench, function: &Item, tests: Vec<String>) -> String {
        if bench.style.framework != Framework::Unittest {
            return tests.join(bench.source.language.gap);
        }
        let words = function
            .owner
            .iter()
            .chain([&function.name])
            .flat_map(|name| parts(name));
        let mut class: String = ["Test".into()]
            .into_iter()
            .chain(words.map(capitalised))
            .collect();
        // A second class of one name would hide the first.
        while bench
            .tests
            .as_ref()
            .is_some_and(|old| mentions(old, &class))
        {
            class += "Cases";
        }
        format!(
            "class {class}(unittest.TestCase):\n{}",
            indented([tests.join("\n\n")], STEP)
        )
    }

    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String {
        let language = bench.source.language;
        let own = self.own_names(bench, added);
        let mut wanted = standard_imports(language, added);
        wanted.extend(
            ["unittest", "pytest"]
                .into_iter()
                .filter(|name| added.contains(&format!("{name}.")))
                .map(|name| format!("import {name}")),
        );
        let module = &bench.style.module;
        let start = format!("from {module} import ");
        let mut text = importing(
            language,
            text,
            &own,
            |written| written.starts_with(&start),
            |names| from_import(module, names),
        );
        // Each goes above the first import, so the last comes first.
        for import in wanted.iter().rev() {
            let name = import.rsplit(' ').next().unwrap_or_default();
            let Some(source) = Source::parse(language, text.clone()) else {
                continue;
            };
            if own.contains(&name)
                || source
                    .imports
                    .iter()
                    .any(|known| known.names().any(|known| known == name))
            {
                continue;
            }
            let first = source
                .imports
                .iter()
                .find(|known| !source.slice(&known.range).contains("__future__"));
            let at = first.map_or(0, |first| first.range.start);
            let is_apart =
                text[at..].starts_with(&start) || text[at..].starts_with("import pytest");
            text.insert_str(
                at,
                &format!("{import}\n{}", if is_apart { "\n" } else { "" }),
            );
        }
        text
    }
}
