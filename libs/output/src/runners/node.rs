//! TAP, and the spec reporter of `node --test`. Both list every test, indented within its suites.

use super::line::{Line, Runner, add_totals, is_number, is_script_file, without_time};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

#[derive(Default)]
pub(super) struct Node {
    /// The titles that are open, each with its indentation.
    open: Vec<(usize, String)>,
    /// The outcomes since the last totals. Plain TAP has only a plan.
    listed: Vec<TestOutcome>,
    has_plan: bool,
    /// The spec reporter lists its failures a second time.
    is_repeating: bool,
    /// That of the last outcome. One that is indented less is its suite's.
    last_indentation: Option<usize>,
}

impl Runner for Node {
    fn read(&mut self, Line { text, indentation }: Line, tests: &mut TestsRun) {
        if let Some(title) = text.strip_prefix("# Subtest: ").or(text.strip_prefix("▶ ")) {
            self.is_repeating = false;
            self.open.retain(|(outer, _)| *outer < indentation);
            self.open.push((indentation, title.into()));
        } else if let Some(count) = text
            .strip_prefix("# ")
            .or(text.strip_prefix("ℹ "))
            .filter(|rest| is_count(rest))
        {
            add_totals(tests, count);
            self.listed.clear();
        } else if text == "✖ failing tests:" {
            self.is_repeating = true;
        } else if text.strip_prefix("1..").is_some_and(is_number) {
            self.has_plan = true;
        } else if let Some((title, outcome)) = tap_entry(text)
            .or(spec_entry(text))
            .filter(|_| !self.is_repeating)
        {
            self.add(tests, title, indentation, outcome);
        }
    }

    fn finish(&mut self, tests: &mut TestsRun) {
        if self.has_plan {
            self.listed
                .iter()
                .for_each(|outcome| tests.tally(*outcome, 1));
        }
    }
}

impl Node {
    fn add(&mut self, tests: &mut TestsRun, title: &str, indentation: usize, outcome: TestOutcome) {
        let has_children = self.last_indentation.replace(indentation) > Some(indentation);
        self.open.retain(|(outer, _)| *outer < indentation);
        self.listed.push(outcome);
        if has_children || is_script_file(title) {
            // A suite only repeats what its tests did, and a file that does not load is no test.
            tests.failures_named += u64::from(outcome == TestOutcome::Failed);
            return;
        }
        let suites = self.open.iter().map(|(_, suite)| suite.as_str());
        tests.name_in_turn(TestName::within(None, suites.chain([title])), outcome);
    }
}

fn is_count(text: &str) -> bool {
    let (word, number) = text.split_once(' ').unwrap_or_default();
    matches!(word, "pass" | "fail" | "cancelled" | "skipped" | "todo") && is_number(number.trim())
}

/// From `not ok 2 - title # SKIP`.
fn tap_entry(text: &str) -> Option<(&str, TestOutcome)> {
    let (number, rest) = text
        .trim_start_matches("not ")
        .strip_prefix("ok ")?
        .split_once(' ')?;
    let (title, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
    let outcome = if ["SKIP", "TODO"]
        .iter()
        .any(|word| directive.to_uppercase().starts_with(word))
    {
        TestOutcome::Skipped
    } else if text.starts_with("not ") {
        TestOutcome::Failed
    } else {
        TestOutcome::Passed
    };
    is_number(number).then_some((title.trim_start_matches("- "), outcome))
}

/// From `✔ title (0.2ms)`.
fn spec_entry(text: &str) -> Option<(&str, TestOutcome)> {
    let (mark, rest) = text.split_once(' ')?;
    let outcome = match mark {
        "✔" => TestOutcome::Passed,
        "✖" => TestOutcome::Failed,
        "﹣" => TestOutcome::Skipped,
        _ => return None,
    };
    let (title, is_excused) = rest
        .rsplit_once("ms) # ")
        .map_or((rest, false), |(title, _)| (&rest[..title.len() + 3], true));
    Some((
        without_time(title),
        if is_excused {
            TestOutcome::Skipped
        } else {
            outcome
        },
    ))
}
