//! Reads and parses a commit's files as they are asked for.

use super::background::or_warn;
use crate::attempt::Attempt;
use anyhow::Result;
use smallcode_checks::Workspace;
use smallcode_languages::language_of;
use smallcode_protocol::{commit::CommitId, pattern::Pattern};
use smallcode_syntax::File;
use smallcode_syntax::outline;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

const MAX_FILE_BYTES: usize = 16 << 20;
/// These bound the work for one task, whatever its check prints.
const MAX_FILES: usize = 120;
const MAX_SEARCHES: usize = 40;
const HITS_PER_SEARCH: usize = 16;
const FILES_PER_SEARCH: usize = 4;

/// The files of one commit that have been read so far.
pub(super) struct Sources<'a> {
    attempt: &'a Attempt,
    workspace: &'a Workspace,
    commit: CommitId,
    /// `None` for a path that holds no text.
    files: BTreeMap<String, Option<Arc<File>>>,
    paths: Option<Vec<String>>,
    searched: HashSet<String>,
}

impl<'a> Sources<'a> {
    pub(super) fn new(attempt: &'a Attempt, workspace: &'a Workspace, commit: CommitId) -> Self {
        Self {
            attempt,
            workspace,
            commit,
            files: BTreeMap::new(),
            paths: None,
            searched: HashSet::new(),
        }
    }

    pub(super) fn loaded(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.values().flatten()
    }

    pub(super) async fn file(&mut self, path: &str) -> Result<Option<Arc<File>>> {
        if !self.files.contains_key(path) && self.loaded().count() < MAX_FILES {
            let commit = self.commit;
            let name = path.to_owned();
            let reading = self.workspace.git(move |git| {
                let text = git
                    .file(commit, name.as_ref(), MAX_FILE_BYTES)?
                    .and_then(|bytes| smallcode_editor::decode(&bytes));
                Ok(text.map(|text| Arc::new(File::new(name, text))))
            });
            self.files.insert(path.into(), reading.await?);
        }
        Ok(self.files.get(path).cloned().flatten())
    }

    /// Listing costs as much as the repository is large, so it is put off until a path needs it.
    async fn paths(&mut self) -> Result<&[String]> {
        if self.paths.is_none() {
            let commit = self.commit;
            let listing = self.workspace.git(move |git| {
                let mut paths = Vec::new();
                git.each_changed_version(None, commit, &mut |file| {
                    paths.push(file.path.to_string_lossy().into_owned())
                })?;
                Ok(paths)
            });
            self.paths = Some(listing.await?);
        }
        Ok(self.paths.as_deref().unwrap_or_default())
    }

    /// The file that a tool means, which may have printed only the end of its path. Of several, one that is near a
    /// file already read or that `output` names in part, and else the shallowest.
    pub(super) async fn resolve(
        &mut self,
        printed: &str,
        output: &str,
    ) -> Result<Option<Arc<File>>> {
        let printed = printed.trim_start_matches("../");
        if let file @ Some(_) = self.file(printed).await? {
            return Ok(file);
        }
        if language_of(printed).is_none() {
            return Ok(None);
        }
        let folder = |path: &str| {
            path.rsplit_once('/')
                .map_or("", |(folder, _)| folder)
                .to_owned()
        };
        let near: HashSet<_> = self.loaded().map(|file| folder(&file.path)).collect();
        let ending = format!("/{printed}");
        let candidates = self
            .paths()
            .await?
            .iter()
            .filter(|path| path.ends_with(&ending));
        let best = candidates.min_by_key(|path| {
            (
                !output.contains(&folder(path)),
                !near.contains(&folder(path)),
                path.len(),
            )
        });
        match best.cloned() {
            Some(path) => self.file(&path).await,
            None => Ok(None),
        }
    }

    /// The first `most` files under a path or a glob.
    pub(super) async fn matching(&mut self, typed: &str, most: usize) -> Result<Vec<Arc<File>>> {
        let pattern = Pattern::new(typed).map_err(anyhow::Error::msg)?;
        if let Some(file) = self.file(pattern.literal().unwrap_or(typed)).await? {
            return Ok(vec![file]);
        }
        let paths: Vec<_> = self
            .paths()
            .await?
            .iter()
            .filter(|path| pattern.covers(path))
            .take(most)
            .cloned()
            .collect();
        let mut files = Vec::new();
        for path in paths {
            files.extend(self.file(&path).await?);
        }
        Ok(files)
    }

    /// Reads the files in which the index finds a definition of the name, or a test with this title.
    pub(super) async fn search(&mut self, name: &str) -> Result<()> {
        if self.searched.len() >= MAX_SEARCHES || !self.searched.insert(name.into()) {
            return Ok(());
        }
        let found = self
            .attempt
            .host
            .retriever()
            .suggest(self.commit, name, HITS_PER_SEARCH)
            .await;
        let mut paths = Vec::new();
        for hit in or_warn(self.attempt, found) {
            let defines = outline(&hit.path, &hit.text)
                .iter()
                .any(|heading| heading.name == name)
                || [" ", "."].iter().any(|before| {
                    [" = function", ": function", " = ("]
                        .iter()
                        .any(|after| hit.text.contains(&format!("{before}{name}{after}")))
                })
                || (name.contains(' ') && hit.text.contains(name));
            if defines && language_of(&hit.path).is_some() && !paths.contains(&hit.path) {
                paths.push(hit.path);
            }
        }
        for path in paths.iter().take(FILES_PER_SEARCH) {
            self.file(path).await?;
        }
        Ok(())
    }
}
