//! Puts a reply's definitions into a file, each in its namesake's place, and leaves all else as it is.

use super::coverage::is_member;
use super::imports::with_imports;
use super::intent::Intent;
use super::namesake::{Namesakes, WRAPPER, is_method, stated_owner};
use super::render::Renderer;
use super::text_edits::{apply, end_of_line};
use smallcode_protocol::wording::some_of;
use smallcode_protocol::words::names;
use smallcode_syntax::{Item, Kind, Source};
use std::ops::Range;

/// The changes that a reply makes to a file, as they are collected.
pub(super) struct Splice<'a> {
    file: &'a Source,
    reply: &'a Source,
    intent: &'a Intent<'a>,
    namesakes: Namesakes<'a>,
    edits: Vec<(Range<usize>, String)>,
    /// The reply's items that are taken.
    taken: Vec<&'a Item>,
}

impl<'a> Splice<'a> {
    pub(super) fn new(namesakes: Namesakes<'a>) -> Self {
        let Namesakes {
            file,
            reply,
            intent,
            ..
        } = namesakes;
        Self {
            file,
            reply,
            intent,
            namesakes,
            edits: Vec::new(),
            taken: Vec::new(),
        }
    }

    /// The file with the reply's definitions and their imports.
    pub(super) fn into_file(mut self) -> Result<String, String> {
        self.place_members(None, None)?;
        self.remove_unwanted();
        if self.edits.is_empty() && !self.reply.statements.is_empty() {
            return Err("it holds no definition. Reply with each definition that changes, whole, or with a SEARCH/REPLACE block".into());
        }
        let text = apply(self.file, std::mem::take(&mut self.edits));
        Ok(with_imports(self.file, text, &self.wanted_imports()))
    }

    /// The reply as the whole file, with the notes that it left out.
    pub(super) fn into_whole(self) -> String {
        let mut edits = Vec::new();
        for new in self
            .reply
            .items
            .iter()
            .filter(|item| is_member(self.reply, item))
        {
            let Ok(Some(old)) = Namesakes {
                focus: None,
                ..self.namesakes
            }
            .find(new, &new.name) else {
                continue;
            };
            let old = &self.file.items[old];
            let renderer = self.renderer(self.reply.indentation_at(new.code.start));
            if self.reply.indentation_step() != self.file.indentation_step() && new.parent.is_some()
            {
                continue;
            }
            if new.kind != Kind::Container {
                edits.push((new.whole(), renderer.replacement(old, new)));
                continue;
            }
            edits.push((
                new.whole().start..new.code.start,
                renderer.preamble(old, new),
            ));
            let (was, is) = (opening(self.file, old), opening(self.reply, new));
            if self.namesakes.thins_header(was, is) {
                edits.push((
                    new.code.start..new.code.start + is.len(),
                    was.replace('\r', ""),
                ));
            }
        }
        let header = &self.file.text[..self.file.header_end];
        if !header.is_empty() && self.reply.header_end == 0 && !self.intent.drops_notes() {
            edits.insert(0, (0..0, format!("{}\n\n", header.replace('\r', ""))));
        }
        apply(self.reply, edits)
    }

