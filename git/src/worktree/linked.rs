//! One linked worktree: making it hold exactly a commit, and making a commit of what it holds.

use super::indexes::Indexes;
use super::scan::{Scan, Stamps};
use super::setup::SetupOutputs;
use super::submodule::Submodule;
use crate::database::{Database, TreeId};
use crate::files::{self, replace};
use crate::program::{git_command, has_lfs, output_of};
use crate::repository::Repository;
use crate::tree::entry_at;
use anyhow::{Context, Result};
use git2::build::{CheckoutBuilder, TreeUpdateBuilder};
use git2::{AttrCheckFlags, FileMode, ObjectType, Oid};
use parking_lot::Mutex;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::layout::{WorkDirs, if_found};
use smallcode_protocol::naming::slug;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 50 << 20;
/// Above this many paths, one pass over the whole tree is quicker than a list.
const BULK: usize = 2000;

/// A linked worktree, and what is known of its files.
pub(crate) struct Worktree {
    pub(crate) git: Database,
    pub(crate) dirs: WorkDirs,
    /// Its folder in the repository's `.git`, which no sandboxed command can write.
    pub(crate) admin: PathBuf,
    checkout: PathBuf,
    /// The commit that `stamps` describe.
    at: Option<CommitId>,
    stamps: Stamps,
    submodules: BTreeMap<PathBuf, Oid>,
    /// What `setup` made.
    pub(crate) made: SetupOutputs,
    has_filters: bool,
}

impl Worktree {
    /// Creates it, or takes over the one that an earlier run left, in whatever state.
    pub(crate) fn open(repository: &Repository, home: &Path, head: CommitId, stamps: Stamps) -> Result<Self> {
        let name = home.file_name().unwrap_or_default().to_string_lossy();
        let admin = repository.common.join("worktrees").join(format!("smallcode-{}-{name}", repository.key()));
        if !home.join("tree").exists() {
            files::remove(&admin)?;
        }
        for folder in [&home.join("tree"), &home.join("scratch"), &admin] {
            fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        }
        let home = home.canonicalize()?;
        let dirs = WorkDirs { worktree: home.join("tree"), scratch: home.join("scratch") };
        // `git worktree add` would make a branch, run hooks and check everything out, and none of it survives a kill.
        let files = [
            ("commondir", b"../..\n".to_vec()),
            ("HEAD", format!("{head}\n").into_bytes()),
            ("gitdir", [dirs.worktree.join(".git").as_os_str().as_bytes(), b"\n"].concat()),
        ];
        files.iter().try_for_each(|(name, bytes)| replace(&admin.join(name), bytes))?;
        // With its index in the scratch folder, `git status` and `git checkout -- file` work inside the sandbox.
        for stale in ["index", "own-index.lock", "spare-index", "spare-index.lock"] {
            files::remove(&admin.join(stale))?;
        }
        std::os::unix::fs::symlink(dirs.scratch.join("index"), admin.join("index"))?;
        link(&dirs, &admin)?;
        let git = git2::Repository::open(&admin)?;
        git.set_index(&mut git2::Index::new()?)?;
        Ok(Self {
            git: Database { raw: git },
            dirs,
            admin,
            checkout: repository.root.clone(),
            at: None,
            stamps,
            submodules: BTreeMap::new(),
            made: SetupOutputs::default(),
            has_filters: false,
        })
    }

    pub(crate) fn scan(&mut self) -> Result<Scan> {
        let tree = self.git.tree(self.at.context("the worktree was never filled")?)?;
        let apart = self.made.apart.iter().chain(self.submodules.keys()).cloned().collect();
        self.stamps.scan((&self.git, &tree), &self.dirs.worktree, &apart)
    }

    /// Makes git, run inside, see `commit` as its HEAD, and empties the temporary folder.
    pub(crate) fn point_head(&mut self, commit: CommitId, indexes: &Mutex<Indexes>) -> Result<()> {
        replace(&self.admin.join("HEAD"), format!("{commit}\n").as_bytes())?;
        let index = indexes.lock().of(&self.git.tree(commit)?, &self.admin.join("spare-index"))?;
        if self.has_filters {
            replace(&self.admin.join("own-index"), &index)?;
        }
        // A command may have left links in the scratch folder, so nothing there is written through.
        for name in ["index", "index.lock", "tmp"] {
            files::remove(&self.dirs.scratch.join(name))?;
        }
        fs::write(self.dirs.scratch.join("index"), &*index)?;
        link(&self.dirs, &self.admin)?;
        self.reset_submodules()
    }

