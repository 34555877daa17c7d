use super::*;
use serde_json::json;
use smallcode_llm::{Api, CallFormat};
use tokio::time::{Instant, sleep};

/// Takes a second over each reply.
#[derive(Default)]
struct Script {
    replies: Vec<&'static str>,
    sent: Vec<(Target, Chat)>,
}

impl Channel for Script {
    async fn send(&mut self, target: &Target, compose: Compose<'_>) -> Result<Reply, CallError> {
        let (base, model) = (String::new(), "m".into());
        let endpoint = Endpoint {
            api: Api::Compatible,
            base,
            key: None,
            model,
            window: 4096,
            max_output: None,
            temperature: None,
            format: CallFormat::Native,
        };
        self.sent.push((target.clone(), compose(&endpoint)?));
        sleep(Duration::from_secs(1)).await;
        let mut reply = Reply::default();
        reply.text = self.replies.remove(0).into();
        Ok(reply)
    }
}

fn runtime(source: &str) -> Runtime {
    Runtime::new(
        crate::compile("t", source, &|_| None).unwrap().program,
        Duration::MAX,
        false,
        drop,
    )
}

fn script(replies: &[&'static str]) -> Script {
    Script {
        replies: replies.into(),
        ..Script::default()
    }
}

#[tokio::test(start_paused = true)]
async fn the_cache_joins_calls_in_flight_and_expires() {
    let runtime = runtime("prompt p(a: string, b: string) { cache: { key: hash(a), ttl: 1m } }");
    let ask = async |b: &str, reply| {
        runtime
            .ask(
                "p",
                &[("a", json!("x")), ("b", json!(b))],
                &Target::Any,
                &mut script(&[reply]),
            )
            .await
            .unwrap()
    };
    assert_eq!(
        tokio::join!(ask("1", "first"), ask("2", "second")),
        (json!("first"), json!("first"))
    );
    sleep(Duration::from_secs(61)).await;
    assert_eq!(ask("1", "third").await, "third");
}

#[tokio::test(start_paused = true)]
async fn invalid_replies_are_repaired_after_growing_pauses() {
    let runtime = runtime(
        "prompt p() { returns: {n: [int]} constraints: [output.n.length >= 2] on_invalid: retry_with_repair_prompt
                      retry: {max_attempts: 3, backoff: exponential, interval: 10s} }",
    );
    let (mut script, start) = (
        script(&[
            "no",
            r#"{"n": [1]}"#,
            "Sure:\n```json\n{\"n\": [1, 2,]}\n```",
        ]),
        Instant::now(),
    );
    assert_eq!(
        runtime
            .ask("p", &[], &Target::Any, &mut script)
            .await
            .unwrap(),
        json!({"n": [1, 2]})
    );
    assert_eq!(start.elapsed().as_secs(), 3 + 10 + 20);
    assert!(
        format!("{:?}", script.sent[2].1.messages).contains("`n.length` must be >= 2, and is 1")
    );
}

#[tokio::test(start_paused = true)]
async fn words_are_picked_and_only_an_open_list_takes_others() {
    for (list, reply, expected) in [
        ("", "**Bug.**", Some("bug")),
        ("", "praise", None),
        (", ...", "praise", Some("praise")),
        (", ...", "no idea", None),
    ] {
        let runtime = runtime(&format!(
            r#"prompt p() {{ constraints: [output in ["bug", "wish"{list}]] }}"#
        ));
        assert_eq!(
            runtime
                .ask("p", &[], &Target::Any, &mut script(&[reply]))
                .await
                .ok(),
            expected.map(Value::from)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_router_picks_the_tier_by_its_parameter() {
    let runtime = runtime(
        "model A {} model B {} router r { by: input.size tier low { max: 0.3 -> A } tier high { -> B } } prompt p(size: float) { router: r }",
    );
    let mut script = script(&["a", "b"]);
    for size in [0.3, 0.31] {
        runtime
            .ask("p", &[("size", json!(size))], &Target::Any, &mut script)
            .await
            .unwrap();
    }
    assert_eq!(
        [&script.sent[0].0, &script.sent[1].0],
        [0, 1]
            .map(|tier| Target::Tier { router: 0, tier })
            .each_ref()
    );
}
