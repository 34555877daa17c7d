//! What programs read, and what users have stored.

use crate::project::{Project, task};
use crate::server::{Request, Server, bash};
use serde_json::{Value, json};

#[test]
fn a_ledger_of_format_1_opens_whole_and_later_additions_are_passed_over() {
    let project = Project::new(&task("a", ""));
    let later = r#"  - {"timestamp":"2027-01-01T00:00:00.000000000Z","task_id":"meta/run","evidence":{"format":1,"event":"not_invented_yet"}}"#;
    let stored = include_str!("stored/progress-1.yml").replace(
        r#""doubts":[]"#,
        r#""doubts":["not_invented_yet"],"more":1"#,
    );
    project.write(".small/progress.small.yml", format!("{stored}{later}\n"));
    project.write(".small/plan.small.yml", include_str!("stored/plan-1.yml"));
    let facts =
        |task| ["status", "attempts", "doubts"].map(|key| project.status(task)[key].clone());
    assert_eq!(
        facts("cache"),
        [json!("completed"), json!(2), json!(["unknown"])]
    );
    assert_eq!(facts("hopeless"), [json!("blocked"), json!(1), json!([])]);
    project
        .run(&["log", "cache"])
        .exits(0)
        .prints("answered: 2")
        .prints("landed as");
}

#[test]
fn a_branch_whose_name_looks_like_a_secret_can_be_accepted() {
    let project =
        Project::new("name: paymentsServiceRefactor\ntasks: [{id: a, title: A, run: touch a}]");
    project.run(&["up"]).exits(0);
    project.run(&["accept"]).exits(0);
    assert_eq!(project.read("a"), "");
}

#[test]
fn files_beyond_those_that_are_listed_are_counted() {
    let project = Project::new("[{id: a, title: A, run: 'touch {100..169}'}]");
    project
        .run(&["up"])
        .exits(0)
        .says("(100, 101, 102 and 67 more)");
}

#[test]
fn redaction_leaves_each_event_valid_json() {
    let project = Project::new(
        r#"[{id: a, title: A, run: touch a, verify: "! grep -e '-----BEGIN PRIVATE KEY----- MIIEvQIBADANBgkqhkiG' a"}]"#,
    );
    let printed = project.run(&["up", "--json"]).exits(0).stdout;
    let events: Vec<Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        events
            .iter()
            .any(|event| event["command"] == "! grep -e '[redacted]' a")
    );
}

#[test]
fn a_piped_diff_applies_to_a_file_with_a_byte_order_mark_and_a_page_break() {
    let project = Project::new(&task("a", ""));
    project.commit(&[("old", "\u{feff}one\r\n\x0c\r\n")]);
    let server = Server::new(|request: &Request| {
        request.follow(&[bash(r"touch a; printf 'two\r\n' >> old")])
    });
    project.up(&server, &[]).exits(0);
    project.write("work.patch", project.run(&["diff"]).exits(0).stdout);
    project.git(&["apply", "--whitespace=nowarn", "work.patch"]);
    assert_eq!(project.read("old"), "\u{feff}one\r\n\x0c\r\ntwo\r\n");
}

#[test]
fn an_answer_that_was_recorded_just_before_a_kill_counts_once() {
    let project = Project::new("[{id: a, title: A, run: 'false', attempts: 1}]");
    for _ in 0..2 {
        project.write(
            ".small-cache/inbox/1-1.json",
            r#"{"task": "a", "text": "try harder"}"#,
        );
        project.write(".small-cache/inbox/folder/stray", "");
        project.run(&["up"]).exits(1);
    }
    assert_eq!(project.events("answered").len(), 1);
}
