//! Routing, failing servers, budgets and escalation.

use crate::project::{Project, task};
use crate::server::{Reply, Request, Server, bash, write};
use serde_json::Value;

fn declared(label: &str, server: &Server) -> String {
    format!(
        "model {label} {{ provider: openai_compat, endpoint: \"{}\" }}\n",
        server.address
    )
}

#[test]
fn a_conversation_goes_on_whole_on_another_server() {
    for fault in [
        Reply::Cut,
        Reply::Silence,
        Reply::Status(500),
        Reply::Status(429),
        Reply::Status(400),
    ] {
        let patience = if matches!(fault, Reply::Silence) {
            "6"
        } else {
            "300"
        };
        let project =
            Project::new(&task("a", "attempts: 1")).with("SMALLCODE_MODEL_TIMEOUT", patience);
        let first = std::sync::Arc::new(std::sync::OnceLock::new());
        let [one, two] = ["one", "two"].map(|name| {
            let (first, fault) = (first.clone(), fault.clone());
            Server::named(name, move |request| {
                if *first.get_or_init(|| name) == name && request.turn > 0 {
                    fault.clone()
                } else {
                    request.comply()
                }
            })
        });
        project.up(&one, &[&two.flag]).exits(0).says("moved from");
        assert_eq!(
            (
                project.events("failover").len(),
                project.events("attempt_started").len()
            ),
            (1, 1)
        );
        let [here, there] = [one, two].map(|server| {
            server
                .requests()
                .into_iter()
                .find(|request| request.turn == 1)
        });
        assert_eq!(here.unwrap().text(), there.unwrap().text());
    }
}

#[test]
fn a_wrong_name_or_key_is_bad_input_and_blocks_nothing() {
    let (project, server) = (
        Project::new(&task("a", "")),
        Server::new(|_| Reply::Status(401)),
    );
    project
        .run(&["up", &format!("--model=codr@{}", server.address)])
        .exits(2)
        .says("did you mean `coder`");
    assert!(!project.root.join(".small").exists());
    project.up(&server, &[]).exits(2).says("SMALLCODE_API_KEY");
    assert_eq!(project.status("a")["status"], "pending");
}

#[test]
fn a_server_that_stays_busy_gives_exit_4_after_other_work_is_done() {
    let project = Project::new(&[task("a", ""), task("b", "run: touch b")].concat())
        .with("SMALLCODE_MODEL_WAIT", "1");
    project
        .up(&Server::new(|_| Reply::Status(503)), &[])
        .exits(4)
        .says("no model came back");
    assert_eq!(project.landed(), ["b"]);
}

#[test]
fn the_classifier_picks_a_tier_and_a_retry_climbs() {
    let script = |able: bool| {
        move |request: &Request| match request.prompt.as_str() {
            "classify_task_type" => Reply::Text("editing".into()),
            _ if able => request.comply(),
            _ => request.follow(&[bash("true")]),
        }
    };
    let (weak, strong) = (
        Server::named("weak", script(false)),
        Server::named("strong", script(true)),
    );
    let project = Project::new(&task("a", ""));
    let router = "router tiers {\n tier easy { max: 0.4 -> Weak }\n tier hard { -> Strong }\n}";
    project.write(
        "smallcode.marrow",
        [
            declared("Weak", &weak),
            declared("Strong", &strong),
            router.into(),
        ]
        .concat(),
    );
    project.run(&["up"]).exits(0);
    assert_eq!(
        [
            weak.asked("agent")[0].attempt,
            strong.asked("agent")[0].attempt
        ],
        [1, 2]
    );
    assert_eq!(
        weak.asked("classify_task_type").len() + strong.asked("classify_task_type").len(),
        1
    );
}

