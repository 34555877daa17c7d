//! Keeps each rewrite that leaves fewer diagnostics and breaks nothing, until the check passes.

use super::super::Sampled;
use super::super::asker::{Asker, Beginning, Heard, Prompt};
use super::super::prompt::preamble;
use super::rewrite::Statement;
use crate::context::Context;
use crate::judge::{Checking, Judgment, Submission};
use crate::prose::{fenced, paragraphs, statement};
use crate::stop::{Stop, failure};
use crate::tools::{read_text, write_text};
use smallcode_blocking::awake;
use smallcode_checks::{Check, CheckReport};
use smallcode_editor::{Answer, BlockEdit};
use smallcode_output::{Comparison, Diagnostic};

use smallcode_llm::parse::read_blocks;

use smallcode_protocol::{
    commit::CommitId, event::Phase, naming::digest, text::clip, wording::counted,
};
use std::collections::HashSet;

/// The work so far, and what the check still says of it.
pub(in crate::strategy) struct Diagnosed {
    commit: CommitId,
    open: Vec<Diagnostic>,
    /// How many of `verify`'s commands pass.
    passing: usize,
    asker: Asker,
    /// The digests of the files that have been tried.
    seen: HashSet<String>,
}

/// What became of one sample.
enum Step {
    Kept,
    Missed(String),
    Done(Box<Sampled>),
}

impl Diagnosed {
    /// `None` unless the check fails with diagnostics alone, each of a statement that the task may change.
    pub(in crate::strategy) async fn new(cx: &Context<'_>) -> Result<Option<Self>, Stop> {
        let (passing, open) = standing(cx, &cx.base.report);
        let evidence = &cx.evidence;
        if open.is_empty()
            || cx.base.report.tests.failed > 0
            || !evidence.tests.is_empty()
            || !evidence.missing.is_empty()
        {
            return Ok(None);
        }
        let work = Self {
            commit: cx.base.commit,
            open,
            passing,
            asker: Asker::default(),
            seen: HashSet::new(),
        };
        let paths: HashSet<_> = work
            .open
            .iter()
            .map(|diagnostic| &diagnostic.path)
            .collect();
        let is_fenced = paths
            .iter()
            .any(|path| cx.judge.fence.objection(path, true).is_some());
        let is_askable = !is_fenced && work.statement(cx, 0).await?.is_some();
        Ok(is_askable.then_some(work))
    }

    pub(in crate::strategy) fn has_several(&self) -> bool {
        self.open.len() > 1
    }

    /// After a failure the worktree holds what was kept.
    pub(in crate::strategy) async fn run(mut self, cx: &mut Context<'_>) -> Result<Sampled, Stop> {
        let at_first = self.open.len();
        let mut misses = 0;
        let mut last_miss = "the attempt ran out of time".to_owned();
        while misses < cx.limits.samples.misses && !cx.attempt.models.time_left.is_zero() {
            match self.step(cx, misses).await? {
                Step::Done(sampled) => return Ok(*sampled),
                Step::Kept => misses = 0,
                Step::Missed(why) => {
                    misses += 1;
                    last_miss = why;
                    cx.base.workspace.restore(self.commit).await?;
                }
            }
        }
        let left: Vec<_> = self
            .open
            .iter()
            .map(|one| format!("{}:{}: {}", one.path, one.line, one.message))
            .collect();
        let count = counted(left.len(), "diagnostic");
        let reason =
            format!("{count} left, of {at_first}; the last sample was not kept, as {last_miss}");
        Ok(Sampled::Failed(failure(
            reason,
            clip(&left.join("\n"), 4 * cx.limits.shown.diagnostic),
        )))
    }

    async fn statement(&self, cx: &Context<'_>, turn: usize) -> Result<Option<Statement>, Stop> {
        let diagnostic = &self.open[turn % self.open.len()];
        let text = read_text(&cx.editor, &diagnostic.path).await?;
        Ok(Statement::new(diagnostic, text)
            .filter(|statement| statement.text().len() <= cx.limits.shown.sampled_code))
    }

    async fn step(&mut self, cx: &mut Context<'_>, misses: usize) -> Result<Step, Stop> {
        let Some(statement) = self
            .statement(cx, misses / cx.limits.samples.misses_per_diagnostic)
            .await?
        else {
            return Ok(Step::Missed(
                "its line is in no statement that fits the window".into(),
            ));
        };
        let Some(code) = self.ask(cx, &statement, misses).await? else {
            return Ok(Step::Missed("it held no code, or was cut off".into()));
        };
        let text = match rewritten(cx, &statement, &code) {
            Ok(text) if text != statement.source.text && self.seen.insert(digest(&text)) => text,
            Ok(_) => return Ok(Step::Missed("it repeats code that has failed".into())),
            Err(why) => return Ok(Step::Missed(why)),
        };
        if let Answer::Refused(why) =
            write_text(&cx.editor, &statement.diagnostic.path, text).await?
        {
            return Ok(Step::Missed(why));
        }
        let started = awake::Instant::now();
        let step = self.check(cx).await;
        cx.attempt.models.spend(started.elapsed());
        step
    }

