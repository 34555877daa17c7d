use super::*;
use crate::RawCall;
use crate::Reply;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::Value;
use serde_json::json;

fn said(text: &str) -> Reading {
    read_calls(&Reply {
        text: text.into(),
        finish: Some("stop".into()),
        ..Reply::default()
    })
}

#[test]
fn every_recorded_dialect_gives_its_calls() {
    for line in include_str!("../../tests/tool-calls.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let call = |call: &Value| {
            let arguments = &call["function"]["arguments"];
            RawCall {
                name: text(&call["function"]["name"]),
                arguments: arguments
                    .as_str()
                    .map_or_else(|| arguments.to_string(), Into::into),
            }
        };
        let reply = Reply {
            text: text(&case["message"]["content"]),
            reasoning: text(&case["message"]["reasoning_content"]),
            calls: case["message"]["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .map(call)
                .collect(),
            finish: Some(text(&case["finish_reason"])),
            ..Reply::default()
        };
        let read: Value = read_calls(&reply)
            .calls
            .iter()
            .map(|call| json!({"name": call.name, "arguments": call.arguments}))
            .collect();
        assert_eq!(read, case["expect"], "{}", case["name"]);
    }
}

#[test]
fn a_bad_call_shows_the_right_form_and_holds_back_finish() {
    let reading = said(
        r#"<tool_call>{"name": "patch", "arguments": {"path": "a"}}</tool_call><tool_call>{"name": "finish"}</tool_call>"#,
    );
    assert_eq!(reading.calls, []);
    assert!(reading.problems[0].contains(r#"`old_str` is missing. The form is {"name":"patch""#));
}

#[test]
fn an_unclosed_draft_does_not_hide_the_end_of_thought() {
    let call = r#"<tool_call>{"name": "bash", "arguments": {"command": "ls"}}</tool_call>"#;
    assert_eq!(
        said(&format!(
            "{call} or <function=bash><parameter=command>rm </think> No."
        ))
        .calls,
        []
    );
}

#[test]
fn only_a_call_that_is_meant_runs() {
    let json = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
    let (call, xml) = (
        format!("<tool_call>{json}</tool_call>"),
        "<function=bash><parameter=command>ls</parameter></function>",
    );
    for (text, runs) in [
        (format!("Write `<tool_call>{xml}</tool_call>` to list."), 0),
        (format!("<|channel>thought {call}<channel|>No."), 0),
        (format!("Hm ◁think▷{call}◁/think▷"), 0),
        (format!("<think>a</think>{call}</think>"), 0),
        (
            format!(
                r#"<tool_call>{{"name": "write_file" "arguments": {{"content": "{xml}"}}}}</tool_call>"#
            ),
            0,
        ),
        ("[bash(command='ls')] would list them".into(), 0),
        (format!("Next, `a.py`{call}"), 1),
        (format!("I strip `<think>`. {call} And `</think>`."), 1),
        (format!("```\n{{ \"open\n```\n{xml}"), 1),
        (format!("[ {json} ]</s>"), 1),
        (format!("<|tool_call|>[{json}]"), 1),
        (format!("<tools>{json}</tools>"), 1),
        (
            r#" to=functions.bash<|channel|>commentary<|message|>{"command": "ls"}"#.into(),
            1,
        ),
        (
            r#"<invoke name="bash"><parameter name="command">ls</parameter></invoke>"#.into(),
            1,
        ),
        ("[bash(command='ls')]".into(), 1),
    ] {
        assert_eq!(said(&text).calls.len(), runs, "{text}");
    }
}

#[test]
fn the_block_that_is_the_file_is_found_whole() {
    for (path, text, content) in [
        (
            "a.md",
            "```\n# T\n```\nls\n```\nEnd\n```",
            "# T\n```\nls\n```\nEnd\n",
        ),
        (
            "a.py",
            "Now:\n```py\nold\n```\nThe fixed code:\n```py\nnew\n```\nUse it so:\n```py\nuse\n```",
            "new\n",
        ),
        ("a.py", "```py\nlast```\nDone.", "last\n"),
        ("a.py", "~~~py\nx\n~~~", "x\n"),
    ] {
        let reading = read_blocks(
            &Reply {
                text: text.into(),
                ..Reply::default()
            },
            &[path.into()],
            true,
        );
        assert_eq!(reading.calls[0].text("content"), content);
    }
}

/// A quadratic parser needs hours for these, so no clock is needed to notice one.
#[test]
fn megabytes_of_openers_are_read_in_one_pass() {
    let openers = dialects::MARKERS.iter().map(|(marker, _)| *marker);
    for opener in openers.chain([
        "```json\n{\"a\":",
        "[",
        "{\"a\":\"",
        "<function=f><parameter=a></parameter> ",
        "</think>",
        " ",
        "`",
    ]) {
        let text = opener.repeat(500_000 / opener.len());
        assert_eq!(said(&text).calls, []);
        assert_eq!(first_json(&text), None);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

    #[test]
    fn any_argument_survives_each_dialect(command in r#"(?s)(.|[\\"'{}<>\n`]|</think>|<tool_call>){0,20}"#) {
        let (arguments, quoted) = (json!({"command": command}), json!(command));
        let whole = json!({"name": "bash", "arguments": arguments});
        for text in [
            whole.to_string(),
            format!("Now:\n```json\n{whole}\n```"),
            format!("<tool_call>\n{whole}\n</tool_call>"),
            format!("<tool_call>\n<function=bash>\n<parameter=command>\n{command}\n</parameter>\n</function>\n</tool_call>"),
            format!("<tool_call>bash<arg_key>command</arg_key><arg_value>{command}</arg_value></tool_call>"),
            format!("[TOOL_CALLS] [{whole}]"),
            format!("[TOOL_CALLS]bash[ARGS]{arguments}"),
            format!("<|python_tag|>{whole}<|eom_id|>"),
            format!("<|channel|>commentary to=functions.bash <|constrain|>json<|message|>{arguments}<|call|>"),
            format!("<｜tool▁call▁begin｜>bash<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜>"),
            format!("<｜DSML｜invoke name=\"bash\"><｜DSML｜parameter name=\"command\">{command}</｜DSML｜parameter></｜DSML｜invoke>"),
            format!("<|tool_call_begin|>functions.bash:0<|tool_call_argument_begin|>{arguments}<|tool_call_end|>"),
            format!("<|tool_call>call:bash{{command:<|\"|>{command}<|\"|>}}<tool_call|>"),
            format!("<|tool_call_start|>[bash(command={quoted})]<|tool_call_end|>"),
        ] {
            let calls = said(&text).calls;
            prop_assert_eq!(calls.iter().map(|call| call.text("command")).collect::<Vec<_>>(), [&command], "{}", text);
        }
    }

    #[test]
    fn no_prefix_of_a_call_runs_with_a_shortened_argument(cut in 0..90usize) {
        let text = r#"<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "long"}}</tool_call>"#;
        prop_assert!(said(&text[..cut]).calls.iter().all(|call| call.text("content") == "long"));
    }
}