#[test]
fn a_model_steps_down_through_every_way_of_asking() {
    let project = Project::new(&task("a", "files: a"));
    let asks_for_a_call = |request: &Request| {
        request
            .body
            .get("tools")
            .or(request.body.get("response_format"))
            .is_some()
    };
    let server = Server::new(move |request| {
        Reply::Text(
            if asks_for_a_call(request) {
                "Sure!"
            } else {
                "```\nplain\n```"
            }
            .into(),
        )
    });
    project
        .up(&server, &[])
        .exits(0)
        .says("`schema`")
        .says("`blocks`");
    assert_eq!(project.on_branch("a"), "plain\n");
}

#[test]
fn the_cloud_is_asked_only_with_consent_within_the_cap_and_without_secrets() {
    let secret = format!("ghp_{}", "x7".repeat(18));
    let cloud = Server::new(|request| {
        if request.last_message().contains("take over") {
            write(&request.task, "")
        } else {
            request.follow(&[])
        }
    });
    let local = Server::new(|request| request.follow(&[bash("cat leak; env")]));
    let project = Project::new(&[task("a", "attempts: 1"), task("b", "attempts: 1")].concat())
        .with("SMALLCODE_ESCALATION_MAX", "1");
    let project = project
        .with("OPENAI_API_KEY", "a-cloud-key")
        .with("OPENAI_BASE_URL", &format!("http://{}/v1", cloud.address));
    project.commit(&[("leak", &secret)]);
    project.up(&local, &[]).exits(1).prints("--escalate");
    assert!(cloud.requests().is_empty());
    project
        .up(&local, &["--escalate"])
        .exits(1)
        .prints("the cap of 1");
    assert_eq!(project.landed().len(), 1);
    assert!(
        cloud.requests()[0].text().contains("[redacted]")
            && !cloud.requests()[0].text().contains(&secret)
    );
    assert!(local.requests().iter().all(|request| {
        !format!("{:?}{}", request.headers, request.text()).contains("a-cloud-key")
    }));
}

#[test]
fn a_spent_budget_blocks_its_task() {
    let project = Project::new(&task("a", ""));
    project.write(
        "smallcode.marrow",
        "policy thrift { cost_budgets: [{ scope: per_task, cap_calls: 2 }] }",
    );
    let server = Server::new(|request| bash(&format!("echo {}", request.turn)));
    project.up(&server, &[]).exits(1).prints("thrift");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_server_on_a_local_port_is_found_and_dot_env_is_read() {
    let server = Server::new(Request::comply);
    let project = Project::new(&task("a", "")).with(
        "SMALLCODE_LOCAL_PORTS",
        server.address.rsplit(':').next().unwrap(),
    );
    let utf16 = "\u{feff}smallcode_cognition_log = stderr\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    project.write(".env", utf16.collect::<Vec<_>>());
    let logged: Vec<Value> = project
        .run(&["up"])
        .exits(0)
        .stderr
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    assert_eq!(logged.len(), server.requests().len());
    for (line, request) in logged.iter().zip(server.requests()) {
        assert!(request.headers["traceparent"].contains(&format!(
            "{}-{}",
            line["trace_id"].as_str().unwrap(),
            line["span_id"].as_str().unwrap()
        )));
    }
}

#[test]
fn with_no_model_to_be_had_the_user_is_told_what_to_do() {
    Project::new(&task("a", ""))
        .run(&["up"])
        .exits(2)
        .says("--model NAME@URL");
}

#[test]
fn a_prompt_runs_from_the_command_line_and_is_repaired() {
    let server =
        Server::new(|request| Reply::Text(if request.turn == 0 { "many" } else { "7" }.into()));
    let project = Project::new("");
    project.write("smallcode.marrow", "prompt count(text: string) {\n returns: int\n on_invalid: retry_with_repair_prompt\n retry: { max_attempts: 2 }\n}");
    project
        .run(&["marrow", "show"])
        .exits(0)
        .prints("prompt count")
        .prints("prompt agent");
    project
        .run(&["marrow", "run", "count", "--arg", "txt=x", &server.flag])
        .exits(2)
        .says("did you mean `text`");
    assert_eq!(
        project
            .run(&["marrow", "run", "count", "--arg", "text=x", &server.flag])
            .exits(0)
            .stdout,
        "7\n"
    );
}
