//! The span of one request to a model, as the OpenTelemetry GenAI conventions v1.41.1 name it.

use crate::{Chat, Endpoint, Reply};
use smallcode_protocol::event::Usage;
use tracing::{Span, field::Empty, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub fn open(endpoint: &Endpoint, chat: &Chat, conversation: Option<String>) -> Span {
    let url = url::Url::parse(&endpoint.base).ok();
    info_span!(
        "chat",
        otel.name = format!("chat {}", endpoint.model),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = endpoint.api.provider(),
        gen_ai.conversation.id = conversation,
        "gen_ai.output.type" = if chat.schema.is_some() {
            "json"
        } else {
            "text"
        },
        gen_ai.request.model = endpoint.model,
        gen_ai.request.stream = true,
        gen_ai.request.seed = chat.seed.map(i64::from),
        gen_ai.request.max_tokens = chat.max_output as i64,
        gen_ai.request.temperature = chat.temperature,
        server.address = url.as_ref().and_then(|url| url.host_str()),
        server.port = url
            .as_ref()
            .and_then(|url| url.port_or_known_default())
            .map(i64::from),
        smallcode.prompt = chat.prompt,
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
    )
}

pub fn replied(span: &Span, reply: &Reply) {
    let Usage {
        input,
        output,
        cached,
    } = reply.usage;
    span.record("gen_ai.response.id", reply.id.as_deref())
        .record("gen_ai.response.model", reply.model.as_deref());
    let reasons = vec![reply.finish.clone().unwrap_or_default().into()];
    span.set_attribute(
        "gen_ai.response.finish_reasons",
        opentelemetry::Value::Array(opentelemetry::Array::String(reasons)),
    );
    span.set_attribute("gen_ai.usage.input_tokens", input as i64);
    span.set_attribute("gen_ai.usage.output_tokens", output as i64);
    span.set_attribute("gen_ai.usage.cache_read.input_tokens", cached as i64);
}

/// Prompts and code, for users who ask for them.
pub fn content(span: &Span, chat: &Chat, reply: &Reply) {
    use serde_json::json;
    use smallcode_protocol::attempt::Message;
    let text = |text: &str| json!({"type": "text", "content": text});
    let input = chat.messages.iter().map(|message| match message {
        Message::User { text: said } => json!({"role": "user", "parts": [text(said)]}),
        Message::Assistant { text: said, calls, .. } => {
            let calls = calls
                .iter()
                .map(|c| json!({"type": "tool_call", "id": c.id, "name": c.name, "arguments": c.arguments}));
            json!({"role": "assistant", "parts": std::iter::once(text(said)).chain(calls).collect::<Vec<_>>()})
        }
        Message::Tool { id, text, .. } => {
            json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": text}]})
        }
    });
    let calls = reply
        .calls
        .iter()
        .map(|call| json!({"type": "tool_call", "name": call.name, "arguments": call.arguments}));
    let parts: Vec<_> = std::iter::once(text(&reply.text)).chain(calls).collect();
    for (key, mut value) in [
        ("gen_ai.system_instructions", json!([text(&chat.system)])),
        ("gen_ai.input.messages", input.collect()),
        (
            "gen_ai.output.messages",
            json!([{"role": "assistant", "parts": parts, "finish_reason": reply.finish}]),
        ),
    ] {
        smallcode_protocol::redact::redact_within(&mut value);
        span.set_attribute(key, value.to_string());
    }
}
