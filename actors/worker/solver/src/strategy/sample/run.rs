//! Draws samples until one passes, and checks only those that could.

use super::asking::{Answer, Questioner};
use super::candidate::Candidate;
use super::dispute::disagreement;
use super::plan::{Plan, Question};
use super::priority::{NEAR, Turn, turn};
use crate::context::Context;
use crate::judge::{Checking, Judgment, Passed, Submission};
use crate::limits::Allowance;
use crate::stop::{Stop, failure};
use crate::tools::write_text;
use smallcode_blocking::awake;
use smallcode_editor::Answer as EditorAnswer;
use smallcode_protocol::attempt::Failure;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::graph::Task;
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::wording::counted;
use std::collections::HashSet;
use std::time::Duration;

/// A check may be slow only when it passes, so one that ran out of time is given this many times as long, once.
const SECOND_CHANCE: u32 = 10;

/// How the short questions ended. Unless they passed, the worktree is as it was.
pub(in crate::strategy) enum Sampled {
    Passed(Passed),
    Failed(Failure),
    /// The model does not answer such questions with code, or none could be asked.
    NoCode,
}

/// Why no more samples are drawn.
#[derive(PartialEq)]
enum Pause {
    Passed,
    /// A small change has mended part of the work.
    Advanced,
    Spent,
    NoCode,
}

/// What an attempt's samples have come to.
struct Sampler<'a> {
    plan: &'a Plan,
    questioner: Questioner<'a>,
    questions: Box<dyn Iterator<Item = Question> + Send + 'a>,
    deadline: Duration,
    drawn: usize,
    /// The digests of the candidates so far.
    seen: HashSet<String>,
    waiting: Vec<(Turn, Candidate)>,
    slow: Option<Candidate>,
    /// Those that passed with no doubt, each with its distance, the nearest first.
    clean: Vec<(usize, Passed)>,
    /// The least doubtful of the others that passed.
    doubtful: Option<Passed>,
    last_failure: Option<Failure>,
    /// Why the last sample that was not checked was dropped.
    last_drop: Option<String>,
}

pub(in crate::strategy) async fn run(
    cx: &mut Context<'_>,
    plan: &Plan,
    rung: Rung,
    allowance: Allowance,
) -> Result<Sampled, Stop> {
    let mut sampler = Sampler {
        plan,
        questioner: Questioner::new(plan),
        questions: Box::new(plan.questions(rung)),
        deadline: cx.limits.samples.least_deadline + 4 * cx.base.report.results.took,
        drawn: 0,
        seen: HashSet::new(),
        waiting: Vec::new(),
        slow: None,
        clean: Vec::new(),
        doubtful: None,
        last_failure: None,
        last_drop: None,
    };
    let pause = sampler.draw(cx, allowance).await?;
    if matches!(pause, Pause::Spent | Pause::NoCode)
        && sampler.check_waiting(cx, |_| true).await?.is_none()
        && let Some(slow) = sampler.slow.take()
    {
        sampler
            .check(cx, slow, Checking::Within(SECOND_CHANCE * sampler.deadline))
            .await?;
    }
    if pause == Pause::Passed && rung == Rung::Quick {
        sampler.seek_better(cx).await?;
    }
    let nearest = std::mem::take(&mut sampler.clean).into_iter().next();
    Ok(
        match nearest
            .map(|(_, passed)| passed)
            .or(sampler.doubtful.take())
        {
            Some(passed) if cx.attempt.job.task.refuses(&passed.doubts.all) => {
                Sampled::Failed(passed.to_failure("doubtful work is refused"))
            }
            Some(passed) => Sampled::Passed(passed),
            None if pause == Pause::NoCode && sampler.last_failure.is_none() => Sampled::NoCode,
            None => Sampled::Failed(sampler.into_failure()),
        },
    )
}

