//! What became of the definitions that the work no longer has.

use crate::change::{ChangedFile, Definition, definitions};
use crate::inquiry::{Inquiry, Lab};
use smallcode_languages::is_test;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::{wording::some_of, words::mentions};
use smallcode_syntax::{Kind, outline};

#[derive(Default)]
pub(crate) struct Departures {
    /// Each old name with its new one.
    pub(crate) renamed: Vec<(String, String)>,
    /// The names of those that are gone, and that the task names.
    pub(crate) removed: Vec<String>,
    /// The places of the others.
    lost: Vec<String>,
}

impl Departures {
    pub(crate) fn new(inquiry: &Inquiry<impl Lab>) -> Self {
        let files = &inquiry.files;
        let pairs: Vec<_> = files
            .iter()
            .flat_map(ChangedFile::successors)
            .filter(|(old, _)| !old.is_test)
            .collect();
        let is_successor = |new: &Definition| {
            pairs
                .iter()
                .any(|(_, successor)| successor.is_some_and(|one| std::ptr::eq(one.item, new.item)))
        };
        let mut departures = Self::default();
        let gone: Vec<_> = pairs
            .iter()
            .filter(|(_, successor)| successor.is_none())
            .map(|(old, _)| old)
            .collect();
        let arrivals: Vec<_> = if gone.is_empty() {
            Vec::new()
        } else {
            files
                .iter()
                .flat_map(|file| definitions(&file.new))
                .filter(|new| !new.is_test && !is_successor(new))
                .collect()
        };
        for old in &gone {
            let name = &old.item.name;
            let is_renamed =
                |new: &&Definition| old.code().replace(name, &new.item.name) == new.code();
            let has_moved = arrivals.iter().any(|new| new.item.name == *name);
            let has_namesake = pairs
                .iter()
                .any(|(_, successor)| successor.is_some_and(|new| new.is_namesake(old)));
            // A class is named for a removal only if it goes as a whole, and so is a file.
            let owner_goes = gone.iter().any(|other| {
                Some(&other.item.name) == old.item.owner.as_ref() && inquiry.names(&other.item.name)
            });
            let file_goes = files.iter().any(|file| {
                file.path == old.file.path && !file.exists && inquiry.names(&file.path)
            });
            if has_moved {
                continue;
            }
            if let Some(new) = arrivals.iter().find(is_renamed) {
                departures
                    .renamed
                    .push((name.clone(), new.item.name.clone()));
            } else if (inquiry.names(name) && !has_namesake) || owner_goes || file_goes {
                departures.removed.push(name.clone());
            } else if !was_helper(old, &pairs, files) {
                departures.lost.push(format!("{name} in {}", old.file.path));
            }
        }
        departures.lost.extend(
            files
                .iter()
                .flat_map(|file| lost_without_grammar(inquiry, file)),
        );
        departures
    }

    pub(crate) fn doubt(&self) -> Option<Doubt> {
        (!self.lost.is_empty())
            .then(|| Doubt::new(DoubtKind::LostDefinition, some_of(&self.lost, 5)))
    }
}

/// A helper may go when what used it no longer does, or goes itself.
fn was_helper(
    helper: &Definition,
    pairs: &[(Definition, Option<Definition>)],
    files: &[ChangedFile],
) -> bool {
    let name = &helper.item.name;
    let was_used = pairs.iter().any(|(user, _)| {
        user.item.kind != Kind::Container && user.item.name != *name && mentions(user.code(), name)
    });
    was_used
        && !files.iter().any(|file| {
            !is_test(&file.path)
                && file
                    .new
                    .as_ref()
                    .is_some_and(|new| new.source.is_some() && mentions(&new.text, name))
        })
}

/// In a shell script, say. Only the lines that start definitions can be told there.
fn lost_without_grammar(inquiry: &Inquiry<impl Lab>, file: &ChangedFile) -> Vec<String> {
    let Some(old) = file
        .old
        .as_ref()
        .filter(|old| old.source.is_none() && file.exists && !is_test(&file.path))
    else {
        return Vec::new();
    };
    let lines: Vec<_> = old.text.lines().collect();
    let defined = outline(&file.path, &old.text)
        .into_iter()
        .filter(|heading| heading.defines && !lines[heading.line].contains('='));
    let is_lost = |name: &&str| {
        !inquiry.names(name)
            && !inquiry
                .files
                .iter()
                .any(|file| mentions(file.new_text(), name))
    };
    defined
        .map(|heading| heading.name)
        .filter(is_lost)
        .map(|name| format!("{name} in {}", file.path))
        .collect()
}
