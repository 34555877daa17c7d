//! Builds a reply from server-sent events, JSON lines, or one JSON body.

use crate::json::count_at;
use crate::providers::{anthropic, ollama, openai};
use crate::{Api, CallError, Reply};
use serde_json::{Value, json};

/// More than prose takes, so that a server which can cap a thought itself does so first.
const MOST_BYTES_PER_TOKEN: usize = 5;

/// What one line of a stream amounts to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Line {
    KeepAlive,
    Progress,
    End,
}

/// A reply, as far as it has come.
pub(crate) struct Decoder {
    api: Api,
    reply: Reply,
    /// Lines that were no event, in case the server ignored `stream`.
    unstreamed: String,
}

impl Decoder {
    pub(crate) fn new(api: Api) -> Self {
        Self {
            api,
            reply: Reply::default(),
            unstreamed: String::new(),
        }
    }

    pub(crate) fn line(&mut self, line: &str) -> Result<Line, CallError> {
        if let Some(error) = line.strip_prefix("error:") {
            let error = serde_json::from_str(error).unwrap_or_else(|_| Value::from(error.trim()));
            return self.event(&json!({"error": error.get("error").unwrap_or(&error)}));
        }
        let data = line
            .strip_prefix("data:")
            .or((self.api == Api::Ollama).then_some(line));
        let is_framing = [":", "event:", "id:", "retry:"]
            .iter()
            .any(|field| line.starts_with(field));
        match data.map(str::trim) {
            _ if is_framing || line.trim().is_empty() => Ok(Line::KeepAlive),
            Some("") => Ok(Line::KeepAlive),
            Some("[DONE]") => Ok(Line::End),
            Some(data) => {
                let event = serde_json::from_str(data);
                self.event(
                    &event.map_err(|_| CallError::Broken("the stream held broken JSON".into()))?,
                )
            }
            None => {
                self.unstreamed.push_str(line);
                Ok(Line::Progress)
            }
        }
    }

    fn event(&mut self, event: &Value) -> Result<Line, CallError> {
        if event.get("error").is_some_and(|error| !error.is_null()) {
            let status = count_at(event, "/error/code")
                .filter(|code| *code == 400)
                .unwrap_or(500);
            return Err(CallError::from_status(
                status as u16,
                None,
                &event.to_string(),
                true,
            ));
        }
        let before = self.size();
        match self.api {
            Api::Ollama => ollama::absorb(event, &mut self.reply),
            Api::Anthropic => anthropic::absorb(event, &mut self.reply),
            _ => openai::absorb(event, &mut self.reply),
        }
        Ok(match event["type"].as_str() {
            _ if event["done"] == true => Line::End,
            Some("message_stop") => Line::End,
            Some("content_block_delta") => Line::Progress,
            _ if self.size() > before || event.get("prompt_progress").is_some() => Line::Progress,
            _ => Line::KeepAlive,
        })
    }

    fn size(&self) -> usize {
        let Reply {
            text,
            reasoning,
            calls,
            ..
        } = &self.reply;
        text.len()
            + reasoning.len()
            + calls
                .iter()
                .map(|call| call.name.len() + call.arguments.len())
                .sum::<usize>()
    }

    /// Whether the model has written anything. Reading the prompt does not count.
    pub(crate) fn has_begun(&self) -> bool {
        self.size() > 0
            || self.has_finished()
            || !self.reply.thinking.is_empty()
            || !self.unstreamed.is_empty()
    }

    /// Whether the model has ended. Only the token counts may still come.
    pub(crate) fn has_finished(&self) -> bool {
        self.reply.finish.is_some()
    }

    /// Ends a reply whose thought has run well past `cap` tokens, and says whether it did.
    pub(crate) fn break_off_thought(&mut self, cap: usize, input: usize) -> bool {
        let thought = (self.reply.reasoning.len() + self.reply.text.len()) / MOST_BYTES_PER_TOKEN;
        let runs_on = thought > cap && !self.has_finished() && self.reply.is_only_thought();
        if runs_on {
            self.reply.finish = Some("length".into());
            // The server's own counts come only with the end.
            self.reply.usage.input = input as u64;
            self.reply.usage.output = thought as u64;
        }
        runs_on
    }

    pub(crate) fn finish(mut self) -> Result<Reply, CallError> {
        if let Ok(whole) = serde_json::from_str(&self.unstreamed) {
            self.event(&whole)?;
        }
        if !self.reply.reasoning.is_empty() {
            self.reply.thinking = vec![self.reply.reasoning.as_str().into()];
        }
        // A killed Ollama runner ends its stream cleanly; only the missing reason gives it away.
        match self.has_finished() {
            true => Ok(self.reply),
            false => Err(CallError::Broken(
                "the reply ended without a finish reason".into(),
            )),
        }
    }
}
