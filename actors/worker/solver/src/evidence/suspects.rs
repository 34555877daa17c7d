//! Weighs the definitions that the evidence points to.

use super::clues::{Mention, words};
use super::excerpt::{Excerpt, stem};
use smallcode_protocol::fence::Fence;
use smallcode_syntax::File;
use smallcode_syntax::{Item, Kind};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// A class up to this size is shown whole, and a function of it with the functions inside.
const SMALL_BYTES: usize = 1500;
const CONSTRUCTORS: [&str; 4] = ["__init__", "__new__", "constructor", "new"];
/// A score from which the place is known, and no longer guessed.
const STRONG: f32 = 5.0;

/// Why a definition is suspected. Each reason counts once, at its greatest weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reason {
    NamedByTask,
    InOutput,
    UsedByTest,
    UsedBySuspect,
    FoundBySearch,
    SharesTerms,
}

/// A definition that may have to change.
#[derive(Clone)]
pub(crate) struct Suspect {
    pub(crate) excerpt: Excerpt,
    pub(crate) score: f32,
    pub(crate) is_editable: bool,
    pub(crate) is_named: bool,
    pub(crate) is_stub: bool,
}

impl Suspect {
    pub(crate) fn is_strong(&self) -> bool {
        self.score >= STRONG
    }
}

/// A definition, and the weight of each reason to suspect it.
struct Entry {
    excerpt: Excerpt,
    weights: BTreeMap<Reason, f32>,
}

/// The weights so far, by path and position.
pub(super) struct Tally<'a> {
    entries: BTreeMap<(String, usize), Entry>,
    fence: &'a Fence,
    task_words: HashSet<String>,
}

/// The definitions of a name that are no tests. An owner narrows them, if any has it.
pub(super) fn definitions<'f>(
    files: impl Iterator<Item = &'f Arc<File>>,
    mention: &Mention,
) -> Vec<(Arc<File>, usize)> {
    let mut found = Vec::new();
    for file in files {
        let items = file.items();
        let is_local = |item: &Item| {
            item.parent
                .is_some_and(|parent| items[parent].kind != Kind::Container)
        };
        // An `impl` block only mentions its type.
        let is_impl = |item: &Item| {
            item.kind == Kind::Container && file.text[item.code.clone()].starts_with("impl")
        };
        // What a script exports without a name goes by its file's.
        let is_called = |item: &Item| {
            item.name == mention.name
                || (item.name == "exports" && stem(&file.path) == mention.name)
        };
        let is_wanted = |item: &Item| {
            is_called(item) && !is_impl(item) && (!is_local(item) || item.kind == Kind::Function)
        };
        found.extend(
            (0..items.len())
                .filter(|at| is_wanted(&items[*at]) && !file.is_test(*at))
                .map(|at| (file.clone(), at)),
        );
    }
    let has_owner = |(file, at): &(Arc<File>, usize)| {
        mention.owner.is_some() && file.items()[*at].owner == mention.owner
    };
    if found.iter().any(has_owner) {
        found.retain(has_owner);
    }
    found
}

impl<'a> Tally<'a> {
    pub(super) fn new(fence: &'a Fence, statement: &str) -> Self {
        Self {
            entries: BTreeMap::new(),
            fence,
            task_words: words(statement).into_iter().collect(),
        }
    }

    /// A large class hands its weight to its constructor, and a little to each other member.
    pub(super) fn add(&mut self, file: &Arc<File>, item: usize, reason: Reason, weight: f32) {
        let Some(source) = &file.source else { return };
        let definition = &source.items[item];
        if definition.kind == Kind::Container {
            for member in source
                .members(Some(item))
                .filter(|at| source.items[*at].kind == Kind::Function)
            {
                let name = source.items[member].name.as_str();
                let constructs = CONSTRUCTORS.contains(&name) || name == definition.name;
                // Python calls these without naming them.
                let share = if constructs {
                    0.7
                } else if name.starts_with("__") {
                    0.45
                } else {
                    0.2
                };
                self.add(file, member, reason, weight * share);
            }
            if definition.code.len() > SMALL_BYTES {
                return;
            }
        }
        let known = self.entry(file, item).weights.entry(reason).or_default();
        *known = known.max(weight);
    }

    /// Suspects the function that holds the line, and says whether there is one.
    pub(super) fn add_line(
        &mut self,
        file: &Arc<File>,
        line: usize,
        reason: Reason,
        weight: f32,
    ) -> bool {
        let Some(source) = &file.source else {
            return false;
        };
        let holders = source
            .item_at(line)
            .into_iter()
            .flat_map(|item| source.outwards(item));
        let holders: Vec<_> = holders
            .filter(|at| source.items[*at].kind != Kind::Container)
            .collect();
        let outermost_small = holders
            .iter()
            .rfind(|at| source.items[**at].code.len() <= 2 * SMALL_BYTES);
        let Some(&item) = outermost_small
            .or(holders.first())
            .filter(|at| !file.is_test(**at))
        else {
            return false;
        };
        self.add(file, item, reason, weight);
        if reason == Reason::InOutput {
            self.entry(file, item).excerpt.named_lines.push(line);
        }
        true
    }

    /// Says which part of a definition to show, if it is too long and the output names no line of it.
    pub(super) fn point_to(&mut self, file: &Arc<File>, item: usize, line: usize) {
        self.entry(file, item).excerpt.likely_line = Some(line);
    }

    fn entry(&mut self, file: &Arc<File>, item: usize) -> &mut Entry {
        let new = || Entry {
            excerpt: Excerpt::of_item(file, item),
            weights: BTreeMap::new(),
        };
        self.entries
            .entry((file.path.clone(), item))
            .or_insert_with(new)
    }

    /// The share of a name's words that the task uses.
    pub(super) fn likeness(&self, name: &str) -> f32 {
        let words = words(name);
        words
            .iter()
            .filter(|word| word.len() > 2 && self.task_words.contains(*word))
            .count() as f32
            / words.len().max(1) as f32
    }

    /// Best first, as if any might change.
    pub(super) fn unfenced(&self) -> Vec<Suspect> {
        let suspect = |Entry { excerpt, weights }: &Entry| {
            let (source, item) = excerpt.definition()?;
            let is_stub = source.is_stub(item);
            let likeness = self.likeness(&item.name);
            let mut score = weights.values().sum::<f32>() + 3.0 * likeness;
            score *= match item.kind {
                Kind::Function if is_stub && score >= 3.0 => 1.5,
                Kind::Function => 1.0,
                Kind::Container => 0.8,
                _ => 0.6,
            };
            let is_editable = self.fence.objection(&excerpt.file.path, true).is_none();
            let is_named = weights
                .get(&Reason::NamedByTask)
                .is_some_and(|weight| *weight >= STRONG);
            Some(Suspect {
                excerpt: excerpt.clone(),
                score,
                is_editable,
                is_named,
                is_stub,
            })
        };
        let mut suspects: Vec<_> = self.entries.values().filter_map(suspect).collect();
        suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
        suspects
    }

    /// Best first. Where the task may change only some files, what lies in those counts for more.
    pub(super) fn ranked(&self, has_files: bool) -> Vec<Suspect> {
        let mut suspects = self.unfenced();
        for suspect in &mut suspects {
            suspect.score *= match suspect.is_editable {
                true if has_files => 1.5,
                true => 1.0,
                false => 0.4,
            };
        }
        suspects.sort_by(|one, other| other.score.total_cmp(&one.score));
        suspects
    }
}
