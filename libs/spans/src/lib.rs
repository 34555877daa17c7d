//! Names from the OpenTelemetry GenAI conventions, v1.41.1. They are unstable, so every span is opened
//! here, except that of a model's request, which `llm` opens.

use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId};

use tracing::{Span, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

const NODE: &str = "smallcode.node";
pub const OPERATION: &str = "gen_ai.operation.name";
pub const PROVIDER: &str = "gen_ai.provider.name";
pub const MODEL: &str = "gen_ai.request.model";
pub const TOKEN_TYPE: &str = "gen_ai.token.type";
pub const ERROR_TYPE: &str = "error.type";
pub const TOKEN_USAGE: &str = "gen_ai.client.token.usage";
pub const OPERATION_DURATION: &str = "gen_ai.client.operation.duration";
pub const TIME_TO_FIRST_CHUNK: &str = "gen_ai.client.operation.time_to_first_chunk";

pub fn run(name: &str) -> Span {
    info_span!(parent: None, "run", otel.name = format!("invoke_workflow {name}"), gen_ai.operation.name = "invoke_workflow", gen_ai.workflow.name = name)
}

pub fn task(run: &Span, id: &str) -> Span {
    info_span!(parent: run, "task", otel.name = format!("task {id}"), gen_ai.operation.name = "task", smallcode.task = id)
}

pub fn attempt(task: &Span, id: &str, attempt: u32) -> Span {
    info_span!(
        parent: task, "attempt", otel.name = "invoke_agent worker", gen_ai.operation.name = "invoke_agent",
        gen_ai.provider.name = "smallcode", gen_ai.agent.name = "worker", gen_ai.conversation.id = format!("{id}#{attempt}"),
        smallcode.task = id, smallcode.attempt = attempt,
    )
}

pub fn tool(name: &str, id: &str) -> Span {
    info_span!(
        "tool",
        otel.name = format!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        "gen_ai.tool.type" = "function",
        gen_ai.tool.call.id = id,
    )
}

pub fn retrieval(source: &str) -> Span {
    info_span!(
        "retrieval",
        otel.name = format!("retrieval {source}"),
        otel.kind = "client",
        gen_ai.operation.name = "retrieval",
        gen_ai.data_source.id = source,
    )
}

pub fn check(parent: &Span, phase: &str) -> Span {
    info_span!(parent: parent, "check", gen_ai.operation.name = "check", smallcode.phase = phase)
}

/// A check, from when it is sent to a node until its result is back.
pub fn check_on_node(parent: &Span, phase: &str, node: &str) -> Span {
    let span = check(parent, phase);
    span.set_attribute(NODE, node.to_owned());
    span
}

/// A node's part of that, in the same trace.
pub fn node_job(node: &str, traceparent: &str) -> Span {
    let span = info_span!(parent: None, "job", otel.kind = "server", smallcode.node = node);
    if let Some(parent) = remote_span(traceparent) {
        // It fails only where no spans are exported.
        _ = span.set_parent(opentelemetry::Context::new().with_remote_span_context(parent));
    }
    span
}

fn remote_span(traceparent: &str) -> Option<SpanContext> {
    let mut parts = traceparent.split('-').skip(1);
    let trace = TraceId::from_hex(parts.next()?).ok()?;
    let span = SpanId::from_hex(parts.next()?).ok()?;
    let flags = TraceFlags::new(u8::from_str_radix(parts.next()?, 16).ok()?);
    Some(SpanContext::new(
        trace,
        span,
        flags,
        true,
        Default::default(),
    ))
}

pub fn landing(task: &Span) -> Span {
    info_span!(parent: task, "landing", gen_ai.operation.name = "landing")
}

/// Ends the span now, whoever still holds it, so that a flush finds it.
pub fn end(span: &Span) {
    span.context().span().end();
}

pub fn failed(span: &Span, kind: &str) {
    span.set_attribute(ERROR_TYPE, kind.to_owned());
    span.set_status(opentelemetry::trace::Status::error(kind.to_owned()));
}

/// Notes a restart, a failover or an escalation on a span.
pub fn happened(span: &Span, what: &'static str, detail: String) {
    span.add_event(
        what,
        vec![opentelemetry::KeyValue::new("smallcode.detail", detail)],
    );
}

/// The span's W3C `traceparent`. With no tracer installed, the ids are fresh ones.
pub fn traceparent(span: &Span) -> String {
    let context = span.context();
    match context.span().span_context() {
        ids if ids.is_valid() => format!(
            "00-{}-{}-{:02x}",
            ids.trace_id(),
            ids.span_id(),
            ids.trace_flags()
        ),
        _ => format!(
            "00-{:032x}-{:016x}-00",
            fastrand::u128(1..),
            fastrand::u64(1..)
        ),
    }
}
