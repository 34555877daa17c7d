//! Reads the JUnit files that a command has just written.

use crate::tests_run::{TestOutcome, TestsRun};
use junit_parser::{TestStatus, TestSuite};
use std::path::{Path, PathBuf};
use std::{fs, io::BufReader, time::SystemTime};

/// Where Maven, Gradle and others put them, in the project or in one of its modules.
const FOLDERS: [&str; 4] = ["target/surefire-reports", "build/test-results/test", "test-results", "reports"];
const MAX_FILE_BYTES: u64 = 64 << 20;

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// `None` if there is no such file. Older ones are left from other runs.
pub(crate) fn read(worktree: &Path, command: &str, since: SystemTime) -> Option<TestsRun> {
    let named = command.split([' ', '=', '"', '\'', '\n']).filter(|word| word.ends_with(".xml")).chain(["junit.xml"]);
    let mut files: Vec<_> = named.map(|name| worktree.join(name)).collect();
    let has_modules =
        ["pom.xml", "settings.gradle", "settings.gradle.kts"].iter().any(|name| worktree.join(name).exists());
    let modules = has_modules.then(|| entries(worktree)).into_iter().flatten();
    for project in modules.chain([worktree.into()]) {
        files.extend(FOLDERS.iter().flat_map(|folder| entries(&project.join(folder))));
    }
    files.sort();
    files.dedup();
    let is_new = |path: &PathBuf| {
        let is_report = |found: fs::Metadata| {
            found.is_file() && found.len() <= MAX_FILE_BYTES && found.modified().is_ok_and(|at| at >= since)
        };
        path.extension().is_some_and(|end| end == "xml") && path.symlink_metadata().is_ok_and(is_report)
    };
    let mut tests = TestsRun::default();
    // Any other XML is no report.
    let reports = files
        .into_iter()
        .filter(is_new)
        .filter_map(|path| junit_parser::from_reader(BufReader::new(fs::File::open(path).ok()?)).ok());
    reports.flat_map(|report| report.suites).for_each(|suite| add(&mut tests, suite));
    tests.is_reported.then_some(tests)
}

fn add(tests: &mut TestsRun, suite: TestSuite) {
    tests.is_reported = true;
    for case in suite.cases {
        let outcome = match case.status {
            TestStatus::Success => TestOutcome::Passed,
            TestStatus::Skipped(_) => TestOutcome::Skipped,
            _ => TestOutcome::Failed,
        };
        tests.name(&case.name, outcome);
        tests.passed += u64::from(outcome == TestOutcome::Passed);
        tests.failed += u64::from(outcome == TestOutcome::Failed);
    }
    suite.suites.into_iter().for_each(|inner| add(tests, inner));
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn only_a_report_that_was_just_written_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let report = r#"<testsuite name="A"><testcase classname="A" name="good"/><testcase classname="A" name="bad"><failure message="no"/></testcase></testsuite>"#;
        fs::write(folder.path().join("out.xml"), report).unwrap();
        let since = |time| read(folder.path(), "run --junitxml=out.xml", time);
        let tests = since(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!((tests.passed, tests.with(TestOutcome::Failed).collect::<Vec<_>>()), (1, vec!["A::bad"]));
        assert_eq!(since(SystemTime::now() + Duration::from_secs(60)), None);
    }
}
