//! Moves definitions to another file, with the imports that they and their users need.

use crate::binding::{Binding, Form, Wanted};
use crate::change::Change;
use crate::dialect::{Sharing, import_path, package_name};
use crate::files::{folder_of, stem};
use crate::imports::ImportEdits;
use crate::module::Module;
use crate::project::Project;
use crate::references::Reference;
use crate::resolve::Meaning;
use crate::scope::Qualifier;
use crate::target::Target;
use smallcode_syntax::edit::whole_lines;
use smallcode_syntax::{Item, Name};
use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, rc::Rc};

/// One move, while its edits are worked out.
struct Move<'a> {
    project: &'a Project,
    from: Rc<Module>,
    to: Rc<Module>,
    names: BTreeSet<String>,
    /// The lines that go, in their order.
    parts: Vec<Range<usize>>,
    takes_all: bool,
    change: Change,
    imports: BTreeMap<String, ImportEdits>,
    /// The names that their own file no longer has to itself.
    published: BTreeSet<String>,
}

impl Project {
    /// Without `names`, everything goes, and the file with it. `to` must exist, if only as an empty file.
    pub(crate) fn move_code(
        &self,
        from: Rc<Module>,
        names: Option<&[String]>,
        to: &str,
        keeps_old: bool,
    ) -> Result<Change, String> {
        let to = self.module(to).ok_or(format!("{to} cannot be parsed"))?;
        let all = || from.definitions().map(|item| item.name.clone()).collect();
        let mut moving = Move {
            project: self,
            names: names.map_or_else(all, |names| names.iter().cloned().collect()),
            parts: Vec::new(),
            takes_all: names.is_none(),
            change: Change::default(),
            imports: BTreeMap::new(),
            published: BTreeSet::new(),
            from,
            to,
        };
        moving.choose_parts()?;
        for name in moving.names.clone() {
            moving.redirect_users(&name, keeps_old)?;
        }
        moving.bring_needs()?;
        moving.finish()
    }
}

