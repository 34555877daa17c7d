//! The daily commands around `up`.

use crate::project::{Project, task};
use crate::server::{Reply, Request, Server};
use serde_json::{Value, json};
use std::process::Stdio;

#[test]
fn init_writes_a_graph_that_runs_and_overwrites_nothing() {
    let project = Project::empty();
    project.commit(&[("Makefile", "test:\n\ttrue\n")]);
    project.run(&["init"]).exits(0).prints("make test");
    project.assert_valid();
    project
        .run(&["up", "--dry-run"])
        .exits(0)
        .prints("baseline");
    project.write("tasks.yml", task("mine", "run: touch mine"));
    project.run(&["init"]).exits(0).prints("stays as it is");
    project.run(&["up"]).exits(0);
    project.assert_valid();
}

#[test]
fn after_init_the_projects_tests_are_the_gate() {
    let project = Project::empty();
    project.commit(&[("Makefile", "test:\n\ttest ! -f harm\n")]);
    project.run(&["init"]).exits(0);
    project
        .run(&[
            "add",
            "Harm",
            "--needs=baseline",
            "--run=touch harm",
            "--verify=test -f harm",
        ])
        .exits(0);
    project.run(&["up"]).exits(1);
    assert!(project.landed().is_empty());
}

#[test]
fn doctor_and_add_go_on_with_the_graph_of_the_last_run() {
    let project = Project::empty();
    project.commit(&[(
        "mine.yml",
        "check: no-such-linter\ntasks: [{id: a, title: A, run: touch a}]",
    )]);
    project
        .run(&["doctor", "--checks", "mine.yml"])
        .exits(1)
        .prints("cannot run");
    project.run(&["up", "mine.yml"]).exits(2);
    project
        .run(&["doctor", "--checks"])
        .exits(1)
        .prints("mine.yml has 1 task")
        .prints("cannot run");
    project
        .run(&["add", "B", "--run=touch b"])
        .exits(0)
        .says("to mine.yml");
}

#[test]
fn plan_repairs_its_graph_and_joins_a_test_to_its_code() {
    let server = Server::new(|request| {
        let need = if request.text().contains("Correct these mistakes") {
            "spec"
        } else {
            "sepc"
        };
        let spec = json!({"id": "spec", "title": "Test: it", "description": "no", "files": ["tests/sum.sh"], "needs": [], "verify": "sh -n tests/sum.sh"});
        let code = json!({"id": "code", "title": "T", "description": "", "files": ["sum.sh", "tests/sum.sh"], "needs": [need], "verify": "sh tests/sum.sh"});
        Reply::Text(json!({"tasks": [spec, code]}).to_string())
    });
    let fresh = Project::empty();
    fresh.commit(&[("notes.txt", "")]);
    fresh.run(&["init"]).exits(0);
    fresh
        .run(&["plan", "Add sums", &server.flag])
        .exits(0)
        .says("Wrote 1 task to tasks.yml");
    let project = Project::new("# mine");
    project
        .run(&["plan", "Add sums", &server.flag])
        .exits(2)
        .says("--force");
    project
        .run(&["plan", "Add sums", "-o", "new.yml", &server.flag])
        .exits(0);
    let graph: Value = serde_yaml::from_str(&project.read("new.yml")).unwrap();
    assert_eq!(
        graph["tasks"][0]["files"],
        json!(["sum.sh", "tests/sum.sh"])
    );
    assert_eq!(
        (
            server.requests().len(),
            project.read("tasks.yml"),
            project.root.join(".small").exists()
        ),
        (4, "# mine".into(), false)
    );
}