    fn renderer(&self, indentation: &str) -> Renderer<'a> {
        Renderer {
            file: self.file,
            reply: self.reply,
            intent: self.intent,
            indentation: indentation.into(),
        }
    }

    /// Places the members of the reply's `parent`. `container` is that one's namesake.
    fn place_members(
        &mut self,
        parent: Option<usize>,
        container: Option<usize>,
    ) -> Result<(), String> {
        let file = self.file;
        let reply = self.reply;
        for at in reply.members(parent) {
            let new = &reply.items[at];
            // A reply may show a definition as it was, and then as it should be.
            let is_same = |other: &Item| {
                reply.slice(&other.header()) == reply.slice(&new.header())
                    && other.attributes.len() == new.attributes.len()
                    && reply.variant(other) == reply.variant(new)
            };
            if new.kind == Kind::Function
                && reply
                    .members(parent)
                    .any(|later| later > at && is_same(&reply.items[later]))
            {
                continue;
            }
            if new.name == WRAPPER {
                self.place_members(Some(at), None)?;
                continue;
            }
            let renamed = self
                .intent
                .renamed
                .iter()
                .find(|(_, name)| *name == new.name);
            let mut old = self.namesakes.find(new, &new.name)?;
            if let (None, Some((name, _))) = (old, renamed) {
                old = self.namesakes.find(new, name)?;
            }
            match old {
                Some(old) if new.kind == Kind::Container => {
                    self.restate_header(&file.items[old], new);
                    self.place_members(Some(at), Some(old))?;
                }
                Some(old) if self.namesakes.is_for_show(&file.items[old], new) => {}
                Some(old) if new.kind == Kind::Type => self.place_type(at, old)?,
                Some(old) => self.replace(&file.items[old], new),
                None if self.is_example(new) => {}
                None => self.add(new, container)?,
            }
        }
        Ok(())
    }

    /// A new variable that no definition uses, beside statements that show how to call them.
    fn is_example(&self, item: &Item) -> bool {
        let is_variable =
            self.namesakes.is_loose_value(item) && item.name.contains(char::is_lowercase);
        is_variable && !self.reply.statements.is_empty()
    }

    /// A type is replaced as one piece, unless it is only there to hold some of its methods.
    fn place_type(&mut self, at: usize, old: usize) -> Result<(), String> {
        let reply = self.reply;
        let new = &reply.items[at];
        let left_out = self.namesakes.left_out(&self.file.items[old], new);
        if left_out.is_empty() {
            self.replace(&self.file.items[old], new);
            return Ok(());
        }
        if reply.member_names(new).len() == reply.members(Some(at)).count() {
            return self.place_members(Some(at), Some(old));
        }
        Err(format!(
            "its `{}` leaves out {}. Give it whole, or use a SEARCH/REPLACE block",
            new.name,
            some_of(&left_out, 5)
        ))
    }

    fn replace(&mut self, old: &Item, new: &'a Item) {
        let text = self
            .renderer(self.file.indentation_at(old.code.start))
            .replacement(old, new);
        self.edits.push((old.whole(), text));
        self.taken.push(new);
    }

    /// A class is often restated without its bases, only to hold a method. Its header loses nothing by that.
    fn restate_header(&mut self, old: &Item, new: &'a Item) {
        let renderer = self.renderer(self.file.indentation_at(old.code.start));
        self.edits.push((
            old.whole().start..old.code.start,
            renderer.preamble(old, new),
        ));
        let (was, is) = (opening(self.file, old), opening(self.reply, new));
        let is_other = !names(was).eq(names(is));
        if (is_other && !self.namesakes.thins_header(was, is)) || old.name != new.name {
            self.edits
                .push((old.code.start..old.code.start + was.len(), is.into()));
        }
        self.taken.push(new);
    }

    fn add(&mut self, new: &'a Item, container: Option<usize>) -> Result<(), String> {
        let file = self.file;
        let needs_container = is_method(self.reply, new) && stated_owner(new).is_none();
        let container = if needs_container {
            Some(self.only_container(new)?)
        } else {
            container
        };
        let is_tests = |item: &Item| {
            item.kind == Kind::Container
                && item
                    .attributes
                    .iter()
                    .any(|range| file.slice(range).contains("test"))
        };
        let siblings: Vec<_> = file
            .members(container)
            .map(|at| &file.items[at])
            .filter(|item| !is_tests(item))
            .collect();
        let is_defined = |name: &str| {
            self.reply
                .items
                .iter()
                .chain(&file.items)
                .any(|item| item.kind != Kind::Value && item.name == name)
        };
        let uses_definition = container.is_none()
            && self
                .reply
                .names_in(&new.code)
                .iter()
                .any(|name| is_defined(self.reply.slice(&name.range)));
        // A value may be needed as the file loads, so it goes above the functions, unless it needs one of those.
        let after = match new.kind {
            Kind::Value if !new.name.contains("exports") && !uses_definition => siblings
                .iter()
                .take_while(|item| item.kind == Kind::Value)
                .last(),
            _ => siblings
                .iter()
                .rfind(|item| item.kind != Kind::Value)
                .or(siblings.last()),
        };
        let gap = if container.is_none() {
            file.language.gap
        } else {
            "\n\n"
        };
        let edit = match (after, siblings.first()) {
            (Some(after), _) => {
                let indentation = file.indentation_at(after.code.start);
                let gap = if new.kind == Kind::Value && after.kind == Kind::Value {
                    "\n"
                } else {
                    gap
                };
                let end = end_of_line(file, after.code.end);
                (
                    end..end,
                    format!(
                        "{gap}{indentation}{}",
                        self.renderer(indentation).addition(new)
                    ),
                )
            }
            (None, Some(first)) => {
                let indentation = file.indentation_at(first.code.start);
                let start = first.whole().start;
                (
                    start..start,
                    format!(
                        "{}{gap}{indentation}",
                        self.renderer(indentation).addition(new)
                    ),
                )
            }
            (None, None) => self.first_member(new, container, gap),
        };
        self.edits.push(edit);
        self.taken.push(new);
        Ok(())
    }

    /// The edit that adds an item to a file or a container that has none.
    fn first_member(
        &self,
        new: &Item,
        container: Option<usize>,
        gap: &str,
    ) -> (Range<usize>, String) {
        let file = self.file;
        let Some(container) = container.map(|at| &file.items[at]) else {
            let end = file.text.trim_end().len();
            return (
                end..end,
                format!("{gap}{}", self.renderer("").addition(new)),
            );
        };
        let outer = file.indentation_at(container.code.start);
        let indentation = format!("{outer}{}", file.indentation_step().unwrap_or("    "));
        let text = self.renderer(&indentation).addition(new);
        match file.text[..container.code.end].strip_suffix('}') {
            Some(before) => (
                before.trim_end().len()..before.len(),
                format!("\n{indentation}{text}\n{outer}"),
            ),
            None => (
                container.code.end..container.code.end,
                format!("{gap}{indentation}{text}"),
            ),
        }
    }

    /// The container for a method that comes without one.
    fn only_container(&self, new: &Item) -> Result<usize, String> {
        let file = self.file;
        let is_container = |at: &usize| file.items[*at].kind == Kind::Container;
        let owner = self.namesakes.named_owner(new);
        let named = (0..file.items.len())
            .filter(is_container)
            .find(|at| Some(&*file.items[*at].name) == owner);
        let focused = self
            .namesakes
            .focus
            .and_then(|line| file.item_at(line))
            .and_then(|at| file.outwards(at).find(is_container));
        let all: Vec<_> = file.members(None).filter(is_container).collect();
        let only = all.first().copied().filter(|_| all.len() == 1);
        named.or(focused).or(only).ok_or_else(|| {
            format!(
                "it does not say whose method `{}` is. Give it inside its class",
                new.name
            )
        })
    }

    fn remove_unwanted(&mut self) {
        let file = self.file;
        let is_restated = |item: &Item| self.reply.items.iter().any(|new| new.name == item.name);
        let is_unique = |item: &Item| {
            file.items
                .iter()
                .filter(|other| other.name == item.name)
                .count()
                == 1
        };
        let named = file
            .items
            .iter()
            .filter(|item| self.intent.removed.contains(&item.name.as_str()));
        let unwanted: Vec<_> = named
            .filter(|item| is_unique(item) && !is_restated(item))
            .collect();
        for item in &unwanted {
            let mut members = file.members(item.parent).map(|at| &file.items[at]);
            let first_kept =
                members.find(|member| unwanted.iter().all(|gone| gone.code != member.code));
            self.remove(
                item,
                first_kept.is_some_and(|kept| kept.code.start > item.code.start),
            );
        }
    }

    /// An item goes with the gap before it or, if it stands before all that stay, with the gap after it.
    fn remove(&mut self, item: &Item, is_leading: bool) {
        let text = &self.file.text;
        let start = item.whole().start;
        let end = end_of_line(self.file, item.code.end);
        let added_after = self
            .edits
            .iter_mut()
            .find(|(range, _)| *range == (end..end));
        let range = match added_after {
            _ if !is_leading => text[..start].trim_end().len()..end,
            Some((_, added)) => {
                *added = added.trim_start().into();
                start..end
            }
            None => start..text.len() - text[end..].trim_start().len(),
        };
        self.edits.push((range, String::new()));
    }

    /// The reply's imports that the file lacks and its definitions use.
    fn wanted_imports(&self) -> Vec<String> {
        let names = self
            .taken
            .iter()
            .flat_map(|item| self.reply.names_in(&item.whole()));
        let used: Vec<_> = names.map(|name| self.reply.slice(&name.range)).collect();
        // A header or a trait is used without being named.
        let is_unnamed = self.file.language.has_unnamed_imports || self.taken.is_empty();
        let is_known = |name: &str| {
            self.file
                .imports
                .iter()
                .any(|import| import.names().any(|known| known == name))
                || self
                    .file
                    .members(None)
                    .any(|at| self.file.items[at].name == name)
        };
        let is_wanted = |name: &str| {
            (is_unnamed || used.contains(&name) || name == "annotations") && !is_known(name)
        };
        self.reply
            .imports
            .iter()
            .flat_map(|import| import.only(is_wanted))
            .collect()
    }
}

/// A container's header, up to the colon or the brace that opens its body.
fn opening<'a>(source: &'a Source, container: &Item) -> &'a str {
    let header = container.header();
    let comment = source
        .comments
        .iter()
        .find(|comment| header.contains(&comment.start));
    let before_comment =
        source.text[header.start..comment.map_or(header.end, |comment| comment.start)].trim_end();
    if before_comment.ends_with(':') {
        before_comment
    } else {
        source.slice(&header).trim_end()
    }
}
