//! What a language must say for its functions to get tests.

use crate::bench::{Bench, Style};
use crate::case::Case;
use crate::seen::Seen;
use smallcode_protocol::words::mentions;
use smallcode_syntax::{Item, Source};
use std::collections::BTreeMap;

/// What a place and a style are chosen from.
pub(crate) struct Setting<'a> {
    pub(crate) path: &'a str,
    pub(crate) source: &'a Source,
    pub(crate) texts: &'a BTreeMap<String, String>,
    pub(crate) check: &'a str,
    /// The nearest test file, with its text.
    pub(crate) nearest: Option<(&'a str, &'a str)>,
    /// The test file that is named after this one.
    pub(crate) own: Option<&'a str>,
}

pub(crate) trait Harness: Sync {
    fn comment_mark(&self) -> &'static str {
        "//"
    }

    /// Statements, as a text that parses.
    fn as_body(&self, code: &str) -> String {
        code.into()
    }

    fn can_call(&self, source: &Source, item: &Item) -> bool;

    /// The test file's path, and its style.
    fn settle(&self, setting: &Setting) -> Result<(String, Style), String>;

    /// A file name that the runner takes for a test's, as it does `like`.
    fn probe_name(&self, like: &str, extension: &str, probe: &str) -> String;

    /// `record` is a string literal.
    fn probe(&self, bench: &Bench, cases: &[Case], record: &str) -> String;

    fn test_name(&self, words: &[String]) -> String;

    fn test(&self, bench: &Bench, name: &str, case: &Case, seen: &Seen) -> String;

    fn grouped(&self, bench: &Bench, _function: &Item, tests: Vec<String>) -> String {
        tests.join(bench.source.language.gap)
    }

    /// The file's text, with the imports that its `added` part needs.
    fn with_imports(&self, bench: &Bench, text: &str, added: &str) -> String;

    /// The file's own definitions that the code names.
    fn own_names<'a>(&self, bench: &'a Bench, code: &str) -> Vec<&'a str> {
        let used = Source::parse(bench.source.language, self.as_body(code));
        let is_used = |name: &str| {
            used.as_ref().is_some_and(|used| {
                let all = used.names_in(&(0..used.text.len()));
                let is_plain = |found: &smallcode_syntax::Name| {
                    found.role == smallcode_syntax::Role::Read && used.slice(&found.range) == name
                };
                all.iter().any(is_plain) || (code.contains("!(") && mentions(code, name))
            })
        };
        let own = bench.source.items.iter().filter(|item| {
            item.parent.is_none() && item.owner.is_none() && self.can_call(&bench.source, item)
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
