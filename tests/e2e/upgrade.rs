//! Workspaces that releases wrote. That of 41e644a has landed, blocked and waiting tasks, memory and a `.marrow` file.
//! That of 6ff1b26 has a chore, a doubt, a rejected task, a revised one, and a revision that waits.
//!
//! Each folder in `stored` holds its history as `git fast-export` prints it, and its dot folders without their dots.

use crate::project::Project;
use crate::server::{Reply, Request, Server, bash};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;

static STORED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../tests/e2e/stored");
const PROGRESS: &str = ".small/progress.small.yml";

fn released_workspace(release: &str, server: &Server) -> Project {
    let project = Project::empty().with("SMALLCODE_TEST_SERVER", &server.address);
    let unpacked = project.beside("stored");
    fs::create_dir(&unpacked).unwrap();
    STORED.extract(&unpacked).unwrap();
    let unpacked = unpacked.join(release);
    let history = fs::File::open(unpacked.join("repository.fast-import")).unwrap();
    assert!(
        project
            .command("git")
            .args(["fast-import", "--quiet"])
            .stdin(history)
            .status()
            .unwrap()
            .success()
    );
    project.git(&["reset", "-q", "--hard"]);
    for folder in ["small", "small-cache", "smallcode"]
        .into_iter()
        .filter(|folder| unpacked.join(folder).exists())
    {
        fs::rename(
            unpacked.join(folder),
            project.root.join(format!(".{folder}")),
        )
        .unwrap();
    }
    project.write(".small-cache/.gitignore", "*\n");
    project
}

/// `status --json` must still say all that the release said.
fn assert_opens_whole(project: &Project, release: &str) {
    project.assert_valid();
    project.run(&["verify", "--history"]).exits(0);
    let status: Value =
        serde_json::from_str(&project.run(&["status", "--json"]).exits(0).stdout).unwrap();
    let as_released: Value = serde_json::from_slice(
        STORED
            .get_file(format!("{release}/status.json"))
            .unwrap()
            .contents(),
    )
    .unwrap();
    assert_eq!(status["branch"], as_released["branch"]);
    for (at, task) in as_released["tasks"].as_array().unwrap().iter().enumerate() {
        for (field, value) in task.as_object().unwrap() {
            // A chore's counts may gain fields.
            let now = &status["tasks"][at][field];
            let kept = value.as_object().map(|old| {
                old.keys()
                    .map(|key| (key.clone(), now[key].clone()))
                    .collect()
            });
            assert_eq!(
                &kept.map_or(now.clone(), Value::Object),
                value,
                "{field} of {}",
                task["id"]
            );
        }
    }
}

#[test]
fn it_opens_whole_and_is_reported_on() {
    let project = released_workspace("41e644a", &Server::new(Request::comply));
    assert_opens_whole(&project, "41e644a");
    project
        .run(&["log", "greet"])
        .exits(0)
        .prints("memory_remember")
        .prints("landed as 65467e9");
    project.run(&["diff", "sign"]).exits(0).prints("+me");
    project
        .run(&["diff", "farewell"])
        .exits(0)
        .prints("+near miss");
    project
        .run(&["marrow", "check", "smallcode.marrow"])
        .exits(0);
    project
        .run(&["report", "--markdown"])
        .exits(0)
        .prints("Sign the greeting")
        .prints("`test -f farewell`");
    project.run(&["report"]).exits(0);
    assert!(
        project
            .read(".small-cache/report.html")
            .contains("Where should the greetings be kept?")
    );
}

