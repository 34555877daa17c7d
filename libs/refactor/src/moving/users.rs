//! Points the users of moved code at its new file.

use super::state::Move;
use crate::binding::{Form, Wanted};
use crate::dialect::Sharing;
use crate::files::{folder_of, stem};
use crate::references::Reference;
use crate::resolve::Meaning;
use crate::scope::Qualifier;
use smallcode_syntax::Name;
use smallcode_syntax::edit::whole_lines;

impl Move<'_> {
    pub(super) fn redirect_users(&mut self, name: &str, keeps_old: bool) -> Result<(), String> {
        let (from, to) = (self.from.clone(), self.to.clone());
        let target = self.target(
            from.definition(name)
                .ok_or(format!("{} does not define `{name}`", from.path))?,
        );
        if keeps_old && from.id() != to.id() {
            if from.dialect.sharing == Sharing::ByFolder {
                return Err("a package cannot pass another's names on".into());
            }
            let exporting = ["pub use", "export"]
                .into_iter()
                .find(|word| from.text(&target.item.code).starts_with(&word[..3]));
            let wanted = Wanted {
                form: Form::Name,
                module: Some(to.id()),
                spelled: String::new(),
                entry: name.into(),
                like: format!("{} ", exporting.unwrap_or_default())
                    .trim_start()
                    .into(),
            };
            self.edits_of(&from).add(wanted, None);
        }
        // What another file passes on is mended in that file.
        let is_direct = |one: &Reference| {
            one.via.is_empty()
                || one.via.iter().all(|path| {
                    self.project.module(path).is_some_and(|module| {
                        module.bindings().iter().all(|binding| {
                            binding.exported.as_deref() != Some(name) && binding.local != name
                        })
                    })
                })
        };
        let references: Vec<_> = self
            .project
            .references(&target)
            .sure
            .into_iter()
            .filter(|one| !one.is_definition && is_direct(one))
            .collect();
        for reference in references.iter().filter(|_| from.id() != to.id()) {
            self.change.uses += 1;
            self.redirect(reference, name)?;
        }
        let meaning = target.meaning();
        for (module, at, via) in self.project.naming_strings(name, &meaning) {
            let before = &module.source.text[..at.start];
            let old_home = format!("{}.", stem(&from.path));
            if via.is_empty()
                && before.ends_with(&old_home)
                && folder_of(&from.path) == folder_of(&to.path)
            {
                self.change.replace(
                    &module.path,
                    at.start - old_home.len()..at.start - 1,
                    stem(&to.path),
                );
            } else if module.path == from.path
                && !self.is_moved(&module, at.start)
                && !self.takes_all
            {
                self.import(&from, &to, name, None)?;
            } else if via.is_empty() && module.path != from.path && before.ends_with(['.', ':']) {
                self.change.uncertain.push(module.place(at.start));
            }
        }
        if folder_of(&from.path) == folder_of(&to.path) && !keeps_old {
            let [old, new] = [&from, &to].map(|module| format!("{}.{name}", stem(&module.path)));
            self.project.mend_prose(&mut self.change, &old, &new);
        }
        Ok(())
    }

    fn redirect(
        &mut self,
        Reference { module, range, .. }: &Reference,
        name: &str,
    ) -> Result<(), String> {
        let to = self.to.clone();
        if let Some(binding) = module
            .bindings()
            .iter()
            .find(|binding| binding.entry.contains(&range.start))
        {
            if binding.local.is_empty() && binding.exported.is_none() {
                return Err(format!(
                    "the import at {} leads through `{name}`",
                    module.place(range.start)
                ));
            }
            // The tests within a Rust file follow that file's own import.
            if module.path == self.from.path && !self.is_moved(module, range.start) {
                return self.import(module, &to, name, None).map(drop);
            }
            self.published.insert(name.into());
            self.edits_of(module).removed.push(binding.entry.clone());
            if module.path != to.path {
                let wanted = Wanted {
                    module: Some(to.id()),
                    ..binding.wanted(&module.source.text)
                };
                self.edits_of(module)
                    .add(wanted, Some(binding.statement.clone()));
            }
            return Ok(());
        }
        let start = module.start_of_path(range);
        let head = module
            .source
            .names_in(&(start..range.end))
            .first()
            .map_or("", |head| module.text(&head.range));
        let through = module
            .bindings()
            .iter()
            .find(|binding| binding.local == head);
        let is_qualified = start < range.start;
        if !is_qualified && (through.is_some() || self.is_moved(module, range.start)) {
            return Ok(());
        }
        let user = if self.is_moved(module, range.start) {
            &to
        } else {
            module
        };
        let is_in_the_way = |other: &Name| {
            user.qualifier(&other.range) == Qualifier::Nothing
                && user.is_plain(other)
                && self
                    .project
                    .resolve(user, &other.range)
                    .is_none_or(|other| {
                        other.meaning
                            != Meaning::Definition {
                                path: self.from.path.clone(),
                                name: name.into(),
                            }
                    })
        };
        if is_qualified
            && user.dialect.sharing == Sharing::ByName
            && user.occurrences(name).any(is_in_the_way)
        {
            return Err(format!(
                "`{name}` means something else already, in {}",
                user.path
            ));
        }
        let written = self.import(
            user,
            &to,
            name,
            through.filter(|_| user.path == module.path),
        )?;
        self.change.replace(&module.path, start..range.end, written);
        let is_still_used = |other: &Name| {
            let next = module.source.text[other.range.end..].trim_start_matches(['.', ':']);
            let leads_to_moved = next
                .split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter))
                .next()
                .unwrap_or_default()
                .split('.')
                .any(|word| self.names.contains(word));
            !module.is_in_import(other.range.start) && !leads_to_moved
        };
        if let Some(binding) = through.filter(|binding| {
            !module.is_entry() && !module.occurrences(&binding.local).any(is_still_used)
        }) {
            self.edits_of(module).removed.push(binding.entry.clone());
        }
        Ok(())
    }

    /// What others had through the old file, they now have through the new one.
    pub(super) fn redirect_the_rest(&mut self) {
        let (from, to) = (self.from.clone(), self.to.clone());
        for user in self
            .project
            .modules_with(stem(&from.path))
            .filter(|user| user.path != from.path && from.id() == from.path)
        {
            for binding in user.bindings() {
                let is_done = self
                    .imports
                    .get(&user.path)
                    .is_some_and(|edits| edits.removed.contains(&binding.entry));
                let names_file = self
                    .project
                    .follow(&user, binding, 0)
                    .is_some_and(|resolved| resolved.meaning == Meaning::Module(from.path.clone()))
                    || binding.spelled.ends_with(&format!(".{}", stem(&from.path)))
                        && binding.form == Form::Module;
                if is_done || !(names_file || binding.module == Some(from.id())) {
                    continue;
                }
                self.edits_of(&user).removed.push(binding.entry.clone());
                if !names_file && user.path != to.path {
                    let wanted = Wanted {
                        module: Some(to.id()),
                        ..binding.wanted(&user.source.text)
                    };
                    self.edits_of(&user)
                        .add(wanted, Some(binding.statement.clone()));
                }
            }
            let declarations = user
                .imports
                .modules
                .iter()
                .filter(|(at, named)| *named == from.path && !user.is_in_import(at.start));
            for (at, _) in declarations.filter(|(at, _)| {
                user.node(at)
                    .parent()
                    .is_some_and(|parent| parent.kind() == "mod_item")
            }) {
                self.change
                    .replace(&user.path, whole_lines(&user.source.text, at), "");
            }
        }
        self.project
            .mend_prose(&mut self.change, &from.path, &to.path);
        self.change.moves.push((from.path.clone(), None));
    }
}
