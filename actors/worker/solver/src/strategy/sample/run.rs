//! Draws samples until one passes, and checks only those that could.

use super::asking::{Answer, Questioner};
use super::plan::{Plan, Question};
use super::priority::{Turn, turn};
use crate::context::Context;
use crate::judge::{Checking, Judgment, Passed, Submission};
use crate::limits::Allowance;
use crate::prose::statement;
use crate::stop::{Stop, failure};
use crate::tools::{read_text, write_text};
use smallcode_blocking::awake;
use smallcode_editor::{Answer as EditorAnswer, BlockEdit};
use smallcode_protocol::attempt::Failure;
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::graph::Task;
use smallcode_protocol::{naming::digest, wording::counted};
use std::collections::HashSet;
use std::time::Duration;

/// A check may be slow only when it passes, so one that ran out of time is given this many times as long, once.
const SECOND_CHANCE: u32 = 10;

/// How sampling ended.
pub(in crate::strategy) enum Sampled {
    Passed(Passed),
    Failed(Failure),
}

/// The files as one sample would have them.
struct Candidate {
    files: Vec<(String, String)>,
    ignores_parameter: bool,
}

/// What an attempt's samples have come to.
#[derive(Default)]
struct Progress {
    drawn: usize,
    /// The digests of the candidates so far.
    seen: HashSet<String>,
    waiting: Vec<(Turn, Candidate)>,
    slow: Option<Candidate>,
    /// The least doubtful of those that passed.
    doubtful: Option<Passed>,
    last_failure: Option<Failure>,
    /// Why the last sample that was not checked was dropped.
    last_drop: Option<String>,
}

pub(in crate::strategy) async fn run(
    cx: &mut Context<'_>,
    plan: &Plan,
    allowance: Allowance,
) -> Result<Sampled, Stop> {
    let mut progress = Progress::default();
    let deadline = cx.limits.samples.least_deadline + 4 * cx.base.report.results.took;
    if let Some(work) = progress.draw(cx, plan, allowance, deadline).await? {
        return Ok(Sampled::Passed(work));
    }
    if let Some(work) = progress.check_waiting(cx, |_| true, deadline).await? {
        return Ok(Sampled::Passed(work));
    }
    if let Some(slow) = progress.slow.take()
        && let Some(work) = progress
            .check(cx, slow, Checking::Within(SECOND_CHANCE * deadline))
            .await?
    {
        return Ok(Sampled::Passed(work));
    }
    Ok(match progress.doubtful.take() {
        Some(passed) => Sampled::Passed(passed),
        None => Sampled::Failed(progress.into_failure()),
    })
}

impl Progress {
    async fn draw(
        &mut self,
        cx: &mut Context<'_>,
        plan: &Plan,
        allowance: Allowance,
        deadline: Duration,
    ) -> Result<Option<Passed>, Stop> {
        let mut questioner = Questioner::new(plan);
        let mut without_code = 0;
        for question @ Question {
            round,
            suspect,
            ask,
        } in plan.questions()
        {
            let models = &cx.attempt.models;
            let is_spent = self.drawn >= allowance.samples
                || models.usage.output >= allowance.tokens
                || models.time_left.is_zero();
            if is_spent || without_code >= allowance.without_code {
                break;
            }
            if !questioner.can_ask(ask) {
                continue;
            }
            self.drawn += 1;
            cx.attempt.take_new_hints();
            let (blocks, distance, reply) = match questioner.ask(cx, suspect, ask).await? {
                Answer::Code {
                    blocks,
                    distance,
                    reply,
                } => (blocks, distance, reply),
                Answer::Unfinished => {
                    self.last_drop = Some("it was cut off".into());
                    continue;
                }
                Answer::NoCode => {
                    self.last_drop = Some("it held no code".into());
                    without_code += 1;
                    continue;
                }
            };
            without_code = 0;
            let focus = plan
                .suspects
                .get(suspect)
                .and_then(|suspect| suspect.excerpt.first_line_of_code());
            match self.candidate(cx, blocks, &reply, focus).await? {
                Err(why) => self.last_drop = Some(why),
                Ok(candidate) => {
                    let is_named = plan
                        .suspects
                        .get(suspect)
                        .is_some_and(|suspect| suspect.is_named);
                    self.waiting.push((
                        turn(question, is_named, distance, candidate.ignores_parameter),
                        candidate,
                    ));
                }
            }
            if let Some(work) = self
                .check_waiting(cx, |turn| turn <= Turn::Round(round), deadline)
                .await?
            {
                return Ok(Some(work));
            }
        }
        Ok(None)
    }

    /// Checks the candidates whose turn has come, up to one that passes.
    async fn check_waiting(
        &mut self,
        cx: &mut Context<'_>,
        is_due: impl Fn(Turn) -> bool,
        deadline: Duration,
    ) -> Result<Option<Passed>, Stop> {
        let mut due: Vec<_> = self
            .waiting
            .extract_if(.., |(turn, _)| is_due(*turn))
            .collect();
        due.sort_by_key(|(turn, _)| *turn);
        // The others wait for the next round.
        self.waiting
            .extend(due.split_off(due.len().min(cx.limits.samples.checked_at_once)));
        for (_, candidate) in due {
            if let Some(work) = self
                .check(cx, candidate, Checking::OnceWithin(deadline))
                .await?
            {
                return Ok(Some(work));
            }
        }
        Ok(None)
    }