#[test]
fn it_resumes_with_its_question_its_memory_and_its_declarations() {
    let server = Server::new(Request::comply);
    let project = released_workspace("41e644a", &server);
    let before = project.read(PROGRESS);
    project.run(&["answer", "store", "3"]).exits(0);
    project
        .run(&["up"])
        .exits(0)
        .prints("5 of 5 tasks completed");
    assert!(project.read(PROGRESS).starts_with(&before));
    project.assert_valid();

    let requests = server.requests();
    assert!(
        requests
            .iter()
            .all(|request| request.task != "greet" && request.prompt == "agent")
    );
    let first = |task: &str| {
        requests
            .iter()
            .find(|request| request.task == task)
            .unwrap()
    };
    assert!(first("store").text().contains("In SQLite"));
    assert!(
        first("farewell")
            .text()
            .contains("A farewell ends with a full stop.")
    );
    assert_eq!(
        (
            first("farewell").attempt,
            &first("farewell").body["max_tokens"]
        ),
        (3, &json!(777))
    );

    project.run(&["accept"]).exits(0);
    assert_eq!(project.read("greet"), "Hello.\nme\n");
    let trailers = project.git(&["log", "--format=%(trailers:key=Smallcode-Task,valueonly)"]);
    assert_eq!(trailers.split_whitespace().count(), 5);
}

#[test]
fn the_commands_of_that_readme_work_in_their_order() {
    let server = Server::new(|request| match request.prompt.as_str() {
        "plan_goal" => {
            let task = json!({"id": "a", "title": "T", "description": "", "files": ["a"], "needs": [], "verify": "test -f a"});
            Reply::Text(json!({"tasks": [task]}).to_string())
        }
        _ => request.comply(),
    });
    let port = server.address.rsplit(':').next().unwrap();
    let project = Project::empty()
        .with("SMALLCODE_LOCAL_PORTS", port)
        .with("SMALLCODE_SANDBOX", "false");
    project.commit(&[("Makefile", "test:\n\ttrue\n")]);
    for command in [
        &["init"][..],
        &["doctor"],
        &["plan", "Write a"],
        &["up"],
        &["report"],
        &["accept"],
    ] {
        project.run(command).exits(0);
    }
    assert_eq!(project.read("a"), "done\n");
}

#[test]
fn a_chore_a_doubt_a_rejection_and_a_revision_open_whole_and_are_reported_on() {
    let project = released_workspace("6ff1b26", &Server::new(Request::comply));
    assert_opens_whole(&project, "6ff1b26");
    project
        .run(&["status", "renew"])
        .exits(0)
        .prints("renew:notes/b.txt");
    project
        .run(&["log", "banner"])
        .exits(0)
        .prints("rejected: Nobody wants a banner");
    project
        .run(&["diff", "greet"])
        .exits(0)
        .prints("+Good morning.");
    project
        .run(&["report", "--markdown"])
        .exits(0)
        .prints("test_count.sh as they were");
    project.run(&["report"]).exits(0);
    assert!(
        project
            .read(".small-cache/report.html")
            .contains("Say good morning")
    );
}

#[test]
fn a_night_goes_on_with_the_blocked_item_and_the_revision_and_nothing_else() {
    let server = Server::new(|request| match request.task.as_str() {
        "sign" => request.follow(&[bash("echo Test > sign")]),
        _ => request.follow(&[bash("echo new > notes/c.txt")]),
    });
    let project = released_workspace("6ff1b26", &server);
    let before = project.read(PROGRESS);
    project.up(&server, &[]).exits(0);
    assert!(project.read(PROGRESS).starts_with(&before));
    let asked: BTreeSet<_> = server
        .requests()
        .into_iter()
        .map(|request| request.task)
        .collect();
    assert_eq!(Vec::from_iter(asked), ["renew%3Anotes%2Fc.txt", "sign"]);
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.text().contains("Sign with your name"))
    );
    assert_eq!(project.status("banner")["status"], "cancelled");
    assert_eq!(project.status("count")["doubts"], json!(["edited_tests"]));

    project.run(&["accept"]).exits(0);
    assert_eq!(
        [project.read("sign"), project.read("greet")],
        ["Test\n", "Good morning.\n"]
    );
    assert!(!project.root.join("banner").exists());
}
