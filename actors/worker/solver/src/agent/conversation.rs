//! The turns of a conversation: ask the model, and do what it says.

use super::format;
use super::guards::{Guards, Sign};
use super::history::{History, headline};
use super::prompt::{self, Step};
use crate::context::Context;
use crate::prose::list;
use crate::stop::Stop;
use crate::tools::{Effect, Toolbox};
use smallcode_llm::parse::{Reading, without_thinking};
use smallcode_llm::{CallError, CallFormat, Endpoint, Reply, Thought};
use smallcode_marrow::Channel;
use smallcode_output::shorten;
use smallcode_protocol::attempt::{Call, Failure, Message};
use smallcode_protocol::doubt::Doubt;
use smallcode_spans as spans;
use tracing::Instrument;

const TAKE_OVER: &str =
    "That did not solve the task. You take over from here; the files are as they were left.";

/// Keeps the seed after a bad call apart from those of other attempts.
const SEED_STEP: u32 = 10_007;

/// One conversation with a model.
pub(crate) struct Conversation {
    history: History,
    guards: Guards,
    max_turns: u32,
    turns: u32,
    overflows: u32,
    refusals: Vec<Failure>,
    /// How many messages after the opening the transcript has, once it has that.
    transcribed: Option<usize>,
    /// Who was asked last.
    endpoint: Endpoint,
    /// Whether the model has shown that it can act in the way that it is asked.
    is_able: bool,
    /// Replies that ended by themselves. Only those can show that it cannot.
    whole_replies: u32,
    /// Calls that the server could not parse.
    bad_calls: u32,
}

/// Why a conversation stops asking.
pub(crate) enum Pause {
    /// With the model's summary.
    Finished(String),
    /// The model says that the task cannot be done, and why.
    Impossible(String),
    Stuck(String),
}

/// Why the server could not parse the model's call.
struct BadCall(String);

/// Warmer with each failure and for each racer, so that attempts differ.
fn temperature(declared: f64, tries_before: u32) -> f64 {
    ((declared + 0.2 * f64::from(tries_before)).min(declared.max(1.0)) * 100.0).round() / 100.0
}

impl Conversation {
    pub(crate) async fn open(
        cx: &mut Context<'_>,
        tools: &mut Toolbox,
        step: Option<Step<'_>>,
    ) -> Result<Self, Stop> {
        let endpoint = cx.endpoint().await?;
        cx.attempt.take_new_hints();
        let mut history = History::new(prompt::open(cx, tools, step).await?);
        let is_resumed = cx.attempt.job.is_resumed();
        let notes = &mut cx.attempt.job.notes;
        let mut transcribed = None;
        if let Some(carried) = notes
            .carried
            .take()
            .filter(|carried| carried.history.len() > 1)
        {
            history.go_on_from(carried.history, is_resumed);
            transcribed = is_resumed.then_some(history.rest.len());
            let words = match notes.last_failure.as_ref().filter(|_| is_resumed) {
                Some(why) => format!("Not done: {}", shorten(why, cx.limits.shown.tool_result)),
                None => TAKE_OVER.into(),
            };
            history.rest.push(Message::user(words));
        }
        let is_early_step = step.is_some_and(|step| step.at + 1 < step.all.len());
        Ok(Self {
            history,
            guards: Guards::new(cx.limits.turns),
            max_turns: if is_early_step {
                cx.limits.turns.in_a_step
            } else {
                cx.limits.turns.in_all
            },
            turns: 0,
            overflows: 0,
            refusals: Vec::new(),
            transcribed,
            endpoint,
            is_able: false,
            whole_replies: 0,
            bad_calls: 0,
        })
    }

    pub(crate) async fn until_pause(
        &mut self,
        cx: &mut Context<'_>,
        tools: &mut Toolbox,
    ) -> Result<Pause, Stop> {
        while self.turns < self.max_turns {
            self.turns += 1;
            self.history
                .rest
                .extend(list("The user says", &cx.attempt.take_new_hints()).map(Message::user));
            let pause = match self.ask(cx).await? {
                Ok(reply) => self.obey(cx, tools, reply).await?,
                Err(BadCall(why)) => self.refuse_bad_call(&why),
            };
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
        Ok(Pause::Stuck(format!(
            "the model did not finish in {} turns",
            self.max_turns
        )))
    }

    /// Tells the model that its work has passed, and what is doubtful about it.
    pub(crate) fn send_doubts<'a>(&mut self, doubts: impl Iterator<Item = &'a Doubt>) {
        self.answer_finish(format::doubts(self.endpoint.format, doubts));
    }

