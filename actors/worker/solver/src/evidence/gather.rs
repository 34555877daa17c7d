//! Collects the evidence for one task on one commit.

use super::background::Background;
use super::callers::callers;
use super::clues::Mention;
use super::excerpt::Excerpt;
use super::sources::Sources;
use super::suspects::{Reason, Suspect, Tally, definitions};
use super::trace::Trace;
use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::progress::Checkpoint;
use crate::prose::statement;
use crate::stop::Stop;
use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_languages::is_test;
use smallcode_output::Diagnostic;
use smallcode_protocol::fence::Fence;
use smallcode_protocol::graph::Task;
use smallcode_protocol::words::mentions;
use smallcode_syntax::File;
use std::sync::Arc;

const FILES_PER_GLOB: usize = 20;
const BEST_HIT: f32 = 2.0;
const AGENT_RULES: &str = "AGENTS.md";

/// What a model could be shown, before it is known how much room there is.
pub(crate) struct Evidence {
    pub(crate) background: Background,
    /// Best first.
    pub(crate) suspects: Vec<Suspect>,
    pub(crate) tests: Vec<Excerpt>,
    /// Lines that the output names outside any definition.
    pub(crate) places: Vec<Excerpt>,
    /// Those of the task's `files` that exist.
    pub(crate) declared: Vec<Arc<File>>,
    /// Those under `read`, and then those that the task's words name.
    pub(crate) to_read: Vec<Arc<File>>,
    /// The root's AGENTS.md, and the nearest.
    pub(crate) agent_rules: Vec<Arc<File>>,
    /// What the check lists, if mending that is all the work.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Each call of a function that the task names, where its signature may change.
    pub(crate) callers: Vec<String>,
    /// Names that the task or its test wants, and that nothing defines.
    pub(crate) missing: Vec<String>,
}

impl Evidence {
    pub(crate) async fn gather(
        attempt: &Attempt,
        base: &CheckedBase,
        fence: &Fence,
        start: &Checkpoint,
    ) -> Result<Self, Stop> {
        let Checkpoint { commit, report } = start;
        let commit = *commit;
        let job = &attempt.job;
        let statement = statement(&job.task);
        let background = Background::gather(attempt, commit).await;
        let mut sources = Sources::new(attempt, &base.workspace, commit);
        let mut declared = Vec::new();
        for path in job.task.declared_files() {
            declared.extend(sources.file(&path).await?);
        }
        let mut to_read = files_to_read(attempt, &mut sources).await?;
        let mut trace = Trace {
            sources,
            tally: Tally::new(fence, &statement),
            tests: Vec::new(),
            places: Vec::new(),
        };
        to_read.extend(trace.follow_task(&statement).await?);
        let output = report.failed().map(|ran| ran.output.as_str());
        if output.is_some() {
            trace
                .follow_check(&job.task.verify.join("\n"), report)
                .await?;
        }
        weigh_hits(&background, &mut trace).await?;
        trace.follow_words();
        trace.follow_suspects().await?;
        if output.is_some() {
            trace.follow_terms(&statement, output.unwrap_or_default(), |path| {
                fence.objection(path, true).is_none()
            });
        }
        let missing = missing_names(&trace, &statement, report.clues.undefined.clone());
        let suspects = trace.tally.ranked(job.task.files.is_some());
        let place = job
            .task
            .declared_files()
            .into_iter()
            .next()
            .or(suspects.first().map(|best| best.excerpt.file.path.clone()));
        let agent_rules = agent_rules(
            Sources::new(attempt, &base.workspace, base.commit),
            &place.unwrap_or_default(),
        )
        .await?;
        let callers = callers(attempt, &base.workspace, commit, &suspects, &trace.tests).await?;
        let is_only_listed = missing.is_empty() && lists_diagnostics(report, fence, &job.task);
        let diagnostics = if is_only_listed {
            report.clues.diagnostics.clone()
        } else {
            Vec::new()
        };
        Ok(Self {
            diagnostics,
            callers,
            background,
            suspects,
            tests: trace.tests,
            places: trace.places,
            declared,
            to_read,
            agent_rules,
            missing,
        })
    }
}

async fn files_to_read(attempt: &Attempt, sources: &mut Sources<'_>) -> Result<Vec<Arc<File>>> {
    let mut files = Vec::new();
    for glob in &attempt.job.task.read {
        let found = sources.matching(glob, FILES_PER_GLOB).await?;
        if found.is_empty() && attempt.job.failures == 0 {
            let task = &attempt.job.task.id;
            attempt.host.warn(format!(
                "{task} reads `{glob}`, which is no text file on the branch; commit it, or mend the path"
            ));
        }
        files.extend(found);
    }
    Ok(files)
}

async fn weigh_hits(background: &Background, trace: &mut Trace<'_>) -> Result<()> {
    for hit in &background.hits {
        let Some(file) = trace.sources.file(&hit.path).await? else {
            continue;
        };
        let weight = BEST_HIT * hit.score / background.hits[0].score;
        for line in [
            hit.start_line,
            hit.start_line.midpoint(hit.end_line),
            hit.end_line,
        ] {
            trace
                .tally
                .add_line(&file, line, Reason::FoundBySearch, weight);
        }
    }
    Ok(())
}

fn missing_names(trace: &Trace, statement: &str, mut names: Vec<String>) -> Vec<String> {
    let wanted = trace.tests.iter().fold(statement.to_owned(), |text, test| {
        text + "\n" + &test.text(usize::MAX)
    });
    names.retain(|name| mentions(&wanted, name));
    names.retain(|name| {
        definitions(
            trace.sources.loaded(),
            &Mention {
                name: name.clone(),
                ..Mention::default()
            },
        )
        .is_empty()
    });
    names
}

/// They come from the base, so that no model can write its own.
async fn agent_rules(mut sources: Sources<'_>, place: &str) -> Result<Vec<Arc<File>>> {
    let mut rules = Vec::from_iter(sources.file(AGENT_RULES).await?);
    for (end, _) in place.rmatch_indices('/') {
        if let Some(nearest) = sources
            .file(&format!("{}/{AGENT_RULES}", &place[..end]))
            .await?
        {
            rules.push(nearest);
            break;
        }
    }
    Ok(rules)
}

/// Whether the check fails with diagnostics alone, in files that are the task's to mend. A test that does not
/// compile asks for other code, unless the task names its file.
pub(crate) fn lists_diagnostics(report: &CheckReport, fence: &Fence, task: &Task) -> bool {
    let declared = task.declared_files();
    let is_mendable = |one: &Diagnostic| {
        fence.objection(&one.path, true).is_none()
            && (!is_test(&one.path) || declared == [one.path.as_str()])
    };
    let listed = &report.clues.diagnostics;
    report.tests.failed == 0 && !listed.is_empty() && listed.iter().all(is_mendable)
}
