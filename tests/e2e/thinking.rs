//! Models that think, and calls that a server cannot parse.

use crate::project::{Project, task};
use crate::server::{Reply, Request, Server};

fn may_think(request: &Request) -> bool {
    request.body["chat_template_kwargs"]["enable_thinking"] != false
}

#[test]
fn thought_is_bounded_and_goes_back_with_its_call() {
    let server =
        Server::new(|request| Reply::Thought("First the file.", Some(request.comply().into())));
    Project::new(&task("a", "")).up(&server, &[]).exits(0);
    let second = &server.requests()[1].body;
    assert_eq!(
        second["messages"][2]["reasoning_content"],
        "First the file."
    );
    let budget = second["reasoning_budget_tokens"].as_u64().unwrap();
    assert!((1..=second["max_tokens"].as_u64().unwrap() / 2).contains(&budget));
}

#[test]
fn a_reply_that_ends_in_its_thought_is_asked_for_again_without_any() {
    let server = Server::new(|request| {
        if may_think(request) {
            Reply::Thought("Wait", None)
        } else {
            request.comply()
        }
    });
    let project = Project::new(&task("a", "attempts: 1"));
    project.up(&server, &[]).exits(0);
    assert_eq!(
        server.requests().iter().map(may_think).collect::<Vec<_>>(),
        [true, false, true, false]
    );
    assert_eq!(project.events("attempt_ended")[0]["usage"]["output"], 40);
}

#[test]
fn being_cut_off_takes_no_tools_away() {
    let server = Server::new(|_| Reply::Thought("Wait", None));
    Project::new(&task("a", "attempts: 2"))
        .up(&server, &[])
        .exits(1);
    assert!(
        server
            .asked("agent")
            .iter()
            .all(|request| request.body.get("tools").is_some())
    );
}

#[test]
fn a_call_that_the_server_cannot_parse_goes_back_to_the_model() {
    let server = Server::new(
        |request| match request.text().contains("could not be parsed") {
            true => request.comply(),
            false => Reply::Error(
                500,
                "The model produced output that does not match the expected peg-native format",
            ),
        },
    );
    let project = Project::new(&task("a", "attempts: 1"));
    project.up(&server, &[]).exits(0);
    assert_ne!(
        server.requests()[0].body["seed"],
        server.requests()[1].body["seed"]
    );
    assert_eq!(project.events("server").len(), 1);
}
