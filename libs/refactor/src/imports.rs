//! Adds imports to a file and takes them away, in the file's own style.

use crate::binding::{Binding, Form, Wanted};
use crate::change::Change;
use crate::dialect::Sharing;
use crate::list::remove_entries;
use crate::module::Module;
use crate::project::Project;
use smallcode_syntax::edit::whole_lines;
use std::ops::Range;

/// What is to happen to one file's imports.
#[derive(Default)]
pub(crate) struct ImportEdits {
    /// The entries that go.
    pub(crate) removed: Vec<Range<usize>>,
    /// Each with the statement before which it is written, unless it joins those at the top.
    pub(crate) added: Vec<(Wanted, Option<Range<usize>>)>,
}

impl ImportEdits {
    pub(crate) fn add(&mut self, wanted: Wanted, before: Option<Range<usize>>) {
        let is_same = |(other, place): &(Wanted, _)| {
            other.entry == wanted.entry
                && other.module == wanted.module
                && *place == before
                && (wanted.module.is_some() || other.spelled == wanted.spelled)
        };
        if !self.added.iter().any(is_same) {
            self.added.push((wanted, before));
        }
    }

    fn keeps(&self, binding: &Binding) -> bool {
        !self.removed.contains(&binding.entry)
    }
}

/// Such as `pub use`, `import type` and `export`.
fn keywords(statement: &str) -> Vec<&str> {
    statement
        .split_whitespace()
        .take_while(|word| {
            word.starts_with("pub") || ["export", "type", "import", "use"].contains(word)
        })
        .filter(|word| !["import", "use"].contains(word))
        .collect()
}

impl Project {
    pub(crate) fn edit_imports(&self, change: &mut Change, module: &Module, edits: &ImportEdits) {
        let mut unwritten: Vec<_> = edits
            .added
            .iter()
            .filter(|(wanted, before)| !join_list(change, module, edits, wanted, before.as_ref()))
            .collect();
        let ending = module.line_ending();
        let last_import = module
            .bindings()
            .iter()
            .filter(|binding| binding.is_top_level)
            .map(|binding| binding.statement.end);
        let first_code = module
            .top_level()
            .map(|item| item.code.start)
            .min()
            .unwrap_or(usize::MAX);
        let top = last_import.filter(|end| *end <= first_code).max();
        let mut lines_at_top = String::new();
        while let Some((first, before)) = unwritten.first().copied() {
            let is_alike = |(other, place): &mut &(Wanted, Option<Range<usize>>)| {
                let shares = first.form == Form::Name
                    && other.form == Form::Name
                    && other.module == first.module
                    && (first.module.is_some() || other.spelled == first.spelled);
                std::ptr::eq(other, first)
                    || (shares && place == before && keywords(&other.like) == keywords(&first.like))
            };
            let group: Vec<_> = unwritten
                .extract_if(.., is_alike)
                .map(|(wanted, _)| wanted)
                .collect();
            let statement = (module.dialect.write)(&self.files, &module.path, &group);
            match before {
                Some(before) => {
                    let start = whole_lines(&module.source.text, before).start;
                    change.insert(
                        &module.path,
                        start,
                        format!(
                            "{}{statement}{ending}",
                            module.source.indentation_at(before.start)
                        ),
                    );
                }
                None if first.spelled == "__future__" => change.insert(
                    &module.path,
                    after_header(module),
                    format!("{statement}{ending}"),
                ),
                None => lines_at_top += &format!("{statement}{ending}"),
            }
        }
        match top {
            _ if lines_at_top.is_empty() => {}
            Some(end) => change.insert(
                &module.path,
                whole_lines(&module.source.text, &(end - 1..end)).end,
                lines_at_top,
            ),
            None => {
                let at = after_header(module);
                let rest = &module.source.text[at..];
                let gap = if rest.trim().is_empty() || at > 0 {
                    String::new()
                } else {
                    module.source.language.gap[1..].replace('\n', ending)
                };
                change.insert(
                    &module.path,
                    at,
                    format!("{}{lines_at_top}{gap}", if at > 0 { ending } else { "" }),
                );
            }
        }
        remove(change, module, edits);
    }
}

fn after_header(module: &Module) -> usize {
    // The header may end in the comment of the first definition.
    let first_code = module
        .top_level()
        .map(|item| item.whole().start)
        .min()
        .unwrap_or(usize::MAX);
    match module.source.header_end.min(first_code) {
        0 => 0,
        end => whole_lines(&module.source.text, &(end - 1..end)).end,
    }
}

