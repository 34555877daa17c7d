//! Tells a check that cannot run from one that is red.

use crate::check::CheckReport;
use regex::Regex;
use smallcode_output::causes;
use smallcode_protocol::graph::Graph;
use smallcode_protocol::{text::one_line, words::mentions};
use std::sync::LazyLock;

/// How Python, Node, Go, Cargo, Maven and Gradle say that a whole package is not to be had.
static MISSING_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?m)No module named '?(\w+)'?$",
        r"|Cannot find (?:module|package) '(?:node_modules/)?((?:@[\w.-]+/)?\w[\w.-]*)[/']",
        r"|^(?:sh|bash): (?:\d+: |line \d+: )?([\w.-]+): (?:command )?not found",
        r"|missing go\.sum entry for module providing package (\S+)",
        r"|no matching package named `([\w-]+)`",
        r"|Could not (?:find|transfer) artifact (\S+)",
        r"|Could not resolve ([\w.-]+:[\w.-]+)",
    ))
    .expect("the pattern is a constant")
});

/// The cause and the next step, if the check wants something that no task's work would bring.
pub fn why_unrunnable(graph: &Graph, report: &CheckReport) -> Option<String> {
    let ran = report.failed()?;
    let said = format!(
        "{}: {}",
        ran.headline(),
        one_line(&causes(&ran.output, 3), 300)
    );
    let said = said.trim_end_matches(": ");
    if report.timed_out() {
        return Some(said.into());
    }
    let is_work = |name: &str| {
        let texts = graph.tasks.iter().flat_map(|task| {
            [&task.title]
                .into_iter()
                .chain(&task.description)
                .chain(task.files.iter().flatten())
                .chain(&task.run)
        });
        texts.into_iter().any(|text| mentions(text, name))
    };
    let packages = MISSING_PACKAGE
        .captures_iter(&ran.output)
        .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
    let unstarted = ran.command.split_whitespace().next().filter(|first| {
        matches!(ran.exit_code, Some(126 | 127)) && ran.output.contains(&format!("{first}: "))
    });
    let programs = ran.missing_program().into_iter().chain(unstarted);
    let missing = programs
        .chain(packages)
        .find(|name| !is_work(name.trim_start_matches("./")));
    // A suite may well have some tests that need an optional package.
    let missing = missing.filter(|_| report.tests.passed == 0);
    let hint = ran
        .output
        .lines()
        .last()
        .filter(|line| line.starts_with("[The sandbox") && report.tests.count() == 0);
    match (missing, hint) {
        (_, Some(hint)) => Some(format!("{said} {hint}")),
        (Some(name), None) => Some(format!(
            "`{name}` is missing ({said}); install or build it, in your checkout or in the graph's `setup`; if it is installed from another folder, name that under `sandbox.readable`; if a task is to mend this, name `{name}` in that task"
        )),
        (None, None) => None,
    }
}
