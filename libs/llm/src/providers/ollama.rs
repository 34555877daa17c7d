//! Ollama's native chat API.

use crate::tools;
use crate::{
    Api, Chat, Endpoint, Reply, json::count_at, json::list_at, json::text_at, providers::openai,
};
use serde_json::{Value, json};

pub(crate) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
    let mut body = json!({
        "model": endpoint.model,
        "messages": openai::messages(chat, Api::Ollama),
        "stream": true,
        // Without these two, what does not fit is dropped in silence.
        "truncate": false,
        "shift": false,
        "options": {"num_ctx": endpoint.window, "num_predict": chat.max_output},
    });
    if let Some(temperature) = chat.temperature {
        body["options"]["temperature"] = temperature.into();
    }
    if let Some(seed) = chat.seed {
        body["options"]["seed"] = seed.into();
    }
    if let Some((_, stops)) = &chat.begun {
        body["options"]["stop"] = json!(stops);
    }
    if chat.tools {
        body["tools"] = tools::openai().clone();
    }
    if let Some(schema) = &chat.schema {
        body["format"] = schema.clone();
    }
    body
}

pub(crate) fn absorb(event: &Value, reply: &mut Reply) {
    reply.text.push_str(text_at(event, "/message/content"));
    reply
        .reasoning
        .push_str(text_at(event, "/message/thinking"));
    list_at(event, "/message/tool_calls")
        .iter()
        .for_each(|call| openai::absorb_call(call, &mut reply.calls));
    if event["done"] == true {
        reply.finish = event["done_reason"].as_str().map(str::to_owned);
        reply.model = event["model"].as_str().map(str::to_owned);
        reply.usage.input = count_at(event, "/prompt_eval_count").unwrap_or(0);
        reply.usage.output = count_at(event, "/eval_count").unwrap_or(0);
    }
}
