//! The loop of a conversation: ask the model, do what it says, and judge its claim to have finished.

use crate::attempt::Attempt;
use crate::briefing::{declared_files, only_file};
use crate::guards::{Effect, Guards, Sign};
use crate::history::{History, Opening, headline};
use crate::judge::Judge;
use crate::stop::{Step, failure};
use crate::tools::{Tools, result_limit};
use crate::workbench::Workbench;
use smallcode_marrow::program::Way;
use smallcode_marrow::reply::{Reading, read_blocks, read_calls};
use smallcode_marrow::wire::{self, Endpoint, Reply};
use smallcode_marrow::{Channel, semconv};
use smallcode_protocol::attempt::{Call, End, Failure, Message};
use smallcode_protocol::text::{clip, last_lines, one_line};
use tracing::Instrument;

const MAX_TURNS: u32 = 100;
const MAX_TURNS_IN_A_STEP: u32 = 20;
/// How often a failing check's output goes back to the model.
const MAX_FEEDBACK: u32 = 3;
/// How often the estimate of the window shrinks when a server counts more tokens than we did.
const MAX_OVERFLOWS: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// Finishing is checked.
    Task,
    /// One of a decomposed task's steps before the last. It is not expected to pass alone.
    Step,
}

pub(crate) struct Conversation {
    history: History,
    goal: Goal,
    guards: Guards,
    overflows: u32,
    refusals: Vec<Failure>,
    /// Whether the transcript has the opening.
    is_transcribed: bool,
    /// Who was asked last, and whether it has shown that it can act in that way.
    ability: Option<(Endpoint, bool)>,
}

/// What a turn came to.
enum Turn {
    Continues,
    Finishes(String),
    Stuck(String),
}

/// Warmer with each failure and for each racer, so that attempts differ.
fn temperature(declared: f64, tries_before: u32) -> f64 {
    ((declared + 0.2 * f64::from(tries_before)).min(declared.max(1.0)) * 100.0).round() / 100.0
}

impl Conversation {
    pub(crate) fn new(opening: Opening, goal: Goal) -> Self {
        Self {
            history: History::new(opening),
            goal,
            guards: Guards::default(),
            overflows: 0,
            refusals: Vec::new(),
            is_transcribed: false,
            ability: None,
        }
    }

    /// `None` when a step is over.
    pub(crate) async fn hold(
        mut self,
        attempt: &mut Attempt,
        tools: &mut Tools,
        bench: &Workbench,
        judge: &mut Judge,
    ) -> Step<Option<End>> {
        if let Some(carried) = attempt.request.notes.carried.take().filter(|carried| carried.history.len() > 1) {
            self.history.rest = carried.history.into_iter().skip(1).collect();
            self.history.rest.push(Message::user(
                "That did not solve the task. You take over from here; the files are as they were left.",
            ));
        }
        let end = self.converse(attempt, tools, bench, judge).await;
        if let (Ok(Some(end)), Some((endpoint, able))) = (&end, &self.ability) {
            attempt.voice.seat.judge(endpoint, *able || matches!(end, End::Passed(_)));
        }
        attempt.history = self.history.messages(Way::Native);
        end
    }

    async fn converse(
        &mut self,
        attempt: &mut Attempt,
        tools: &mut Tools,
        bench: &Workbench,
        judge: &mut Judge,
    ) -> Step<Option<End>> {
        let most = if self.goal == Goal::Task { MAX_TURNS } else { MAX_TURNS_IN_A_STEP };
        let mut stuck = format!("the model did not finish in {most} turns");
        for _ in 0..most {
            let (endpoint, reply) = self.ask(attempt).await?;
            let from = self.history.rest.len();
            let turn = self.obey(attempt, tools, bench, judge, &endpoint, reply).await;
            let end = match &turn {
                Ok(Turn::Finishes(summary)) if self.goal == Goal::Task => {
                    // It is checked here and at the gate, and then its successor checks its own base.
                    attempt.voice.seat.finish(3 * judge.check_time());
                    attempt.show("checking");
                    let judged = judge.judge(bench, &tools.created, one_line(summary, 300)).await;
                    judged.map(|judged| {
                        judged.map_or_else(|refusal| self.refuse(refusal, &endpoint), |work| Some(End::Passed(work)))
                    })
                }
                _ => Ok(None),
            };
            transcribe(attempt, &self.history.rest[from..])?;
            match (turn?, end?) {
                (_, Some(end)) => return Ok(Some(end)),
                (Turn::Finishes(_) | Turn::Stuck(_), _) if self.goal == Goal::Step => return Ok(None),
                (Turn::Stuck(why), _) => {
                    stuck = why;
                    break;
                }
                _ => {}
            }
        }
        attempt.voice.seat.stand();
        // A model can do the work and never say so. Only a check that was red can tell.
        if self.goal == Goal::Task && judge.failed_on_base().is_some() && !bench.snapshot().await?.changes.is_empty() {
            return Ok(Some(match judge.judge(bench, &tools.created, attempt.request.task.title.clone()).await? {
                Ok(work) => End::Passed(work),
                Err(refusal) => End::Failed(Failure { reason: format!("{}; {stuck}", refusal.reason), ..refusal }),
            }));
        }
        // The files may have changed since that refusal.
        let last = self.refusals.pop().map(|refusal| Failure { carried: None, ..refusal });
        Ok((self.goal == Goal::Task).then(|| End::Failed(last.unwrap_or(failure(stuck, String::new())))))
    }