    /// The code in the model's reply.
    async fn ask(
        &mut self,
        cx: &mut Context<'_>,
        statement: &Statement,
        misses: usize,
    ) -> Result<Option<String>, Stop> {
        cx.attempt.take_new_hints();
        let Diagnostic {
            path,
            line,
            message,
        } = &statement.diagnostic;
        let lines = statement.text();
        let surroundings = statement
            .surroundings()
            .filter(|text| text.len() <= cx.limits.shown.surroundings);
        let surroundings =
            surroundings.filter(|_| misses.is_multiple_of(cx.limits.samples.misses_per_diagnostic));
        let context = paragraphs([
            Some(preamble(cx, path)),
            surroundings.map(|text| format!("Part of {path}:\n{}", fenced(path, text))),
        ]);
        let request = format!(
            "Refactor this snippet: {}\n\n{}",
            clip(message, cx.limits.shown.diagnostic),
            fenced(path, &lines)
        );
        let message = cx.attempt.render(context, request);
        let begun = format!("Refactored snippet:\n```{}", statement.source.language.tag);
        let continues = self.asker.continues();
        let prompt = Prompt {
            message,
            beginning: continues.then(|| Beginning {
                words: &begun,
                stops: vec!["\n```".into()],
                is_continued_by: goes_on,
            }),
            max_tokens: lines.len() * 2 / 5
                + if continues {
                    cx.limits.samples.spare_tokens
                } else {
                    cx.limits.samples.prose_tokens
                },
            is_first: misses == 0,
            place: format!("{path}:{line}"),
        };
        Ok(match self.asker.ask(cx, prompt).await? {
            Heard::Rest {
                code,
                is_cut: false,
            } => Some(code),
            Heard::Own(reply) => {
                let blocks = read_blocks(&reply, std::slice::from_ref(path), true).calls;
                blocks.first().map(|block| block.text("content").into())
            }
            Heard::Rest { .. } | Heard::Refusal | Heard::Unreadable => None,
        })
    }

    async fn check(&mut self, cx: &mut Context<'_>) -> Result<Step, Stop> {
        let task = cx.attempt.job.task.clone();
        cx.attempt.models.local.finish(cx.base.report.results.took);
        cx.attempt.show("checking");
        let snapshot = cx.fixed(cx.base.snapshot().await?).await?;
        let commit = snapshot.commit;
        let report = cx
            .base
            .workspace
            .check_once(&Check::of(&task), commit, Phase::Attempt)
            .await?;
        let (passing, open) = standing(cx, &report);
        let is_fewer =
            passing > self.passing || (passing == self.passing && open.len() < self.open.len());
        if report.failed().is_some() && (open.is_empty() || !is_fewer || report.tests.failed > 0) {
            return Ok(Step::Missed("the check found no less to object to".into()));
        }
        if breaks_the_gate(cx, commit).await? {
            return Ok(Step::Missed("it breaks the graph's `check`".into()));
        }
        if report.failed().is_some() {
            self.commit = commit;
            self.passing = passing;
            self.open = open;
            return Ok(Step::Kept);
        }
        let checking = Checking::OnceWithin(task.timeout);
        let submission = Submission {
            checking,
            ..Submission::new(snapshot, task.title.clone())
        };
        Ok(
            match cx.judge.judge(&cx.attempt.job, cx.base, submission).await? {
                Judgment::Passed(passed) => Step::Done(Box::new(Sampled::Passed(passed))),
                Judgment::Refused { failure, .. } => Step::Missed(failure.reason),
            },
        )
    }
}

/// How many of `verify`'s commands pass, and what the next one says.
fn standing(cx: &Context, report: &CheckReport) -> (usize, Vec<Diagnostic>) {
    let commands = &cx.attempt.job.task.verify;
    let Some(ran) = report.failed() else {
        return (commands.len(), Vec::new());
    };
    (
        commands
            .iter()
            .take_while(|command| **command != ran.command)
            .count(),
        report.clues.diagnostics.clone(),
    )
}

/// Whether the words continue the code block that was begun, and open none of their own.
fn goes_on(words: &str) -> bool {
    words.is_empty() || (words.starts_with(['\r', '\n']) && words.matches("```").count() < 2)
}

/// A model may answer with the whole definition that holds the statement.
fn rewritten(cx: &Context, lines: &Statement, code: &str) -> Result<String, String> {
    let header = lines
        .surroundings()
        .and_then(|text| text.lines().next())
        .and_then(|line| line.split('(').next());
    if !header.is_some_and(|header| {
        code.lines()
            .any(|line| line.trim().starts_with(header.trim()))
    }) {
        return lines.replaced_by(code);
    }
    let task = format!(
        "{}\n{}",
        statement(&cx.attempt.job.task),
        lines.diagnostic.message
    );
    let mut edit = BlockEdit::new(&lines.diagnostic.path, &lines.source.text, &task);
    edit.focus = Some(lines.diagnostic.line);
    lines.without_loss(edit.apply(code)?.text)
}

/// A linter does not see what a rewrite breaks, and at the gate nobody could tell which of several did it.
async fn breaks_the_gate(cx: &Context<'_>, work: CommitId) -> Result<bool, Stop> {
    let job = &cx.attempt.job;
    let check = Check::new(job.project.check.clone(), Some(job.task.clone()));
    let after = cx
        .base
        .workspace
        .check_once(&check, work, Phase::Variant)
        .await?;
    if after.failed().is_none() {
        return Ok(false);
    }
    let before = cx.base.check_variant(&check, cx.base.commit, work).await?;
    Ok(before.failed().is_none()
        || matches!(
            after.tests.compare_with(&before.tests),
            Comparison::Broke(_) | Comparison::FewerPass
        ))
}
