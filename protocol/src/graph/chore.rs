//! A chore, which is a task with `each`, and the tasks that its items become.

use super::placeholders::{Values, has_placeholder};
use super::task::{Item, MAX_TEXT_BYTES, Presence, is_storable_id, text_bytes};
use super::{Graph, ItemSource, MAX_TASKS, Task};
use crate::listing::Listing;
use crate::naming::slug;
use crate::pattern::{Pattern, patterns};
use crate::small::Status;
use crate::text::one_line;
use std::collections::HashSet;

const MAX_ITEM_BYTES: usize = 1000;

/// An item that SMALL could not store in an id is shortened.
pub(crate) fn item_id(chore: &str, item: &str) -> String {
    Some(format!("{chore}:{item}"))
        .filter(|id| is_storable_id(id))
        .unwrap_or_else(|| format!("{chore}:{}", slug(item)))
}

impl ItemSource {
    /// The items among a commit's `paths`. `None` when only commands can tell.
    pub fn items_among(&self, paths: &[String]) -> Option<Vec<String>> {
        let covered = |glob: &str| {
            let pattern = Pattern::new(glob).ok();
            let is_covered =
                |path: &&String| pattern.as_ref().is_some_and(|pattern| pattern.covers(path));
            paths
                .iter()
                .filter(is_covered)
                .filter(|path| !path.starts_with(".small"))
                .cloned()
                .collect()
        };
        match self {
            Self::Glob(glob) => Some(covered(glob)),
            Self::List(typed) => Some(
                typed
                    .iter()
                    .flat_map(|one| {
                        if one.contains('*') {
                            covered(one)
                        } else {
                            vec![one.clone()]
                        }
                    })
                    .collect(),
            ),
            Self::Sources(globs) => Some(globs.iter().flat_map(|glob| covered(glob)).collect()),
            Self::Commands(_) | Self::Diagnostics(_) => None,
        }
    }
}

impl Graph {
    /// The chore's items, each with its task.
    pub fn items(&self, chore: &str) -> impl Iterator<Item = (&str, &Task)> {
        self.tasks.iter().filter_map(move |task| {
            let item = task.item.as_ref().filter(|item| item.chore == chore)?;
            Some((item.name.as_str(), &**task))
        })
    }

    /// The distinct items that can become the chore's tasks, and why each of the others cannot.
    pub fn usable_items(&self, chore: &str, mut found: Vec<String>) -> (Vec<String>, Vec<String>) {
        let mut seen = HashSet::new();
        found.retain(|name| seen.insert(name.clone()));
        let mut objections = Vec::new();
        found.retain(|name| {
            let objection = self.objection(chore, name);
            objections.extend(
                objection
                    .iter()
                    .map(|why| format!("`{}`, as {why}", one_line(name, 80))),
            );
            objection.is_none()
        });
        (found, objections)
    }

    fn objection(&self, chore: &str, name: &str) -> Option<String> {
        if name.contains(char::REPLACEMENT_CHARACTER) {
            return Some("it is not UTF-8".into());
        }
        if name.len() > MAX_ITEM_BYTES || name.contains(char::is_control) || name.trim() != name {
            return Some(format!(
                "it is no plain line of up to {MAX_ITEM_BYTES} bytes"
            ));
        }
        let task = self.item_task(&Item {
            chore: chore.into(),
            name: name.into(),
            presence: Presence::Found,
        })?;
        if !is_storable_id(&task.id)
            || (self.position(&task.id).is_some() && self.chore_of(&task.id) != Some(chore))
        {
            return Some("its id is taken, or too long".into());
        }
        task.files
            .iter()
            .chain([&task.protect, &task.read])
            .find_map(|globs| patterns(globs).err())
    }

    /// `None` if the item's chore is not in the graph.
    pub(super) fn item_task(&self, item: &Item) -> Option<Task> {
        let mut task = Task::clone(self.task(&item.chore)?);
        let source = task.each.take()?;
        if task.mend.is_some() {
            task.files = Some(vec!["{item}".into()]);
            task.skips_if_green = Some(false);
        }
        if !task.cover.is_empty() {
            task.skips_if_green = Some(false);
        }
        fill_in(
            &mut task,
            &item.name,
            matches!(*source, ItemSource::Glob(_) | ItemSource::Diagnostics(_)),
        );
        task.id = item_id(&item.chore, &item.name);
        match item.presence {
            Presence::Found => {}
            // A command lists what is still to do. A glob that no longer finds a file has nothing to check.
            Presence::Kept => task.recheck &= matches!(*source, ItemSource::Commands(_)),
            Presence::Gone => task.status = Status::Cancelled,
        }
        task.skips_if_green.get_or_insert(true);
        task.item = Some(item.clone());
        Some(task)
    }

