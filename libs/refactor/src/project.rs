//! A project's files, each parsed when it is first needed.

use crate::dialect::dialect_of;
use crate::files::Files;
use crate::module::Module;
use smallcode_languages::language_of;
use smallcode_protocol::words::mentions;
use smallcode_syntax::Source;
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

pub struct Project {
    pub(crate) files: Files,
    parsed: RefCell<HashMap<String, Option<Rc<Module>>>>,
}

impl Project {
    /// Each text file, by its path from the root.
    pub fn new(texts: BTreeMap<String, String>) -> Self {
        Self {
            files: Files {
                texts,
                ..Files::default()
            },
            parsed: RefCell::default(),
        }
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.files.texts.iter().any(|(path, text)| {
            dialect_of(path).is_some() && (mentions(text, word) || mentions(path, word))
        })
    }

    /// `None` takes the file away.
    pub(crate) fn put(&mut self, path: &str, text: Option<String>) {
        let existed = self.files.has(path);
        // What every import means depends on which files there are.
        if existed != text.is_some() {
            self.files.dotted.take();
            self.parsed.get_mut().clear();
        }
        self.parsed.get_mut().remove(path);
        match text {
            Some(text) => self.files.texts.insert(path.into(), text),
            None => self.files.texts.remove(path),
        };
    }

    pub(crate) fn module(&self, path: &str) -> Option<Rc<Module>> {
        let parse = || {
            let dialect = dialect_of(path)?;
            let source = Source::parse(language_of(path)?, self.files.texts.get(path)?.clone())?;
            let imports = (dialect.imports)(&self.files, path, &source);
            Some(Rc::new(Module {
                path: path.into(),
                dialect,
                source,
                imports,
            }))
        };
        self.parsed
            .borrow_mut()
            .entry(path.into())
            .or_insert_with(parse)
            .clone()
    }

    /// The files of code whose text holds the word.
    pub(crate) fn modules_with<'a>(&'a self, word: &'a str) -> impl Iterator<Item = Rc<Module>> {
        let paths = self
            .files
            .texts
            .iter()
            .filter(move |(_, text)| text.contains(word) && mentions(text, word));
        paths.filter_map(|(path, _)| self.module(path))
    }
}