impl Move<'_> {
    fn is_moved(&self, module: &Module, byte: usize) -> bool {
        module.path == self.from.path && self.parts.iter().any(|part| part.contains(&byte))
    }

    fn target(&self, item: &Item) -> Target {
        Target {
            module: self.from.clone(),
            item: item.clone(),
        }
    }

    fn choose_parts(&mut self) -> Result<(), String> {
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

    fn edits_of(&mut self, module: &Module) -> &mut ImportEdits {
        self.imports.entry(module.path.clone()).or_default()
    }

    /// Makes a definition of `home` known to `user`, and returns how it is written there.
    fn import(
        &mut self,
        user: &Module,
        home: &Module,
        name: &str,
        like: Option<&Binding>,
    ) -> Result<String, String> {
        if user.id() == home.id()
            && (user.dialect.sharing == Sharing::ByName
                || like.is_none_or(|like| like.module != Some(home.id())))
        {
            return Ok(name.into());
        }
        self.published.insert(name.into());
        let module = Some(home.id());
        if user.dialect.sharing == Sharing::ByFolder {
            if let Some(known) = user
                .bindings()
                .iter()
                .find(|binding| binding.module == module)
            {
                return Ok(format!("{}.{name}", known.local));
            }
            let spelled = import_path(&self.project.files, &home.id())
                .ok_or("there is no go.mod to name the package by")?;
            self.edits_of(user).add(
                Wanted {
                    form: Form::Module,
                    module,
                    entry: format!("\"{spelled}\""),
                    spelled,
                    like: String::new(),
                },
                None,
            );
            return Ok(format!(
                "{}.{name}",
                package_name(&self.project.files, &home.id())
            ));
        }
        // It follows the file's way of spelling modules, and exports nothing.
        let model = like.map(|binding| (user, binding)).or_else(|| {
            [user, &*self.from].into_iter().find_map(|module| {
                Some((
                    module,
                    module
                        .bindings()
                        .iter()
                        .find(|binding| binding.module.is_some())?,
                ))
            })
        });
        let style = model
            .map(|(module, binding)| module.text(&binding.statement))
            .filter(|text| {
                !["pub", "export", "import type"]
                    .iter()
                    .any(|word| text.starts_with(word))
            });
        let spelled = model
            .map(|(_, binding)| binding.spelled.clone())
            .unwrap_or_default();
        let wanted = Wanted {
            form: Form::Name,
            module,
            spelled,
            entry: name.into(),
            like: style.unwrap_or_default().into(),
        };
        let before = like
            .filter(|binding| !binding.is_top_level)
            .map(|binding| binding.statement.clone());
        self.edits_of(user).add(wanted, before);
        Ok(name.into())
    }

    fn redirect_users(&mut self, name: &str, keeps_old: bool) -> Result<(), String> {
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

    /// Gives the new file what the moved code takes from the old one, and from that one's imports.
    fn bring_needs(&mut self) -> Result<(), String> {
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

    /// What others had through the old file, they now have through the new one.
    fn redirect_the_rest(&mut self) {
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

    fn finish(mut self) -> Result<Change, String> {
        let (from, to) = (self.from.clone(), self.to.clone());
        for item in from
            .definitions()
            .filter(|item| self.published.contains(&item.name))
        {
            self.change.insert(
                &from.path,
                item.code.start,
                (from.dialect.publish)(&from.source, item)?,
            );
        }
        if self.takes_all {
            self.redirect_the_rest();
            self.imports.remove(&from.path);
        }
        for (path, edits) in &self.imports {
            self.project
                .module(path)
                .inspect(|module| self.project.edit_imports(&mut self.change, module, edits));
        }
        let text = &from.source.text;
        let mut pieces = Vec::new();
        for part in &self.parts {
            pieces.push(
                self.change
                    .take_within(&from.path, text, part)
                    .trim_end()
                    .to_owned(),
            );
            let end = text.len() - text[part.end..].trim_start_matches(['\r', '\n']).len();
            // The blank lines after it go with it or, at the file's end, those before it.
            let is_last = text[end..]
                .char_indices()
                .all(|(at, letter)| letter.is_whitespace() || self.is_moved(&from, end + at));
            let before = text[..part.start].trim_end();
            let start = if is_last && !before.is_empty() {
                whole_lines(text, &(before.len() - 1..before.len())).end
            } else {
                part.start
            };
            self.change.replace(&from.path, start..end, "");
        }
        let ending = to.line_ending();
        let gap = to.source.language.gap.replace('\n', ending);
        let code = pieces
            .join(&gap)
            .replace("\r\n", "\n")
            .replace('\n', ending);
        let has_text = !to.source.text.trim().is_empty()
            || self
                .imports
                .get(&to.path)
                .is_some_and(|edits| !edits.added.is_empty());
        match self.first_need_in_destination() {
            Some(at) => self.change.insert(&to.path, at, format!("{code}{gap}")),
            None => {
                let lead = if has_text {
                    &gap[if to.source.text.ends_with('\n') || to.source.text.is_empty() {
                        ending.len()
                    } else {
                        0
                    }..]
                } else {
                    ""
                };
                self.change.insert(
                    &to.path,
                    to.source.text.len(),
                    format!("{lead}{code}{ending}"),
                );
            }
        }
        Ok(self.change)
    }

    /// The code goes to the end of its new file, unless that file runs some of it as it loads, or ends in its tests.
    fn first_need_in_destination(&self) -> Option<usize> {
        let to = &self.to;
        let is_run_on_load = |name: &&Name| {
            let is_in_body = |item: &Item| {
                item.kind == smallcode_syntax::Kind::Function
                    && item
                        .body
                        .as_ref()
                        .is_some_and(|body| body.contains(&name.range.start))
            };
            self.names.contains(to.text(&name.range))
                && !to.is_in_import(name.range.start)
                && !to.source.items.iter().any(is_in_body)
        };
        let need = to
            .source
            .names
            .iter()
            .find(is_run_on_load)
            .filter(|_| to.source.language.runs_top_level)
            .map(|name| name.range.start);
        let is_ending = |range: &Range<usize>| {
            ["if __name__", "#[cfg(test)]"]
                .iter()
                .any(|start| to.text(range).starts_with(start))
        };
        let wholes = to
            .top_level()
            .map(Item::whole)
            .chain(to.source.statements.iter().cloned());
        wholes
            .filter(|whole| need.is_some_and(|need| whole.contains(&need)) || is_ending(whole))
            .map(|whole| whole.start)
            .min()
    }
}
