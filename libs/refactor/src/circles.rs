//! Finds modules that would import each other as they load.

use crate::binding::{Form, ModuleId};
use crate::dialect::Sharing;
use crate::module::Module;
use crate::project::Project;
use crate::resolve::Meaning;
use std::collections::{HashMap, VecDeque};

impl Project {
    /// The modules that this one loads. A package's face is left out, since its modules all start from there.
    fn loaded_by(&self, id: &str) -> Vec<ModuleId> {
        let is_own = |path: &&String| path.ends_with(".go") && !path.ends_with("_test.go");
        let modules: Vec<_> = match self.module(id) {
            Some(module) => vec![module],
            None => self
                .files
                .within(id)
                .filter(is_own)
                .filter_map(|path| self.module(path))
                .collect(),
        };
        let loaded = |module: &Module| -> Vec<_> {
            let at_top = module
                .bindings()
                .iter()
                .filter(|binding| binding.is_top_level);
            let named = at_top.filter_map(|binding| {
                match self
                    .follow(module, binding, 0)
                    .map(|resolved| resolved.meaning)
                {
                    // `from . import a` needs nothing of `a` yet.
                    Some(Meaning::Module(_))
                        if module.dialect.sharing == Sharing::ByName
                            && binding.form != Form::Star =>
                    {
                        None
                    }
                    _ => binding.module.clone(),
                }
            });
            named.filter(|other| other != id).collect()
        };
        modules.iter().flat_map(|module| loaded(module)).collect()
    }

    /// The way from `from` back to `to`, which an import of `from` in `to` would close.
    pub(crate) fn way_back(&self, from: &str, to: &str) -> Option<Vec<ModuleId>> {
        let mut came_from = HashMap::from([(from.to_owned(), None)]);
        let mut unvisited = VecDeque::from([from.to_owned()]);
        while let Some(id) = unvisited.pop_front() {
            if id == to {
                let mut way: Vec<_> =
                    std::iter::successors(Some(id), |id| came_from[id].clone()).collect();
                way.reverse();
                return Some(way);
            }
            for next in self.loaded_by(&id) {
                if !came_from.contains_key(&next) {
                    came_from.insert(next.clone(), Some(id.clone()));
                    unvisited.push_back(next);
                }
            }
        }
        None
    }
}
