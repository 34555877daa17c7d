//! Every place in the code that means one definition.

use crate::binding::Form;
use crate::members::Ownership;
use crate::module::Module;
use crate::project::Project;
use crate::scope::Qualifier;
use crate::target::Target;
use smallcode_protocol::text::one_line;
use smallcode_syntax::Role;
use std::collections::BTreeSet;
use std::{ops::Range, rc::Rc};

#[derive(Clone)]
pub(crate) struct Reference {
    pub(crate) module: Rc<Module>,
    pub(crate) range: Range<usize>,
    /// The files that pass the name on to it.
    pub(crate) via: Vec<String>,
    pub(crate) is_definition: bool,
}

#[derive(Default)]
pub(crate) struct References {
    /// With its definitions, and under whatever alias.
    pub(crate) sure: Vec<Reference>,
    /// The places that may mean it.
    pub(crate) uncertain: Vec<String>,
}

impl Reference {
    pub(crate) fn word(&self) -> &str {
        self.module.text(&self.range)
    }

    pub(crate) fn is_use(&self) -> bool {
        !self.is_definition && !self.module.is_in_import(self.range.start)
    }
}

impl Project {
    pub(crate) fn references(&self, target: &Target) -> References {
        match &target.item.owner {
            Some(class) => self.references_to_member(class, &target.item.name),
            None => self.references_to_definition(target),
        }
    }

    fn references_to_definition(&self, target: &Target) -> References {
        let meaning = target.meaning();
        let mut found = References::default();
        let mut words = vec![target.item.name.clone()];
        if target
            .module
            .text(&target.item.code)
            .starts_with("export default")
        {
            let importers = self
                .modules_with(crate::files::stem(&target.module.path))
                .collect::<Vec<_>>();
            let defaults = importers
                .iter()
                .flat_map(|module| module.bindings())
                .filter(|one| {
                    one.form == Form::Default && one.module.as_ref() == Some(&target.module.path)
                });
            words.extend(defaults.map(|binding| binding.local.clone()));
        }
        let mut seen = BTreeSet::new();
        while let Some(word) = words.pop() {
            if !seen.insert(word.clone()) {
                continue;
            }
            for module in self.modules_with(&word).filter(|module| {
                module.source.language.family == target.module.source.language.family
            }) {
                for name in module.occurrences(&word) {
                    let is_name = module.is_in_import(name.range.start)
                        || module.qualifier(&name.range) != Qualifier::Nothing
                        || module.is_plain(name);
                    let Some(resolved) = self
                        .resolve(&module, &name.range)
                        .filter(|resolved| is_name && resolved.meaning == meaning)
                    else {
                        continue;
                    };
                    let aliases = module
                        .bindings()
                        .iter()
                        .filter(|binding| binding.name == name.range);
                    words.extend(
                        aliases
                            .flat_map(|binding| {
                                binding
                                    .exported
                                    .clone()
                                    .into_iter()
                                    .chain([binding.local.clone()])
                            })
                            .filter(|alias| !alias.is_empty()),
                    );
                    let is_definition = module.path == target.module.path
                        && module.definitions().any(|item| {
                            item.name == word && module.name_of(item).as_ref() == Some(&name.range)
                        });
                    found.sure.push(Reference {
                        module: module.clone(),
                        range: name.range.clone(),
                        via: resolved.via,
                        is_definition,
                    });
                }
            }
        }
        found
    }

    fn references_to_member(&self, class: &str, word: &str) -> References {
        let member = self.member_facts(class, word);
        let mut found = References::default();
        for module in self.modules_with(word) {
            let namesakes = module.source.items.iter().filter(|item| item.name == word);
            let own = namesakes.filter(|item| {
                item.owner
                    .as_ref()
                    .is_some_and(|owner| member.family.contains(owner))
            });
            let definitions: Vec<_> = own.filter_map(|item| module.name_of(item)).collect();
            for name in module.occurrences(word) {
                let is_definition = definitions.contains(&name.range);
                let parent = module
                    .node(&name.range)
                    .parent()
                    .map_or("", |parent| parent.kind());
                // An interface need not say who implements it.
                let is_required = matches!(
                    parent,
                    "method_elem" | "method_signature" | "abstract_method_signature"
                );
                let ownership = match () {
                    () if is_definition || (is_required && member.is_unmistakable) => {
                        Ownership::Ours
                    }
                    () if is_required => Ownership::Uncertain,
                    // As in `@name.setter`.
                    () if name.role == Role::Read
                        && module
                            .local_at(&name.range)
                            .is_some_and(|local| definitions.contains(&local.range)) =>
                    {
                        Ownership::Ours
                    }
                    () => self.ownership(&module, &name.range, &member),
                };
                match ownership {
                    Ownership::Ours => found.sure.push(Reference {
                        module: module.clone(),
                        range: name.range.clone(),
                        via: Vec::new(),
                        is_definition: is_definition || is_required,
                    }),
                    Ownership::Uncertain => found.uncertain.push(module.place(name.range.start)),
                    Ownership::Others => {}
                }
            }
        }
        found
    }
}

/// Each use of a definition, as its place and its line. `None` if the name is not that of one definition.
pub fn callers(project: &Project, name: &str) -> Option<Vec<String>> {
    let references = project.references(&project.target(name).ok()?);
    let line = |Reference { module, range, .. }: &Reference| {
        let line = module.source.line(module.source.line_of(range.start));
        format!(
            "{}: {}",
            module.place(range.start),
            one_line(module.text(&line), 160)
        )
    };
    let mut lines: Vec<_> = references
        .sure
        .iter()
        .filter(|one| one.is_use())
        .map(line)
        .collect();
    lines.dedup();
    lines.extend(
        references
            .uncertain
            .iter()
            .map(|place| format!("{place}: perhaps")),
    );
    Some(lines)
}
