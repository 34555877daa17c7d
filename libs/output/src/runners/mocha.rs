//! mocha. After its totals it names each failure, with a line for each suite around it.

use super::line::{Line, Runner, add_totals, is_number};
use crate::tests_run::{TestName, TestOutcome, TestsRun};

const MAX_DEPTH: usize = 20;

#[derive(Default)]
pub(super) struct Mocha {
    has_summed_up: bool,
    /// The titles so far of the failure that is being named.
    titles: Vec<String>,
}

impl Runner for Mocha {
    fn read(&mut self, Line { text, .. }: Line, tests: &mut TestsRun) {
        let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
        let word = rest.split(" (").next().unwrap_or(rest);
        if is_number(first) && matches!(word, "passing" | "pending" | "failing") {
            add_totals(tests, text);
            self.has_summed_up = word == "failing";
            return;
        }
        if self.has_summed_up && first.strip_suffix(')').is_some_and(is_number) {
            self.titles = vec![rest.into()];
        } else if (1..MAX_DEPTH).contains(&self.titles.len()) {
            self.titles.push(text.into());
        }
        // The test's own title ends in a colon.
        if let Some(title) = self.titles.last_mut().filter(|title| title.ends_with(':')) {
            title.pop();
            tests.name(
                TestName::within(None, self.titles.iter().map(String::as_str)),
                TestOutcome::Failed,
            );
            self.titles.clear();
        }
    }
}
