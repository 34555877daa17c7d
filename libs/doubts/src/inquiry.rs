//! Work that has passed, what is known around it, and the way to learn more.

use crate::change::ChangedFile;
use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_protocol::words::mentions;
use smallcode_protocol::{commit::ShortId, graph::Task};
use smallcode_syntax::File;
use std::{ops::RangeInclusive, path::Path, sync::Arc, time::Duration};

/// The work with other versions of some files.
pub type Variant = Vec<(String, Version)>;

#[derive(Clone, Debug)]
pub enum Version {
    /// As the base has it, or gone if the base lacks it.
    Base,
    Text(String),
}

/// Commands to run on a variant of the work.
#[derive(Clone, Default)]
pub struct Trial {
    pub commands: Vec<String>,
    pub variant: Variant,
    /// Shorter than the task's own limit.
    pub deadline: Option<Duration>,
    /// The later commands run after a failure too.
    pub keeps_going: bool,
    /// It runs even if its result is known.
    pub is_repeat: bool,
}

/// Where trials run.
pub trait Lab: Sync {
    fn run(&self, trial: Trial) -> impl Future<Output = Result<CheckReport>> + Send;

    /// A folder outside the files under test, to which a trial's commands may write.
    fn scratch(&self) -> &Path;

    /// The text of a file on the base.
    fn base_text(&self, path: &str) -> impl Future<Output = Result<Option<String>>> + Send;

    /// Whether the commands have both passed and failed on the same files.
    fn is_flaky(&self, commands: &[String]) -> bool;

    /// Tells the user, unless the run has said this before.
    fn warn_once(&self, text: String);

    fn has_warned(&self, text: &str) -> bool;
}

pub struct Inquiry<'a, L> {
    pub lab: &'a L,
    pub task: &'a Task,
    /// The task in its author's words.
    pub statement: String,
    /// The graph's `check`.
    pub graph_check: &'a [String],
    pub base: ShortId,
    pub files: Vec<ChangedFile>,
    /// What the task's check said of the base, and of the work.
    pub before: &'a CheckReport,
    pub after: &'a CheckReport,
    pub failing_tests: &'a [FailingTest],
    /// The definitions on the base that the task names, each by its position in its file.
    pub named: &'a [(Arc<File>, usize)],
}

/// A test that failed on the base.
#[derive(Clone)]
pub struct FailingTest {
    pub file: Arc<File>,
    pub lines: RangeInclusive<usize>,
    /// Those of them that the output names.
    pub failing_lines: Vec<usize>,
}

impl<L: Lab> Inquiry<'_, L> {
    pub(crate) fn was_red(&self) -> bool {
        self.before.failed().is_some()
    }

    /// Whether the check listed what was wrong, as a linter does, and failed no test.
    pub(crate) fn mends_diagnostics(&self) -> bool {
        let lists = !self.before.clues.diagnostics.is_empty();
        self.task.mend.is_some()
            || (lists && self.before.tests.failed == 0 && self.failing_tests.is_empty())
    }

    /// Whether the task's words, or its commands, have exactly this identifier or path.
    pub(crate) fn names(&self, name: &str) -> bool {
        mentions(&self.statement, name)
            || self
                .task
                .verify
                .iter()
                .any(|command| mentions(command, name))
    }

    /// Whether the task's `files` or its words say that the file is its subject. Its commands also name what judges it.
    pub(crate) fn is_about_file(&self, path: &str) -> bool {
        let file_name = path.rsplit('/').next().unwrap_or(path);
        self.task
            .declared_files()
            .iter()
            .any(|declared| declared == path)
            || mentions(&self.statement, file_name)
    }

    /// The variant that is the base.
    pub(crate) fn without_work(&self) -> Variant {
        self.files
            .iter()
            .map(|file| (file.path.clone(), Version::Base))
            .collect()
    }

    /// Runs the task's own check.
    pub(crate) async fn check(&self, variant: Variant) -> Result<CheckReport> {
        self.lab
            .run(Trial {
                commands: self.task.checks(),
                variant,
                ..Trial::default()
            })
            .await
    }
}

/// For the evidence of a doubt that more tests might have settled.
pub(crate) fn skipped_note(report: &CheckReport) -> String {
    match report.tests.skipped {
        0 => String::new(),
        1 => "; 1 test was skipped".into(),
        count => format!("; {count} tests were skipped"),
    }
}
