//! Moves definitions to another file, with the imports that they and their users need.

mod needs;
mod parts;
mod placing;
mod state;
mod users;

use crate::change::Change;
use crate::module::Module;
use crate::project::Project;
use state::Move;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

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
