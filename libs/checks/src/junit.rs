//! Finds the JUnit files that a command has just written.

use smallcode_bash::Script;
use smallcode_output::{TestsRun, read_junit};
use std::path::{Path, PathBuf};
use std::{fs, io::BufReader, time::SystemTime};

/// Where Maven, Gradle and others put them, in the project or in one of its modules.
const FOLDERS: [&str; 5] = [
    "target/surefire-reports",
    "target/failsafe-reports",
    "build/test-results/test",
    "test-results",
    "reports",
];
const BUILD_FILES: [&str; 5] = [
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
const MAX_FILE_BYTES: u64 = 64 << 20;

/// `None` if there is no such file. Older ones are left from other runs.
pub(crate) fn read(worktree: &Path, script: &Script, since: SystemTime) -> Option<TestsRun> {
    let mut files = Vec::new();
    let words: Vec<_> = script
        .commands()
        .into_iter()
        .flat_map(|command| command.words)
        .collect();
    let named = words
        .iter()
        .filter_map(|word| word.text().rsplit('=').next())
        .filter(|word| word.ends_with(".xml"));
    for folder in script.folders().iter().map(String::as_str).chain([""]) {
        let project = worktree.join(folder);
        files.extend(
            named
                .clone()
                .chain(["junit.xml"])
                .map(|name| project.join(name)),
        );
        for module in modules(&project) {
            files.extend(
                FOLDERS
                    .iter()
                    .flat_map(|folder| entries(&module.join(folder))),
            );
        }
    }
    let mut files: Vec<_> = files
        .iter()
        .filter(|path| is_new_report(path, since))
        .flat_map(|path| path.canonicalize())
        .collect();
    files.sort();
    files.dedup();
    let mut tests = TestsRun::default();
    for file in files.iter().flat_map(fs::File::open) {
        tests.add(read_junit(BufReader::new(file)).unwrap_or_default());
    }
    tests.is_reported.then_some(tests)
}

/// The project, and each folder below it that may be a module.
fn modules(project: &Path) -> Vec<PathBuf> {
    if !BUILD_FILES.iter().any(|name| project.join(name).exists()) {
        return vec![project.into()];
    }
    let mut walk = ignore::WalkBuilder::new(project);
    // A module lies neither among sources nor in what a build writes.
    walk.filter_entry(|entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        is_folder
            && !["src", "target", "build"]
                .iter()
                .any(|name| entry.file_name() == *name)
    });
    walk.build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn is_new_report(path: &Path, since: SystemTime) -> bool {
    let is_new = |found: fs::Metadata| {
        found.is_file()
            && found.len() <= MAX_FILE_BYTES
            && found.modified().is_ok_and(|at| at >= since)
    };
    path.extension().is_some_and(|end| end == "xml") && path.symlink_metadata().is_ok_and(is_new)
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallcode_output::TestOutcome;
    use std::time::Duration;

    const REPORT: &str = r#"<testsuite name="A"><testcase classname="A" name="good"/><testcase classname="A" name="bad"><failure message="no"/></testcase></testsuite>"#;

    #[test]
    fn a_report_is_read_wherever_it_was_just_written() {
        for (command, build_file, report) in [
            ("run --junitxml=out.xml", "README", "out.xml"),
            (
                "mvn test",
                "pom.xml",
                "s/a/target/surefire-reports/TEST-A.xml",
            ),
            (
                "cd api && gradle test",
                "api/settings.gradle",
                "api/a/b/c/build/test-results/test/TEST-A.xml",
            ),
        ] {
            let root = tempfile::tempdir().unwrap();
            fs::create_dir_all(root.path().join(report).parent().unwrap()).unwrap();
            fs::write(root.path().join(report), REPORT).unwrap();
            fs::write(root.path().join(build_file), "").unwrap();
            let since = |time| read(root.path(), &Script::parse(command), time);
            let tests = since(SystemTime::UNIX_EPOCH).expect(command);
            assert_eq!(
                (
                    tests.passed,
                    tests.with(TestOutcome::Failed).collect::<Vec<_>>()
                ),
                (1, vec!["A::bad"])
            );
            assert_eq!(since(SystemTime::now() + Duration::from_secs(60)), None);
        }
    }
}