    fn answer_finish(&mut self, words: String) {
        match self.history.rest.last_mut() {
            Some(Message::Tool { name, text, .. }) if name == "finish" => *text = words,
            _ => self.history.rest.push(Message::user(words)),
        }
    }

    /// Tells the model why it is not done. Returns the refusal if it is the last.
    pub(crate) fn send_back(&mut self, cx: &Context<'_>, refusal: Failure) -> Option<Failure> {
        self.answer_finish(format::feedback(
            self.endpoint.format,
            &cx.limits.shown,
            &refusal,
        ));
        if self.refusals.len() == cx.limits.turns.feedback
            || format::is_spent(self.endpoint.format, self.refusals.last(), &refusal)
        {
            return Some(refusal);
        }
        self.refusals.push(refusal);
        None
    }

    /// The files may have changed since.
    pub(crate) fn last_refusal(&mut self) -> Option<Failure> {
        self.refusals.pop().map(|refusal| Failure {
            carried: None,
            ..refusal
        })
    }

    /// Tells the pool whether this way of asking suits the model.
    pub(crate) fn report_ability(&self, cx: &Context<'_>, has_passed: bool) {
        let is_able = self.is_able || has_passed;
        let was_tried = self.whole_replies > 0 && self.bad_calls == 0;
        if (is_able || was_tried) && cx.attempt.models.cloud.is_none() {
            cx.attempt.models.local.judge(&self.endpoint, is_able);
        }
    }

    /// Completes the transcript, and leaves the history for an escalation.
    pub(crate) fn close(mut self, cx: &mut Context<'_>) -> Result<(), Stop> {
        cx.attempt.history = self.history.messages(CallFormat::Native);
        self.transcribe(cx)
    }

    fn transcribe(&mut self, cx: &Context<'_>) -> Result<(), Stop> {
        match self.transcribed.replace(self.history.rest.len()) {
            None => cx
                .attempt
                .host
                .transcribe(&self.history.messages(self.endpoint.format))?,
            Some(count) => cx.attempt.host.transcribe(&self.history.rest[count..])?,
        }
        Ok(())
    }

    async fn ask(&mut self, cx: &mut Context<'_>) -> Result<Result<Reply, BadCall>, Stop> {
        // The wait for a model may be long. A first message must wait for it, since its form is the model's.
        if self.transcribed.is_some() {
            self.transcribe(cx)?;
        }
        self.endpoint = cx.endpoint().await?;
        self.transcribe(cx)?;
        let attempt = &mut *cx.attempt;
        attempt.turn += 1;
        attempt.models.model = Some(self.endpoint.model.clone());
        attempt.show("thinking");
        let runtime = &attempt.host.pool().runtime;
        let job = &attempt.job;
        loop {
            let mut compose = |endpoint: &Endpoint| {
                self.endpoint = endpoint.clone();
                let mut chat = runtime.chat("agent", endpoint)?;
                chat.vary_temperature(|declared| temperature(declared, job.failures + job.racer));
                chat.thought = Thought::AtMost(cx.limits.thought_tokens);
                chat.seed = Some(job.attempt.wrapping_add(self.bad_calls * SEED_STEP));
                let window = (0..self.overflows).fold(endpoint.window, |window, _| window * 2 / 3);
                self.history.fit(&mut chat, endpoint.format, window)?;
                Ok(chat)
            };
            let reply = attempt.models.send(&attempt.target, &mut compose).await;
            // Fitting may have dropped messages.
            self.transcribed = Some(self.history.rest.len());
            match reply {
                Err(CallError::Overflow) if self.overflows < cx.limits.turns.overflows => {
                    self.overflows += 1
                }
                Err(CallError::Invalid(why)) => return Ok(Err(BadCall(why))),
                reply => return Ok(Ok(reply?)),
            }
        }
    }

    fn refuse_bad_call(&mut self, why: &str) -> Option<Pause> {
        self.bad_calls += 1;
        let problem = format!(
            "Your last tool call could not be parsed, and did not run: {why}\nMake the call again."
        );
        self.history.rest.push(Message::user(problem));
        match self.guards.turn(false) {
            Sign::End(end) => Some(Pause::Stuck(format!("{end}: {why}"))),
            Sign::Fine | Sign::Warn(_) => None,
        }
    }

