//! A server's trouble costs time, and never a task.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Server, bash};
use std::collections::BTreeSet;

#[test]
fn a_server_that_fails_every_request_costs_no_attempt() {
    for (status, message) in [
        (500, "no"),
        (404, "page not found"),
        (400, "Failed to load model"),
    ] {
        let project = Project::new(&task("a", "attempts: 1")).with("SMALLCODE_MODEL_WAIT", "2");
        project
            .up(&Server::new(move |_| Reply::Error(status, message)), &[])
            .exits(4)
            .says(message);
        assert_eq!(project.status("a")["status"], "pending");
    }
}

#[test]
fn a_request_that_fails_while_a_probe_is_answered_is_at_fault_and_never_repeats_its_seed() {
    let server = Server::new(|request| {
        if request.prompt == "agent" {
            Reply::Status(500)
        } else {
            request.follow(&[])
        }
    });
    Project::new(&task("a", "attempts: 1"))
        .up(&server, &[])
        .exits(1)
        .prints("keeps failing this request");
    let seeds: Vec<_> = server
        .asked("agent")
        .iter()
        .map(|request| request.body["seed"].to_string())
        .collect();
    assert_eq!(BTreeSet::from_iter(&seeds).len(), seeds.len());
    assert!(!server.asked("probe").is_empty());
}

#[test]
fn a_server_that_comes_back_serves_the_task_that_gave_up_on_it() {
    let project = Project::empty().with("SMALLCODE_MODEL_WAIT", "1");
    let (signals, opening) = project.signals();
    let [back, done] = ["back", "done"].map(|name| signals.join(name));
    let slow = task(
        "slow",
        &format!(
            "run: 'until test -f {}; do sleep 0.05; done; touch slow'",
            done.display()
        ),
    );
    project.commit(&[(
        "tasks.yml",
        &format!("{opening}tasks:\n{}{slow}", task("a", "")),
    )]);
    let is_back = back.clone();
    let server = Server::new(move |request| {
        if is_back.exists() {
            request.comply()
        } else {
            Reply::Status(503)
        }
    });
    let running = project.start(&["up", &server.flag]);
    let progress = || {
        std::fs::read_to_string(project.root.join(".small/progress.small.yml")).unwrap_or_default()
    };
    wait_until(|| progress().contains("attempt_ended"));
    std::fs::write(back, "").unwrap();
    wait_until(|| running.stderr().contains("landed"));
    std::fs::write(done, "").unwrap();
    running.end().exits(0);
}

#[test]
fn a_refused_cloud_key_turns_escalation_off_and_local_work_goes_on() {
    let cloud = Server::new(|_| Reply::Status(401));
    let local = Server::new(|request| {
        if request.task == "c" {
            request.comply()
        } else {
            request.follow(&[bash(":")])
        }
    });
    let project = Project::new(&["a", "b", "c"].map(|id| task(id, "attempts: 1")).concat());
    let project = project
        .with("OPENAI_API_KEY", "expired")
        .with("OPENAI_BASE_URL", &cloud.address);
    project
        .up(&local, &["--escalate", "--workers=1"])
        .exits(1)
        .says("escalation is off")
        .prints("OPENAI_API_KEY");
    assert_eq!(
        (project.landed(), cloud.requests().len()),
        (vec!["c".into()], 1)
    );
}
