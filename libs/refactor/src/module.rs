//! A parsed file with its imports.

use crate::binding::{Binding, Imports, ModuleId};
use crate::dialect::{Dialect, Sharing};
use crate::files::{folder_of, stem};
use smallcode_syntax::{Item, Kind, Source};
use std::ops::Range;
use tree_sitter::Node;

pub(crate) struct Module {
    pub(crate) path: String,
    pub(crate) dialect: &'static Dialect,
    pub(crate) source: Source,
    pub(crate) imports: Imports,
}

impl Module {
    pub(crate) fn id(&self) -> ModuleId {
        match self.dialect.sharing {
            Sharing::ByName => self.path.clone(),
            Sharing::ByFolder => folder_of(&self.path).into(),
        }
    }

    pub(crate) fn bindings(&self) -> &[Binding] {
        &self.imports.bindings
    }

    pub(crate) fn text(&self, range: &Range<usize>) -> &str {
        self.source.slice(range)
    }

    pub(crate) fn is_entry(&self) -> bool {
        self.dialect.entry_stems.contains(&stem(&self.path))
    }

    /// Its items at the top level, with the methods that are written there, and Rust's `impl` blocks.
    pub(crate) fn top_level(&self) -> impl Iterator<Item = &Item> {
        self.source
            .members(None)
            .map(|at| &self.source.items[at])
            .filter(|item| item.kind != Kind::TestCase)
    }

    /// An `impl` block only mentions its type.
    pub(crate) fn is_impl(&self, item: &Item) -> bool {
        item.kind == Kind::Container
            && self
                .text(&item.code)
                .trim_start_matches("unsafe ")
                .starts_with("impl")
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &Item> {
        self.top_level()
            .filter(|item| item.owner.is_none() && !self.is_impl(item))
    }

    pub(crate) fn definition(&self, name: &str) -> Option<&Item> {
        self.definitions().find(|item| item.name == name)
    }

    /// Where the item's own name is written.
    pub(crate) fn name_of(&self, item: &Item) -> Option<Range<usize>> {
        let names = self
            .source
            .names_in(&item.code)
            .iter()
            .map(|name| name.range.clone());
        // A Go method's receiver comes first.
        let is_receiver = |range: &Range<usize>| {
            self.node(range).parent().is_some_and(|parent| {
                parent.kind().starts_with("parameter") || parent.kind() == "pointer_type"
            })
        };
        names
            .filter(|range| self.text(range) == item.name)
            .find(|range| !is_receiver(range))
    }

    pub(crate) fn node(&self, range: &Range<usize>) -> Node<'_> {
        let root = self.source.root();
        root.descendant_for_byte_range(range.start, range.end)
            .unwrap_or(root)
    }

    pub(crate) fn is_in_import(&self, byte: usize) -> bool {
        self.bindings()
            .iter()
            .any(|binding| binding.statement.contains(&byte))
    }

    /// Each place where this name stands in code.
    pub(crate) fn occurrences<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = &'a smallcode_syntax::Name> {
        self.source
            .names
            .iter()
            .filter(move |one| self.text(&one.range) == name)
    }

    pub(crate) fn place(&self, byte: usize) -> String {
        format!("{}:{}", self.path, self.source.line_of(byte))
    }

    pub(crate) fn line_ending(&self) -> &'static str {
        if self.source.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        }
    }
}
