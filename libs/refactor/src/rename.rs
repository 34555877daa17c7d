//! Gives a definition or a file another name.

use crate::binding::Form;
use crate::change::Change;
use crate::dialect::specifier;
use crate::files::{file_name, folder_of, stem};
use crate::mentions::places;
use crate::module::Module;
use crate::operation::Extent;
use crate::project::Project;
use crate::references::Reference;
use crate::resolve::Meaning;
use crate::scope::Qualifier;
use crate::target::Target;
use smallcode_protocol::words::is_name_char;
use smallcode_syntax::edit::whole_lines;
use smallcode_syntax::outwards;
use std::collections::BTreeSet;

pub(crate) fn ensure_name(name: &str) -> Result<(), String> {
    let is_name =
        name.chars().all(is_name_char) && name.starts_with(|first: char| !first.is_numeric());
    if is_name {
        Ok(())
    } else {
        Err(format!("`{name}` is not a name"))
    }
}

impl Project {
    /// With `keeps_public`, the package goes on offering the old name. So does the definition's own file if `extent` leaves users out.
    pub(crate) fn rename(
        &self,
        target: &Target,
        new: &str,
        keeps_public: bool,
        extent: &Extent,
    ) -> Result<Change, String> {
        ensure_name(new)?;
        let old = target.item.name.as_str();
        let mut references = self.references(target);
        references.sure.retain(|one| one.word() == old);
        let faces: BTreeSet<_> = references
            .sure
            .iter()
            .filter(|one| {
                keeps_public
                    && one.module.is_entry()
                    && !one.is_definition
                    && one.module.is_in_import(one.range.start)
            })
            .map(|one| one.module.path.clone())
            .collect();
        let is_kept = |module: &Module, via: &[String]| {
            via.iter().any(|path| faces.contains(path))
                || (module.path != target.module.path && !extent.covers(&module.path))
        };
        let mut change = Change {
            uncertain: references.uncertain,
            ..Change::default()
        };
        let mut has_left_users = false;
        for reference in &references.sure {
            let module = &reference.module;
            let is_face = faces.contains(&module.path);
            if is_kept(module, &reference.via)
                || (is_face && !module.is_in_import(reference.range.start))
            {
                has_left_users |= !extent.covers(&module.path);
                continue;
            }
            self.ensure_free(reference, target, new)?;
            change.uses += usize::from(!reference.is_definition);
            change.replace(
                &module.path,
                reference.range.clone(),
                written(reference, new, is_face),
            );
        }
        for (module, at, via) in self
            .naming_strings(old, &target.meaning())
            .into_iter()
            .filter(|_| target.item.owner.is_none())
        {
            if !is_kept(&module, &via) && !faces.contains(&module.path) {
                change.replace(&module.path, at, new);
            }
        }
        let module = &target.module;
        if has_left_users || (keeps_public && faces.is_empty()) {
            if target.item.owner.is_some() {
                return Err(format!(
                    "`{old}` is a member, and so cannot keep its old name beside the new one"
                ));
            }
            let ending = module.line_ending();
            let alias = (module.dialect.alias)(&module.source, &target.item, old, new);
            let end = whole_lines(&module.source.text, &target.item.code).end;
            change.insert(
                &module.path,
                end,
                format!(
                    "{}{alias}{ending}",
                    module.source.language.gap[1..].replace('\n', ending)
                ),
            );
        }
        for comment in &target.item.comments {
            let own = places(module.text(comment), old)
                .into_iter()
                .take(1)
                .filter(|at| at.start <= 4);
            own.for_each(|at| {
                change.replace(
                    &module.path,
                    comment.start + at.start..comment.start + at.end,
                    new,
                )
            });
        }
        // Prose cannot say which of two namesakes it means.
        if !keeps_public
            && !has_left_users
            && self.namesakes(old).iter().all(|other| {
                references.sure.iter().any(|one| {
                    one.is_definition
                        && one.module.path == other.module.path
                        && other.item.code.contains(&one.range.start)
                })
            })
        {
            self.mend_prose(&mut change, old, new);
        }
        Ok(change)
    }

    /// The new name must mean nothing else where it will stand.
    fn ensure_free(
        &self,
        Reference {
            module,
            range,
            is_definition,
            ..
        }: &Reference,
        target: &Target,
        new: &str,
    ) -> Result<(), String> {
        let is_taken = if target.item.owner.is_some() {
            let owner = module
                .source
                .items
                .iter()
                .rfind(|item| item.code.contains(&range.start))
                .and_then(|item| item.owner.as_ref());
            *is_definition
                && module
                    .source
                    .items
                    .iter()
                    .any(|item| item.name == new && item.owner.as_ref() == owner)
        } else {
            let has_other_alias = module
                .bindings()
                .iter()
                .any(|binding| binding.name == *range && binding.local != module.text(range));
            let function = outwards(module.node(range))
                .filter(|node| crate::scope::is_function(*node))
                .last()
                .map(|node| node.byte_range());
            let mut namesakes = module.occurrences(new).filter(|name| {
                module.qualifier(&name.range) == Qualifier::Nothing && module.is_plain(name)
            });
            let is_in_the_way = |at: &std::ops::Range<usize>| {
                module.local_at(at).is_none()
                    || (!is_definition
                        && function
                            .as_ref()
                            .is_some_and(|function| function.contains(&at.start)))
            };
            let is_plain = module.qualifier(range) == Qualifier::Nothing && !has_other_alias;
            is_plain
                && (namesakes.any(|name| is_in_the_way(&name.range))
                    || self.lookup(module, new, range.start).is_some())
        };
        if is_taken {
            Err(format!(
                "`{new}` means something else already, at {}",
                module.place(range.start)
            ))
        } else {
            Ok(())
        }
    }

