//! A lab of plain folders, in which a shell command stands for a model's work.

use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_doubts::{ChangedFile, Lab, Trial, Version};
use smallcode_output::{TestReader, diagnostics};
use smallcode_sandbox::CommandResult;
use smallcode_syntax::File;
use std::collections::{BTreeMap, BTreeSet};
use std::{fs, process::Command, time::Duration};
use tempfile::TempDir;

pub(crate) type Files = BTreeMap<String, String>;

pub(crate) struct Folders {
    pub(crate) base: Files,
    pub(crate) work: Files,
}

fn folder_with(files: &Files) -> TempDir {
    let folder = TempDir::new().unwrap();
    files
        .iter()
        .for_each(|(path, text)| fs::write(folder.path().join(path), text).unwrap());
    folder
}

fn bash(folder: &TempDir, command: &str) -> CommandResult {
    let mut bash = Command::new("bash");
    bash.args(["-ec", &format!("exec 2>&1; {command}")])
        .env("PYTHONDONTWRITEBYTECODE", "1");
    let ended = bash.current_dir(folder).output().unwrap();
    let output = String::from_utf8_lossy(&ended.stdout).into_owned();
    CommandResult {
        command: command.into(),
        exit_code: ended.status.code(),
        output,
        took: Duration::ZERO,
    }
}

/// The files after the command has run on them.
pub(crate) fn changed_by(files: &Files, command: &str) -> Files {
    let folder = folder_with(files);
    assert!(bash(&folder, command).passed(), "{command}");
    let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
    entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

pub(crate) fn check(files: &Files, commands: &[String]) -> CheckReport {
    let folder = folder_with(files);
    let mut report = CheckReport::default();
    for command in commands {
        let ran = bash(&folder, command);
        let mut reader = TestReader::default();
        reader.push(ran.output.as_bytes());
        let tests = reader.finish();
        report.failed_otherwise = !ran.passed() && tests.failed == 0;
        report.tests.add(tests);
        report.results.last_output.clone_from(&ran.output);
        if !ran.passed() {
            report.clues.diagnostics = diagnostics(&ran.output);
            report.results.failed = Some(ran);
            break;
        }
    }
    report
}

impl Folders {
    pub(crate) fn changed_files(&self) -> Vec<ChangedFile> {
        let paths: BTreeSet<_> = self.base.keys().chain(self.work.keys()).collect();
        let changed = paths
            .into_iter()
            .filter(|path| self.base.get(*path) != self.work.get(*path));
        let describe = |path: &String| {
            let [old, new] = [&self.base, &self.work]
                .map(|files| Some(File::new(path.clone(), files.get(path)?.clone())));
            ChangedFile {
                path: path.clone(),
                existed: old.is_some(),
                exists: new.is_some(),
                old,
                new,
            }
        };
        changed.map(describe).collect()
    }
}

impl Lab for Folders {
    async fn run(&self, trial: Trial) -> Result<CheckReport> {
        let mut files = self.work.clone();
        for (path, version) in trial.variant {
            files.remove(&path);
            let text = match version {
                Version::Base => self.base.get(&path).cloned(),
                Version::Text(text) => Some(text),
            };
            files.extend(text.map(|text| (path, text)));
        }
        Ok(check(&files, &trial.commands))
    }

    fn scratch(&self) -> &std::path::Path {
        env!("CARGO_TARGET_TMPDIR").as_ref()
    }

    async fn base_text(&self, path: &str) -> Result<Option<String>> {
        Ok(self.base.get(path).cloned())
    }

    fn is_flaky(&self, commands: &[String]) -> bool {
        commands.iter().any(|command| command.contains("RANDOM"))
    }

    fn warn_once(&self, _: String) {}

    fn has_warned(&self, _: &str) -> bool {
        false
    }
}
