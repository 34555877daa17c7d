//! Combines commits in memory.

use crate::database::{Database, TreeId};
use crate::tree::{Change, entry_at, is_folder};
use anyhow::Result;
use git2::{FileMode, build::TreeUpdateBuilder};
use smallcode_protocol::commit::CommitId;
use std::path::Path;

/// What a merge makes of a file that one side renamed.
#[derive(Clone, Copy, PartialEq)]
pub enum Renames {
    Followed,
    /// Following one would carry a task's change to a path that its fences never saw.
    Conflict,
}

/// The result of a three-way merge.
#[derive(PartialEq)]
pub enum Merged {
    Clean(TreeId),
    /// With the paths that conflict.
    Conflict(Vec<String>),
}

/// The result of putting work on a newer commit, path by path.
pub enum Combined {
    Clean(TreeId),
    /// With the paths that both changed. Only a three-way merge could join those.
    Contested(Vec<String>),
}

impl Database {
    /// The tree of `onto`, with the given paths as they are in `from`.
    fn overlay(&self, onto: CommitId, from: CommitId, changes: &[Change]) -> Result<TreeId> {
        let onto = self.tree(onto)?;
        let from = self.entries(from)?;
        let mut removals = TreeUpdateBuilder::new();
        let mut additions = TreeUpdateBuilder::new();
        let modes = [
            FileMode::Blob,
            FileMode::BlobExecutable,
            FileMode::Link,
            FileMode::Commit,
        ];
        for Change { path, .. } in changes {
            let file = from.at(path).and_then(|(id, mode)| {
                Some((
                    id,
                    modes.into_iter().find(|known| i32::from(*known) == mode)?,
                ))
            });
            match file {
                Some((id, mode)) => additions.upsert(path, id, mode),
                None => removals.remove(path),
            };
        }
        let thinned = self
            .raw
            .find_tree(removals.create_updated(&self.raw, &onto)?)?;
        Ok(TreeId(additions.create_updated(&self.raw, &thinned)?))
    }

    /// A commit on `base` with only these changes of `work`.
    pub fn part_of(&self, base: CommitId, work: CommitId, changes: &[Change]) -> Result<CommitId> {
        self.commit(
            self.overlay(base, work, changes)?,
            &[base],
            "Part of work in progress\n",
        )
    }

    /// A commit on `onto` in which each of these files has this content, or is gone. A file keeps its mode.
    pub fn with_files(
        &self,
        onto: CommitId,
        files: &[(String, Option<String>)],
    ) -> Result<CommitId> {
        let tree = self.tree(onto)?;
        let mut update = TreeUpdateBuilder::new();
        for (path, content) in files {
            let entry = entry_at(&tree, Path::new(path));
            let is_executable =
                entry.is_some_and(|(_, mode)| mode == i32::from(FileMode::BlobExecutable));
            match content {
                Some(content) => update.upsert(
                    path,
                    self.raw.blob(content.as_bytes())?,
                    if is_executable {
                        FileMode::BlobExecutable
                    } else {
                        FileMode::Blob
                    },
                ),
                None if entry.is_some() => update.remove(path),
                None => continue,
            };
        }
        self.commit(
            TreeId(update.create_updated(&self.raw, &tree)?),
            &[onto],
            "A variant of work in progress\n",
        )
    }

    /// A commit on `onto` with the changes of `commit`, or `onto` itself if it has them. `None` if they conflict.
    pub fn replayed(&self, commit: CommitId, onto: CommitId) -> Result<Option<CommitId>> {
        let parent = self.parents(commit)?.first().copied().unwrap_or(commit);
        match self.three_way(parent, onto, commit, Renames::Conflict)? {
            Merged::Clean(tree) if tree == self.tree_id(onto)? => Ok(Some(onto)),
            Merged::Clean(tree) => self.commit(tree, &[onto], "Work in progress\n").map(Some),
            Merged::Conflict(_) => Ok(None),
        }
    }

    /// git's own merge.
    pub fn three_way(
        &self,
        base: CommitId,
        ours: CommitId,
        theirs: CommitId,
        renames: Renames,
    ) -> Result<Merged> {
        let mut options = git2::MergeOptions::new();
        options.find_renames(renames == Renames::Followed);
        let mut index = self.raw.merge_trees(
            &self.tree(base)?,
            &self.tree(ours)?,
            &self.tree(theirs)?,
            Some(&options),
        )?;
        if !index.has_conflicts() {
            return Ok(Merged::Clean(TreeId(index.write_tree_to(&self.raw)?)));
        }
        let sides = index
            .conflicts()?
            .flatten()
            .filter_map(|conflict| conflict.our.or(conflict.their));
        Ok(Merged::Conflict(
            sides
                .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
                .collect(),
        ))
    }

    /// The tree of `tip` with the changes of `base..work`, as long as `tip` has left those paths alone.
    pub fn combine(&self, tip: CommitId, base: CommitId, work: CommitId) -> Result<Combined> {
        let changes = self.changes(base, work)?;
        let (then, now) = (self.entries(base)?, self.entries(tip)?);
        let differs = |path: &Path| then.at(path) != now.at(path);
        let became_file =
            |path: &Path| differs(path) && now.at(path).is_some_and(|entry| !is_folder(&entry));
        let is_contested = |change: &&Change| {
            differs(&change.path) || change.path.ancestors().skip(1).any(became_file)
        };
        let contested: Vec<_> = changes
            .iter()
            .filter(is_contested)
            .map(Change::name)
            .collect();
        if !contested.is_empty() {
            return Ok(Combined::Contested(contested));
        }
        Ok(Combined::Clean(self.overlay(tip, work, &changes)?))
    }
}
