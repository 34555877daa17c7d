//! Sends one short question to the attempt's model, and tells a reply that goes on from one of the model's own.

use crate::context::Context;
use crate::stop::Stop;
use smallcode_llm::parse::{read_blocks, read_calls, without_thinking};
use smallcode_llm::{CallError, CallFormat, Endpoint, Reply, Thought};
use smallcode_marrow::Channel;
use smallcode_protocol::attempt::{Call, Message};
use smallcode_protocol::graph::Task;
use smallcode_protocol::rung::Rung;

/// A question with no history.
#[derive(Clone)]
pub(super) struct Prompt<'a> {
    pub(super) message: String,
    pub(super) beginning: Option<Beginning<'a>>,
    pub(super) max_tokens: usize,
    /// Whether the attempt has not asked this before.
    pub(super) is_first: bool,
    /// Which of the rungs without tools it is asked on.
    pub(super) rung: Rung,
    /// Where the code is that it is about.
    pub(super) place: String,
}

/// The start of a reply, which is written for the model.
#[derive(Clone)]
pub(super) struct Beginning<'a> {
    pub(super) words: &'a str,
    pub(super) stops: Vec<String>,
    /// Whether what the model writes goes on from there.
    pub(super) is_continued_by: fn(&str) -> bool,
}

pub(super) enum Heard {
    /// The code up to the end of the block that was begun.
    Rest {
        code: String,
        is_cut: bool,
    },
    /// The model answered in its own way.
    Own(Box<Reply>),
    /// The server has not gone on from the begun reply.
    Refusal,
    Unreadable,
}

/// What an attempt has learned of its server.
#[derive(Default)]
pub(super) struct Asker {
    has_continued: bool,
    never_continues: bool,
    excuses_empty_reply: bool,
    last_message: String,
}

impl Asker {
    /// For replies whose begun words a model may take for complete. One empty reply then says nothing of the server.
    pub(super) fn excusing_one_empty_reply() -> Self {
        Self {
            excuses_empty_reply: true,
            ..Self::default()
        }
    }

    /// Whether it is worth beginning a reply for the model.
    pub(super) fn continues(&self) -> bool {
        !self.never_continues
    }

    pub(super) fn has_continued(&self) -> bool {
        self.has_continued
    }

    /// Asks again, for a reply of the model's own, if the server does not go on from the begun one.
    pub(super) async fn ask_either_way(
        &mut self,
        cx: &mut Context<'_>,
        mut prompt: Prompt<'_>,
    ) -> Result<Heard, Stop> {
        if self.continues() {
            match self.ask(cx, prompt.clone()).await? {
                Heard::Refusal => {}
                heard => return Ok(heard),
            }
        }
        if !self.continues() {
            prompt.beginning = None;
            prompt.max_tokens += cx.limits.samples.prose_tokens;
        }
        self.ask(cx, prompt).await
    }

    pub(super) async fn ask(
        &mut self,
        cx: &mut Context<'_>,
        prompt: Prompt<'_>,
    ) -> Result<Heard, Stop> {
        if prompt.message != self.last_message {
            cx.attempt
                .host
                .transcribe(&[Message::user(&prompt.message)])?;
            self.last_message.clone_from(&prompt.message);
        }
        let reply = match send(cx, &prompt).await {
            Err(CallError::Rejected(_)) if prompt.beginning.is_some() => {
                self.never_continues = true;
                return Ok(Heard::Refusal);
            }
            Err(CallError::Invalid(_)) => return Ok(Heard::Unreadable),
            reply => reply?,
        };
        // A server that opens a new turn may end it inside the thought, at one of the stops.
        if reply.is_only_thought() && prompt.beginning.is_some() {
            self.never_continues = true;
            return Ok(Heard::Refusal);
        }
        if let Some(Beginning {
            words: begun,
            is_continued_by,
            ..
        }) = prompt.beginning
        {
            // Some servers send the begun words back.
            let said = without_thinking(&reply.text);
            let rest = reply
                .text
                .strip_prefix(begun)
                .or(said.strip_prefix(begun))
                .unwrap_or(&reply.text);
            if reply.calls.is_empty() && is_continued_by(rest) {
                self.has_continued = true;
                cx.attempt
                    .host
                    .transcribe(&[Message::assistant(format!("{begun}{rest}"), Vec::new())])?;
                let code = rest.split("```").next().unwrap_or_default();
                return Ok(Heard::Rest {
                    code: code.into(),
                    is_cut: reply.is_cut() && code.len() == rest.len(),
                });
            }
            let is_empty = reply.calls.is_empty() && rest.trim().is_empty();
            let is_excused = is_empty && std::mem::take(&mut self.excuses_empty_reply);
            self.never_continues = !self.has_continued && !is_excused;
            if is_empty {
                return Ok(Heard::Refusal);
            }
        }
        cx.attempt
            .host
            .transcribe(&[Message::assistant(&reply.text, Vec::new())])?;
        Ok(Heard::Own(Box::new(reply)))
    }
}