    /// The candidate that the blocks make, or why it is not worth a check.
    async fn candidate(
        &mut self,
        cx: &Context<'_>,
        blocks: Vec<(String, String)>,
        reply: &str,
        focus: Option<usize>,
    ) -> Result<Result<Candidate, String>, Stop> {
        let task = statement(&cx.attempt.job.task);
        let mut candidate = Candidate {
            files: Vec::new(),
            ignores_parameter: false,
        };
        let mut changes_code = false;
        for (path, block) in blocks {
            if cx
                .judge
                .fence
                .objection(&path, cx.base.dirs.worktree.join(&path).exists())
                .is_some()
            {
                continue;
            }
            let file = match candidate.files.pop_if(|(last, _)| *last == path) {
                Some((_, text)) => text,
                None => read_text(&cx.editor, &path).await?,
            };
            let mut edit = BlockEdit::new(&path, &file, &task);
            edit.reply = reply;
            edit.focus = focus;
            let edited = match edit.apply(&block) {
                Ok(edited) => edited,
                Err(why) => return Ok(Err(why)),
            };
            if let Some(name) = edited.unknown_names.first() {
                return Ok(Err(format!("it uses `{name}`, which exists nowhere")));
            }
            changes_code |= code_lines(&edited.text) != code_lines(&file);
            candidate.ignores_parameter |= edited.ignores_parameter;
            candidate.files.push((path, edited.text));
        }
        let code: String = candidate
            .files
            .iter()
            .map(|(path, text)| format!("{path}\n{}", code_lines(text)))
            .collect();
        Ok(match changes_code && self.seen.insert(digest(code)) {
            true => Ok(candidate),
            false => Err("it repeats code that has failed".into()),
        })
    }

    /// Leaves the worktree at the base, unless the candidate passes.
    async fn check(
        &mut self,
        cx: &mut Context<'_>,
        candidate: Candidate,
        checking: Checking,
    ) -> Result<Option<Passed>, Stop> {
        let started = awake::Instant::now();
        for (path, text) in &candidate.files {
            if let EditorAnswer::Refused(why) = write_text(&cx.editor, path, text.clone()).await? {
                self.last_drop = Some(why);
                cx.base.workspace.restore(cx.base.commit).await?;
                return Ok(None);
            }
        }
        let submission =
            Submission::new(cx.base.snapshot().await?, cx.attempt.job.task.title.clone());
        let judgment = cx
            .submit(Submission {
                checking,
                ..submission
            })
            .await?;
        cx.attempt.models.spend(started.elapsed());
        let task = &cx.attempt.job.task;
        match judgment {
            Judgment::Passed(passed) if rank(task, &passed) == (0, false) => {
                return Ok(Some(passed));
            }
            // That is as wrong as a sample that fails its own check.
            Judgment::Passed(passed)
                if task
                    .objections(&passed.doubts.all)
                    .any(|doubt| doubt.kind == DoubtKind::BrokeTests) =>
            {
                self.last_failure = Some(passed.to_failure("its check passes"))
            }
            Judgment::Passed(passed)
                if self
                    .doubtful
                    .as_ref()
                    .is_some_and(|best| rank(task, best) <= rank(task, &passed)) => {}
            Judgment::Passed(passed) => self.doubtful = Some(passed),
            Judgment::Refused {
                timed_out: true, ..
            } if self.slow.is_none() && matches!(checking, Checking::OnceWithin(_)) => {
                self.slow = Some(candidate);
            }
            Judgment::Refused {
                timed_out: true, ..
            } if self.last_failure.is_some() => {}
            Judgment::Refused { failure, .. } => self.last_failure = Some(failure),
        }
        cx.base.workspace.restore(cx.base.commit).await?;
        Ok(None)
    }

    fn into_failure(self) -> Failure {
        let unchecked = match self.waiting.len() {
            0 => String::new(),
            count => format!(" ({count} of them not checked)"),
        };
        let none_passed = format!(
            "{} drawn{unchecked}, and none passed",
            counted(self.drawn, "sample")
        );
        match self.last_failure {
            Some(last) => Failure {
                reason: format!("{none_passed}: {}", last.reason),
                ..last
            },
            None => {
                let why = self
                    .last_drop
                    .map(|why| format!("; the last was not checked, as {why}"));
                failure(none_passed + &why.unwrap_or_default(), String::new())
            }
        }
    }
}

/// Lower is better.
fn rank(task: &Task, passed: &Passed) -> (usize, bool) {
    (
        task.mendable(&passed.doubts.all).count(),
        passed.doubts.leaves_failures,
    )
}

/// Without blank lines and lines of comment, which no check can tell apart.
fn code_lines(text: &str) -> String {
    let is_code = |line: &&str| {
        !line.trim().is_empty()
            && !["# ", "// "]
                .iter()
                .any(|mark| line.trim_start().starts_with(mark))
    };
    text.lines()
        .filter(is_code)
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect()
}