/// Says whether the file has a list that takes the entry, or has that entry already.
fn join_list(
    change: &mut Change,
    module: &Module,
    edits: &ImportEdits,
    wanted: &Wanted,
    before: Option<&Range<usize>>,
) -> bool {
    let is_as_visible = |binding: &&Binding| {
        binding.is_top_level
            && before.is_none_or(|before| {
                module
                    .node(before)
                    .parent()
                    .is_some_and(|parent| parent.parent().is_none())
            })
    };
    let kept = module
        .bindings()
        .iter()
        .filter(|binding| edits.keeps(binding) && binding.form == wanted.form)
        .filter(is_as_visible);
    let is_by_folder = module.dialect.sharing == Sharing::ByFolder;
    let is_same_module = |binding: &&Binding| {
        binding.module == wanted.module
            && (wanted.module.is_some() || binding.spelled == wanted.spelled)
    };
    let is_alike =
        |binding: &&Binding| keywords(module.text(&binding.statement)) == keywords(&wanted.like);
    if kept
        .clone()
        .filter(is_same_module)
        .filter(is_alike)
        .any(|binding| module.text(&binding.entry) == wanted.entry)
    {
        return true;
    }
    let mut lists = kept.filter(|binding| {
        binding.list.is_some() && (is_by_folder || (is_same_module(binding) && is_alike(binding)))
    });
    let sorts_before = |binding: &&Binding| module.text(&binding.entry) < wanted.entry.as_str();
    let Some(neighbour) = lists
        .clone()
        .find(|binding| !sorts_before(binding))
        .or(lists.next_back())
    else {
        return false;
    };
    let entry = &neighbour.entry;
    let has_own_line = module.source.text[..entry.start]
        .trim_end_matches([' ', '\t'])
        .ends_with('\n');
    let gap = if has_own_line {
        format!(
            "{}{}",
            module.line_ending(),
            module.source.indentation_at(entry.start)
        )
    } else {
        " ".into()
    };
    let comma = if is_by_folder { "" } else { "," };
    match sorts_before(&neighbour) {
        true => change.insert(
            &module.path,
            entry.end,
            format!("{comma}{gap}{}", wanted.entry),
        ),
        false => change.insert(
            &module.path,
            entry.start,
            format!("{}{comma}{gap}", wanted.entry),
        ),
    }
    true
}

fn remove(change: &mut Change, module: &Module, edits: &ImportEdits) {
    let text = &module.source.text;
    let is_real = |binding: &&Binding| !binding.local.is_empty() || binding.exported.is_some();
    for binding in module
        .bindings()
        .iter()
        .filter(|binding| !edits.keeps(binding))
    {
        let beside: Vec<_> = module
            .bindings()
            .iter()
            .filter(|other| other.statement == binding.statement)
            .filter(is_real)
            .collect();
        if beside.iter().all(|other| !edits.keeps(other)) {
            let node = module.node(&binding.statement);
            let is_replaced = edits
                .added
                .iter()
                .any(|(_, before)| before.as_ref() == Some(&binding.statement));
            let is_alone = node
                .parent()
                .is_some_and(|block| block.kind() == "block" && block.named_child_count() == 1);
            if is_alone && !is_replaced && module.dialect.has_function_scopes {
                change.replace(&module.path, binding.statement.clone(), "pass");
                continue;
            }
            let mut lines = whole_lines(text, &binding.statement);
            let is_last =
                module.bindings().iter().all(|other| !edits.keeps(other)) && edits.added.is_empty();
            if is_last
                && binding.is_top_level
                && (lines.start == 0 || text[..lines.start].ends_with("\n\n"))
            {
                lines.end = text.len() - text[lines.end..].trim_start_matches(['\r', '\n']).len();
            }
            change.replace(&module.path, lines, "");
        } else if module.dialect.sharing == Sharing::ByFolder {
            change.replace(&module.path, whole_lines(text, &binding.entry), "");
        } else {
            // An entry of a Rust list may be a whole path.
            let in_list = |one: &Binding| {
                let mut around = smallcode_syntax::outwards(module.node(&one.entry));
                let is_list = |list: tree_sitter::Node| {
                    list.kind() == "use_list"
                        || Some(list.byte_range()) == one.list
                        || list.byte_range() == one.statement
                        || list.kind() == "import_clause"
                };
                around
                    .find(|node| node.parent().is_some_and(is_list))
                    .unwrap_or(module.node(&one.entry))
            };
            let entry = in_list(binding);
            let Some(list) = entry.parent() else { continue };
            let from = list.child_by_field_name("module_name");
            let entries: Vec<_> = list
                .named_children(&mut list.walk())
                .filter(|node| !node.is_extra() && Some(*node) != from)
                .map(|node| node.byte_range())
                .collect();
            let is_gone = |range: &Range<usize>| {
                beside.iter().any(|other| {
                    !edits.keeps(other)
                        && range.contains(&other.entry.start)
                        && in_list(other).byte_range().end == range.end
                })
            };
            let is_kept: Vec<_> = entries.iter().map(|range| !is_gone(range)).collect();
            remove_entries(change, module, &entries, &is_kept);
        }
    }
}
