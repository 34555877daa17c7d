//! The ladder, memory and skills.

use crate::project::{Project, task};
use crate::server::{Reply, Request, Server, bash, write};
use serde_json::json;

#[test]
fn the_ladder_is_climbed_from_the_bottom_and_sees_the_workers_own_edits() {
    let project = Project::new("- {id: a, title: Round the shipping fee up, skill: house-style}");
    project.commit(&[
        (
            "shop/fees.py",
            "def shipping_fee(kilos):\n    return kilos * 1.75\n",
        ),
        ("shop/other.py", "def unrelated():\n    pass\n"),
        (
            ".smallcode/skills/house-style/SKILL.md",
            "---\nname: house-style\n---\nName every constant.\n",
        ),
    ]);
    let map = Reply::Call("read_repo", json!({}));
    let steps = [
        map.clone(),
        bash("printf 'def checkout():\\n    shipping_fee(2)\\n' > shop/cart.py"),
        Reply::Call("graph_search", json!({"symbol": "shipping_fee"})),
        Reply::Call("read_file", json!({"path": "shop/fees.py"})),
        map,
    ];
    let server = Server::new(move |request| request.follow(&steps));
    project.up(&server, &[]).exits(0);
    let told: Vec<_> = server
        .asked("agent")
        .iter()
        .map(Request::last_message)
        .collect();
    assert!(
        told[0].contains("1.75")
            && told[0].contains("Name every constant")
            && !told[0].contains("unrelated"),
        "{}",
        told[0]
    );
    assert!(told[1].contains("last resort"));
    assert!(
        told[3].contains("shop/cart.py:2 in checkout"),
        "{}",
        told[3]
    );
    assert!(told[5].contains("shop/other.py: unrelated"));
}

#[test]
fn what_went_wrong_reaches_a_later_run() {
    let project = Project::new(
        "- {id: a, title: Export the ledger rows, verify: 'test -f a || { echo rows need a header; false; }'}",
    );
    let server = Server::new(|request| {
        if request.attempt == 1 && request.task == "a" {
            request.follow(&[write("x", "")])
        } else {
            request.comply()
        }
    });
    project.up(&server, &[]).exits(0);
    project.commit(&[("tasks.yml", "- {id: b, title: Export ledger totals}")]);
    project.up(&server, &[]).exits(0);
    assert!(
        server
            .requests()
            .last()
            .unwrap()
            .text()
            .contains("rows need a header")
    );
}

pub(crate) fn brainstormer() -> Server {
    let approaches = ["files", "sqlite", "<b>cloud</b>"]
        .map(|name| json!({"name": name, "tradeoff": "It costs."}));
    let ideas =
        json!({"problem": "Where to store it", "approaches": approaches, "recommendation": "files"}).to_string();
    Server::new(move |request| {
        if request.prompt == "brainstorm" {
            Reply::Text(ideas.clone())
        } else {
            request.comply()
        }
    })
}

#[test]
fn brainstorming_stops_for_a_choice_and_a_rejection_generates_nothing() {
    let (project, server) = (
        Project::new(&task("a", "skill: brainstorming")),
        brainstormer(),
    );
    project.up(&server, &[]).exits(3).prints("2. sqlite");
    project.run(&["answer", "a", "4"]).exits(2).says("1 to 3");
    project.run(&["answer", "a", "none"]).exits(0);
    project.up(&server, &[]).exits(3).prints("What is missing");
    assert_eq!(server.requests().len(), 1);
    project.run(&["answer", "a", "No servers"]).exits(0);
    project.up(&server, &[]).exits(3);
    assert!(server.requests()[1].text().contains("No servers"));
    project.run(&["answer", "a", "2"]).exits(0);
    project.up(&server, &[]).exits(0);
    assert!(
        server.asked("agent")[0]
            .text()
            .contains("chose this approach: sqlite")
    );
}

#[test]
fn a_fix_lands_only_with_a_test_that_fails_without_it() {
    for (test, code) in [("grep -q three notes.txt", 0), ("grep -q one notes.txt", 1)] {
        let project = Project::new(
            "- {id: a, title: T, skill: debugging, attempts: 1, verify: 'for t in tests/*; do sh $t; done'}",
        );
        project.commit(&[("tests/old.sh", "true")]);
        let server = Server::new(move |request| {
            request.follow(&[write("tests/new.sh", test), bash("echo three >> notes.txt")])
        });
        let ran = project.up(&server, &[]).exits(code);
        assert_eq!(ran.stdout.contains("could not be reproduced"), code == 1);
    }
}

#[test]
fn an_unknown_skill_is_refused_before_the_run() {
    Project::new(&task("a", "skill: debuging"))
        .up(&brainstormer(), &[])
        .exits(2)
        .says("did you mean `debugging`");
}
