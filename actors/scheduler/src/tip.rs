//! What it means for a run that the graph's `check` fails on the branch's tip.

use smallcode_checks::{CheckReport, why_unrunnable};
use smallcode_output::TestOutcome;
use smallcode_output::gist;
use smallcode_protocol::graph::Graph;
use smallcode_protocol::wording::some_of;

/// The state of the graph's `check` on the tip, with words for the user.
pub(crate) enum Tip {
    Green,
    /// Red, as `old_failures: allow` lets it be.
    Allowed(String),
    /// Only work that mends it can land.
    Red(String),
    /// No work could mend it, or each try would cost the whole timeout.
    Unusable(String),
}

pub(crate) fn judge(graph: &Graph, report: &CheckReport) -> Tip {
    let Some(ran) = report.failed() else {
        return Tip::Green;
    };
    let said = format!("{}: {}", ran.headline(), gist(&ran.output, 300));
    let said = said.trim_end_matches(": ");
    let failing: Vec<_> = report.tests.with(TestOutcome::Failed).collect();
    if let Some(why) = why_unrunnable(graph, report) {
        return Tip::Unusable(format!(
            "the graph's `check` cannot run: {why}; `smallcode-orch doctor --checks` tries it"
        ));
    }
    let is_unnamed =
        report.failed_otherwise || failing.is_empty() || !report.tests.tells_failures_apart();
    match (graph.allows_old_failures(), is_unnamed) {
        (true, false) => Tip::Allowed(format!(
            "these tests of the graph's `check` fail already, and may go on failing: {}",
            some_of(&failing, 5)
        )),
        (true, true) => Tip::Red(format!(
            "{said}; `old_failures: allow` covers only failures that name a test, each by a name of its own"
        )),
        (false, _) => Tip::Red(format!(
            "{said}; mend it, or set `old_failures: allow` to let tests that fail already go on failing"
        )),
    }
}
