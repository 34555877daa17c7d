//! A commit's changes as parsed files, and the parts that they fall into.

use smallcode_syntax::{File, Item, Kind, Source};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::Duration;

/// Past this, a diff is still right, if longer than it need be.
pub(crate) const DIFF_DEADLINE: Duration = Duration::from_secs(5);

/// One file on the base and in the work. A side is `None` if it is missing, binary or too large.
pub struct ChangedFile {
    pub path: String,
    pub existed: bool,
    pub exists: bool,
    pub old: Option<File>,
    pub new: Option<File>,
}

/// A definition in a file.
#[derive(Clone, Copy)]
pub(crate) struct Definition<'a> {
    pub(crate) file: &'a File,
    pub(crate) source: &'a Source,
    pub(crate) item: &'a Item,
    pub(crate) is_test: bool,
}

/// Those that are not local to a function. A test case may lie in one.
pub(crate) fn definitions(file: &Option<File>) -> impl Iterator<Item = Definition<'_>> {
    file.iter()
        .filter_map(|file| Some((file, file.source.as_ref()?)))
        .flat_map(|(file, source)| {
            let is_local = |item: &Item| {
                item.parent
                    .is_some_and(|parent| source.items[parent].kind != Kind::Container)
            };
            let wanted = source.items.iter().enumerate().filter(move |(_, item)| {
                !item.name.is_empty() && (item.kind == Kind::TestCase || !is_local(item))
            });
            wanted.map(move |(at, item)| Definition {
                file,
                source,
                item,
                is_test: file.is_test(at),
            })
        })
}

impl<'a> Definition<'a> {
    pub(crate) fn code(&self) -> &'a str {
        self.source.slice(&self.item.code)
    }

    pub(crate) fn is_namesake(&self, other: &Definition) -> bool {
        self.item.name == other.item.name && self.item.owner == other.item.owner
    }

    /// Its attributes and its header, which tell it from its namesakes.
    pub(crate) fn signature(&self) -> String {
        let parts = self
            .item
            .attributes
            .iter()
            .cloned()
            .chain([self.item.header()]);
        let container = self
            .item
            .parent
            .map(|parent| self.source.items[parent].header());
        container
            .into_iter()
            .chain(parts)
            .flat_map(|part| self.source.slice(&part).split_whitespace())
            .collect()
    }

    /// Whether a runner would run it, and it is no mere helper.
    pub(crate) fn is_test_case(&self) -> bool {
        let is_marked = self
            .item
            .attributes
            .iter()
            .any(|range| self.source.slice(range).to_lowercase().contains("test"));
        let is_named = self.item.name.to_lowercase().starts_with("test");
        self.item.kind == Kind::TestCase
            || (self.is_test
                && self.item.kind == Kind::Function
                && (is_named || (is_marked && !self.file.path.ends_with(".py"))))
    }

    /// `slug in text.py:12`
    pub(crate) fn place(&self) -> String {
        format!(
            "{} in {}:{}",
            self.item.name,
            self.file.path,
            self.source.line_of(self.item.code.start)
        )
    }
}

impl ChangedFile {
    pub(crate) fn old_text(&self) -> &str {
        self.old.as_ref().map_or("", |file| &file.text)
    }

    pub(crate) fn new_text(&self) -> &str {
        self.new.as_ref().map_or("", |file| &file.text)
    }

    /// Each definition of the base, with the one that the work has in its place.
    pub(crate) fn successors(&self) -> Vec<(Definition<'_>, Option<Definition<'_>>)> {
        let mut unclaimed = HashMap::<_, Vec<_>>::new();
        for new in definitions(&self.new) {
            unclaimed
                .entry((
                    &new.item.name,
                    &new.item.owner,
                    new.item.kind == Kind::Container,
                ))
                .or_default()
                .push(new);
        }
        let mut pairs: Vec<_> = definitions(&self.old).map(|old| (old, None)).collect();
        // Those that kept their signatures choose first, so that no overload takes another's place.
        for must_be_same in [true, false] {
            for (old, successor) in pairs
                .iter_mut()
                .filter(|(_, successor)| successor.is_none())
            {
                let Some(namesakes) = unclaimed.get_mut(&(
                    &old.item.name,
                    &old.item.owner,
                    old.item.kind == Kind::Container,
                )) else {
                    continue;
                };
                let at = namesakes
                    .iter()
                    .position(|new| !must_be_same || new.signature() == old.signature());
                *successor = at.map(|at| namesakes.remove(at));
            }
        }
        pairs
    }

    pub(crate) fn written_functions(&self) -> impl Iterator<Item = Definition<'_>> {
        self.written()
            .filter(|new| !new.is_test && new.item.kind == Kind::Function)
    }

    /// The definitions whose code the base does not have.
    pub(crate) fn written(&self) -> impl Iterator<Item = Definition<'_>> {
        let old: HashSet<_> = definitions(&self.old)
            .map(|definition| definition.code())
            .collect();
        definitions(&self.new).filter(move |new| !old.contains(new.code()))
    }

    pub(crate) fn added_tests(&self) -> impl Iterator<Item = Definition<'_>> {
        self.written().filter(|new| {
            new.is_test_case() && !definitions(&self.old).any(|old| old.is_namesake(new))
        })
    }

    pub(crate) fn changes_tests(&self) -> bool {
        smallcode_languages::is_test(&self.path) || self.written().any(|new| new.is_test)
    }

    /// Whether the range of the new file lies in a test.
    pub(crate) fn is_in_test(&self, range: &Range<usize>) -> bool {
        let Some((file, source)) = self
            .new
            .as_ref()
            .and_then(|file| Some((file, file.source.as_ref()?)))
        else {
            return false;
        };
        smallcode_languages::is_test(&self.path)
            || source
                .item_at(source.line_of(range.start))
                .is_some_and(|item| file.is_test(item))
    }
}

/// The text of a file that is no test file: without its inline tests, and those alone.
pub(crate) fn split_inline_tests(file: &Option<File>) -> (String, String) {
    let text = file.as_ref().map_or("", |file| &file.text);
    let tests = definitions(file)
        .filter(|definition| definition.is_test && definition.item.parent.is_none());
    let ranges: Vec<_> = tests.map(|test| test.item.whole()).collect();
    (
        without(text, &ranges),
        ranges
            .iter()
            .flat_map(|range| [&text[range.clone()], "\n"])
            .collect(),
    )
}

/// `ranges` are in order.
pub(crate) fn without(text: &str, ranges: &[Range<usize>]) -> String {
    let mut kept = String::new();
    let mut done = 0;
    for range in ranges {
        kept.push_str(&text[done..range.start.max(done)]);
        done = range.end.max(done);
    }
    kept + &text[done..]
}
