//! A workspace that the release 41e644a wrote, with landed, blocked and waiting tasks, memory and a `.marrow` file.
//!
//! `stored/41e644a` holds its history as `git fast-export` prints it, and its dot folders without their dots.

use crate::project::Project;
use crate::server::{Reply, Request, Server};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use std::fs;

static STORED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../tests/e2e/stored/41e644a");
const PROGRESS: &str = ".small/progress.small.yml";

fn released_workspace(server: &Server) -> Project {
    let project = Project::empty().with("SMALLCODE_TEST_SERVER", &server.address);
    let unpacked = project.beside("stored");
    fs::create_dir(&unpacked).unwrap();
    STORED.extract(&unpacked).unwrap();
    let history = fs::File::open(unpacked.join("repository.fast-import")).unwrap();
    assert!(project.command("git").args(["fast-import", "--quiet"]).stdin(history).status().unwrap().success());
    project.git(&["reset", "-q", "--hard"]);
    for folder in ["small", "small-cache", "smallcode"] {
        fs::rename(unpacked.join(folder), project.root.join(format!(".{folder}"))).unwrap();
    }
    project.write(".small-cache/.gitignore", "*\n");
    project
}

#[test]
fn it_opens_whole_and_is_reported_on() {
    let project = released_workspace(&Server::new(Request::comply));
    project.assert_valid();
    project.run(&["verify", "--history"]).exits(0);
    let status: Value = serde_json::from_str(&project.run(&["status", "--json"]).exits(0).stdout).unwrap();
    let as_released: Value = serde_json::from_slice(STORED.get_file("status.json").unwrap().contents()).unwrap();
    assert_eq!(status["branch"], as_released["branch"]);
    for (at, task) in as_released["tasks"].as_array().unwrap().iter().enumerate() {
        for (field, value) in task.as_object().unwrap() {
            assert_eq!(&status["tasks"][at][field], value, "{field} of {}", task["id"]);
        }
    }
    project.run(&["log", "greet"]).exits(0).says("memory_remember").says("landed as 65467e9");
    project.run(&["diff", "sign"]).exits(0).says("+me");
    project.run(&["diff", "farewell"]).exits(0).says("+near miss");
    project.run(&["marrow", "check", "smallcode.marrow"]).exits(0);
    project.run(&["report", "--markdown"]).exits(0).says("Sign the greeting").says("`test -f farewell`");
    project.run(&["report"]).exits(0);
    assert!(project.read(".small-cache/report.html").contains("Where should the greetings be kept?"));
}

#[test]
fn it_resumes_with_its_question_its_memory_and_its_declarations() {
    let server = Server::new(Request::comply);
    let project = released_workspace(&server);
    let before = project.read(PROGRESS);
    project.run(&["answer", "store", "3"]).exits(0);
    project.run(&["up"]).exits(0).says("5 of 5 tasks completed");
    assert!(project.read(PROGRESS).starts_with(&before));
    project.assert_valid();

    let requests = server.requests();
    assert!(requests.iter().all(|request| request.task != "greet" && request.prompt == "agent"));
    let first = |task: &str| requests.iter().find(|request| request.task == task).unwrap();
    assert!(first("store").text().contains("In SQLite"));
    assert!(first("farewell").text().contains("A farewell ends with a full stop."));
    assert_eq!((first("farewell").attempt, &first("farewell").body["max_tokens"]), (3, &json!(777)));

    project.run(&["accept"]).exits(0);
    assert_eq!(project.read("greet"), "Hello.\nme\n");
    let trailers = project.git(&["log", "--format=%(trailers:key=Smallcode-Task,valueonly)"]);
    assert_eq!(trailers.split_whitespace().count(), 5);
}

#[test]
fn the_commands_of_that_readme_work_in_their_order() {
    let server = Server::new(|request| match request.prompt.as_str() {
        "plan_goal" => {
            let task =
                json!({"id": "a", "title": "T", "description": "", "files": ["a"], "needs": [], "verify": "test -f a"});
            Reply::Text(json!({"tasks": [task]}).to_string())
        }
        _ => request.comply(),
    });
    let port = server.address.rsplit(':').next().unwrap();
    let project = Project::empty().with("SMALLCODE_LOCAL_PORTS", port).with("SMALLCODE_SANDBOX", "false");
    project.commit(&[("Makefile", "test:\n\ttrue\n")]);
    for command in [&["init"][..], &["doctor"], &["plan", "Write a"], &["up"], &["report"], &["accept"]] {
        project.run(command).exits(0);
    }
    assert_eq!(project.read("a"), "done\n");
}
