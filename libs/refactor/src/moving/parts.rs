//! Chooses the lines that go.

use super::state::Move;
use crate::resolve::Meaning;
use smallcode_syntax::Item;
use smallcode_syntax::edit::whole_lines;

impl Move<'_> {
    pub(super) fn choose_parts(&mut self) -> Result<(), String> {
        let from = self.from.clone();
        let text = &from.source.text;
        if self.takes_all {
            let root = from.source.root();
            let is_code = |node: &tree_sitter::Node| {
                node.end_byte() > from.source.header_end
                    && !from.is_in_import(node.start_byte())
                    && !from.source.written(*node).starts_with("__all__")
            };
            let first_item = from.top_level().map(|item| item.whole().start).min();
            for node in root.named_children(&mut root.walk()).filter(|node| {
                is_code(node)
                    || first_item.is_some_and(|first| node.start_byte() >= first && node.is_extra())
            }) {
                let lines = whole_lines(text, &node.byte_range());
                match self.parts.last_mut().filter(|last| {
                    last.end >= lines.start || text[last.end..lines.start].trim().is_empty()
                }) {
                    Some(last) => last.end = lines.end,
                    None => self.parts.push(lines),
                }
            }
        } else {
            self.take_items()?;
            self.take_helpers()?;
        }
        let is_taken = |name: &&String| {
            let is_ours = |path: &String| *path == self.from.path;
            let other = self
                .project
                .lookup(&self.to, name, 0)
                .map(|resolved| resolved.meaning);
            let is_external = self
                .to
                .bindings()
                .iter()
                .any(|binding| binding.local == **name && binding.module.is_none());
            is_external
                || other.is_some_and(
                    |other| !matches!(other, Meaning::Definition { path, .. } if is_ours(&path)),
                )
        };
        match self.names.iter().find(is_taken) {
            Some(name) => Err(format!(
                "`{name}` means something else already, in {}",
                self.to.path
            )),
            None => Ok(()),
        }
    }

    /// A type takes its methods along.
    fn take_items(&mut self) -> Result<(), String> {
        let from = &self.from;
        self.parts.clear();
        for item in from.top_level().filter(|item| {
            self.names
                .contains(item.owner.as_ref().unwrap_or(&item.name))
        }) {
            let top = smallcode_syntax::outwards(from.node(&item.code)).find(|node| {
                node.parent()
                    .is_some_and(|parent| parent.parent().is_none())
            });
            if top.is_none_or(|top| top.start_byte() < item.whole().start) {
                return Err(format!(
                    "`{}` is part of a larger statement, at {}",
                    item.name,
                    from.place(item.code.start)
                ));
            }
            self.parts
                .push(whole_lines(&from.source.text, &item.whole()));
        }
        Ok(())
    }

    /// A private definition that only the moved code uses goes with it.
    fn take_helpers(&mut self) -> Result<(), String> {
        let from = self.from.clone();
        let is_private = |item: &&Item| {
            item.name.starts_with('_') || (from.dialect.publish)(&from.source, item) != Ok("")
        };
        loop {
            let candidates = from
                .definitions()
                .filter(|item| !self.names.contains(&item.name) && from.id() != self.to.id())
                .filter(is_private);
            let mut candidates = candidates.filter(|item| {
                from.occurrences(&item.name)
                    .any(|name| self.is_moved(&from, name.range.start))
            });
            let Some(helper) = candidates.find(|item| {
                let references = self.project.references(&self.target(item)).sure;
                references.iter().all(|one| {
                    self.is_moved(&one.module, one.range.start)
                        || (one.module.path == from.path && item.code.contains(&one.range.start))
                })
            }) else {
                return Ok(());
            };
            self.names.insert(helper.name.clone());
            self.take_items()?;
        }
    }
}
