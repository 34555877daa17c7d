//! Output that the real tools printed.
//!
//! Each runner ran three tests, of which one is skipped. `before`, that of `inc` fails and that of `twice` passes, and
//! `after` it is the other way round. Where the runner allows it, the two have the same title.

use smallcode_output::{Comparison, TestReader, TestsRun, diagnostics};
use smallcode_protocol::text::printable;
use std::fs;

fn read(output: &str) -> TestsRun {
    let mut reader = TestReader::default();
    output
        .as_bytes()
        .chunks(7)
        .for_each(|chunk| reader.push(chunk));
    reader.finish()
}

/// Each file's name, and its text.
fn recorded(folder: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths
        .map(|path| {
            (
                path.file_name().unwrap().display().to_string(),
                fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    assert!(files.len() >= 10);
    files
}

#[test]
fn every_runner_shows_which_test_broke_when_another_was_mended() {
    let files = recorded("runners");
    for (name, output) in files.iter().filter(|(name, _)| name.contains(".before.")) {
        let before = read(output);
        let (_, output) = files
            .iter()
            .find(|(other, _)| *other == name.replace("before", "after"))
            .unwrap();
        let after = read(output);
        if before.is_counted() {
            assert_eq!(
                (before.passed, before.failed, before.skipped),
                (1, 1, 1),
                "{name}: {before:?}"
            );
        } else {
            assert_eq!(name, "go-plain.before.txt");
        }
        let Comparison::Broke(broken) = after.compare_with(&before) else {
            panic!("{name}: {before:?} {after:?}")
        };
        assert!(
            broken.len() == 1 && broken[0].to_lowercase().contains("twice"),
            "{name}: {broken:?}"
        );
        assert!(
            ["works", "test_works", "TestTwice"].contains(&after.first_failures[0].name.as_str()),
            "{name}: {after:?}"
        );
        assert!(
            before.has_only_old_failures(&before) && !after.has_only_old_failures(&before),
            "{name}"
        );
    }
}

#[test]
fn failures_that_cannot_be_told_apart_are_compared_only_by_their_totals() {
    let two_of_a_name = read("  ● works\n  ● works\nTests: 2 failed, 1 passed, 3 total");
    assert_eq!(
        two_of_a_name.compare_with(&two_of_a_name),
        Comparison::CannotTell
    );
    assert!(!two_of_a_name.has_only_old_failures(&two_of_a_name));
    assert_eq!(
        read("1 failed, 1 passed in 0.1s").compare_with(&read("2 passed in 0.1s")),
        Comparison::FewerPass
    );
}

#[test]
fn a_run_without_tests_is_told_from_a_command_that_is_no_runner() {
    for output in [
        "no tests ran in 0.01s",
        "=== 2 skipped in 0.01s ===",
        "ss                                  [100%]",
        "Ran 1 test in 0.000s\n\nOK (skipped=1)",
        "?   \texample.test/a\t[no test files]",
        "ok  \texample.test/a\t0.002s [no tests to run]",
        "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out; finished in 0.00s",
        "# pass 0\n# fail 0",
        "No tests found, exiting with code 0",
        "[INFO] No tests to run.",
        "No tests were found!!!",
        "  0 passing (1ms)",
    ] {
        assert!(read(output).ran_none(), "{output}");
    }
    for output in [
        "All checks passed!",
        "ok  \texample.test/a\t(cached)",
        "12 files in 0.3s",
        "✔ built",
    ] {
        assert!(!read(output).ran_none(), "{output}");
    }
}

/// Each tool found one thing wrong, on line 2 of a file named `a`.
#[test]
fn every_checker_gives_its_diagnostic_and_no_other() {
    for (name, output) in recorded("checkers") {
        let found = diagnostics(&printable(&output).replace("/project/", ""));
        let [one] = &found[..] else {
            panic!("{name}: {found:?}")
        };
        let stem = if name.starts_with("tsc") {
            "app/(auth)/a."
        } else {
            "a."
        };
        assert!(
            one.path.starts_with(stem) && one.line == 2 && one.message.len() > 10,
            "{name}: {one:?}"
        );
    }
    assert_eq!(
        diagnostics(
            "  File \"a.py\", line 3, in f\n    at f (a.js:3:1)\n\ta.go:3 +0x1d\n    a_test.go:3: no"
        ),
        []
    );
}