    async fn ask(&mut self, attempt: &mut Attempt) -> Step<(Endpoint, Reply)> {
        attempt.turn += 1;
        let mut asked = attempt.voice.endpoint(&attempt.target).await?;
        attempt.voice.model = Some(asked.model.clone());
        attempt.show("thinking");
        if !std::mem::replace(&mut self.is_transcribed, true) {
            transcribe(attempt, &self.history.messages(asked.way))?;
        }
        let (runtime, request) = (&attempt.crew.pool.runtime, &attempt.request);
        loop {
            let (history, overflows) = (&mut self.history, self.overflows);
            let mut compose = |endpoint: &Endpoint| {
                asked = endpoint.clone();
                let mut chat = runtime.chat("agent", endpoint)?;
                (chat.temperature, chat.seed) =
                    (temperature(chat.temperature, request.failures + request.racer), Some(request.attempt));
                history.fit(
                    &mut chat,
                    endpoint.way,
                    (0..overflows).fold(endpoint.window, |window, _| window * 2 / 3),
                )?;
                Ok(chat)
            };
            match attempt.voice.send(&attempt.target, &mut compose).await {
                Err(wire::Failure::Overflow) if self.overflows < MAX_OVERFLOWS => self.overflows += 1,
                reply => return Ok((asked, reply?)),
            }
        }
    }

    /// Every call gets its result, whatever happens, so that the history stays valid.
    async fn obey(
        &mut self,
        attempt: &mut Attempt,
        tools: &mut Tools,
        bench: &Workbench,
        judge: &Judge,
        endpoint: &Endpoint,
        reply: Reply,
    ) -> Step<Turn> {
        let task = attempt.request.task.clone();
        let in_blocks = endpoint.way == Way::Blocks;
        let Reading { mut calls, prose, mut problems } = if in_blocks {
            read_blocks(&reply, &declared_files(&task), only_file(&task).is_some())
        } else {
            read_calls(&reply)
        };
        for (at, call) in calls.iter_mut().enumerate() {
            // Nine letters and digits are the one form that every chat template takes.
            call.id = format!("c{:03}{:03}{at:02}", attempt.request.attempt % 1000, attempt.turn % 1000);
        }
        let text = if prose.trim().is_empty() && calls.is_empty() { "(no reply)".into() } else { prose };
        self.history.rest.push(Message::Assistant { text, calls: calls.clone(), thinking: reply.thinking });
        let (mut turn, mut stop, mut acted) = (Turn::Continues, None, false);
        // Finishing waits for the calls beside it.
        calls
            .iter()
            .filter(|call| call.name == "finish")
            .for_each(|call| turn = Turn::Finishes(call.text("summary").into()));
        for call in &calls {
            let mut text = if call.name == "finish" { "Noted.".into() } else { "This call did not run.".to_owned() };
            if call.name != "finish" && stop.is_none() {
                attempt.show(headline(call));
                match tools
                    .perform(attempt, bench, judge, call, endpoint)
                    .instrument(semconv::tool(&call.name, &call.id))
                    .await
                {
                    Ok((result, effect)) => {
                        acted |= effect == Effect::Edited || call.name == "bash";
                        text = self.guard(call, result, effect, &mut turn);
                    }
                    Err(error) => stop = Some(error),
                }
            }
            self.history.rest.push(Message::Tool { id: call.id.clone(), name: call.name.clone(), text });
        }
        // Constrained decoding always yields a call, so there only a deed shows that the model can use tools.
        let was_able = self.ability.as_ref().is_some_and(|(_, able)| *able);
        self.ability =
            Some((endpoint.clone(), was_able || acted || (endpoint.way == Way::Native && !calls.is_empty())));
        match self.guards.turn(!calls.is_empty()) {
            Sign::End(why) => turn = Turn::Stuck(why),
            Sign::Warn(nudge) if problems.is_empty() => problems.push(nudge.into()),
            _ => {}
        }
        if !problems.is_empty() {
            self.history.rest.push(Message::user(problems.join("\n")));
        }
        if in_blocks && acted && matches!(turn, Turn::Continues) {
            turn = Turn::Finishes(task.title.clone());
        }
        stop.map_or(Ok(turn), Err)
    }

    fn guard(&mut self, call: &Call, result: String, effect: Effect, turn: &mut Turn) -> String {
        match self.guards.call(call, &result, effect) {
            Sign::Warn(warning) => return format!("{result}\n{warning}"),
            Sign::End(why) => *turn = Turn::Stuck(why),
            Sign::Fine => {}
        }
        result
    }

    /// Tells the model why it is not done, or ends the attempt.
    fn refuse(&mut self, refusal: Failure, endpoint: &Endpoint) -> Option<End> {
        let in_blocks = endpoint.way == Way::Blocks;
        let feedback = match in_blocks {
            true => format!(
                "That fails:\n{}\n\nReply with the whole corrected code.",
                clip(&last_lines(&format!("{}\n{}", refusal.reason, refusal.detail), 8), 800)
            ),
            false => format!("Not done: {}\n{}", refusal.reason, clip(&refusal.detail, result_limit(endpoint))),
        };
        match self.history.rest.last_mut() {
            Some(Message::Tool { name, text, .. }) if name == "finish" || in_blocks => {
                *text = feedback.trim_end().into()
            }
            _ => self.history.rest.push(Message::user(feedback)),
        }
        // A model that can only write files, and wrote the same ones again, has nothing more to offer.
        let is_spent = in_blocks && self.refusals.last().is_some_and(|last| last.diff == refusal.diff);
        if is_spent || self.refusals.len() as u32 == MAX_FEEDBACK {
            return Some(End::Failed(refusal));
        }
        self.refusals.push(refusal);
        None
    }
}

fn transcribe(attempt: &Attempt, messages: &[Message]) -> std::io::Result<()> {
    crate::transcript::append(&attempt.crew.layout, &attempt.request.task.id, attempt.request.attempt, messages)
}
