//! Finds the definition or the file that an operation names.

use crate::dialect::dialect_of;
use crate::files::{file_name, folder_of, joined, stem};
use crate::module::Module;
use crate::project::Project;
use crate::resolve::Meaning;
use smallcode_languages::{extension, is_test};
use smallcode_protocol::wording::some_of;
use smallcode_syntax::{Item, Kind};
use std::rc::Rc;

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) module: Rc<Module>,
    pub(crate) item: Item,
}

impl Target {
    /// That of its class, if it is a member.
    pub(crate) fn meaning(&self) -> Meaning {
        Meaning::Definition {
            path: self.module.path.clone(),
            name: self.item.owner.clone().unwrap_or(self.item.name.clone()),
        }
    }

    pub(crate) fn spelled(&self) -> String {
        let owner = self.item.owner.as_ref().map(|owner| format!("{owner}."));
        format!(
            "{}::{}{}",
            self.module.path,
            owner.unwrap_or_default(),
            self.item.name
        )
    }
}

/// Keeps those that fit, unless none does.
fn prefer<T>(candidates: &mut Vec<T>, fits: impl Fn(&T) -> bool) {
    if candidates.iter().any(&fits) {
        candidates.retain(fits);
    }
}

impl Project {
    /// Every definition of the name that is not local to a function. Overloads count once.
    pub(crate) fn namesakes(&self, name: &str) -> Vec<Target> {
        let mut found = Vec::new();
        for module in self.modules_with(name) {
            let items = &module.source.items;
            let is_open = |item: &&Item| {
                item.kind != Kind::TestCase
                    && item
                        .parent
                        .is_none_or(|parent| items[parent].kind != Kind::Function)
            };
            let own = items
                .iter()
                .filter(|item| item.name == name && !module.is_impl(item))
                .filter(is_open);
            found.extend(own.map(|item| Target {
                module: module.clone(),
                item: item.clone(),
            }));
        }
        found.dedup_by_key(|target| target.spelled());
        found
    }

    /// `written` is a name, with its class, module or `path::` before it where that is needed.
    pub(crate) fn target(&self, written: &str) -> Result<Target, String> {
        let mut words: Vec<_> = written
            .trim_end_matches("()")
            .rsplit(['.', ':', '/', '#'])
            .filter(|word| !word.is_empty())
            .collect();
        let name = if words.is_empty() {
            ""
        } else {
            words.remove(0)
        };
        let mut found = self.namesakes(name);
        prefer(&mut found, |target| {
            written.starts_with(&target.module.path)
        });
        prefer(&mut found, |target| {
            target.item.owner.is_some() && target.item.owner.as_deref() == words.first().copied()
        });
        prefer(&mut found, |target| {
            words.contains(&stem(&target.module.path))
        });
        prefer(&mut found, |target| !is_test(&target.module.path));
        prefer(&mut found, |target| target.item.owner.is_none());
        match &found[..] {
            [] => Err(format!("nothing is defined as `{written}`")),
            [only] => Ok(only.clone()),
            // The methods of one family of classes are one target.
            [first, rest @ ..]
                if let Some(class) = &first.item.owner
                    && rest.iter().all(|other| {
                        other
                            .item
                            .owner
                            .as_ref()
                            .is_some_and(|owner| self.relatives(class, name).contains(owner))
                    }) =>
            {
                Ok(first.clone())
            }
            several => Err(format!(
                "`{written}` may be {}; write one of those",
                some_of(&several.iter().map(Target::spelled).collect::<Vec<_>>(), 6)
            )),
        }
    }

    /// The files of code that a path, the end of one, or a module's name may mean.
    pub(crate) fn files_named(&self, written: &str) -> Vec<&String> {
        let written = written.trim_start_matches("./");
        let bare = if dialect_of(written).is_some() {
            written
                .rsplit_once('.')
                .map_or(written, |(bare, _)| bare)
                .into()
        } else {
            written.replace("::", "/").replace('.', "/")
        };
        let is_meant = |path: &&String| {
            let own = path.rsplit_once('.').map_or(path.as_str(), |(own, _)| own);
            dialect_of(path).is_some()
                && (own == bare || own.ends_with(&format!("/{bare}")))
                && (dialect_of(written).is_none() || extension(path) == extension(written))
        };
        let mut found: Vec<_> = self.files.texts.keys().filter(is_meant).collect();
        prefer(&mut found, |path| *path == written);
        prefer(&mut found, |path| !is_test(path));
        found
    }

    pub(crate) fn file(&self, written: &str) -> Result<Rc<Module>, String> {
        match self.files_named(written)[..] {
            [only] => self.module(only).ok_or(format!("{only} cannot be parsed")),
            [] => Err(format!("there is no file of code `{written}`")),
            ref several => Err(format!(
                "`{written}` may be {}; write one of those",
                some_of(several, 6)
            )),
        }
    }

    /// The path of a file, old or new, to which code from `from` is to go. A bare name lies beside that.
    pub(crate) fn destination(&self, written: &str, from: &str) -> Result<String, String> {
        let ending = if dialect_of(written).is_some() {
            String::new()
        } else {
            format!(".{}", extension(from))
        };
        let is_dotted = !ending.is_empty() && !written.contains('/');
        let path = format!(
            "{}{ending}",
            if is_dotted {
                written.replace("::", "/").replace('.', "/")
            } else {
                written.into()
            }
        );
        let beside = joined(folder_of(from), file_name(&path)).unwrap_or_default();
        let path = match self.files_named(written)[..] {
            _ if self.files.has(&path) && path.contains('/') => path,
            // A model may leave out the start of the path.
            _ if beside.ends_with(&path) && (self.files.has(&beside) || path.contains('/')) => {
                beside
            }
            [only] if !is_test(only) || is_test(from) => only.clone(),
            _ if !path.contains('/') => beside,
            _ => joined("", &path)
                .filter(|_| !path.starts_with('/'))
                .ok_or(format!("`{written}` lies outside the project"))?,
        };
        let family =
            |path: &str| smallcode_languages::language_of(path).map(|language| language.family);
        if path == from || family(&path) != family(from) {
            return Err(format!("the code of {from} cannot go to {path}"));
        }
        Ok(path)
    }
}
