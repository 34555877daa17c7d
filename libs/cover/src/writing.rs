//! The functions of a file under test, and the probes and tests that are written for them.

use crate::bench::Bench;
use crate::case::Case;
use crate::function::full_name;
use crate::harness::{Harness, harness_of};
use crate::seen::Seen;
use smallcode_protocol::words::mentions;
use smallcode_syntax::{Item, Kind};

impl Bench {
    fn harness(&self) -> &'static dyn Harness {
        harness_of(self.source.language).expect("a bench is made only where there is one")
    }

    /// Whether a test can call it, if only by reaching into the module.
    pub fn can_call(&self, item: &Item) -> bool {
        let outer = item.parent.map(|parent| &self.source.items[parent]);
        let is_nested =
            outer.is_some_and(|outer| outer.kind != Kind::Container || outer.parent.is_some());
        item.kind == Kind::Function
            && item.body.is_some()
            && !is_nested
            && self.harness().can_call(&self.source, item)
    }

    /// Public functions before private ones, those that no test names before the others, and then those with most faults.
    pub fn functions(&self) -> Vec<&Item> {
        let mut all: Vec<_> = self
            .source
            .items
            .iter()
            .filter(|item| {
                self.can_call(item) && !item.name.starts_with("__") && !self.source.is_stub(item)
            })
            .collect();
        all.sort_by_cached_key(|item| {
            (
                item.name.starts_with('_'),
                self.examples.contains_key(&full_name(item)),
                std::cmp::Reverse(crate::function::faults_in(&self.source, item).len()),
            )
        });
        all
    }

    /// One of the project's tests that uses the function.
    pub fn example(&self, item: &Item) -> Option<&str> {
        self.examples.get(&full_name(item))?.as_deref()
    }

    pub fn comment_mark(&self) -> &'static str {
        self.harness().comment_mark()
    }

    /// A test file that makes the calls, and writes what they do into the file `record`.
    pub fn probe(&self, cases: &[Case], record: &str) -> String {
        self.harness()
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
            let mut words: Vec<_> = subject.map(str::to_lowercase).collect();
            let news: Vec<_> = case
                .about
                .iter()
                .filter(|word| !words.contains(word))
                .cloned()
                .collect();
            words.extend(news);
            let length = words.len();
            let is_taken = |words: &[String]| {
                mentions(old, &self.harness().test_name(words))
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
                self.harness()
                    .test(self, &self.harness().test_name(words), case, seen)
            })
            .collect();
        let added = self.harness().grouped(self, function, tests);
        let text = format!(
            "{}{}{}\n",
            old.replace("\r\n", "\n").trim_end(),
            self.source.language.gap,
            added.trim_end()
        );
        let text = self.harness().with_imports(self, text.trim_start(), &added);
        if old.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        }
    }
}