async fn send(cx: &mut Context<'_>, prompt: &Prompt<'_>) -> Result<Reply, CallError> {
    let later_temperature = cx.limits.samples.later_temperature;
    let thought = if prompt.rung == Rung::Thought {
        cx.limits.thought_tokens
    } else {
        0
    };
    let attempt = &mut *cx.attempt;
    attempt.turn += 1;
    attempt.show(format!("sampling {}", prompt.place));
    let job = &attempt.job;
    let is_first = prompt.is_first && job.failures + job.racer == 0;
    let runtime = &attempt.host.pool().runtime;
    let mut compose = |endpoint: &Endpoint| {
        let mut chat = runtime.chat(
            "agent",
            &Endpoint {
                format: CallFormat::Blocks,
                ..endpoint.clone()
            },
        )?;
        (chat.label, chat.thought) = match thought {
            0 if prompt.rung == Rung::Operations => (Some("operations"), Thought::Off),
            0 if prompt.rung == Rung::Calls => (Some("calls"), Thought::Off),
            0 => (Some("quick"), Thought::Off),
            tokens => (Some("thought"), Thought::Of(tokens)),
        };
        chat.messages = vec![Message::user(&prompt.message)];
        if let Some(beginning) = &prompt.beginning {
            chat.begin_reply(beginning.words, beginning.stops.clone());
        }
        if !is_first {
            chat.vary_temperature(|declared| declared.max(later_temperature));
        }
        chat.seed = Some(job.attempt.wrapping_mul(1000).wrapping_add(attempt.turn));
        let room = endpoint
            .window
            .checked_sub(chat.tokens() + 1)
            .ok_or(CallError::Overflow)?;
        chat.max_output = chat
            .max_output
            .min(prompt.max_tokens + thought)
            .min(room + 1);
        Ok(chat)
    };
    attempt.models.send(&attempt.target, &mut compose).await
}

/// Whether the words continue the code block that was begun, and open none of their own.
pub(super) fn continues_block(words: &str) -> bool {
    words.is_empty()
        || (words.trim_start_matches(' ').starts_with(['\r', '\n'])
            && words.matches("```").count() < 2)
}

/// Each path with a code block for it, however the reply holds them. `path` is the file that was asked about.
pub(super) fn code_in(reply: &Reply, task: &Task, path: &str) -> Vec<(String, String)> {
    let mut calls = read_calls(reply).calls;
    calls.retain(|call| matches!(call.name.as_str(), "write_file" | "patch"));
    if calls.is_empty() && task.only_file().is_none() {
        calls = read_blocks(reply, &task.declared_files(), false).calls;
    }
    if calls.is_empty() {
        calls = read_blocks(reply, &[path.into()], true).calls;
    }
    let block = |call: &Call| match call.name.as_str() {
        "patch" => format!(
            "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n",
            call.text("old_str").trim_end_matches('\n'),
            call.text("new_str").trim_end_matches('\n')
        ),
        _ => call.text("content").into(),
    };
    calls
        .iter()
        .map(|call| (call.text("path").into(), block(call)))
        .collect()
}
