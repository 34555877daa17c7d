//! git's index file for a tree. It lists every file, so it is made once and shared by the worktrees that hold the tree.

use anyhow::Result;
use git2::{Oid, Tree};
use std::collections::VecDeque;
use std::{fs, path::Path, sync::Arc};

/// The gate's tree, the tip, and the tip before it.
const KEPT: usize = 3;

/// The index files that were made last.
#[derive(Default)]
pub(crate) struct Indexes(VecDeque<(Oid, Arc<Vec<u8>>)>);

impl Indexes {
    /// `spare` is a path that it may overwrite.
    pub(crate) fn of(&mut self, tree: &Tree, spare: &Path) -> Result<Arc<Vec<u8>>> {
        if let Some((_, bytes)) = self.0.iter().find(|(id, _)| *id == tree.id()) {
            return Ok(bytes.clone());
        }
        let mut index = git2::Index::open(spare)?;
        index.read_tree(tree)?;
        index.write()?;
        let bytes = Arc::new(fs::read(spare)?);
        fs::remove_file(spare)?;
        self.0.truncate(KEPT - 1);
        self.0.push_front((tree.id(), bytes.clone()));
        Ok(bytes)
    }
}
