//! Gives moved code the names that it had in its old file.

use super::state::Move;
use crate::binding::Form;
use crate::module::Module;
use crate::resolve::Meaning;
use crate::scope::Qualifier;
use smallcode_syntax::Name;

impl Move<'_> {
    /// Gives the new file what the moved code takes from the old one, and from that one's imports.
    pub(super) fn bring_needs(&mut self) -> Result<(), String> {
        let (from, to) = (self.from.clone(), self.to.clone());
        let is_free = |name: &&Name| {
            !from.is_in_import(name.range.start)
                && from.qualifier(&name.range) == Qualifier::Nothing
                && from.is_plain(name)
                && from.local_at(&name.range).is_none()
        };
        let is_known = |name: &&Name| {
            from.bindings()
                .iter()
                .any(|binding| binding.local == from.text(&name.range))
                || self
                    .project
                    .lookup(&from, from.text(&name.range), name.range.start)
                    .is_some()
        };
        let (moved, staying): (Vec<_>, Vec<_>) = from
            .source
            .names
            .iter()
            .filter(is_known)
            .filter(is_free)
            .partition(|name| self.is_moved(&from, name.range.start));
        for name in moved
            .iter()
            .filter(|name| !self.names.contains(from.text(&name.range)))
            .collect::<Vec<_>>()
        {
            let word = from.text(&name.range);
            let is_imported = from
                .bindings()
                .iter()
                .any(|binding| binding.local == word && binding.module != Some(from.id()));
            if let Some(Meaning::Definition { path, .. }) = self
                .project
                .resolve(&from, &name.range)
                .map(|resolved| resolved.meaning)
                .filter(|_| !is_imported)
                && let Some(home) = self
                    .project
                    .module(&path)
                    .filter(|home| home.id() == from.id())
            {
                self.ensure_same(word, name)?;
                let written = self.import(&to, &home, word, None)?;
                self.change.replace(&from.path, name.range.clone(), written);
            }
        }
        for binding in from
            .bindings()
            .iter()
            .filter(|binding| {
                !binding.local.is_empty() && !self.is_moved(&from, binding.statement.start)
            })
            .collect::<Vec<_>>()
        {
            let first_use = moved
                .iter()
                .find(|name| from.text(&name.range) == binding.local);
            let is_in_string = |is_moved: bool| {
                from.source.literals.iter().any(|text| {
                    self.is_moved(&from, text.start) == is_moved
                        && from
                            .text(text)
                            .trim_matches(['"', '\''])
                            .split(['[', ']', '.'])
                            .any(|word| word == binding.local)
                })
            };
            let stays_used = staying
                .iter()
                .any(|name| from.text(&name.range) == binding.local)
                || is_in_string(false);
            // As a trait, a star or `__future__`, which work without being named.
            let is_unnamed = first_use.is_none()
                && !stays_used
                && (binding.form == Form::Star
                    || binding.spelled == "__future__"
                    || from.source.language.has_unnamed_imports);
            let is_passed_on = || {
                self.project.modules_with(&binding.local).any(|other| {
                    other.bindings().iter().any(|one| {
                        one.module == Some(from.id())
                            && one.form == Form::Name
                            && other.text(&one.name) == binding.local
                            && other.path != from.path
                    })
                })
            };
            if !(first_use.is_some()
                || (is_unnamed
                    && binding.is_top_level
                    && !from.text(&binding.statement).starts_with("pub"))
                || (self.takes_all && is_passed_on()))
            {
                continue;
            }
            if let Some(name) = first_use {
                self.ensure_same(&binding.local, name)?;
            }
            let is_from_to = binding.module == Some(to.id());
            if is_from_to && binding.form == Form::Module {
                self.unqualify(&moved, &binding.local);
            } else if !is_from_to
                && !to.bindings().iter().any(|other| {
                    other.local == binding.local && other.is_top_level && other.form != Form::Star
                })
            {
                let mut wanted = binding.wanted(&from.source.text);
                wanted.like = wanted.like.trim_start_matches("pub ").into();
                self.edits_of(&to).add(wanted, None);
            }
            let is_public = from.is_entry() || from.text(&binding.statement).starts_with("pub");
            if first_use.is_some() && !stays_used && !is_public && !is_passed_on() {
                self.edits_of(&from).removed.push(binding.entry.clone());
            }
        }
        Ok(())
    }

    /// Code that comes into a module no longer names that module.
    fn unqualify(&mut self, moved: &[&Name], local: &str) {
        let separator = self.from.dialect.separator;
        for name in moved.iter().filter(|name| {
            self.from.text(&name.range) == local
                && self.from.source.text[name.range.end..].starts_with(separator)
        }) {
            self.change.replace(
                &self.from.path,
                name.range.start..name.range.end + separator.len(),
                "",
            );
        }
    }

    /// A name that the moved code uses must not mean something else in its new file.
    fn ensure_same(&self, word: &str, name: &Name) -> Result<(), String> {
        let meaning = |module: &Module| {
            self.project
                .lookup(module, word, name.range.start)
                .map(|resolved| resolved.meaning)
        };
        let source = |module: &Module| {
            module
                .bindings()
                .iter()
                .find(|binding| binding.local == word && binding.module.is_none())
                .map(|binding| binding.spelled.split('.').next().map(String::from))
        };
        let (there, here) = (
            (meaning(&self.to), source(&self.to)),
            (meaning(&self.from), source(&self.from)),
        );
        if there == (None, None) || there == here {
            Ok(())
        } else {
            Err(format!("`{word}` means something else in {}", self.to.path))
        }
    }
}
