//! A conversation's messages. They only grow at the end, until they must be compacted to fit the window.

use serde_json::json;
use smallcode_llm::CallFormat;
use smallcode_llm::{CallError, Chat};
use smallcode_protocol::attempt::{Call, Message};
use smallcode_protocol::text::{clip, one_line};

/// Compaction frees this much, so that it is rare: each one costs the server's whole prefix cache.
const COMPACT_TO_PERCENT: usize = 65;
const STEPS_RECALLED: usize = 12;
const SHORTEST_CLIP: usize = 200;

/// The first message, in the form for each way of asking.
pub(crate) struct Opening {
    pub(crate) with_tools: String,
    pub(crate) in_blocks: String,
}

/// The messages of one conversation.
pub(crate) struct History {
    opening: Opening,
    /// A line for each call that compaction dropped.
    dropped: Vec<String>,
    pub(crate) rest: Vec<Message>,
}

/// `read_file src/a.rs`
pub(crate) fn headline(call: &Call) -> String {
    let subject = ["path", "command", "query", "symbol"]
        .into_iter()
        .map(|name| call.text(name))
        .find(|text| !text.is_empty());
    format!(
        "{} {}",
        call.name,
        one_line(subject.unwrap_or_default(), 60)
    )
    .trim_end()
    .into()
}

impl History {
    pub(crate) fn new(opening: Opening) -> Self {
        Self {
            opening,
            dropped: Vec::new(),
            rest: Vec::new(),
        }
    }

    /// Takes over an earlier conversation. With its opening too, the server's cache of it still holds.
    pub(crate) fn go_on_from(&mut self, messages: Vec<Message>, keeps_opening: bool) {
        let mut messages = messages.into_iter();
        if let (Some(Message::User { text }), true) = (messages.next(), keeps_opening) {
            self.opening.with_tools = text;
        }
        self.rest = messages.collect();
    }

    /// A model that is sent no tools is sent no tool messages either.
    pub(crate) fn messages(&self, format: CallFormat) -> Vec<Message> {
        let mut opening = if format == CallFormat::Blocks {
            &self.opening.in_blocks
        } else {
            &self.opening.with_tools
        }
        .clone();
        if !self.dropped.is_empty() && format != CallFormat::Blocks {
            let recent = &self.dropped[self.dropped.len().saturating_sub(STEPS_RECALLED)..];
            opening += &format!(
                "\n\nYou have already done this, and the files are as you left them:\n- {}",
                recent.join("\n- ")
            );
        }
        let plain = |message: &Message| match message {
            _ if format == CallFormat::Native => message.clone(),
            Message::Assistant { text, calls, .. }
                if !calls.is_empty() && (format == CallFormat::Schema || text.is_empty()) =>
            {
                let calls: Vec<_> = calls
                    .iter()
                    .map(|call| json!({"name": call.name, "arguments": call.arguments}).to_string())
                    .collect();
                Message::assistant(calls.join("\n"), Vec::new())
            }
            Message::Assistant { text, .. } => Message::assistant(text, Vec::new()),
            Message::User { text } | Message::Tool { text, .. } => Message::user(text),
        };
        std::iter::once(Message::user(opening))
            .chain(self.rest.iter().map(plain))
            .collect()
    }

    /// Puts the messages into the request, and leaves room in the window for a reply.
    pub(crate) fn fit(
        &mut self,
        chat: &mut Chat,
        format: CallFormat,
        window: usize,
    ) -> Result<(), CallError> {
        let room = window - chat.max_output.min(window / 4);
        let mut size = |history: &Self| {
            chat.messages = history.messages(format);
            chat.tokens()
        };
        if size(self) > room {
            self.drop_signed_thought();
            while size(self) > room * COMPACT_TO_PERCENT / 100 && self.drop_oldest_exchange() {}
            let mut limit = 2 * window;
            while size(self) > room {
                limit = limit * 2 / 3;
                if limit < SHORTEST_CLIP {
                    return Err(CallError::Overflow);
                }
                self.clip_to(limit);
            }
        }
        chat.max_output = chat.max_output.min(window - chat.tokens());
        Ok(())
    }

    /// Anthropic refuses a signed thought once the messages before it have changed.
    fn drop_signed_thought(&mut self) {
        for message in &mut self.rest {
            if let Message::Assistant { thinking, .. } = message {
                thinking.retain(serde_json::Value::is_string);
            }
        }
    }

    /// A reply goes together with its results. The latest one stays.
    fn drop_oldest_exchange(&mut self) -> bool {
        let next = self
            .rest
            .iter()
            .skip(1)
            .position(|message| matches!(message, Message::Assistant { .. }));
        for message in self.rest.drain(..next.map_or(0, |next| next + 1)) {
            if let Message::Assistant { calls, .. } = message {
                self.dropped.extend(calls.iter().map(headline));
            }
        }
        next.is_some()
    }

    fn clip_to(&mut self, limit: usize) {
        let shorten = |text: &mut String, limit| *text = clip(text, limit);
        // The task is at the opening's end, which clipping keeps.
        shorten(&mut self.opening.with_tools, 4 * limit);
        shorten(&mut self.opening.in_blocks, 4 * limit);
        for message in &mut self.rest {
            let (Message::User { text }
            | Message::Tool { text, .. }
            | Message::Assistant { text, .. }) = message;
            shorten(text, limit);
            if let Message::Assistant {
                calls, thinking, ..
            } = message
            {
                for value in calls
                    .iter_mut()
                    .flat_map(|call| call.arguments.values_mut())
                    .chain(thinking)
                {
                    if let serde_json::Value::String(text) = value {
                        shorten(text, limit);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compaction_is_rare_and_keeps_the_task_and_each_call_with_its_result() {
        let mut history = History::new(Opening {
            with_tools: "The task".into(),
            in_blocks: String::new(),
        });
        let (mut compactions, mut before) = (0, Vec::new());
        for turn in 0..60 {
            let (id, size) = (turn.to_string(), if turn == 30 { 90_000 } else { 900 });
            let call = Call {
                id: id.clone(),
                name: "bash".into(),
                arguments: Default::default(),
            };
            history.rest.extend([
                Message::assistant("", vec![call]),
                Message::Tool {
                    id,
                    name: "bash".into(),
                    text: "x".repeat(size),
                },
            ]);
            let mut chat = Chat::default();
            chat.max_output = 8192;
            history.fit(&mut chat, CallFormat::Native, 8192).unwrap();

            assert!(chat.tokens() + chat.max_output <= 8192 && chat.max_output >= 2048);
            assert!(
                matches!(&chat.messages[0], Message::User { text } if text.starts_with("The task"))
            );
            for pair in chat.messages[1..].chunks(2) {
                assert!(
                    matches!(pair, [Message::Assistant { calls, .. }, Message::Tool { id, .. }] if calls[0].id == *id)
                );
            }
            compactions += usize::from(!chat.messages.starts_with(&before));
            before = chat.messages;
        }
        assert!((2..=8).contains(&compactions), "{compactions}");
    }
}
