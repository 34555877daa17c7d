//! Asks whether two samples that both pass are the same program, by giving the failing test other inputs.

use crate::context::Context;
use crate::stop::Stop;
use regex::Regex;
use smallcode_checks::Check;
use smallcode_mutation::{Fault, Statement};
use smallcode_output::causes;
use smallcode_protocol::{commit::CommitId, event::Phase, text::one_line};
use std::{sync::LazyLock, time::Duration};

const INPUTS_TRIED: usize = 4;

/// What differs between two runs of one program.
static NOISE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"0x[0-9a-f]+|[0-9.]+ ?m?s\b").expect("the pattern is valid"));

/// The failing test's file with one input changed, and that line.
fn other_inputs(cx: &Context) -> Option<(String, Vec<(String, String)>)> {
    let test = cx.evidence.tests.first()?;
    let (source, item) = test.definition()?;
    let line = source.line(*test.named_lines.first()?);
    let statement = Statement::at(
        source,
        line.start + source.indentation_at(line.start).len(),
        &item.code,
    )?;
    let constants = statement
        .mutations()
        .into_iter()
        .filter(|mutation| mutation.fault == Fault::Constant);
    let variants = constants.take(INPUTS_TRIED).map(|mutation| {
        let place = format!(
            "{}:{} with {}",
            test.file.path,
            source.line_of(line.start),
            mutation.describe(source)
        );
        (mutation.apply(source), place)
    });
    Some((test.file.path.clone(), variants.collect()))
}

/// The input on which the test reports different results for the two, if there is one.
pub(super) async fn disagreement(
    cx: &Context<'_>,
    works: [CommitId; 2],
    deadline: Duration,
) -> Result<Option<String>, Stop> {
    let Some((path, variants)) = other_inputs(cx) else {
        return Ok(None);
    };
    let workspace = &cx.base.workspace;
    let check = Check::of(&cx.attempt.job.task).within(deadline);
    let mut found = None;
    for (text, place) in variants {
        let mut results = Vec::new();
        for work in works {
            let files = [(path.clone(), Some(text.clone()))];
            let commit = workspace
                .git(move |git| git.with_files(work, &files))
                .await?;
            workspace.restore(commit).await?;
            let report = workspace.check_once(&check, commit, Phase::Variant).await?;
            // An input that makes the code itself fail may be one that nobody would give it.
            let has_crashed = report.timed_out()
                || report.clues.places.iter().any(|place| {
                    cx.evidence
                        .suspects
                        .iter()
                        .any(|suspect| suspect.excerpt.file.path == place.path)
                });
            let said = report
                .failed()
                .map(|ran| NOISE.replace_all(&causes(&ran.output, 2), "").into_owned());
            results.extend((!has_crashed).then_some(said));
        }
        if let [one, other] = &results[..]
            && one != other
        {
            found = Some(format!("they differ at {}", one_line(&place, 200)));
            break;
        }
    }
    workspace.restore(cx.start.commit).await?;
    Ok(found)
}
