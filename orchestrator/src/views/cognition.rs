//! The cognition log: a JSON line for each model request, with the ids that it was sent with.

use crate::settings::Settings;
use serde_json::json;
use smallcode_protocol::event::{FORMAT, ModelCall};

pub(crate) fn is_wanted(settings: &Settings) -> anyhow::Result<bool> {
    let parse = |text: &str| {
        text.eq_ignore_ascii_case("stderr")
            .then_some(true)
            .or(smallcode_protocol::typed::parse_flag(text))
    };
    Ok(settings
        .read("SMALLCODE_COGNITION_LOG", "stderr", parse)?
        .unwrap_or(false))
}

pub(crate) fn line(call: &ModelCall) -> String {
    let mut ids = call.traceparent.split('-').skip(1);
    crate::output::json_line(&json!({
        "format": FORMAT, "trace_id": ids.next(), "span_id": ids.next(), "prompt": call.prompt, "task": call.task,
        "attempt": call.attempt, "model": call.model, "server": call.server, "seconds": call.seconds,
        "input_tokens": call.usage.input, "output_tokens": call.usage.output, "cached_tokens": call.usage.cached, "error": call.error,
    }))
}
