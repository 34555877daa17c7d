//! Finds the test file, the style and the runner for a file under test.

use crate::bench::{Bench, split, stem};
use crate::function::full_name;
use crate::harness::harness_of;
use crate::runner::{self, PROBE};
use smallcode_languages::{extension, is_test, language_of};
use smallcode_protocol::words::mentions;
use smallcode_syntax::{Kind, Source};
use std::collections::BTreeMap;

const NEIGHBOUR_BYTES: usize = 300;

/// Whether tests can be written for the file.
pub fn can_cover(path: &str) -> bool {
    let is_declaration = path.ends_with(".pyi") || path.ends_with(".d.ts");
    !is_test(path) && !is_declaration && language_of(path).and_then(harness_of).is_some()
}

impl Bench {
    /// `texts` are the project's files, and `check` the commands that run its tests.
    pub fn new(
        path: &str,
        texts: &BTreeMap<String, String>,
        check: &[String],
    ) -> Result<Self, String> {
        let language = language_of(path).ok_or("its language is not known")?;
        let harness = harness_of(language)
            .ok_or("tests can be written only for Python, JavaScript, TypeScript, Go and Rust")?;
        let source = texts
            .get(path)
            .and_then(|text| Source::parse(language, text.clone()))
            .ok_or("it is no UTF-8 text of up to 2 MiB")?;
        let is_kin = |other: &str| {
            is_test(other) && language_of(other).is_some_and(|its| its.family == language.family)
        };
        let mut tests: Vec<_> = texts
            .iter()
            .filter(|(other, _)| {
                is_kin(other)
                    && split(other).1.contains(['_', '.'])
                    && !["conftest", "__init__"].contains(&stem(other))
            })
            .collect();
        let shared = |other: &str| {
            path.split('/')
                .zip(other.split('/'))
                .take_while(|(one, other)| one == other)
                .count()
        };
        let is_own = |other: &str| {
            stem(other)
                .trim_start_matches("test_")
                .trim_end_matches("_test")
                == stem(path).trim_start_matches('_')
        };
        let is_named_so = |other: &str| {
            ["test", "spec"]
                .iter()
                .any(|word| split(other).1.contains(word))
        };
        tests.sort_by_key(|(other, _)| {
            (
                !is_own(other),
                !is_named_so(other),
                std::cmp::Reverse(shared(other)),
                other.matches('/').count(),
            )
        });
        let nearest = tests
            .first()
            .map(|(other, text)| (other.as_str(), text.as_str()));
        let own = nearest
            .filter(|(other, _)| is_own(other))
            .map(|(other, _)| other);
        let (test_path, style) = harness.settle(&crate::harness::Setting {
            path,
            source: &source,
            texts,
            check: &check.join("\n"),
            nearest,
            own,
        })?;
        let (folder, name) = split(&test_path);
        let probe_path = format!(
            "{folder}{}",
            harness.probe_name(name, extension(path), PROBE)
        );
        let is_path = |word: &str| {
            let word = word.trim_start_matches("./").trim_end_matches('/');
            word == "."
                || texts.keys().any(|known| {
                    (known == word && is_test(known)) || known.starts_with(&format!("{word}/"))
                })
        };
        let narrowed = runner::for_file(check, &probe_path, is_path).map(|command| vec![command]);
        let runners = narrowed.into_iter().chain([check.to_vec()]).collect();
        let mut examples = BTreeMap::new();
        for item in source
            .items
            .iter()
            .filter(|item| item.kind == Kind::Function)
        {
            // Another class may have a method of the same name.
            let is_used_in = |text: &str| {
                item.owner
                    .iter()
                    .chain([&item.name])
                    .all(|name| mentions(text, name))
            };
            let test = tests.iter().find(|(_, text)| is_used_in(text));
            if let Some((_, text)) = test.filter(|_| !item.name.starts_with("__")) {
                examples.insert(full_name(item), shortest_test(&source, text, &item.name));
            }
        }
        Ok(Self {
            path: path.into(),
            tests: texts.get(&test_path).cloned(),
            source,
            test_path,
            probe_path,
            runners,
            examples,
            style,
        })
    }
}

fn shortest_test(like: &Source, text: &str, name: &str) -> Option<String> {
    let source = Source::parse(like.language, text.into())?;
    let tests = source
        .items
        .iter()
        .filter(|item| matches!(item.kind, Kind::Function | Kind::TestCase))
        .map(|item| source.slice(&item.code));
    tests
        .filter(|test| test.len() <= NEIGHBOUR_BYTES && mentions(test, name))
        .min_by_key(|test| test.len())
        .map(Into::into)
}
