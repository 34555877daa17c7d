//! Makes a worktree hold what git would check out.

use super::conversions::converts;
use super::linked::{Worktree, is_usable};
use super::scan::{CLOCK_TICK, Scan};
use crate::program::output_of;
use crate::tree::MAX_LISTED_PATHS;
use anyhow::Result;
use git2::{FileMode, build::CheckoutBuilder};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use std::fs;
use std::path::{Path, PathBuf};

/// Which files of rules differ between two commits.
#[derive(Default)]
pub(super) struct ChangedRules {
    ignores: bool,
    attributes: bool,
}

impl Worktree {
    /// Makes every file that git would see match the commit. Of ignored paths, those that `keep` names stay.
    /// After an error the worktree must be opened again.
    pub(crate) fn sync(&mut self, commit: CommitId, keep: &dyn Fn(&Path) -> bool) -> Result<()> {
        self.keep(commit)?;
        let before = self.at.replace(commit);
        let rules = self.retrack(before, commit)?;
        let scan = self.scan()?;
        let unwanted: Vec<_> = scan
            .new
            .iter()
            .chain(scan.ignored.iter().filter(|path| !keep(path)))
            .collect();
        self.remove(&unwanted, &scan.new_folders)?;
        let written = match self.is_plain() {
            true => self.write_plain(commit, &scan)?,
            false => self.write_by_git(commit, before != Some(commit), &scan, rules.attributes)?,
        };
        written
            .iter()
            .try_for_each(|path| self.stamps.confirm(&self.dirs.worktree, path))?;
        // What the old rules hid may be in plain sight now.
        if rules.ignores
            || written
                .iter()
                .chain(unwanted)
                .any(|path| path.ends_with(".gitignore"))
        {
            let scan = self.scan()?;
            self.remove(&Vec::from_iter(&scan.new), &scan.new_folders)?;
        }
        Ok(())
    }

    /// Removes the paths, and the folders that are then empty.
    fn remove(&self, paths: &[&PathBuf], new_folders: &[PathBuf]) -> Result<()> {
        let root = &self.dirs.worktree;
        paths
            .iter()
            .try_for_each(|path| files::remove(&root.join(path)))?;
        let parents = paths.iter().filter_map(|path| path.parent());
        for folder in parents.chain(new_folders.iter().rev().map(PathBuf::as_path)) {
            // Removing fails for a folder that is not empty, and that is the test.
            folder
                .ancestors()
                .take_while(|folder| {
                    folder.parent().is_some() && !self.made.folders.contains(*folder)
                })
                .find(|folder| fs::remove_dir(root.join(folder)).is_err());
        }
        Ok(())
    }

    /// Returns the files that it wrote.
    fn write_plain(&mut self, commit: CommitId, scan: &Scan) -> Result<Vec<PathBuf>> {
        // git's record of an earlier commit would no longer describe the files.
        files::remove(&self.own_index())?;
        let entries = self.git.entries(commit)?;
        let mut stale = scan.missing.clone();
        for path in &scan.touched {
            if self.holds(path, entries.at(path))? {
                self.stamps.confirm(&self.dirs.worktree, path)?;
            } else {
                files::remove(&self.dirs.worktree.join(path))?;
                stale.push(path.clone());
            }
        }
        // libgit2 matches each file against each listed path.
        for batch in stale.chunks(MAX_LISTED_PATHS) {
            let mut options = CheckoutBuilder::new();
            options
                .force()
                .update_index(false)
                .refresh(false)
                .disable_pathspec_match(true)
                .disable_filters(true);
            batch.iter().for_each(|path| _ = options.path(path));
            self.git
                .raw
                .checkout_tree(self.git.tree(commit)?.as_object(), Some(&mut options))?;
        }
        Ok(stale)
    }

    /// Returns the files that it may have written.
    fn write_by_git(
        &mut self,
        commit: CommitId,
        has_moved: bool,
        scan: &Scan,
        has_new_attributes: bool,
    ) -> Result<Vec<PathBuf>> {
        if scan.missing.is_empty() && scan.touched.is_empty() && !has_moved {
            return Ok(Vec::new());
        }
        let root = &self.dirs.worktree;
        for path in scan.touched.iter().map(|path| root.join(path)) {
            if !is_usable(&path.symlink_metadata()?) {
                files::remove(&path)?;
            }
        }
        // git would leave unchanged files as the old attributes had them, and a fresh clone would not.
        if has_new_attributes {
            files::remove(&self.own_index())?;
        }
        output_of(self.command(&self.own_index()).args([
            "read-tree",
            "-u",
            "--reset",
            &commit.to_string(),
        ]))?;
        let written = self.scan()?.touched;
        // A file that was committed unconverted would change if it were added again, so it must be known as untouched.
        if !written.is_empty() {
            std::thread::sleep(CLOCK_TICK);
        }
        Ok(written)
    }

    /// Makes `stamps` list the files of `commit`.
    pub(super) fn retrack(
        &mut self,
        before: Option<CommitId>,
        commit: CommitId,
    ) -> Result<ChangedRules> {
        let was_plain = self.is_plain();
        let mut rules = ChangedRules::default();
        let git = &self.git;
        let old = before.map(|at| git.tree(at)).transpose()?;
        let new = git.tree(commit)?;
        let mut attributes = Vec::new();
        git.each_difference(
            Path::new(""),
            (old.as_ref(), Some(&new)),
            &mut |path, _, after| {
                rules.ignores |= path.ends_with(".gitignore");
                if path.ends_with(".gitattributes") {
                    attributes.push((path.clone(), after));
                }
                self.stamps.forget(&path);
                self.submodules.remove(&path);
                match after {
                    Some((id, mode)) if mode == i32::from(FileMode::Commit) => {
                        self.submodules.insert(path, id);
                    }
                    Some(_) => {
                        path.ancestors()
                            .for_each(|tracked| _ = self.made.apart.remove(tracked));
                        self.stamps.track(&path);
                    }
                    None => {}
                }
            },
        )?;
        rules.attributes = match before {
            Some(_) => !attributes.is_empty(),
            None => !self.index_has(&attributes),
        };
        for (path, entry) in attributes {
            self.converting.remove(&path);
            // A partial clone may lack it, and is never plain anyway.
            if entry.is_some_and(|(id, _)| {
                git.raw
                    .find_blob(id)
                    .is_ok_and(|blob| converts(blob.content()))
            }) {
                self.converting.insert(path);
            }
        }
        // Files that git converted must be compared again.
        if !was_plain && self.is_plain() {
            self.stamps.doubt_all();
        }
        Ok(rules)
    }

    /// Whether git wrote an earlier run's files under these very `.gitattributes`.
    fn index_has(&self, attributes: &[(PathBuf, Option<(git2::Oid, i32)>)]) -> bool {
        let Ok(index) = git2::Index::open(&self.own_index()) else {
            return false;
        };
        let is_rules =
            |path: &[u8]| path.rsplit(|byte| *byte == b'/').next() == Some(b".gitattributes");
        let is_there = |(path, entry): &(PathBuf, Option<(git2::Oid, i32)>)| {
            index.get_path(path, 0).map(|known| known.id) == entry.map(|(id, _)| id)
        };
        index.iter().filter(|entry| is_rules(&entry.path)).count() == attributes.len()
            && attributes.iter().all(is_there)
    }
}
