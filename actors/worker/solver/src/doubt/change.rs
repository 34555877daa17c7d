//! A commit's changes as parsed files, and the parts that they fall into.

use crate::evidence::File;
use anyhow::Result;
use smallcode_git::{Change, Database};
use smallcode_protocol::commit::CommitId;
use smallcode_syntax::{Item, Kind, Source};
use std::collections::HashSet;
use std::ops::Range;

const MAX_FILE_BYTES: usize = 2 << 20;
/// Beyond this many, files are judged by their paths alone.
const MAX_FILES_READ: usize = 300;

/// One file on the base and in the work. A side is `None` if it is missing, binary or too large.
pub(super) struct ChangedFile {
    pub(super) change: Change,
    pub(super) path: String,
    pub(super) old: Option<File>,
    pub(super) new: Option<File>,
}

/// A definition in a file.
#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub(super) file: &'a File,
    pub(super) source: &'a Source,
    pub(super) item: &'a Item,
    pub(super) is_test: bool,
}

pub(super) fn read_changes(
    git: &Database,
    base: CommitId,
    work: CommitId,
    changes: Vec<Change>,
) -> Result<Vec<ChangedFile>> {
    let read = |(at, change): (usize, Change)| {
        let side = |commit| {
            let bytes = if at < MAX_FILES_READ { git.file(commit, &change.path, MAX_FILE_BYTES)? } else { None };
            anyhow::Ok(bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(|text| File::new(change.name(), text)))
        };
        Ok(ChangedFile { old: side(base)?, new: side(work)?, path: change.name(), change })
    };
    changes.into_iter().enumerate().map(read).collect()
}

/// Those that are not local to a function. A test case may lie in one.
pub(super) fn definitions(file: &Option<File>) -> impl Iterator<Item = Definition<'_>> {
    file.iter().filter_map(|file| Some((file, file.source.as_ref()?))).flat_map(|(file, source)| {
        let is_local = |item: &Item| item.parent.is_some_and(|parent| source.items[parent].kind != Kind::Container);
        let wanted = source
            .items
            .iter()
            .enumerate()
            .filter(move |(_, item)| !item.name.is_empty() && (item.kind == Kind::TestCase || !is_local(item)));
        wanted.map(move |(at, item)| Definition { file, source, item, is_test: file.is_test(at) })
    })
}

impl<'a> Definition<'a> {
    pub(super) fn code(&self) -> &'a str {
        self.source.slice(&self.item.code)
    }

    pub(super) fn is_namesake(&self, other: &Definition) -> bool {
        self.item.name == other.item.name && self.item.owner == other.item.owner
    }

    /// Whether a runner would run it, and it is no mere helper.
    pub(super) fn is_test_case(&self) -> bool {
        let is_marked =
            self.item.attributes.iter().any(|range| self.source.slice(range).to_lowercase().contains("test"));
        let is_named = self.item.name.to_lowercase().starts_with("test");
        self.item.kind == Kind::TestCase
            || (self.is_test
                && self.item.kind == Kind::Function
                && (is_named || (is_marked && !self.file.path.ends_with(".py"))))
    }

    /// `slug in text.py:12`
    pub(super) fn place(&self) -> String {
        format!("{} in {}:{}", self.item.name, self.file.path, self.source.line_of(self.item.code.start))
    }
}

impl ChangedFile {
    pub(super) fn old_text(&self) -> &str {
        self.old.as_ref().map_or("", |file| &file.text)
    }

    pub(super) fn new_text(&self) -> &str {
        self.new.as_ref().map_or("", |file| &file.text)
    }

    /// The definitions whose code the base does not have.
    pub(super) fn written(&self) -> impl Iterator<Item = Definition<'_>> {
        let old: HashSet<_> = definitions(&self.old).map(|definition| definition.code()).collect();
        definitions(&self.new).filter(move |new| !old.contains(new.code()))
    }

    pub(super) fn added_tests(&self) -> impl Iterator<Item = Definition<'_>> {
        self.written().filter(|new| new.is_test_case() && !definitions(&self.old).any(|old| old.is_namesake(new)))
    }

    pub(super) fn changes_tests(&self) -> bool {
        smallcode_languages::is_test(&self.path) || self.written().any(|new| new.is_test)
    }

    /// Whether the range of the new file lies in a test.
    pub(super) fn is_in_test(&self, range: &Range<usize>) -> bool {
        let Some((file, source)) = self.new.as_ref().and_then(|file| Some((file, file.source.as_ref()?))) else {
            return false;
        };
        smallcode_languages::is_test(&self.path)
            || source.item_at(source.line_of(range.start)).is_some_and(|item| file.is_test(item))
    }
}

/// The text of a file that is no test file: without its inline tests, and those alone.
pub(super) fn split_inline_tests(file: &Option<File>) -> (String, String) {
    let text = file.as_ref().map_or("", |file| &file.text);
    let tests = definitions(file).filter(|definition| definition.is_test && definition.item.parent.is_none());
    let ranges: Vec<_> = tests.map(|test| test.item.whole()).collect();
    (without(text, &ranges), ranges.iter().flat_map(|range| [&text[range.clone()], "\n"]).collect())
}

/// `ranges` are in order.
pub(super) fn without(text: &str, ranges: &[Range<usize>]) -> String {
    let mut kept = String::new();
    let mut done = 0;
    for range in ranges {
        kept.push_str(&text[done..range.start.max(done)]);
        done = range.end.max(done);
    }
    kept + &text[done..]
}
