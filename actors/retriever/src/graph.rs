//! `graph_search`: where a symbol is defined, what calls it, and what it calls.

use crate::chunk::DEFINES;
use crate::engine::Engine;
use crate::terms::{folded, words};
use anyhow::Result;
use smallcode_languages::is_test;
use smallcode_protocol::text::one_line;
use smallcode_protocol::wording::some_of;
use std::collections::BTreeSet;

/// Parsing is slow, so only this many of the files that hold the name are parsed.
const MAX_FILES: usize = 60;
const MAX_DEFINITIONS: usize = 6;
const MAX_USES: usize = 20;

/// The places of one name, each as a line of text.
#[derive(Default)]
pub struct Places {
    name: String,
    definitions: Vec<String>,
    pub callers: Vec<String>,
    mentions: Vec<String>,
}

impl Engine {
    pub(crate) fn graph_search(&mut self, symbol: &str) -> Result<Places> {
        // `Client.fetch()` and `net::fetch` both mean `fetch`.
        let Some(name) = words(symbol.split('(').next().unwrap_or_default()).last() else {
            return Ok(Places::default());
        };
        let mut whole = String::new();
        self.index.analyzer.each(name, |term| whole = term.into());
        let mut files = BTreeSet::new();
        for (order, term) in [format!("{DEFINES}{}", folded(name)), whole]
            .iter()
            .enumerate()
        {
            for (number, _) in self.index.postings(&self.view, term)? {
                let key = self.index.places[number as usize].key;
                let path = &self.view.files[&key].path;
                files.insert((order, is_test(path), path, key));
            }
        }
        let mut definitions = Vec::new();
        let mut callers = Vec::new();
        let mut mentions = Vec::new();
        let mut seen = BTreeSet::new();
        let texts = files
            .into_iter()
            .filter(|(.., key)| seen.insert(*key))
            .map(|(.., path, key)| (path, self.view.text(&self.view.files[&key])));
        for (path, text) in texts
            .filter(|(_, text)| words(text).any(|word| word == name))
            .take(MAX_FILES)
        {
            let lines: Vec<_> = text.lines().collect();
            let shown = |line: usize| one_line(lines.get(line - 1).unwrap_or(&""), 160);
            let before = definitions.len() + callers.len();
            if let Some(symbols) = smallcode_syntax::symbols(path, &text) {
                for defined in symbols
                    .definitions
                    .iter()
                    .filter(|defined| defined.name == name)
                {
                    let inside = symbols
                        .calls
                        .iter()
                        .filter(|call| (defined.start..=defined.end).contains(&call.line));
                    let callees = Vec::from_iter(
                        inside
                            .map(|call| call.name.as_str())
                            .collect::<BTreeSet<_>>(),
                    );
                    let calls = if callees.is_empty() {
                        String::new()
                    } else {
                        format!("\n  calls {}", some_of(&callees, MAX_USES))
                    };
                    definitions.push(format!(
                        "{path}:{}-{}: {}{calls}",
                        defined.start,
                        defined.end,
                        shown(defined.start)
                    ));
                }
                for call in symbols.calls.iter().filter(|call| call.name == name) {
                    let caller = call
                        .within
                        .map_or("the top level", |at| &symbols.definitions[at].name);
                    callers.push(format!(
                        "{path}:{} in {caller}: {}",
                        call.line,
                        shown(call.line)
                    ));
                }
            }
            if definitions.len() + callers.len() == before {
                let line = lines
                    .iter()
                    .position(|line| words(line).any(|word| word == name));
                mentions
                    .extend(line.map(|line| format!("{path}:{}: {}", line + 1, shown(line + 1))));
            }
        }
        Ok(Places {
            name: name.into(),
            definitions,
            callers,
            mentions,
        })
    }
}

impl Places {
    /// For a model.
    pub fn into_text(self) -> String {
        let Self {
            name,
            definitions,
            callers,
            mentions,
        } = self;
        if name.is_empty() {
            return "Give the name of a function or a type.".into();
        }
        let sections = [
            ("Defined", definitions, MAX_DEFINITIONS),
            ("Called from", callers, MAX_USES),
            ("Mentioned in", mentions, MAX_DEFINITIONS),
        ];
        let sections = sections
            .into_iter()
            .filter(|(_, found, _)| !found.is_empty())
            .map(|(title, found, most)| {
                let more = found
                    .len()
                    .checked_sub(most + 1)
                    .map_or(String::new(), |more| format!("\nand {} more", more + 1));
                format!(
                    "{title}:\n{}{more}",
                    found[..found.len().min(most)].join("\n")
                )
            });
        Some(sections.collect::<Vec<_>>().join("\n"))
            .filter(|text| !text.is_empty())
            .unwrap_or(format!("Nothing is named {name}. Try search."))
    }
}