#[test]
fn plan_makes_one_call_for_each_issue_and_appends_under_the_projects_tests() {
    let server = Server::new(|request| {
        let title = if request.text().contains("Goal: Sums are wrong") {
            "Mend sums"
        } else {
            "Mend signs"
        };
        let task = json!({"id": "1", "title": title, "description": "", "files": ["sum.sh"], "needs": [], "verify": "sh sum.sh"});
        Reply::Text(json!({"tasks": [task]}).to_string())
    });
    let project = Project::new(&format!("# Mine.\n{}", task("mine", "")));
    project.commit(&[("sum.sh", "echo quince"), ("Makefile", "test:\n\ttrue\n")]);
    project.write(
        "bugs.md",
        "- Sums are wrong in sum.sh\r\n- [x] Done\r\n- Signs are lost\r\n",
    );
    project
        .run(&["plan", "--from", "bugs.md", "--append", &server.flag])
        .exits(0);
    let graph: Value = serde_yaml::from_str(&project.read("tasks.yml")).unwrap();
    let ids: Vec<_> = graph["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["id"].as_str().unwrap())
        .collect();
    assert_eq!(
        (ids, &graph["check"]),
        (vec!["mine", "1", "mend-signs"], &json!("make test"))
    );
    let [first, second] = &server.requests()[..] else {
        panic!()
    };
    assert!(
        first.text().contains("quince")
            && !first.text().contains("Signs")
            && !second.text().contains("Sums are")
    );
    assert!(project.read("tasks.yml").contains("# Mine."));
}

#[test]
fn every_example_loads() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    let graphs: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    assert!(graphs.len() >= 5);
    for graph in graphs {
        let project = Project::new(&std::fs::read_to_string(graph).unwrap());
        project.commit(&[("src/shop/cart.py", "")]);
        project
            .up(&Server::new(Request::comply), &["--dry-run"])
            .exits(0)
            .prints("would run");
    }
}

#[test]
fn every_mistake_in_a_graph_is_reported_before_anything_is_written() {
    let project = Project::new(
        &[
            task("a", "needs: b"),
            task("b", "needs: a, fils: x"),
            task("c", "files: /etc"),
        ]
        .concat(),
    );
    project
        .run(&["up"])
        .exits(2)
        .says("cycle")
        .says("tasks.yml:2")
        .says("did you mean `files`")
        .says("leaves the repository");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_dry_run_shows_the_critical_path() {
    let project = Project::new(
        &[
            task("leaf", ""),
            task("root", ""),
            task("top", "needs: root"),
        ]
        .concat(),
    );
    project
        .up(&Server::new(Request::comply), &["--dry-run"])
        .exits(0)
        .prints("1. root")
        .prints("root → top")
        .prints("[coder");
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn json_is_the_event_stream_and_no_output_carries_control_characters() {
    let project = Project::new(
        r#"- {id: a, title: "\e[2Jloud\x9b", attempts: 1, verify: "printf '\\033]0;title\\007'; false"}"#,
    );
    let ran = project
        .up(
            &Server::new(|request| request.follow(&[crate::server::write("x", "\x1b[31mred\n")])),
            &["--json"],
        )
        .exits(1);
    let events: Vec<Value> = ran
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        events.iter().all(|event| event["format"] == 1)
            && events.iter().any(|event| event["exit"] == "blocked")
    );
    let others = [
        &["status"][..],
        &["status", "--json"],
        &["log", "a"],
        &["diff", "a"],
        &["up", "--dry-run"],
        &["search", "loud"],
    ];
    for ran in others
        .map(|arguments| project.run(arguments).exits(0))
        .into_iter()
        .chain([ran])
    {
        assert!(!(ran.stdout + &ran.stderr).contains(['\x1b', '\x07', '\u{9b}']));
    }
}

#[test]
fn clean_removes_worktrees_and_the_next_run_makes_them_again() {
    let project = Project::new(&task("a", "run: touch a"));
    project.run(&["up"]).exits(0);
    project.run(&["clean"]).exits(0).prints("Freed");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    project.run(&["up", "--redo", "a"]).exits(0);
}

#[test]
fn doctor_describes_a_server_and_gives_a_remedy_for_none() {
    let project = Project::new(&task("a", "")).with("SMALLCODE_SANDBOX", "false");
    project
        .run(&["doctor", &Server::new(Request::comply).flag])
        .exits(0)
        .prints("4 slots, coder (window of 16384 tokens, asked by `native`)");
    project.run(&["doctor"]).exits(1).prints("--model NAME@URL");
}

#[test]
fn completions_are_written_and_a_closed_pipe_is_quiet() {
    let project = Project::empty();
    for shell in ["bash", "zsh", "fish"] {
        project
            .run(&["completions", shell])
            .exits(0)
            .prints("assume-merged");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project
        .command(env!("CARGO_BIN_EXE_smallcode-orch"))
        .arg("schema")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
