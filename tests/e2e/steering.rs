//! A run that is added to, reloaded, spoken to, detached and stopped.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Request, Server, bash, write};

/// Tasks whose titles begin with "Write slow" never get a reply.
fn partly_silent() -> Server {
    Server::new(|request| {
        if request.text().contains("Write slow") {
            Reply::Silence
        } else {
            request.comply()
        }
    })
}

#[test]
fn a_running_graph_takes_new_changed_and_cancelled_tasks_and_refuses_the_rest() {
    let project = Project::new(&[task("slow1", ""), task("slow2", "")].concat());
    let server = partly_silent();
    let running = project.start(&["up", &server.flag]);
    wait_until(|| server.requests().len() == 2);
    project
        .run(&[
            "add",
            "Write: it # now",
            "--id",
            "new",
            "--verify",
            "test -f new",
        ])
        .exits(0)
        .says("has taken it");
    wait_until(|| project.status("new")["status"] == "completed");
    project
        .run(&["add", "Again", "--needs", "nowhere"])
        .exits(2)
        .says("was left as it is");
    project.write(
        "tasks.yml",
        format!("check: make\ntasks:\n{}", task("slow1", "")),
    );
    wait_until(|| running.stderr().contains("`smallcode-orch reload`"));
    project
        .run(&["reload"])
        .exits(2)
        .says("`check` cannot change");
    project.write(
        "tasks.yml",
        task("slow1", "").replace("Write slow1", "Hurry"),
    );
    project.run(&["reload"]).exits(0).says("slow1, slow2, new");
    running.end().exits(0);
    project.assert_valid();
    assert_eq!(project.landed(), ["new", "slow1"]);
    project.run(&["accept"]).exits(2).says("new is cancelled");
    project.run(&["reject", "new"]).exits(0);
    project.run(&["accept"]).exits(0);
}

#[test]
fn a_detached_run_outlives_its_starter_and_reports_a_bad_start() {
    let project = Project::new(&task("slow", "needs: nowhere"));
    let server = partly_silent();
    project
        .run(&["up", "--detach", &server.flag])
        .exits(2)
        .says("no task's id");
    project.write("tasks.yml", task("slow", ""));
    project
        .run(&["up", "--detach", "--until", "1m", &server.flag])
        .exits(0)
        .says("in the background");
    wait_until(|| !server.requests().is_empty());
    project
        .run(&["up", "--detach", &server.flag])
        .exits(2)
        .says("at work here");
    project.run(&["stop"]).exits(0).says("has stopped");
    assert_eq!(project.events("run_finished")[0]["exit"], "interrupted");
    project.run(&["stop"]).exits(0).says("Nothing is running");
}

#[test]
fn a_hint_reaches_an_attempt_that_is_under_way() {
    let project = Project::new(&task("a", ""));
    let (signals, opening) = project.signals();
    project.write("tasks.yml", format!("{opening}tasks:\n{}", task("a", "")));
    let wait = format!(
        "until test -f {}/go; do sleep 0.05; done",
        signals.display()
    );
    let server = Server::new(
        move |request| match request.text().contains("The user says") {
            true if request.last_message().contains("use tabs") => write("a", ""),
            true => request.follow(&[]),
            false => bash(&format!("{wait}; echo {}", "x".repeat(request.turn))),
        },
    );
    let running = project.start(&["up", &server.flag]);
    wait_until(|| !server.requests().is_empty());
    project.run(&["answer", "a", "use tabs"]).exits(0);
    wait_until(|| {
        project
            .read(".small/progress.small.yml")
            .contains("use tabs")
    });
    std::fs::write(signals.join("go"), "").unwrap();
    running.end().exits(0);
    assert_eq!(project.status("a")["attempts"], 1);
}

#[test]
fn time_that_is_left_goes_to_tasks_that_try_something_new() {
    let project = Project::new(
        &[
            task("varies", "attempts: 1"),
            task("repeats", "attempts: 1"),
        ]
        .concat(),
    );
    let script = |request: &Request| match (request.task.as_str(), request.attempt) {
        ("varies", 7..) => request.comply(),
        ("varies", attempt) => request.follow(&[write(&format!("wrong{attempt}"), "")]),
        _ => request.follow(&[write("wrong", "")]),
    };
    let server = Server::new(script);
    project.up(&server, &["--until", "1h"]).exits(1);
    assert_eq!(
        (project.landed(), &project.status("repeats")["attempts"]),
        (vec!["varies".into()], &4.into())
    );
    let retry = server
        .asked("agent")
        .into_iter()
        .find(|request| request.task == "varies" && request.attempt == 3);
    assert!(retry.unwrap().text().contains("An earlier attempt failed"));
    project
        .up(&server, &["--until", "7"])
        .exits(2)
        .says("07:00");
}

#[test]
fn decomposition_is_shown_the_code() {
    let project = Project::new(&task("a", "attempts: 1, files: notes.txt"));
    let server = Server::new(|request| request.follow(&[]));
    project.up(&server, &[]).exits(1);
    assert!(
        server.asked("decompose_task")[0]
            .text()
            .contains(r"one\ntwo")
    );
}
