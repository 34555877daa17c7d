//! Mutation fuzzing of the reply and Marrow parsers. It runs for `FUZZ_SECONDS`, and for a fixed few rounds without.

use smallcode_llm::{Reply, parse};
use smallcode_marrow::compile;
use std::time::{Duration, Instant};

const MAX_BYTES: usize = 1 << 16;
const REPLIES: &[&str] = &[
    r#"Sure. <tool_call>{"name": "patch", "arguments": {"path": "a", "old_str": "\u00e9\ud83d", "new_str": 'b',}}</tool_call>"#,
    "<think>hm</think>```json\n[{\"name\": \"bash\", \"parameters\": \"{\\\"command\\\": \\\"ls\\\"}\"}]\n```",
    "<tool_call><function=write_file><parameter=path>\na\n</parameter><parameter=content>é</parameter></function></tool_call>",
    "<|tool_call_start|>[read_file(path='a', start_line=1), finish(summary=\"\"\"x\"\"\")]<|tool_call_end|>",
    "[TOOL_CALLS]bash[ARGS]{\"command\": \"ls\"}<|python_tag|>{\"type\": \"function\", \"name\": \"read_repo\"}",
    "<|channel|>commentary to=functions.search <|constrain|>json<|message|>{\"query\": \"x\"}<|call|>",
    "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call><invoke name=\"bash\"><parameter name=\"command\">x",
    "<｜tool▁call▁begin｜>function<｜tool▁sep｜>bash\n```json\n{}\n```<｜tool▁call▁end｜>",
    "**a.py**\n````python\n# a.py\n```\n````\n~~~\nb\n",
];
const PROGRAMS: &[&str] = &[
    include_str!("../src/builtin.marrow"),
    "system S { model M { endpoint: \"${A:-h:1}\", slots: 2, tools: schema } /* é */ router r { by: input.x tier a { max: 0.5 -> M } fallback: M } }",
    "policy p { rate_limit: 9 per 1m, cost_budgets: [{ scope: per_feature: \"agent\", window: 1h, cap_tokens: 5, on_exceeded: { action: throttle } }] }",
];

fn mutate(text: &mut String, seeds: &[&str], chance: &mut fastrand::Rng) {
    let mut stretch = |text: &str, longest: usize| {
        let start = text.floor_char_boundary(chance.usize(..=text.len()));
        start..text.floor_char_boundary(start + chance.usize(..longest))
    };
    let donor = seeds[stretch(seeds[0], 2).start % seeds.len()];
    let (cut, graft) = (stretch(text, 12), &donor[stretch(donor, 40)]);
    match chance.u8(..20) {
        0 => text.truncate(cut.start),
        1 => text.insert_str(cut.start, &graft.repeat(chance.usize(..1500))),
        2..8 => text.replace_range(cut, &chance.char(..'\u{100}').to_string()),
        _ => text.replace_range(cut, graft),
    }
    text.truncate(text.floor_char_boundary(MAX_BYTES));
}

fn fuzz(seeds: &[&str], parse: impl Fn(&str)) {
    let limit = std::env::var("FUZZ_SECONDS")
        .ok()
        .map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
    let (started, mut chance, mut rounds, mut slowest) = (
        Instant::now(),
        fastrand::Rng::with_seed(7),
        0,
        Duration::ZERO,
    );
    while limit.map_or(rounds < 200, |limit| started.elapsed() < limit) {
        let mut text = seeds[chance.usize(..seeds.len())].to_owned();
        (0..chance.usize(1..8)).for_each(|_| mutate(&mut text, seeds, &mut chance));
        let before = Instant::now();
        assert!(
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&text))).is_ok(),
            "{text:?}"
        );
        (rounds, slowest) = (rounds + 1, slowest.max(before.elapsed()));
    }
    println!("{rounds} inputs of up to {MAX_BYTES} bytes; the slowest took {slowest:?}");
}

#[test]
fn no_reply_makes_a_parser_panic() {
    fuzz(REPLIES, |text| {
        let mut said = Reply::default();
        said.text = text.into();
        assert!(
            parse::read_calls(&said)
                .calls
                .iter()
                .all(|call| !call.name.is_empty())
        );
        assert!(
            parse::read_blocks(&said, &["a.py".into()], true)
                .calls
                .len()
                <= 1
        );
        parse::read_blocks(&said, &[], false);
    });
}

#[test]
fn no_program_makes_the_compiler_panic() {
    fuzz(PROGRAMS, |text| {
        assert!(
            compile("f", text, &|_| None)
                .err()
                .is_none_or(|errors| errors.starts_with("f:"))
        )
    });
}