    /// `None` if the imports that name the file cannot simply be given its new name.
    pub(crate) fn rename_file(&self, module: &Module, to: &str) -> Result<Option<Change>, String> {
        let from = module.path.as_str();
        let is_script = module.source.language.family == "javascript";
        if self.files.has(to) {
            return Err(format!(
                "{to} exists already; `move_all` puts one file into another"
            ));
        }
        if !is_script && (folder_of(from) != folder_of(to) || module.is_entry()) {
            return Ok(None);
        }
        let mut change = Change {
            moves: vec![(from.into(), Some(to.into()))],
            ..Change::default()
        };
        let (old, new) = (stem(from), stem(to));
        if is_script {
            self.mend_specifiers(&mut change, module, to);
        } else if module.id() == from {
            ensure_name(new)?;
            let meaning = Meaning::Module(from.into());
            for user in self.modules_with(old) {
                for name in user.occurrences(old).filter(|name| {
                    user.is_in_import(name.range.start)
                        || user.qualifier(&name.range) != Qualifier::Nothing
                        || user.is_plain(name)
                }) {
                    if self
                        .resolve(&user, &name.range)
                        .is_some_and(|resolved| resolved.meaning == meaning)
                    {
                        let is_bound = user
                            .bindings()
                            .iter()
                            .any(|binding| binding.name == name.range && binding.local == old);
                        if is_bound
                            && user.occurrences(new).any(|other| {
                                user.qualifier(&other.range) == Qualifier::Nothing
                                    && user.is_plain(other)
                            })
                        {
                            return Err(format!(
                                "`{new}` means something else already, in {}",
                                user.path
                            ));
                        }
                        change.uses += 1;
                        change.replace(&user.path, name.range.clone(), new);
                    }
                }
            }
            self.naming_strings(old, &meaning)
                .into_iter()
                .for_each(|(user, at, _)| change.replace(&user.path, at, new));
            let package = file_name(folder_of(from));
            if !package.is_empty() {
                self.mend_prose(
                    &mut change,
                    &format!("{package}.{old}"),
                    &format!("{package}.{new}"),
                );
            }
        }
        match self
            .files
            .texts
            .keys()
            .filter(|path| file_name(path) == file_name(from))
            .count()
        {
            1 if folder_of(from) == folder_of(to) && !file_name(folder_of(from)).is_empty() => {
                self.mend_prose(&mut change, file_name(from), file_name(to))
            }
            _ => self.mend_prose(&mut change, from, to),
        }
        Ok(Some(change))
    }

    fn mend_specifiers(&self, change: &mut Change, moved: &Module, to: &str) {
        let word = if moved.is_entry() {
            "import"
        } else {
            stem(&moved.path)
        };
        for user in self
            .modules_with(word)
            .filter(|user| user.path != moved.path)
        {
            for (at, _) in user
                .imports
                .modules
                .iter()
                .filter(|(_, named)| *named == moved.path)
            {
                let old = user.text(at);
                let is_aliased = !old.starts_with('.')
                    && folder_of(to) == folder_of(&moved.path)
                    && !moved.is_entry();
                let relative = specifier(&user.path, to, old);
                change.uses += 1;
                change.replace(
                    &user.path,
                    at.clone(),
                    if is_aliased {
                        format!("{}/{}", folder_of(old), file_name(&relative))
                    } else {
                        relative
                    },
                );
            }
        }
        for (at, named) in moved.imports.modules.iter().filter(|(at, _)| {
            moved.text(at).starts_with('.') && folder_of(to) != folder_of(&moved.path)
        }) {
            change.replace(
                &moved.path,
                at.clone(),
                specifier(to, named, moved.text(at)),
            );
        }
    }
}

/// What takes the place of one reference. In a package's face, the old name stays as an alias.
fn written(reference: &Reference, new: &str, is_face: bool) -> String {
    let Reference { module, range, .. } = reference;
    let old = reference.word();
    let node = module.node(range);
    let binding = module
        .bindings()
        .iter()
        .find(|binding| binding.form == Form::Name && binding.entry.contains(&range.start));
    let is_exported = || {
        outwards(node)
            .take(3)
            .any(|around| module.source.written(around).starts_with("module.exports"))
    };
    match binding {
        Some(binding) if is_face && binding.name != *range => old.into(),
        Some(binding) if is_face && binding.entry.end == range.end => format!("{new} as {old}"),
        // The object keeps its key.
        None if node.kind() == "shorthand_property_identifier" && !is_exported() => {
            format!("{old}: {new}")
        }
        _ => new.into(),
    }
}
