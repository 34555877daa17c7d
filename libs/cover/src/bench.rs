//! One file under test: where its tests go, in what style, and how they are run.

use crate::case::Case;
use crate::function::full_name;
use crate::harness::{Harness, Style};
use crate::runner::{self, PROBE};
use crate::seen::Seen;
use smallcode_languages::{extension, is_test, language_of};
use smallcode_protocol::words::mentions;
use smallcode_syntax::{Item, Kind, Source};
use std::collections::BTreeMap;

const NEIGHBOUR_BYTES: usize = 300;

pub struct Bench {
    pub path: String,
    pub source: Source,
    pub test_path: String,
    /// What that file holds, if it exists.
    pub tests: Option<String>,
    pub probe_path: String,
    /// The commands that run the probe.
    pub runner: Vec<String>,
    /// The functions that a test file names, each with the shortest test that does.
    examples: BTreeMap<String, Option<String>>,
    pub(crate) style: Style,
    harness: &'static dyn Harness,
}

/// Whether tests can be written for the file.
pub fn can_cover(path: &str) -> bool {
    let is_declaration = path.ends_with(".pyi") || path.ends_with(".d.ts");
    !is_test(path) && !is_declaration && language_of(path).and_then(<dyn Harness>::of).is_some()
}

pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rfind('/')
        .map_or(("", path), |at| path.split_at(at + 1))
}

pub(crate) fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or_default()
}

impl Bench {
    /// `texts` are the project's files, and `check` the commands that run its tests.
    pub fn new(
        path: &str,
        texts: &BTreeMap<String, String>,
        check: &[String],
    ) -> Result<Self, String> {
        let language = language_of(path).ok_or("its language is not known")?;
        let harness = <dyn Harness>::of(language)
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
                || texts
                    .keys()
                    .any(|known| known == word || known.starts_with(&format!("{word}/")))
        };
        let runner = runner::for_file(check, &probe_path, is_path)
            .map_or(check.to_vec(), |command| vec![command]);
        let mut examples = BTreeMap::new();
        for item in source
            .items
            .iter()
            .filter(|item| item.kind == Kind::Function)
        {
            if let Some((_, text)) = tests.iter().find(|(_, text)| mentions(text, &item.name)) {
                examples.insert(full_name(item), shortest_test(&source, text, &item.name));
            }
        }
        Ok(Self {
            path: path.into(),
            tests: texts.get(&test_path).cloned(),
            source,
            test_path,
            probe_path,
            runner,
            examples,
            style,
            harness,
        })
    }

    /// Whether a test can call it, if only by reaching into the module.
    pub fn can_call(&self, item: &Item) -> bool {
        let outer = item.parent.map(|parent| &self.source.items[parent]);
        let is_nested =
            outer.is_some_and(|outer| outer.kind != Kind::Container || outer.parent.is_some());
        item.kind == Kind::Function
            && item.body.is_some()
            && !is_nested
            && self.harness.can_call(&self.source, item)
    }

    /// Public functions before private ones, and those that no test names before the others.
    pub fn functions(&self) -> Vec<&Item> {
        let mut all: Vec<_> = self
            .source
            .items
            .iter()
            .filter(|item| {
                self.can_call(item) && !item.name.starts_with("__") && !self.source.is_stub(item)
            })
            .collect();
        all.sort_by_key(|item| {
            (
                item.name.starts_with('_'),
                self.examples.contains_key(&full_name(item)),
            )
        });
        all
    }

    /// One of the project's tests that uses the function.
    pub fn example(&self, item: &Item) -> Option<&str> {
        self.examples.get(&full_name(item))?.as_deref()
    }

    pub fn comment_mark(&self) -> &'static str {
        self.harness.comment_mark()
    }

    /// A test file that makes the calls, and writes what they do into the file `record`.
    pub fn probe(&self, cases: &[Case], record: &str) -> String {
        self.harness
            .probe(self, cases, &serde_json::Value::from(record).to_string())
    }

    /// The test file, with a test for each of these cases.
    pub fn with_tests(&self, function: &Item, cases: &[(&Case, &Seen)]) -> String {
        let old = self.tests.as_deref().unwrap_or_default();
        let mut named: Vec<(Vec<String>, &Case, &Seen)> = Vec::new();
        for (case, seen) in cases {
            let subject = function
                .owner
                .iter()
                .chain([&function.name])
                .flat_map(|name| smallcode_protocol::words::parts(name));
            let mut words: Vec<_> = subject
                .map(str::to_lowercase)
                .chain(case.about.iter().cloned())
                .collect();
            let length = words.len();
            let is_taken = |words: &[String]| {
                mentions(old, &self.harness.test_name(words))
                    || named.iter().any(|(other, ..)| other == words)
            };
            for number in 2.. {
                if !is_taken(&words) {
                    break;
                }
                words.truncate(length);
                words.push(number.to_string());
            }
            named.push((words, case, seen));
        }
        let tests: Vec<_> = named
            .iter()
            .map(|(words, case, seen)| {
                self.harness
                    .test(self, &self.harness.test_name(words), case, seen)
            })
            .collect();
        let added = self.harness.grouped(self, function, tests);
        let text = format!(
            "{}{}{}\n",
            old.replace("\r\n", "\n").trim_end(),
            self.source.language.gap,
            added.trim_end()
        );
        let text = self.harness.with_imports(self, text.trim_start(), &added);
        if old.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }

    /// The file's own definitions that the code names.
    pub(crate) fn own_names(&self, code: &str) -> Vec<&str> {
        let used = Source::parse(self.source.language, self.harness.as_body(code));
        let is_used = |name: &str| {
            used.as_ref().is_some_and(|used| {
                let all = used.names_in(&(0..used.text.len()));
                let is_plain = |found: &smallcode_syntax::Name| {
                    found.role == smallcode_syntax::Role::Read && used.slice(&found.range) == name
                };
                all.iter().any(is_plain) || (code.contains("!(") && mentions(code, name))
            })
        };
        let own = self.source.items.iter().filter(|item| {
            item.parent.is_none()
                && item.owner.is_none()
                && self.harness.can_call(&self.source, item)
        });
        let mut names: Vec<_> = own
            .map(|item| item.name.as_str())
            .filter(|name| is_used(name))
            .collect();
        names.sort_by_key(|name| (!name.starts_with(char::is_uppercase), *name));
        names.dedup();
        names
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
