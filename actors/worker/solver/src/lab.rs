//! Runs the trials that questioning asks for, in the attempt's worktree.

use crate::base::CheckedBase;
use anyhow::Result;
use smallcode_checks::{Check, CheckReport};
use smallcode_doubts::{ChangedFile, Lab, Trial, Version};
use smallcode_git::{Change, Database};
use smallcode_protocol::{commit::CommitId, event::Phase, graph::Task};
use smallcode_syntax::File;
use std::{path::Path, sync::Arc};

pub(crate) const MAX_FILE_BYTES: usize = 2 << 20;
/// Beyond this many, files are judged by their paths alone.
const MAX_FILES_READ: usize = 300;

/// The worktree holds the work before and after each trial.
pub(crate) struct WorktreeLab<'a> {
    pub(crate) base: &'a CheckedBase,
    pub(crate) task: &'a Arc<Task>,
    /// What the work is compared with: the base, with any changes that need no questioning.
    pub(crate) trusted: CommitId,
    pub(crate) work: CommitId,
    pub(crate) changes: &'a [Change],
}

pub(crate) fn text(git: &Database, commit: CommitId, path: &Path) -> Result<Option<String>> {
    Ok(git
        .file(commit, path, MAX_FILE_BYTES)?
        .and_then(|bytes| String::from_utf8(bytes).ok()))
}

impl<'a> WorktreeLab<'a> {
    /// For variants of one commit, which is compared with nothing.
    pub(crate) fn at(base: &'a CheckedBase, task: &'a Arc<Task>, commit: CommitId) -> Self {
        Self {
            base,
            task,
            trusted: commit,
            work: commit,
            changes: &[],
        }
    }

    pub(crate) async fn changed_files(&self) -> Result<Vec<ChangedFile>> {
        let (base, work) = (self.trusted, self.work);
        let changes = self.changes.to_vec();
        let read = move |git: &Database, at: usize, change: &Change| {
            let side = |commit| {
                let text = if at < MAX_FILES_READ {
                    text(git, commit, &change.path)?
                } else {
                    None
                };
                anyhow::Ok(text.map(|text| File::new(change.name(), text)))
            };
            let exists = git.has_path(work, &change.path)?;
            Ok(ChangedFile {
                path: change.name(),
                existed: change.existed,
                exists,
                old: side(base)?,
                new: side(work)?,
            })
        };
        self.base
            .workspace
            .git(move |git| {
                changes
                    .iter()
                    .enumerate()
                    .map(|(at, change)| read(git, at, change))
                    .collect()
            })
            .await
    }
}

impl Lab for WorktreeLab<'_> {
    async fn run(&self, trial: Trial) -> Result<CheckReport> {
        let (base, work) = (self.trusted, self.work);
        let mut reverted = Vec::new();
        let mut texts = Vec::new();
        for (path, version) in trial.variant {
            match version {
                Version::Base => reverted.extend(
                    self.changes
                        .iter()
                        .find(|change| change.name() == path)
                        .cloned(),
                ),
                Version::Text(text) => texts.push((path, Some(text))),
            }
        }
        let workspace = &self.base.workspace;
        let mut check = Check {
            keeps_going: trial.keeps_going,
            ..Check::new(trial.commands, Some(self.task.clone()))
        };
        if let Some(deadline) = trial.deadline {
            check = check.within(deadline);
        }
        let mut commit = work;
        if !reverted.is_empty() || !texts.is_empty() {
            commit = workspace
                .git(move |git| git.with_files(git.part_of(work, base, &reverted)?, &texts))
                .await?;
            workspace.restore(commit).await?;
        }
        let report = if trial.is_repeat {
            workspace.check(&check, commit, Phase::Variant).await?
        } else {
            workspace.check_once(&check, commit, Phase::Variant).await?
        };
        if commit != work {
            workspace.restore(work).await?;
        }
        Ok(report)
    }

    fn scratch(&self) -> &Path {
        &self.base.dirs.scratch
    }

    async fn base_text(&self, path: &str) -> Result<Option<String>> {
        let base = self.trusted;
        let path = path.to_owned();
        self.base
            .workspace
            .git(move |git| text(git, base, path.as_ref()))
            .await
    }

    fn is_flaky(&self, commands: &[String]) -> bool {
        self.base.workspace.is_flaky(commands)
    }

    fn warn_once(&self, text: String) {
        self.base.workspace.warn_once(text);
    }

    fn has_warned(&self, text: &str) -> bool {
        self.base.workspace.has_warned(text)
    }
}
