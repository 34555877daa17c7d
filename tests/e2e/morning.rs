//! Rejecting, revising and accepting landed work.

use crate::project::{BRANCH, Project, task, wait_until};
use crate::server::{Reply, Request, Server, bash};

fn night(graph: &str) -> Project {
    let project = Project::new(graph);
    project.up(&Server::new(Request::comply), &[]).exits(0);
    project
}

fn files(project: &Project) -> String {
    project
        .git(&["ls-tree", "--name-only", BRANCH])
        .replace("notes.txt\n", "")
        .replace("tasks.yml\n", "")
        .replace('\n', " ")
}

#[test]
fn what_leans_on_rejected_work_is_named_and_goes_only_when_told() {
    let project = night(&task("a", ""));
    let later = "- {id: checks, title: T, run: touch checks, verify: test -f a -a -f checks}\n\
                 - {id: edits, title: T, run: echo more >> a}\n";
    project.write(
        "tasks.yml",
        [
            &task("a", ""),
            later,
            &task("needs", "needs: checks"),
            &task("apart", ""),
        ]
        .concat(),
    );
    project.up(&Server::new(Request::comply), &[]).exits(0);
    let progress = project.read(".small/progress.small.yml");
    project
        .run(&["reject", "checks"])
        .exits(2)
        .says("`needs`: needs");
    project
        .run(&["reject", "a"])
        .exits(2)
        .says("same lines: edits");
    project.run(&["reject", "edits"]).exits(0);
    project
        .run(&["reject", "a"])
        .exits(2)
        .says("without it: checks");
    project
        .run(&["reject", "a", "Not wanted", "--cascade"])
        .exits(0)
        .says("with it checks, needs");
    project
        .run(&["reject", "a"])
        .exits(2)
        .says("rejected already");
    assert!(
        project
            .read(".small/progress.small.yml")
            .starts_with(&progress)
    );
    assert_eq!(
        (
            files(&project).as_str(),
            &project.events("rejected")[1]["format"]
        ),
        ("apart ", &2.into())
    );

    let server = Server::new(Request::comply);
    project.up(&server, &[]).exits(0);
    assert_eq!(
        (server.requests().len(), &project.status("a")["reason"]),
        (0, &"Not wanted".into())
    );
    project.up(&server, &["--redo", "a"]).exits(0);
    assert_eq!(files(&project), "a apart ");
}

#[test]
fn a_rejection_survives_a_kill_after_the_branch_moved() {
    let mut project =
        night(&[task("a", ""), task("b", "")].concat()).with("SMALLCODE_FAULT", "moved:abort");
    assert_eq!(project.run(&["reject", "a"]).code, None);
    project.variables.clear();
    project.up(&Server::new(Request::comply), &[]).exits(0);
    assert_eq!(
        (files(&project).as_str(), &project.status("a")["status"]),
        ("b ", &"cancelled".into())
    );
}

#[test]
fn a_running_up_rejects_and_revises() {
    let project = Project::new(&[task("a", ""), task("b", ""), task("slow", "")].concat());
    let server = Server::new(|request| match request.task.as_str() {
        "slow" => Reply::Silence,
        _ if request.text().contains("+done") && request.text().contains("In Welsh") => {
            request.follow(&[bash("echo wedi > b")])
        }
        _ => request.comply(),
    });
    let running = project.start(&["up", &server.flag]);
    wait_until(|| running.stderr().matches("landed as").count() == 2);
    project.run(&["reject", "a"]).exits(0);
    project.run(&["revise", "b", "In Welsh"]).exits(0);
    wait_until(|| running.stderr().matches("landed as").count() == 3);
    project.run(&["stop"]).exits(0);
    running
        .end()
        .exits(130)
        .says("rejected: a person rejected it");
    project.assert_valid();
    assert_eq!(
        (files(&project), project.on_branch("b")),
        ("b ".into(), "wedi\n".into())
    );
    project
        .run(&["diff", "b"])
        .exits(0)
        .prints("@@ -0,0 +1 @@\n+wedi");
}

#[test]
fn a_revision_that_changes_nothing_is_blocked_and_its_code_is_said_to_stay() {
    let project = night(&task("a", ""));
    project.run(&["revise", "a", "Shorter"]).exits(0);
    assert_eq!(project.status("a")["status"], "pending");
    project
        .up(&Server::new(|request| request.follow(&[])), &[])
        .exits(1)
        .prints("stays on the branch");
    project
        .run(&["diff", "a"])
        .exits(0)
        .says("has landed")
        .prints("+done");
    project.run(&["accept"]).exits(2).says("was sent back");
}

#[test]
fn two_graphs_that_share_an_id_keep_their_own_work() {
    let project = night(&format!("name: first\ntasks:\n{}", task("a", "")));
    project.commit(&[(
        "other.yml",
        "name: second\ntasks: [{id: a, title: Other, run: touch other}]",
    )]);
    let server = Server::new(Request::comply);
    project.up(&server, &["other.yml"]).exits(0);
    project
        .run(&["accept"])
        .exits(0)
        .says("accept --branch smallcode/first");
    project
        .run(&["accept", "--branch", "first"])
        .exits(0)
        .says("1 task: a");
    project.up(&server, &[]).exits(0);
    project.up(&server, &["other.yml"]).exits(0);
    assert_eq!(
        (
            server.requests().len(),
            project.events("attempt_started").len()
        ),
        (0, 2)
    );
}

#[test]
fn a_fresh_clone_knows_what_landed_what_was_rejected_and_what_is_in_doubt() {
    let mut project = night("- {id: c, each: [a, b], title: 'T `x` <b>', run: 'touch {item}'}");
    project.run(&["reject", "c:b"]).exits(0);
    let clone = project.beside("clone");
    project.git(&["clone", "-q", ".", clone.to_str().unwrap()]);
    project.root = clone;
    project
        .run(&["up"])
        .exits(0)
        .says("from origin/smallcode/work")
        .prints("1 landed (1 in doubt), 1 cancelled");
    assert_eq!(
        (
            files(&project).as_str(),
            project.events("attempt_started").len()
        ),
        ("a ", 0)
    );
    project
        .run(&["report", "--markdown"])
        .exits(0)
        .prints("`c:a`: `unverified")
        .prints("`` T `x` <b>: a ``");
    project.git(&["branch", "-D", BRANCH]);
    project.run(&["up", "--redo", "c"]).exits(0);
    assert!(!project.git(&["log", BRANCH]).contains("Revert"));
}