    /// Makes every file that git would see match the commit. Of ignored paths, those that `keep` names stay.
    /// After an error the worktree must be opened again.
    pub(crate) fn sync(&mut self, commit: CommitId, keep: &dyn Fn(&Path) -> bool) -> Result<()> {
        let root = self.dirs.worktree.clone();
        let before = self.at.replace(commit);
        let rules_changed = self.retrack(before, commit)?;
        let scan = self.scan()?;
        let mut stale = scan.missing;
        let tree = self.git.tree(commit)?;
        for path in scan.touched {
            if entry_at(&tree, &path) == Some(self.on_disk(&path)?) {
                self.stamps.confirm(&root, &path)?;
            } else {
                files::remove(&root.join(&path))?;
                stale.push(path);
            }
        }
        let unwanted: Vec<_> = scan.new.iter().chain(scan.ignored.iter().filter(|path| !keep(path))).collect();
        unwanted.iter().try_for_each(|path| files::remove(&root.join(path)))?;
        for path in
            unwanted.iter().filter_map(|path| path.parent()).chain(scan.new_folders.iter().rev().map(|path| &**path))
        {
            // Removing fails for a folder that is not empty, and that is the test.
            path.ancestors()
                .take_while(|path| path.parent().is_some() && !self.made.folders.contains(*path))
                .find(|path| fs::remove_dir(root.join(path)).is_err());
        }
        if !stale.is_empty() {
            let mut options = CheckoutBuilder::new();
            options.force().update_index(false).refresh(false).disable_pathspec_match(true);
            stale.iter().filter(|_| stale.len() < BULK || before.is_some()).for_each(|path| _ = options.path(path));
            self.git.raw.checkout_tree(tree.as_object(), Some(&mut options)).context("cannot fill a worktree")?;
        }
        drop(tree);
        let is_rules = |path: &PathBuf| path.ends_with(".gitignore");
        let look_again = rules_changed || stale.iter().chain(unwanted).any(is_rules);
        for path in stale {
            if self.is_filtered(&path)? {
                let mut object = std::ffi::OsString::from(format!("{commit}:"));
                object.push(&path);
                fs::write(root.join(&path), output_of(self.command().args(["cat-file", "--filters"]).arg(object))?)?;
            }
            self.stamps.confirm(&root, &path)?;
        }

        // What the old rules hid may be in plain sight now.
        if look_again {
            self.scan()?.new.iter().try_for_each(|path| files::remove(&root.join(path)))?;
        }
        Ok(())
    }

    /// Makes `stamps` list the files of `commit`. Says whether a `.gitignore` is among those that differ.
    fn retrack(&mut self, before: Option<CommitId>, commit: CommitId) -> Result<bool> {
        let git = &self.git;
        let mut rules_changed = false;
        let old = before.map(|at| git.tree(at)).transpose()?;
        let new = git.tree(commit)?;
        git.each_difference(Path::new(""), (old.as_ref(), Some(&new)), &mut |path, _, after| {
            rules_changed |= path.ends_with(".gitignore");
            self.stamps.forget(&path);
            self.submodules.remove(&path);
            match after {
                Some((id, mode)) if mode == i32::from(FileMode::Commit) => drop(self.submodules.insert(path, id)),
                Some((id, _)) => {
                    let filters = |blob: git2::Blob| String::from_utf8_lossy(blob.content()).contains("filter=");
                    self.has_filters |= path.ends_with(".gitattributes") && git.raw.find_blob(id).is_ok_and(filters);
                    path.ancestors().for_each(|tracked| _ = self.made.apart.remove(tracked));
                    self.stamps.track(&path);
                }
                None => {}
            }
        })?;

        Ok(rules_changed)
    }

    fn on_disk(&self, path: &Path) -> Result<(Oid, i32)> {
        let full = self.dirs.worktree.join(path);
        let mode = mode_of(&fs::symlink_metadata(&full)?);
        let id = match mode {
            FileMode::Link => Oid::hash_object(ObjectType::Blob, fs::read_link(full)?.as_os_str().as_bytes())?,
            // A file that cannot be read is not the one that is wanted.
            _ => Oid::hash_file(ObjectType::Blob, full).unwrap_or(Oid::ZERO_SHA1),
        };
        Ok((id, mode.into()))
    }

