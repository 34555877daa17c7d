//! One request to one server: its budget, its span, its headers and its record.

use super::Runtime;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use smallcode_blocking::awake;
use smallcode_llm::chat_span;
use smallcode_llm::{CallError, Chat, Endpoint, Reply};
use smallcode_protocol::event::{ModelCall, Usage, seconds};
use smallcode_spans as spans;
use std::time::Duration;
use tracing::Span;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// On whose behalf a request is made.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    pub task: Option<String>,
    pub attempt: u32,
}

/// The slot that a request runs in, and how long it waited for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct SlotInfo {
    pub slot: usize,
    pub waited: Duration,
}

/// Reports when it is dropped, so that a cancelled request is on record too.
struct Record<'a> {
    runtime: &'a Runtime,
    call: ModelCall,
    span: Span,
    started: awake::Instant,
    first_chunk: Option<awake::Instant>,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        self.call.seconds = seconds(self.started.elapsed());
        self.call.first_chunk_seconds = self.first_chunk.map(|at| seconds(at.since(self.started)));
        if let Some(kind) = &self.call.error {
            spans::failed(&self.span, kind);
        }
        (self.runtime.observer)(self.call.clone());
    }
}

impl Runtime {
    pub async fn request(
        &self,
        endpoint: &Endpoint,
        mut chat: Chat,
        caller: &Caller,
        slot: SlotInfo,
    ) -> Result<Reply, CallError> {
        let mut reservation = self
            .budgets
            .reserve(caller.task.as_deref(), &mut chat)
            .await?;
        let span = chat_span::open(
            endpoint,
            &chat,
            caller
                .task
                .as_ref()
                .map(|task| format!("{task}#{}", caller.attempt)),
        );
        let traceparent = spans::traceparent(&span);
        let encoded = |text| utf8_percent_encode(text, RESERVED).to_string();
        let mut headers = vec![
            ("traceparent", traceparent.clone()),
            (
                "x-smallcode-prompt",
                encoded(chat.label.unwrap_or(chat.prompt())),
            ),
        ];
        if let Some(task) = &caller.task {
            headers.extend([
                ("x-smallcode-task", encoded(task)),
                ("x-smallcode-attempt", caller.attempt.to_string()),
            ]);
        }
        let call = ModelCall {
            task: caller.task.clone(),
            attempt: caller.attempt,
            prompt: chat.prompt().into(),
            provider: endpoint.api.provider().into(),
            model: endpoint.model.clone(),
            server: smallcode_llm::server_name(&endpoint.base),
            slot: slot.slot,
            traceparent,
            usage: Usage::default(),
            seconds: 0.0,
            first_chunk_seconds: None,
            waited_seconds: seconds(slot.waited),
            error: Some("cancelled".into()),
        };
        let mut record = Record {
            runtime: self,
            call,
            span,
            started: awake::Instant::now(),
            first_chunk: None,
        };
        // A request that is given up half way has cost its input all the same.
        reservation.used = chat.tokens() as u64;
        let exchange = smallcode_llm::exchange(
            endpoint,
            &chat,
            &headers,
            self.silence,
            &mut record.first_chunk,
        );
        let result = awake::timeout(chat.timeout.unwrap_or(Duration::MAX), exchange)
            .await
            .unwrap_or_else(|_| {
                Err(CallError::TimedOut {
                    had_begun: record.first_chunk.is_some(),
                })
            });
        record.call.error = result.as_ref().err().map(|failure| failure.kind().into());
        if result
            .as_ref()
            .is_err_and(|failure| !matches!(failure, CallError::TimedOut { .. }))
        {
            reservation.used = 0;
        }
        if let Ok(reply) = &result {
            record.call.usage = reply.usage;
            chat_span::replied(&record.span, reply);
            if self.capture_content {
                chat_span::content(&record.span, &chat, reply);
            }
            // A server that reports no usage must not make a budget endless.
            let estimate = || {
                (chat.tokens()
                    + (reply.text.len()
                        + reply
                            .calls
                            .iter()
                            .map(|call| call.arguments.len())
                            .sum::<usize>())
                        / 3) as u64
            };
            reservation.used = Some(reply.usage.input.saturating_add(reply.usage.output))
                .filter(|used| *used > 0)
                .unwrap_or_else(estimate);
        }
        let mut reply = result?;
        reply.took = record.started.elapsed();
        reply.reading = record
            .first_chunk
            .map(|at| at.since(record.started))
            .unwrap_or_default();
        Ok(reply)
    }
}
