//! A text file, parsed if its language is known.

use crate::item::{Item, Kind};
use crate::notebook::Notebook;
use crate::source::Source;
use smallcode_languages::{is_test, language_of};

/// A text file. A notebook's text is that of its cells.
pub struct File {
    pub path: String,
    pub text: String,
    pub source: Option<Source>,
    pub is_notebook: bool,
}

impl File {
    pub fn new(path: String, text: String) -> Self {
        let cells = Notebook::parse(&path, &text).map(|notebook| notebook.view());
        let source = language_of(&path).and_then(|language| Source::parse(language, text.clone()));
        Self {
            path,
            is_notebook: cells.is_some(),
            text: cells.unwrap_or(text),
            source,
        }
    }

    pub fn items(&self) -> &[Item] {
        self.source.as_ref().map_or(&[], |source| &source.items)
    }

    /// Whether the item is a test, or helps one.
    pub fn is_test(&self, item: usize) -> bool {
        let Some(source) = &self.source else {
            return false;
        };
        let is_marked = |item: &Item| {
            let marks = |text: &str| {
                ["[test]", "::test]", "(test)", "@Test"]
                    .iter()
                    .any(|mark| text.contains(mark))
            };
            item.kind == Kind::TestCase
                || item
                    .attributes
                    .iter()
                    .any(|range| marks(source.slice(range)))
        };
        is_test(&self.path) || source.outwards(item).any(|at| is_marked(&source.items[at]))
    }
}