    /// What the worktree holds, as a commit on `base`, and the files that were left out for their size.
    pub(crate) fn snapshot(&mut self, base: CommitId) -> Result<(CommitId, Vec<PathBuf>)> {
        let scan = self.scan()?;
        let mut too_large = Vec::new();
        let mut tree = self.git.tree(self.at.unwrap_or(base))?;
        // Removals go first and alone, since a file may have become a folder.
        if !scan.missing.is_empty() {
            let mut update = TreeUpdateBuilder::new();
            scan.missing.iter().for_each(|path| _ = update.remove(path));
            tree = self.git.raw.find_tree(update.create_updated(&self.git.raw, &tree)?)?;
        }
        let mut update = TreeUpdateBuilder::new();
        for path in scan.touched.into_iter().chain(scan.new) {
            let full = self.dirs.worktree.join(&path);
            let Some(found) = if_found(fs::symlink_metadata(&full))? else { continue };
            let id = if found.is_file() && self.is_filtered(&path)? {
                let printed = output_of(self.command().args(["hash-object", "-w", "--"]).arg(&path))?;
                String::from_utf8_lossy(&printed).trim().parse()?
            } else if found.len() > MAX_FILE_BYTES {
                if entry_at(&tree, &path) != Some(self.on_disk(&path)?) {
                    too_large.push(path);
                }
                continue;
            } else if found.is_symlink() {
                self.git.raw.blob(fs::read_link(full)?.as_os_str().as_bytes())?
            } else if entry_at(&tree, &path) == Some(self.on_disk(&path)?) {
                continue;
            } else {
                self.git.raw.blob_path(&full)?
            };
            update.upsert(&path, id, mode_of(&found));
        }
        let tree = update.create_updated(&self.git.raw, &tree)?;
        let same = tree == self.git.tree(base)?.id();
        Ok((if same { base } else { self.git.commit(TreeId(tree), &[base], "Work in progress\n")? }, too_large))
    }

    fn is_filtered(&self, path: &Path) -> Result<bool> {
        Ok(self.has_filters
            && !self.dirs.worktree.join(path).is_symlink()
            && self.git.raw.get_attr_bytes(path, "filter", AttrCheckFlags::FILE_THEN_INDEX)
                .is_ok_and(|value| matches!(git2::AttrValue::from_bytes(value), git2::AttrValue::String(name) if name != "lfs" || has_lfs())))
    }

    /// git on this worktree, whatever its `.git` file has been made to say.
    fn command(&self) -> tokio::process::Command {
        let mut command = git_command(&self.dirs.worktree);
        command.env("GIT_DIR", &self.admin).env("GIT_WORK_TREE", &self.dirs.worktree);
        command.env("GIT_INDEX_FILE", self.admin.join("own-index"));
        command
    }

    /// Makes each submodule hold its commit, and beside that only what `setup` made.
    pub(crate) fn reset_submodules(&self) -> Result<()> {
        self.submodules.iter().try_for_each(|(path, commit)| self.submodule(path).fill(*commit))?;
        for stray in self.strays_in_submodules()? {
            if !self.made.apart.iter().any(|made| made.starts_with(&stray)) {
                files::remove(&self.dirs.worktree.join(stray))?;
            }
        }
        Ok(())
    }

    /// What lies in submodules' folders, and is not theirs.
    pub(crate) fn strays_in_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut strays = Vec::new();
        for path in self.submodules.keys() {
            strays.extend(self.submodule(path).strays()?.into_iter().map(|stray| path.join(stray)));
        }
        Ok(strays)
    }

    fn submodule(&self, path: &Path) -> Submodule {
        Submodule {
            folder: self.dirs.worktree.join(path),
            source: self.checkout.join(path),
            index: self.admin.join(format!("index-{}", slug(&path.to_string_lossy()))),
        }
    }
}

fn mode_of(found: &fs::Metadata) -> FileMode {
    match found.mode() & 0o100 {
        _ if found.is_symlink() => FileMode::Link,
        0 => FileMode::Blob,
        _ => FileMode::BlobExecutable,
    }
}

fn link(dirs: &WorkDirs, admin: &Path) -> std::io::Result<()> {
    let file = dirs.worktree.join(".git");
    files::remove(&file)?;
    fs::write(file, [b"gitdir: ", admin.as_os_str().as_bytes(), b"\n"].concat())
}

#[cfg(test)]
mod tests;
