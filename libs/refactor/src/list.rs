//! A list between brackets, such as a call's arguments, and edits that keep its layout.

use crate::change::Change;
use crate::module::Module;
use std::ops::Range;
use tree_sitter::Node;

pub(crate) struct List<'a> {
    module: &'a Module,
    /// Just after the opening bracket.
    inside: usize,
    pub(crate) items: Vec<Range<usize>>,
}

impl<'a> List<'a> {
    /// `None` unless the node is in round brackets.
    pub(crate) fn new(module: &'a Module, node: Node) -> Option<Self> {
        let children: Vec<_> = node
            .children(&mut node.walk())
            .filter(|child| !child.is_extra())
            .collect();
        let [open, parts @ .., _] = &children[..] else {
            return None;
        };
        let items = parts
            .split(|part| part.kind() == ",")
            .filter_map(|part| Some(part.first()?.start_byte()..part.last()?.end_byte()));
        (open.kind() == "(" && node.kind() != "generator_expression").then(|| Self {
            module,
            inside: open.end_byte(),
            items: items.collect(),
        })
    }

    pub(crate) fn text(&self, at: usize) -> &'a str {
        self.module.text(&self.items[at])
    }

    pub(crate) fn texts(&self) -> Vec<&'a str> {
        (0..self.items.len()).map(|at| self.text(at)).collect()
    }

    fn has_own_line(&self, item: &Range<usize>) -> bool {
        self.module.source.text[..item.start]
            .trim_end_matches([' ', '\t'])
            .ends_with('\n')
    }

    /// Puts an item at this position, on a line of its own if its neighbour has one.
    pub(crate) fn insert(&self, change: &mut Change, at: usize, text: &str) {
        let path = &self.module.path;
        let Some(neighbour) = self.items.get(at).or(self.items.last()) else {
            return change.insert(path, self.inside, text);
        };
        let line_break = format!(
            "{}{}",
            self.module.line_ending(),
            self.module.source.indentation_at(neighbour.start)
        );
        let gap = if self.has_own_line(neighbour) {
            line_break
        } else {
            " ".into()
        };
        let rest = self.module.source.text[neighbour.end..]
            .lines()
            .next()
            .unwrap_or_default();
        match at < self.items.len() {
            true => change.insert(path, neighbour.start, format!("{text},{gap}")),
            // A comment at the end of a line stays with that line's item.
            false if gap != " " && rest.starts_with(',') && !rest.contains(')') => {
                change.insert(path, neighbour.end + rest.len(), format!("{gap}{text},"))
            }
            false => change.insert(path, neighbour.end, format!(",{gap}{text}")),
        }
    }

    pub(crate) fn remove(&self, change: &mut Change, at: usize) {
        let is_kept: Vec<_> = (0..self.items.len()).map(|other| other != at).collect();
        remove_entries(change, self.module, &self.items, &is_kept);
    }
}

/// Takes the entries that are not kept out of a list, with their commas.
pub(crate) fn remove_entries(
    change: &mut Change,
    module: &Module,
    entries: &[Range<usize>],
    is_kept: &[bool],
) {
    let last_kept = is_kept.iter().rposition(|is_kept| *is_kept);
    for (at, entry) in entries.iter().enumerate().filter(|(at, _)| !is_kept[*at]) {
        let range = match last_kept {
            Some(last) if last > at => entry.start..entries[at + 1].start,
            Some(last) => entries[last].end..entry.end,
            None => {
                let end = entries[entries.len() - 1].end;
                entries[0].start..end + usize::from(module.source.text[end..].starts_with(','))
            }
        };
        change.replace(&module.path, range, "");
    }
}