    /// Every call gets its result, whatever happens, so that the history stays valid.
    async fn obey(
        &mut self,
        cx: &mut Context<'_>,
        tools: &mut Toolbox,
        reply: Reply,
    ) -> Result<Option<Pause>, Stop> {
        let format = self.endpoint.format;
        self.whole_replies += u32::from(!reply.is_cut());
        let Reading {
            mut calls,
            prose,
            mut problems,
        } = format::read(&cx.attempt.job, format, &reply);
        if format == CallFormat::Native
            && calls.is_empty()
            && problems.is_empty()
            && self.take_blocks(cx, tools, &reply).await?
        {
            return Ok(Some(Pause::Finished(cx.attempt.job.task.title.clone())));
        }
        for (at, call) in calls.iter_mut().enumerate() {
            // Nine letters and digits are the one form that every chat template takes.
            call.id = format!(
                "c{:03}{:03}{at:02}",
                cx.attempt.job.attempt % 1000,
                cx.attempt.turn % 1000
            );
        }
        let text = if prose.trim().is_empty() && calls.is_empty() {
            "(no reply)".into()
        } else {
            prose.clone()
        };
        self.history.rest.push(Message::Assistant {
            text,
            calls: calls.clone(),
            thinking: reply.thinking,
        });
        // Finishing waits for the calls beside it.
        let mut pause = calls
            .iter()
            .rfind(|call| call.name == "finish")
            .map(|call| Pause::Finished(call.text("summary").into()));
        let mut stop = None;
        let mut has_acted = false;
        for call in &calls {
            let text = if call.name == "finish" {
                "Noted.".into()
            } else if stop.is_some() {
                "This call did not run.".into()
            } else {
                cx.attempt.show(headline(call));
                match tools
                    .perform(cx, call, &prose, &self.endpoint)
                    .instrument(spans::tool(&call.name, &call.id))
                    .await
                {
                    Ok((result, effect)) => {
                        has_acted |= effect == Effect::Edited || call.name == "bash";
                        self.guard(call, result, effect, &mut pause)
                    }
                    Err(error) => {
                        stop = Some(error);
                        "This call did not run.".into()
                    }
                }
            };
            self.history.rest.push(Message::Tool {
                id: call.id.clone(),
                name: call.name.clone(),
                text,
            });
        }
        if !self.is_able && format::shows_ability(format, !calls.is_empty(), has_acted) {
            self.is_able = true;
            // At once, since an attempt beside this one may be about to say the opposite.
            self.report_ability(cx, false);
        }
        match self.guards.turn(!calls.is_empty()) {
            Sign::End(why) => pause = Some(Pause::Stuck(why)),
            Sign::Warn(nudge) if problems.is_empty() => problems.push(nudge.into()),
            _ => {}
        }
        if !problems.is_empty() {
            self.history.rest.push(Message::user(problems.join("\n")));
        }
        if has_acted && format::implies_finish(format) {
            pause.get_or_insert_with(|| Pause::Finished(cx.attempt.job.task.title.clone()));
        }
        let last_words = if let Some(Pause::Finished(summary)) = &pause
            && !has_acted
        {
            summary
        } else if calls.is_empty() {
            &prose
        } else {
            ""
        };
        if let Some(why) = format::impossibility(last_words) {
            pause = Some(Pause::Impossible(why.into()));
        }
        stop.map_or(Ok(pause), Err)
    }

    /// Says whether code in the reply's text has changed a file.
    async fn take_blocks(
        &mut self,
        cx: &mut Context<'_>,
        tools: &mut Toolbox,
        reply: &Reply,
    ) -> Result<bool, Stop> {
        let best = cx
            .evidence
            .suspects
            .iter()
            .find(|suspect| suspect.is_editable && suspect.is_strong());
        let calls = format::stray_blocks(
            &cx.attempt.job,
            reply,
            best.map(|best| best.excerpt.file.path.as_str()),
        );
        let in_blocks = Endpoint {
            format: CallFormat::Blocks,
            ..self.endpoint.clone()
        };
        let mut has_edited = false;
        for call in &calls {
            has_edited |=
                tools.perform(cx, call, &reply.text, &in_blocks).await?.1 == Effect::Edited;
        }
        if has_edited {
            self.history.rest.push(Message::assistant(
                without_thinking(&reply.text),
                Vec::new(),
            ));
        }
        Ok(has_edited)
    }

    fn guard(
        &mut self,
        call: &Call,
        result: String,
        effect: Effect,
        pause: &mut Option<Pause>,
    ) -> String {
        match self.guards.call(call, &result, effect) {
            Sign::Warn(warning) => return format!("{result}\n{warning}"),
            Sign::End(why) => *pause = Some(Pause::Stuck(why)),
            Sign::Fine => {}
        }
        result
    }
}
