//! Chat Completions, as OpenAI, DeepSeek, llama-server, vLLM and LM Studio speak it.

use crate::profile::Software;
use crate::tools;
use crate::{
    Api, Chat, Endpoint, RawCall, Reply, chat::alternating, json::count_at, json::list_at,
    json::text_at,
};
use serde_json::{Value, json};
use smallcode_protocol::attempt::{Call, Message};

/// More calls than this in one reply are a model that is stuck.
const MAX_CALLS: usize = 256;

/// Where a message carries the thought that led to it.
fn reasoning_fields(api: Api, software: Software) -> &'static [&'static str] {
    match (api, software) {
        (Api::Ollama, _) => &["thinking"],
        (Api::OpenAi | Api::Anthropic, _) => &[],
        // They have renamed it, and older versions are still about.
        (_, Software::Vllm | Software::LmStudio) => &["reasoning_content", "reasoning"],
        _ => &["reasoning_content"],
    }
}

pub(crate) fn messages(chat: &Chat, api: Api) -> Vec<Value> {
    let call = |call: &Call| {
        let arguments = json!(call.arguments);
        let arguments = if api == Api::Ollama {
            arguments
        } else {
            arguments.to_string().into()
        };
        json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
    };
    let system =
        (!chat.system.is_empty()).then(|| json!({"role": "system", "content": chat.system}));
    let rest = alternating(&chat.messages)
        .into_iter()
        .map(|message| match message {
            Message::User { text } => json!({"role": "user", "content": text}),
            Message::Tool { id, name, text } if api == Api::Ollama => {
                json!({"role": "tool", "tool_call_id": id, "tool_name": name, "content": text})
            }
            Message::Tool { id, text, .. } => {
                json!({"role": "tool", "tool_call_id": id, "content": text})
            }
            Message::Assistant {
                text,
                calls,
                thinking,
            } => {
                let mut message = json!({"role": "assistant", "content": text});
                if !calls.is_empty() {
                    message["tool_calls"] = calls.iter().map(call).collect();
                }
                let reasoning = thinking.first().and_then(Value::as_str).unwrap_or_default();
                // DeepSeek refuses a history without it, even one that another model wrote.
                if !reasoning.is_empty() || api == Api::DeepSeek {
                    for field in reasoning_fields(api, chat.profile.software) {
                        message[*field] = reasoning.into();
                    }
                }
                message
            }
        });
    let begun = chat
        .begun
        .as_ref()
        .map(|(words, _)| json!({"role": "assistant", "content": words}));
    system.into_iter().chain(rest).chain(begun).collect()
}

pub(crate) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
    let mut body = json!({
        "model": endpoint.model,
        "messages": messages(chat, endpoint.api),
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    body[if endpoint.api == Api::OpenAi {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }] = chat.max_output.into();
    if chat.tools {
        body["tools"] = tools::openai().clone();
    }
    // Cloud reasoning models refuse sampling settings.
    if !endpoint.api.is_cloud() {
        if let Some(temperature) = chat.temperature {
            body["temperature"] = temperature.into();
        }
        // Reading a long prompt would otherwise look like silence.
        if chat.profile.software == Software::LlamaServer {
            body["return_progress"] = true.into();
        }
        if let Some(seed) = chat.seed {
            body["seed"] = seed.into();
        }
        if let Some((_, stops)) = &chat.begun {
            body["stop"] = json!(stops);
            // vLLM needs these two. llama-server goes on from a last assistant message unasked.
            body["continue_final_message"] = true.into();
            body["add_generation_prompt"] = false.into();
        }
        if let Some(schema) = &chat.schema {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        }
    }
    body
}

pub(crate) fn absorb(event: &Value, reply: &mut Reply) {
    let named = |key: &str| event[key].as_str().map(str::to_owned);
    reply.id = reply.id.take().or_else(|| named("id"));
    reply.model = reply.model.take().or_else(|| named("model"));
    if let Some(input) = count_at(event, "/usage/prompt_tokens") {
        let cached = [
            "/usage/prompt_tokens_details/cached_tokens",
            "/usage/prompt_cache_hit_tokens",
            "/timings/cache_n",
        ];
        reply.usage.input = input;
        reply.usage.output = count_at(event, "/usage/completion_tokens").unwrap_or(0);
        reply.usage.cached = cached
            .iter()
            .find_map(|at| count_at(event, at))
            .unwrap_or(0);
    }
    let choice = &event["choices"][0];
    if let Some(reason) = choice["finish_reason"]
        .as_str()
        .filter(|reason| !reason.is_empty())
    {
        reply.finish = Some(reason.to_owned());
    }
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    reply.text.push_str(text_at(delta, "/content"));
    reply.reasoning.push_str(
        delta["reasoning_content"]
            .as_str()
            .unwrap_or(text_at(delta, "/reasoning")),
    );
    list_at(delta, "/tool_calls")
        .iter()
        .for_each(|fragment| absorb_call(fragment, &mut reply.calls));
}

pub(crate) fn absorb_call(fragment: &Value, calls: &mut Vec<RawCall>) {
    let name = text_at(fragment, "/function/name");
    let known = count_at(fragment, "/index")
        .map(|index| index as usize)
        .filter(|index| *index < calls.len());
    // Some servers number every call 0, and some repeat the name with every fragment.
    let continues = known.filter(|at| {
        name.is_empty() || serde_json::from_str::<Value>(&calls[*at].arguments).is_err()
    });
    let at = match continues.or(calls.len().checked_sub(1).filter(|_| name.is_empty())) {
        Some(at) => at,
        None if calls.len() >= MAX_CALLS => return,
        None => {
            calls.push(RawCall::default());
            calls.len() - 1
        }
    };
    if calls[at].name != name {
        calls[at].name.push_str(name);
    }
    match &fragment["function"]["arguments"] {
        Value::String(piece) => calls[at].arguments.push_str(piece),
        Value::Null => {}
        whole => calls[at].arguments = whole.to_string(),
    }
}