impl Sampler<'_> {
    async fn draw(&mut self, cx: &mut Context<'_>, allowance: Allowance) -> Result<Pause, Stop> {
        let last_sample = self.drawn + allowance.samples;
        let last_token = cx.attempt.models.usage.output + allowance.tokens;
        // What follows the questions needs time too.
        let time_kept = cx.attempt.models.time_left / 2;
        loop {
            let models = &cx.attempt.models;
            let is_spent = self.drawn >= last_sample
                || models.usage.output >= last_token
                || models.time_left <= time_kept;
            let Some(question) = self.questions.next().filter(|_| !is_spent) else {
                return Ok(Pause::Spent);
            };
            if !self.questioner.can_ask(question.suspect, question.ask) {
                continue;
            }
            self.drawn += 1;
            cx.attempt.take_new_hints();
            match self
                .questioner
                .ask(cx, question.suspect, question.ask)
                .await?
            {
                Answer::Code { blocks, reply } => {
                    self.consider(cx, question, blocks, &reply).await?
                }
                Answer::Unfinished => self.last_drop = Some("it was cut off".into()),
                Answer::NoCode => return Ok(Pause::NoCode),
            }
            if let Some(pause) = self
                .check_waiting(cx, |turn| turn <= Turn::Round(question.round))
                .await?
            {
                return Ok(pause);
            }
        }
    }

    async fn consider(
        &mut self,
        cx: &Context<'_>,
        question: Question,
        blocks: Vec<(String, String)>,
        reply: &str,
    ) -> Result<(), Stop> {
        let suspect = self.plan.suspects.get(question.suspect);
        let focus = suspect.and_then(|suspect| suspect.excerpt.first_line_of_code());
        match Candidate::new(cx, blocks, reply, focus).await? {
            Err(why) => self.last_drop = Some(why),
            Ok(candidate) if !self.seen.insert(candidate.digest()) => {
                self.last_drop = Some("it repeats code that has failed".into())
            }
            Ok(candidate) => {
                let is_named = suspect.is_some_and(|suspect| suspect.is_named);
                self.waiting.push((
                    turn(
                        question,
                        is_named,
                        candidate.distance,
                        candidate.ignores_parameter,
                    ),
                    candidate,
                ));
            }
        }
        Ok(())
    }

    /// A large change may pass by accident, so a few more samples are drawn: for a small one, or a second opinion.
    async fn seek_better(&mut self, cx: &mut Context<'_>) -> Result<(), Stop> {
        let is_settled =
            |clean: &[(usize, Passed)]| clean.first().is_none_or(|(distance, _)| *distance <= NEAR);
        let allowance = cx.limits.samples.after_a_pass;
        // Single lines are what makes the search cheap.
        if is_settled(&self.clean) || !self.questioner.continues() {
            return Ok(());
        }
        self.draw(cx, allowance).await?;
        let Some(evidence) = self
            .disagreement(cx, [0, 1])
            .await?
            .filter(|_| !is_settled(&self.clean))
        else {
            return Ok(());
        };
        self.draw(cx, allowance).await?;
        if is_settled(&self.clean) {
            return Ok(());
        }
        for pair in [[0, 1], [0, 2], [1, 2]]
            .into_iter()
            .filter(|_| self.clean.len() > 2)
        {
            if self.disagreement(cx, pair).await?.is_none() {
                self.clean.swap(0, pair[0]);
                return Ok(());
            }
        }
        self.clean[0]
            .1
            .add_doubt(Doubt::new(DoubtKind::Disputed, evidence));
        Ok(())
    }

    fn disagreement<'c>(
        &self,
        cx: &'c Context<'_>,
        pair: [usize; 2],
    ) -> impl Future<Output = Result<Option<String>, Stop>> + use<'c> {
        let [one, other] = pair.map(|at| self.clean.get(at)?.1.commit());
        let deadline = self.deadline;
        let cx: &'c Context<'c> = cx;
        async move {
            match one.zip(other) {
                Some(works) => disagreement(cx, works.into(), deadline).await,
                None => Ok(None),
            }
        }
    }

    /// Checks the candidates whose turn has come, up to one that passes or advances.
    async fn check_waiting(
        &mut self,
        cx: &mut Context<'_>,
        is_due: impl Fn(Turn) -> bool,
    ) -> Result<Option<Pause>, Stop> {
        let mut due: Vec<_> = self
            .waiting
            .extract_if(.., |(turn, _)| is_due(*turn))
            .collect();
        due.sort_by_key(|(turn, _)| *turn);
        // The others wait for the next round.
        self.waiting
            .extend(due.split_off(due.len().min(cx.limits.samples.checked_at_once)));
        for (_, candidate) in due {
            if let Some(pause) = self
                .check(cx, candidate, Checking::OnceWithin(self.deadline))
                .await?
            {
                return Ok(Some(pause));
            }
        }
        Ok(None)
    }

    async fn check(
        &mut self,
        cx: &mut Context<'_>,
        candidate: Candidate,
        checking: Checking,
    ) -> Result<Option<Pause>, Stop> {
        let started = awake::Instant::now();
        for (path, text) in &candidate.files {
            if let EditorAnswer::Refused(why) = write_text(&cx.editor, path, text.clone()).await? {
                self.last_drop = Some(why);
                cx.base.workspace.restore(cx.start.commit).await?;
                return Ok(None);
            }
        }
        let best = |cx: &Context| cx.judge.best.as_ref().map(|best| best.commit);
        let best_before = best(cx);
        let submission =
            Submission::new(cx.base.snapshot().await?, cx.attempt.job.task.title.clone());
        let judgment = cx
            .submit(Submission {
                checking,
                ..submission
            })
            .await?;
        cx.attempt.models.spend(started.elapsed());
        cx.base.workspace.restore(cx.start.commit).await?;
        // A rewrite that passes some more tests is no better a place to look for a small fault.
        let is_a_step = candidate.distance <= NEAR || self.plan.kind() == WorkKind::Unwritten;
        let has_advanced = best(cx) != best_before && is_a_step && self.clean.is_empty();
        let task = &cx.attempt.job.task;
        match judgment {
            Judgment::Passed(passed) if rank(task, &passed) == (0, false) => {
                self.clean.push((candidate.distance, passed));
                self.clean.sort_by_key(|(distance, _)| *distance);
                return Ok(Some(Pause::Passed));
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
        Ok(has_advanced.then_some(Pause::Advanced))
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
