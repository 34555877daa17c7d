//! Whose member `value.name` is, as far as the code around it says.

use crate::module::Module;
use crate::project::Project;
use crate::resolve::Meaning;
use crate::scope::Qualifier;
use smallcode_protocol::words::{names, parts};
use smallcode_syntax::{Item, Kind, outwards};
use std::collections::BTreeSet;
use std::ops::Range;

const SELVES: [&str; 5] = ["self", "this", "cls", "Self", "super"];
/// How many nodes up from a name its declaration may lie.
const DECLARATION_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ownership {
    Ours,
    Others,
    Uncertain,
}

/// What is known of one member.
pub(crate) struct Member {
    /// Its class, with those that share the member by inheritance.
    pub(crate) family: BTreeSet<String>,
    /// Nothing else in the project has its name, and no library is likely to.
    pub(crate) is_unmistakable: bool,
}

fn is_type(item: &Item) -> bool {
    matches!(item.kind, Kind::Container | Kind::Type)
}

impl Project {
    /// The class and all that inherit from it or implement it, and likewise for each base that has the member too.
    pub(crate) fn relatives(&self, class: &str, member: &str) -> BTreeSet<String> {
        let mut family = BTreeSet::from([class.to_owned()]);
        let mut unvisited = vec![class.to_owned()];
        while let Some(class) = unvisited.pop() {
            for module in self.modules_with(&class) {
                for item in module
                    .source
                    .items
                    .iter()
                    .filter(|item| item.kind == Kind::Container)
                {
                    let header: Vec<_> = names(module.text(&item.header())).collect();
                    let has_member = |base: &&&str| {
                        self.modules_with(base).any(|module| {
                            module.source.items.iter().any(|other| {
                                other.name == member && other.owner.as_deref() == Some(**base)
                            })
                        })
                    };
                    let related: Vec<_> = match item.name == class {
                        true => header
                            .iter()
                            .filter(|word| word.starts_with(char::is_uppercase))
                            .filter(has_member)
                            .copied()
                            .collect(),
                        false => Vec::from_iter(
                            header
                                .contains(&class.as_str())
                                .then_some(item.name.as_str()),
                        ),
                    };
                    unvisited.extend(
                        related
                            .into_iter()
                            .filter(|name| family.insert(name.to_string()))
                            .map(String::from),
                    );
                }
            }
        }
        family
    }

    pub(crate) fn member_facts(&self, class: &str, name: &str) -> Member {
        let family = self.relatives(class, name);
        let is_foreign = |item: &Item| {
            item.name == name
                && item
                    .owner
                    .as_ref()
                    .is_some_and(|owner| !family.contains(owner))
        };
        let has_namesake = self
            .modules_with(name)
            .any(|module| module.source.items.iter().any(is_foreign));
        Member {
            is_unmistakable: !has_namesake && parts(name).len() > 1,
            family,
        }
    }

    pub(crate) fn ownership(
        &self,
        module: &Module,
        at: &Range<usize>,
        member: &Member,
    ) -> Ownership {
        let types = match module.qualifier(at) {
            Qualifier::Nothing => return Ownership::Others,
            Qualifier::Name(before) => match self
                .resolve(module, &before)
                .map(|resolved| resolved.meaning)
            {
                Some(Meaning::Module(_)) => return Ownership::Others,
                _ if module.local_at(&before).is_none()
                    && module
                        .bindings()
                        .iter()
                        .any(|one| one.local == module.text(&before) && one.module.is_none()) =>
                {
                    return Ownership::Others;
                }
                _ => self.types_of_name(module, &before),
            },
            Qualifier::Value => {
                let value = module
                    .node(at)
                    .parent()
                    .and_then(|access| access.named_child(0));
                value
                    .map(|value| self.types_in(module, &value.byte_range()))
                    .unwrap_or_default()
            }
        };
        match types
            .iter()
            .filter(|name| member.family.contains(*name))
            .count()
        {
            0 if !types.is_empty() && !member.is_unmistakable => Ownership::Others,
            _ if member.is_unmistakable => Ownership::Ours,
            ours if ours > 0 && ours == types.len() => Ownership::Ours,
            _ => Ownership::Uncertain,
        }
    }

    /// The classes that the value of this name may have: itself, the one around it, or those that its declaration names.
    fn types_of_name(&self, module: &Module, at: &Range<usize>) -> Vec<String> {
        let word = module.text(at);
        if SELVES.contains(&word) {
            return Vec::from_iter(enclosing_class(module, at.start));
        }
        let declared = match module.qualifier(at) {
            Qualifier::Nothing => module.local_at(at).map(|name| name.range.clone()),
            // A field is declared where the file first names it.
            _ => module
                .occurrences(word)
                .next()
                .map(|name| name.range.clone())
                .filter(|first| first != at),
        };
        let Some(declared) = declared else {
            return self.types_in(module, at);
        };
        let around = outwards(module.node(&declared))
            .skip(1)
            .take(DECLARATION_DEPTH);
        let mut declarations = around.filter_map(|node| {
            ["type", "value", "right"]
                .iter()
                .find_map(|field| node.child_by_field_name(field))
        });
        declarations
            .next()
            .filter(|part| !part.byte_range().contains(&declared.start))
            .map(|part| self.types_in(module, &part.byte_range()))
            .unwrap_or_default()
    }

    /// The classes that some code names before any arguments, or that a function which it calls says it returns.
    fn types_in(&self, module: &Module, code: &Range<usize>) -> Vec<String> {
        let text = module.text(code);
        if text.starts_with("super(") {
            return Vec::from_iter(enclosing_class(module, code.start));
        }
        let head = code.start..code.start + text.find(['(', '{']).unwrap_or(text.len());
        let mut types = Vec::new();
        for name in module.source.names_in(&head) {
            let Some(Meaning::Definition { path, name }) = self
                .resolve(module, &name.range)
                .map(|resolved| resolved.meaning)
            else {
                continue;
            };
            let Some(home) = self.module(&path) else {
                continue;
            };
            match home.definition(&name) {
                Some(item) if is_type(item) => types.push(name),
                Some(item) if home.path != module.path || !item.code.contains(&code.start) => {
                    let after_parameters = item
                        .parameters
                        .as_ref()
                        .map_or(item.code.start + item.name.len(), |list| list.end);
                    let said = home
                        .source
                        .names_in(&(after_parameters.min(item.header().end)..item.header().end))
                        .iter();
                    let meanings = said.filter_map(|one| self.resolve(&home, &one.range));
                    types.extend(meanings.filter_map(|resolved| {
                        match resolved.meaning {
                            Meaning::Definition { path, name } => self
                                .module(&path)?
                                .definition(&name)
                                .is_some_and(is_type)
                                .then_some(name),
                            Meaning::Module(_) => None,
                        }
                    }));
                }
                _ => {}
            }
        }
        types
    }
}

fn enclosing_class(module: &Module, byte: usize) -> Option<String> {
    let mut around = module
        .source
        .items
        .iter()
        .rev()
        .filter(|item| item.code.contains(&byte));
    around.find_map(|item| {
        item.owner
            .clone()
            .or((item.kind == Kind::Container).then(|| item.name.clone()))
    })
}