    /// Gives the chore these items, and cancels its others. No task changes its position.
    pub fn set_items(&mut self, chore: &str, listing: &Listing) -> Result<(), String> {
        let listed = listing.found().map(|name| (name, Presence::Found));
        let mut items: Vec<_> = listed
            .chain(listing.kept().map(|name| (name, Presence::Kept)))
            .collect();
        self.ensure_room(chore, &items)?;
        let names: HashSet<_> = items.iter().map(|(name, _)| name.as_str()).collect();
        let gone: Vec<_> = self
            .items(chore)
            .map(|(name, _)| name)
            .filter(|name| !names.contains(name))
            .collect();
        items.extend(
            gone.into_iter()
                .map(|name| (name.to_owned(), Presence::Gone)),
        );
        for (name, presence) in items {
            let is_free =
                |id: &str| self.position(id).is_none() || self.chore_of(id) == Some(chore);
            let made = self.item_task(&Item {
                chore: chore.into(),
                name,
                presence,
            });
            if let Some(task) = made.filter(|task| is_free(&task.id)) {
                self.put(task);
            }
        }
        self.link();
        Ok(())
    }

    fn ensure_room(&self, chore: &str, items: &[(String, Presence)]) -> Result<(), String> {
        let count = items.len();
        let new = items
            .iter()
            .filter(|(name, _)| self.position(&item_id(chore, name)).is_none())
            .count();
        if self.tasks.len() + new > MAX_TASKS {
            return Err(format!(
                "its {count} items take the graph over the limit of {MAX_TASKS} tasks; narrow its `each`"
            ));
        }
        let bytes = self
            .position(chore)
            .map_or(0, |at| text_bytes(&self.tasks[at]));
        if bytes.saturating_mul(count) > MAX_TEXT_BYTES {
            return Err(format!(
                "its {count} items come to more than the limit of 64 MiB; name long text under `read`"
            ));
        }
        Ok(())
    }
}

fn fill_in(task: &mut Task, item: &str, is_file: bool) {
    let values = Values::of(item);
    let words = task
        .steps
        .iter()
        .chain(&task.description)
        .chain([&task.title]);
    let names_item = words.map(String::as_str).any(has_placeholder);
    if !names_item {
        task.title += ": {item}";
    }
    let texts = [&mut task.steps, &mut task.acceptance, &mut task.exclusive]
        .into_iter()
        .flatten();
    for text in texts.chain(&mut task.description).chain([&mut task.title]) {
        *text = values.text(text);
    }
    let (hidden_commands, hidden_globs) = task
        .hidden
        .as_mut()
        .map(|one| (&mut one.run, &mut one.files))
        .unzip();
    let globs = [
        task.files.as_mut(),
        Some(&mut task.protect),
        Some(&mut task.read),
        hidden_globs,
    ];
    for glob in globs.into_iter().flatten().flatten() {
        *glob = values.glob(glob);
    }
    let commands = [
        Some(&mut task.verify),
        Some(&mut task.run),
        Some(&mut task.fix),
        hidden_commands,
    ];
    for command in commands.into_iter().flatten().flatten() {
        *command = values.command(command, is_file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHORE: &str = "- {id: c, each: src, title: Mend, files: ['{item}', '{dir}/test_{stem}.py'], verify: 'lint {item}'}\n\
                         - {id: after, title: T, needs: c}";

    fn listing(items: &[&str]) -> Listing {
        Listing::new(
            String::new(),
            &items
                .iter()
                .map(|item| item.to_string())
                .collect::<Vec<_>>(),
            &[],
        )
    }

    #[test]
    fn items_keep_their_places_and_their_chore_needs_those_that_are_listed() {
        let mut graph = Graph::parse("g", CHORE).unwrap();
        graph
            .set_items("c", &listing(&["src/a.py", "-b.py"]))
            .unwrap();
        graph
            .set_items("c", &listing(&["src/new.py", "-b.py"]))
            .unwrap();
        let [_, _, a, b, _] = &graph.tasks[..] else {
            panic!()
        };
        assert_eq!(
            (a.id.as_str(), a.title.as_str(), a.status),
            ("c:src/a.py", "Mend: src/a.py", Status::Cancelled)
        );
        assert_eq!(a.files.as_deref().unwrap(), ["src/a.py", "src/test_a.py"]);
        assert_eq!(
            (&b.verify[0][..], &graph.needs[0][..]),
            ("lint ./-b.py", &[3, 4][..])
        );
    }

    #[test]
    fn an_items_fence_covers_that_file_alone() {
        let mut graph = Graph::parse("g", CHORE).unwrap();
        let names = ["app/[id].py", "a[.py", "*.py", "{a,b}.py", "!a.py"];
        graph.set_items("c", &listing(&names)).unwrap();
        for (name, task) in graph.items("c") {
            let pattern = Pattern::new(&task.files.as_ref().unwrap()[0]).unwrap();
            assert!(
                pattern.covers(name) && !pattern.covers("a.py") && !pattern.covers("app/i.py"),
                "{name}"
            );
        }
    }

    #[test]
    fn items_that_cannot_be_tasks_are_named_and_too_many_are_refused() {
        let mut graph = Graph::parse("g", CHORE).unwrap();
        let (usable, objections) =
            graph.usable_items("c", ["a", "../b", "a", "c\x1b"].map(Into::into).into());
        assert_eq!((usable, objections.len()), (vec!["a".into()], 2));
        let many: Vec<_> = (0..MAX_TASKS).map(|number| number.to_string()).collect();
        assert!(
            graph
                .set_items("c", &Listing::new(String::new(), &many, &[]))
                .unwrap_err()
                .contains("50000")
        );
    }
}
