//! Anthropic's Messages API, and the conversion of any history to what it accepts.

use crate::tools;
use crate::{Chat, Endpoint, RawCall, Reply, json::count_at, json::text_at};
use serde_json::{Value, json};
use smallcode_protocol::attempt::Message;

pub(crate) fn body(endpoint: &Endpoint, chat: &Chat) -> Value {
    // No temperature: recent models refuse it.
    let mut body = json!({"model": endpoint.model, "max_tokens": chat.max_output, "stream": true, "messages": messages(&chat.messages)});
    // Without it, every turn pays for the whole history again.
    body["cache_control"] = json!({"type": "ephemeral"});
    if !chat.system.is_empty() {
        body["system"] = chat.system.as_str().into();
    }
    if chat.tools {
        body["tools"] = tools::anthropic();
    }
    body
}

fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

/// Roles alternate from user to user, and each `tool_use` is answered first thing in the next message.
fn messages(history: &[Message]) -> Vec<Value> {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut say = |role, blocks: Vec<Value>| match turns.last_mut() {
        _ if blocks.is_empty() => {}
        Some((last, earlier)) if *last == role => earlier.extend(blocks),
        _ => turns.push((role, blocks)),
    };
    for (at, message) in history.iter().enumerate() {
        match message {
            Message::User { text } => say("user", text_block(text).into_iter().collect()),
            // Results are placed with their calls; one without a call has no place.
            Message::Tool { .. } => {}
            Message::Assistant {
                text,
                calls,
                thinking,
            } => {
                let answers = history[at + 1..]
                    .iter()
                    .take_while(|later| !matches!(later, Message::Assistant { .. }));
                let mut uses = Vec::new();
                let mut results = Vec::new();
                for (index, call) in calls.iter().enumerate() {
                    let answer = answers.clone().find_map(|answer| match answer {
                        Message::Tool { id, text, .. }
                            if *id == call.id && !text.trim().is_empty() =>
                        {
                            Some(text.as_str())
                        }
                        _ => None,
                    });
                    let id = format!("toolu_{at}_{index}");
                    uses.push(json!({"type": "tool_use", "id": id, "name": call.name, "input": call.arguments}));
                    results.push(
                        json!({"type": "tool_result", "tool_use_id": id, "content": answer.unwrap_or("(no output)")}),
                    );
                }
                let signed = thinking.iter().filter(|block| block.is_object()).cloned();
                say(
                    "assistant",
                    signed.chain(text_block(text)).chain(uses).collect(),
                );
                say("user", results);
            }
        }
    }
    if turns.first().is_none_or(|(role, _)| *role != "user") {
        turns.insert(0, ("user", text_block("Begin.").into_iter().collect()));
    }
    if turns.last().is_some_and(|(role, _)| *role != "user") {
        turns.push(("user", text_block("Go on.").into_iter().collect()));
    }
    turns
        .into_iter()
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

pub(crate) fn absorb(event: &Value, reply: &mut Reply) {
    match text_at(event, "/type") {
        "message_start" => {
            let count = |key: &str| count_at(event, &format!("/message/usage/{key}")).unwrap_or(0);
            reply.id = Some(text_at(event, "/message/id").into());
            reply.model = Some(text_at(event, "/message/model").into());
            reply.usage.cached = count("cache_read_input_tokens");
            reply.usage.input =
                count("input_tokens") + count("cache_creation_input_tokens") + reply.usage.cached;
        }
        "content_block_start" => match text_at(event, "/content_block/type") {
            "tool_use" => reply.calls.push(RawCall {
                name: text_at(event, "/content_block/name").into(),
                arguments: String::new(),
            }),
            "thinking" | "redacted_thinking" => reply.thinking.push(event["content_block"].clone()),
            _ => reply.text.push_str(text_at(event, "/content_block/text")),
        },
        "content_block_delta" => {
            reply.text.push_str(text_at(event, "/delta/text"));
            if let Some(call) = reply.calls.last_mut() {
                call.arguments
                    .push_str(text_at(event, "/delta/partial_json"));
            }
            for key in ["thinking", "signature"] {
                if let (Some(piece), Some(block)) =
                    (event["delta"][key].as_str(), reply.thinking.last_mut())
                {
                    block[key] =
                        format!("{}{piece}", block[key].as_str().unwrap_or_default()).into();
                }
            }
        }
        "message_delta" => {
            reply.finish = event["delta"]["stop_reason"].as_str().map(str::to_owned);
            reply.usage.output = count_at(event, "/usage/output_tokens").unwrap_or(0);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
    use smallcode_protocol::attempt::Call;

    fn any_message() -> impl Strategy<Value = Message> {
        let (text, id) = ("[a \n]{0,2}", "[ab.:]{0,1}");
        let call = id.prop_map(|id| Call {
            id,
            name: "bash".into(),
            arguments: Default::default(),
        });
        prop_oneof![
            text.prop_map(Message::user),
            (text, vec(call, 0..3)).prop_map(|(text, calls)| Message::assistant(text, calls)),
            (id, text).prop_map(|(id, text)| Message::Tool {
                id,
                name: "bash".into(),
                text
            }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn any_history_converts_to_a_valid_request(history in vec(any_message(), 0..10)) {
            let converted = messages(&history);
            prop_assert_eq!(converted.len() % 2, 1);
            let (mut open, mut seen) = (Vec::new(), std::collections::HashSet::new());
            for (at, message) in converted.iter().enumerate() {
                prop_assert_eq!(&message["role"], ["user", "assistant"][at % 2]);
                let blocks = message["content"].as_array().unwrap();
                prop_assert!(!blocks.is_empty());
                let answered: Vec<_> = blocks.iter().map_while(|block| block["tool_use_id"].as_str()).collect();
                prop_assert_eq!(&answered, &open);
                prop_assert!(blocks[answered.len()..].iter().all(|block| block["type"] != "tool_result"));
                prop_assert!(blocks.iter().filter_map(|b| b["text"].as_str().or(b["content"].as_str())).all(|t| !t.trim().is_empty()));
                open = blocks.iter().filter_map(|block| block["id"].as_str()).collect();
                prop_assert!(open.iter().all(|id| seen.insert(*id) && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
            }
        }
    }
}
