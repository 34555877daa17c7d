//! Commits as packs, for another machine. Each arrives with all its files, and without its history.

use crate::database::Database;
use crate::program::{git_command, input_from, output_into};
use crate::repository::Repository;
use anyhow::{Context, Result};
use git2::{FileMode, TreeWalkMode, TreeWalkResult};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::files;
use smallcode_protocol::layout::if_found;
use std::fs::{self, File};
use std::path::Path;

/// A smaller pack is taken apart, since thousands of packs would slow every read.
const KEPT_WHOLE_FROM: u64 = 256 << 10;
/// A commit that drops off the list of those received is only sent again.
const COMMITS_LISTED: usize = 2048;

fn names_a_filter(attributes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(attributes);
    text.lines()
        .any(|line| !line.trim_start().starts_with('#') && line.contains("filter="))
}

impl Database {
    /// What the commit's files need besides its objects.
    fn outside_needs(&self, commit: CommitId) -> Result<Option<&'static str>> {
        let mut needs = None;
        self.tree(commit)?
            .walk(TreeWalkMode::PreOrder, |_, entry| {
                let has_filter = || {
                    self.raw
                        .find_blob(entry.id())
                        .is_ok_and(|blob| names_a_filter(blob.content()))
                };
                if entry.filemode() == i32::from(FileMode::Commit) {
                    needs = Some("submodules");
                } else if entry.name_bytes() == b".gitattributes" && has_filter() {
                    needs = Some("git filters, such as LFS");
                }
                TreeWalkResult::Ok
            })?;
        Ok(needs)
    }
}

impl Repository {
    /// What the commit has that a pack cannot carry, if anything.
    pub fn beyond_packs(&self, commit: CommitId) -> Result<Option<&'static str>> {
        let files = self.config()?.attribute_files(&self.root, &self.common);
        if files
            .iter()
            .filter_map(|path| fs::read(path).ok())
            .any(|text| names_a_filter(&text))
        {
            return Ok(Some("git filters"));
        }
        self.open()?.outside_needs(commit)
    }

    /// Writes the commit, less what `known` holds, to a file.
    pub fn write_pack(&self, commit: CommitId, known: Option<CommitId>, file: &Path) -> Result<()> {
        let excluded = known
            .map(|known| format!("^{known}^{{tree}}\n"))
            .unwrap_or_default();
        let mut command = git_command(&self.root);
        command.args([
            "pack-objects",
            "--quiet",
            "--revs",
            "--thin",
            "--delta-base-offset",
            "--stdout",
        ]);
        output_into(
            &mut command,
            format!("--shallow {commit}\n{commit}\n{excluded}"),
            File::create(file)?,
        )
    }

    /// The repository in `folder` that takes packs. It is made if it is not there.
    pub fn for_packs(folder: &Path) -> Result<Self> {
        git2::Repository::init_opts(
            folder,
            git2::RepositoryInitOptions::new().external_template(false),
        )
        .with_context(|| format!("cannot make a repository in {}", folder.display()))?;
        Self::discover(folder)
    }

    /// git's list of commits whose parents are missing, oldest first. Only a whole commit is put on it.
    fn received(&self) -> Result<Vec<String>> {
        let listed = if_found(fs::read_to_string(self.common.join("shallow")))?.unwrap_or_default();
        Ok(listed.lines().map(Into::into).collect())
    }

    fn list_as_received(&self, commit: CommitId) -> Result<()> {
        let mut listed = self.received()?;
        let commit = commit.to_string();
        listed.retain(|other| *other != commit);
        listed.push(commit);
        let kept = &listed[listed.len().saturating_sub(COMMITS_LISTED)..];
        Ok(files::replace(
            &self.common.join("shallow"),
            (kept.join("\n") + "\n").as_bytes(),
        )?)
    }

    /// Whether the commit has been received. If so, it counts as the latest that was.
    pub fn renew_received(&self, commit: CommitId) -> Result<bool> {
        let is_received = self.received()?.contains(&commit.to_string());
        if is_received {
            self.list_as_received(commit)?;
        }
        Ok(is_received)
    }

    /// Takes in the pack that `write_pack` made of this commit.
    pub fn receive_pack(&self, commit: CommitId, file: &Path) -> Result<()> {
        let file = File::open(file)?;
        let mut command = git_command(&self.root);
        match file.metadata()?.len() {
            ..KEPT_WHOLE_FROM => command.args(["unpack-objects", "-q"]),
            _ => command.args(["index-pack", "--stdin", "--fix-thin"]),
        };
        input_from(&mut command, file)?;
        self.open()?
            .tree(commit)
            .context("the pack does not hold its commit")?;
        self.list_as_received(commit)
    }
}

/// Removes a folder of repositories and worktrees, whatever commands have left in it.
pub fn remove_folder(folder: &Path) -> Result<()> {
    files::remove(folder)
        .with_context(|| format!("cannot remove {}; remove it yourself", folder.display()))
}
