//! The client against what llama-server and Ollama really sent.

use super::decoder::{Decoder, Line};
use super::discovery::{llama_server::add_props, lm_studio::Listings, ollama, survey::listed};
use super::exchange::body;
use super::*;
use serde_json::{Value, json};
use smallcode_protocol::attempt::Message;

fn recording(name: &str) -> Value {
    let path = format!("{}/tests/wire/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn replay(name: &str) -> Result<Reply, CallError> {
    let recorded = recording(name);
    let body = recorded["body"]
        .as_str()
        .map_or_else(|| recorded["body"].to_string(), str::to_owned);
    if recorded["status"] != 200 {
        return Err(CallError::from_status(
            recorded["status"].as_u64().unwrap() as u16,
            None,
            &body,
            true,
        ));
    }
    let mut decoder = Decoder::new(if name.contains("/api_") {
        Api::Ollama
    } else {
        Api::Compatible
    });
    body.lines()
        .try_for_each(|line| decoder.line(line).map(drop))?;
    decoder.finish()
}

#[test]
fn recorded_replies_have_text_and_usage() {
    for name in [
        "llama-server/chat_stream",
        "llama-server/chat",
        "ollama/chat_stream",
        "ollama/api_chat_stream",
    ] {
        let reply = replay(name).unwrap();
        assert!(
            reply.text.starts_with("Hello") && reply.usage.input > 0 && reply.usage.output > 0,
            "{name}: {reply:?}"
        );
    }
    assert!(
        replay("llama-server/chat_repeat_cached")
            .unwrap()
            .usage
            .cached
            > 0
    );
}

#[test]
fn recorded_calls_are_joined_and_cut_ones_do_not_run() {
    for name in ["llama-server/tool_call_stream", "ollama/tool_call_stream"] {
        let calls = crate::parse::read_calls(&replay(name).unwrap()).calls;
        assert!(
            calls.len() == 1 && calls[0].name == "bash" && !calls[0].text("command").is_empty(),
            "{name}: {calls:?}"
        );
    }
    for name in ["llama-server/tool_call_cut_off", "ollama/tool_call_cut_off"] {
        assert_eq!(
            crate::parse::read_calls(&replay(name).unwrap()).calls,
            [],
            "{name}"
        );
    }
}

#[test]
fn recorded_failures_are_told_apart() {
    for (name, kind) in [
        ("llama-server/killed_mid_stream", "broken"),
        ("llama-server/overflow_stream", "overflow"),
        ("llama-server/shared_context_overflow_1", "busy"),
        ("llama-server/loading_chat", "busy"),
        ("llama-server/schema_invalid", "rejected"),
        ("ollama/runner_killed_mid_stream", "broken"),
        ("ollama/api_runner_killed_mid_stream", "broken"),
        ("ollama/api_overflow_truncate_false_stream", "overflow"),
        ("ollama/api_unknown_model", "refused"),
        ("ollama/tools_unsupported", "no_tools"),
    ] {
        assert_eq!(replay(name).unwrap_err().kind(), kind, "{name}");
    }
}

#[test]
fn recorded_servers_describe_themselves() {
    let mut survey = listed(&recording("llama-server/models")["body"]);
    add_props(
        &mut survey,
        &recording("llama-server/props_tool_template")["body"],
    );
    let offer = survey.find("any name").unwrap();
    assert_eq!(
        (survey.slots, offer.window, offer.tools),
        (Some(1), Some(1024), Some(true))
    );

    let [tags, shown, loaded] =
        ["tags", "show", "ps"].map(|name| recording(&format!("ollama/{name}"))["body"].clone());
    let offer = ollama::offer(&tags["models"][0], &shown, &loaded);
    assert_eq!(
        (offer.window, offer.tools, offer.local_chat),
        (Some(8192), Some(false), true)
    );
}

#[test]
fn the_best_offer_is_a_local_coding_model() {
    let names = [
        "nomic-embed-code",
        "qwen3-coder:480b-cloud",
        "llama3",
        "qwen3-coder:30b",
    ];
    let mut survey = listed(&json!({"data": names.map(|id| json!({"id": id}))}));
    let older = json!({"data": [{"id": "qwen3-coder:30b", "state": "loaded", "loaded_context_length": 9000}]});
    let newer = json!({"models": [{"key": "qwen3-coder:30b", "loaded_instances": [{"config": {"parallel": 4}}]}]});
    Listings { older, newer }.add_to(&mut survey);
    assert_eq!(survey.slots, Some(4));
    let best = survey.best().unwrap();
    assert_eq!(
        (survey.kind, best.name.as_str(), best.window),
        ("LM Studio", "qwen3-coder:30b", Some(9000))
    );
    assert_eq!(survey.find("typo"), None);
}

#[test]
fn each_provider_gets_its_own_form() {
    let secret = format!("ghp_{}", "aB3d".repeat(9));
    let thought = Message::Assistant {
        text: "hi".into(),
        calls: Vec::new(),
        thinking: vec!["So.".into()],
    };
    let messages = vec![
        Message::user(&secret),
        thought,
        Message::user("And?"),
        Message::assistant("hi", vec![]),
    ];
    let chat = Chat {
        messages,
        max_output: 9,
        ..Chat::default()
    };

    let body = |api| {
        let (base, model) = (String::new(), "m".into());
        body(
            &Endpoint {
                api,
                base,
                key: None,
                model,
                window: 4096,
                max_output: None,
                temperature: None,
                format: CallFormat::Native,
            },
            &chat,
        )
    };
    assert_eq!(
        (
            &body(Api::Ollama)["truncate"],
            &body(Api::Ollama)["options"]["num_ctx"]
        ),
        (&json!(false), &json!(4096))
    );
    assert_eq!(
        (
            &body(Api::OpenAi)["max_completion_tokens"],
            body(Api::OpenAi).get("temperature")
        ),
        (&json!(9), None)
    );
    assert_eq!(body(Api::DeepSeek)["messages"][3]["reasoning_content"], "");
    assert_eq!(
        body(Api::Compatible)["messages"][1]["reasoning_content"],
        "So."
    );
    assert_eq!(body(Api::Ollama)["messages"][1]["thinking"], "So.");
    assert!(!body(Api::OpenAi).to_string().contains("So."));
    assert_eq!(body(Api::Compatible).get("temperature"), None);
    assert_eq!(body(Api::Anthropic)["cache_control"]["type"], "ephemeral");
    for api in [Api::Compatible, Api::Anthropic, Api::OpenAi, Api::DeepSeek] {
        assert_eq!(body(api).to_string().contains(&secret), !api.is_cloud());
    }
}

#[test]
fn size_outweighs_a_name_and_an_alias_is_sent_as_typed() {
    let best = |names: [&str; 2]| {
        listed(&json!({"data": names.map(|id| json!({"id": id}))}))
            .best()
            .unwrap()
            .name
    };
    assert_eq!(best(["qwen2.5-coder:1.5b", "qwen3.6:27b"]), "qwen3.6:27b");
    assert_eq!(
        best(["llama3.1:8b", "qwen2.5-coder:7b"]),
        "qwen2.5-coder:7b"
    );
    let survey =
        listed(&json!({"data": [{"id": "coder", "aliases": ["fast"], "meta": {"n_ctx": 512}}]}));
    let fast = survey.find("fast").unwrap();
    assert_eq!((fast.name.as_str(), fast.window), ("fast", Some(512)));
}

#[test]
fn a_models_mistake_an_outage_and_a_wrong_name_are_told_apart() {
    for (status, message, is_confirmed, kind) in [
        (
            500,
            "error parsing tool call: raw='failed to load'",
            true,
            "invalid",
        ),
        (
            500,
            "XML syntax error on line 3: unexpected EOF",
            true,
            "invalid",
        ),
        (
            500,
            "llama-server process has terminated: out of memory",
            true,
            "unreachable",
        ),
        (
            400,
            "Failed to load model. Lower its context length.",
            true,
            "unreachable",
        ),
        (404, "404 page not found", true, "broken"),
        (404, "404 page not found", false, "refused"),
        (404, "model 'x' not found", true, "refused"),
    ] {
        let body = json!({"error": message}).to_string();
        assert_eq!(
            CallError::from_status(status, None, &body, is_confirmed).kind(),
            kind,
            "{message}"
        );
    }
}

#[test]
fn only_a_line_that_adds_something_is_progress() {
    let line = |text: &str| Decoder::new(Api::Compatible).line(text).unwrap();
    for text in [
        ": ping",
        "",
        "event: ping",
        r#"data: {"choices": [{"delta": {}}]}"#,
    ] {
        assert_eq!(line(text), Line::KeepAlive, "{text}");
    }
    assert_eq!(
        line(r#"data: {"choices": [{"delta": {"reasoning_content": "So"}}]}"#),
        Line::Progress
    );
    assert_eq!(
        line(r#"data: {"choices": [], "prompt_progress": {"processed": 512}}"#),
        Line::Progress
    );
    assert_eq!(line("data: [DONE]"), Line::End);
}
