//! What a person should know about work that passed.

use smallcode_checks::CommandResults;
use smallcode_git::Change;
use smallcode_protocol::event::Doubt;
use smallcode_protocol::graph::Task;
use smallcode_protocol::toolchain::{configures_tests, is_test};

/// How many tests ran, where the output is that of cargo, pytest, unittest, jest, vitest, mocha or node.
fn tests_run(output: &str) -> Option<u64> {
    let counts = output.lines().filter(|line| !line.trim_start().starts_with("Test ")).flat_map(|line| {
        let words: Vec<_> = line.split([' ', ',', ';']).filter(|word| !word.is_empty()).collect();
        let count = |at: usize| match &words[at..] {
            [count, "passed" | "failed" | "passing" | "failing", ..]
            | ["Ran", count, "test" | "tests", ..]
            | ["#" | "ℹ", "tests", count] => count.parse::<u64>().ok(),
            _ => None,
        };
        (0..words.len()).filter_map(count).collect::<Vec<_>>()
    });
    counts.reduce(u64::saturating_add)
}

pub(crate) fn doubts(task: &Task, changes: &[Change], before: &CommandResults, after: &CommandResults) -> Vec<Doubt> {
    let (ran_before, ran_after) = (tests_run(&before.output), tests_run(&after.output));
    let edits_tests = |change: &Change| change.existed && (is_test(&change.name()) || configures_tests(&change.name()));
    let signs = [
        (Doubt::Unverified, task.checks().is_empty() || ran_after == Some(0)),
        (
            Doubt::GreenBefore,
            !task.verify.is_empty() && before.failed.is_none() && !task.debugs() && !changes.is_empty(),
        ),
        (Doubt::EditedTests, changes.iter().any(edits_tests)),
        (Doubt::FewerTests, ran_before.zip(ran_after).is_some_and(|(before, after)| after < before)),
    ];
    signs.into_iter().filter_map(|(doubt, applies)| applies.then_some(doubt)).collect()
}

#[cfg(test)]
mod tests {
    use super::tests_run;

    #[test]
    fn test_counts_are_read_from_common_runners() {
        assert_eq!(
            tests_run("test result: ok. 3 passed; 1 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed"),
            Some(4)
        );
        assert_eq!(tests_run("== 2 failed, 5 passed in 0.1s =="), Some(7));
        assert_eq!(tests_run("Ran 0 tests in 0.000s"), Some(0));
        assert_eq!(tests_run("Test Suites: 1 passed, 1 total\nTests: 6 passed, 6 total"), Some(6));
        assert_eq!(tests_run("all good"), None);
    }
}
