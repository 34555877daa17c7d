//! Where a name stands outside code: in strings that are paths to it, in comments, and in documents.

use crate::change::Change;
use crate::dialect::dialect_of;
use crate::files::{file_name, stem};
use crate::module::Module;
use crate::project::Project;
use crate::resolve::Meaning;
use smallcode_languages::extension;
use smallcode_protocol::words::{is_name_char, parts};
use std::ops::Range;

const DOCUMENTS: [&str; 5] = ["md", "mdx", "rst", "txt", "adoc"];
/// These say what was so at the time.
const HISTORIES: [&str; 5] = ["changelog", "changes", "history", "news", "releases"];

/// Each place where the words stand by themselves.
pub(crate) fn places(text: &str, words: &str) -> Vec<Range<usize>> {
    let is_apart = |at: &usize| {
        !text[..*at].ends_with(is_name_char) && !text[at + words.len()..].starts_with(is_name_char)
    };
    text.match_indices(words)
        .map(|(at, _)| at)
        .filter(is_apart)
        .map(|at| at..at + words.len())
        .collect()
}

fn is_document(path: &str) -> bool {
    let is_history = HISTORIES.contains(&stem(path).to_lowercase().as_str())
        || path.split('/').any(|folder| HISTORIES.contains(&folder));
    DOCUMENTS.contains(&extension(path))
        && !is_history
        && !file_name(path).starts_with("requirements")
}

/// Whether prose could mean nothing else by it: it is of several words, or is set as code.
fn is_exact(text: &str, at: &Range<usize>) -> bool {
    let is_compound = parts(&text[at.clone()]).len() > 1 || text[at.clone()].contains(['.', '/']);
    is_compound || (text[..at.start].ends_with('`') && text[at.end..].starts_with(['`', '(']))
}

impl Module {
    /// Its comments and docstrings.
    fn prose(&self) -> impl Iterator<Item = &Range<usize>> {
        let docstrings = self
            .source
            .items
            .iter()
            .filter_map(|item| item.docstring.as_ref());
        let own = self
            .source
            .literals
            .first()
            .filter(|first| first.end <= self.source.header_end);
        self.source.comments.iter().chain(docstrings).chain(own)
    }
}

impl Project {
    /// Replaces exact mentions in documents and comments.
    pub(crate) fn mend_prose(&self, change: &mut Change, old: &str, new: &str) {
        for (path, text) in self
            .files
            .texts
            .iter()
            .filter(|(_, text)| text.contains(old))
        {
            let module = dialect_of(path).and_then(|_| self.module(path));
            let is_prose = |at: &Range<usize>| {
                module.as_ref().map_or(is_document(path), |module| {
                    module.prose().any(|prose| prose.contains(&at.start))
                })
            };
            for at in places(text, old)
                .into_iter()
                .filter(|at| is_prose(at) && is_exact(text, at))
            {
                change.replace(path, at, new);
            }
        }
    }

    /// The word within each string that names the thing: `"pkg.module.name"`, an entry of `__all__`, or `patch(module, "name")`.
    pub(crate) fn naming_strings(
        &self,
        word: &str,
        meaning: &Meaning,
    ) -> Vec<(std::rc::Rc<Module>, Range<usize>, Vec<String>)> {
        let mut found = Vec::new();
        for module in self.modules_with(word) {
            for literal in module
                .source
                .literals
                .iter()
                .filter(|literal| !module.is_in_import(literal.start))
            {
                for at in places(module.text(literal), word) {
                    let at = literal.start + at.start..literal.start + at.end;
                    let resolved = self
                        .named_by_string(&module, literal, &at)
                        .filter(|resolved| resolved.meaning == *meaning);
                    found.extend(resolved.map(|resolved| (module.clone(), at, resolved.via)));
                }
            }
        }
        found
    }

    fn named_by_string(
        &self,
        module: &Module,
        literal: &Range<usize>,
        at: &Range<usize>,
    ) -> Option<crate::resolve::Resolved> {
        let inside = module.text(literal).trim_matches(['"', '\'']);
        let word = module.text(at);
        let node = module.node(literal);
        let is_annotation = smallcode_syntax::outwards(node)
            .take(6)
            .any(|around| around.kind() == "type");
        if is_annotation && !module.source.text[..at.start].ends_with('.') {
            return self.lookup(module, word, at.start);
        }
        if !inside
            .chars()
            .all(|letter| is_name_char(letter) || ".:".contains(letter))
        {
            return None;
        }
        let before = module.source.text[literal.start..at.start].trim_start_matches(['"', '\'']);
        if let Some(outer) = before.strip_suffix(['.', ':']) {
            let outer = (module.dialect.root)(&self.files, &module.path, outer)?;
            return self.member(module.dialect, &outer, word, 0);
        }
        if smallcode_syntax::outwards(node)
            .take(4)
            .any(|around| module.source.written(around).starts_with("__all__"))
        {
            return self.member(module.dialect, &module.path, word, 0);
        }
        let holder = node.prev_named_sibling().filter(|_| {
            inside == word
                && node
                    .parent()
                    .is_some_and(|list| list.kind().starts_with("argument"))
        })?;
        let last = module.source.names_in(&holder.byte_range()).last()?;
        let Meaning::Module(outer) = self.resolve(module, &last.range)?.meaning else {
            return None;
        };
        self.member(module.dialect, &outer, word, 0)
    }
}
