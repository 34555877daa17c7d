//! `accept` merges what was shown, and nothing else.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Server};
use std::os::unix::fs::PermissionsExt;

fn night(top: &str) -> Project {
    let project = Project::new(&format!(
        "{top}\ntasks:\n- {{id: a, title: A, run: echo new > a, verify: test -f a -a -f notes.txt}}"
    ));
    project.run(&["up"]).exits(0);
    project
}

/// As a user does who leaves `.small/` out of git.
fn commit(project: &Project, path: &str) {
    project.write(path, "Mine.\n");
    project.git(&["add", path]);
    project.git(&["commit", "-qm", "Go on"]);
}

#[track_caller]
fn refuses(project: &Project, words: &str) {
    let state = || {
        (
            project.git(&["rev-parse", "HEAD"]),
            project.git(&["status", "--porcelain"]),
        )
    };
    let before = state();
    project.run(&["accept"]).exits(2).says(words);
    project.run(&["accept", "--squash"]).exits(2).says(words);
    assert_eq!(state(), before);
}

#[test]
fn a_merge_that_fails_a_check_is_refused() {
    let project = night("check: test ! -f a -o ! -f mine");
    commit(&project, "mine");
    refuses(&project, "! -f mine");
    let project = night("");
    project.git(&["rm", "-q", "notes.txt"]);
    project.git(&["commit", "-qm", "Tidy"]);
    refuses(&project, "-f notes.txt");
}

#[test]
fn another_branchs_commits_do_not_come_along() {
    let project = night("");
    let home = project.git(&["branch", "--show-current"]);
    project.git(&["switch", "-qc", "experiment"]);
    commit(&project, "experiment");
    project.run(&["up"]).exits(0);
    project.git(&["switch", "-q", home.trim()]);
    refuses(&project, "was run on another branch");
    project.git(&["switch", "-q", "experiment"]);
    project.run(&["accept"]).exits(0);
}

#[test]
fn commit_hooks_see_the_work_and_can_refuse_it() {
    let project = night("");
    let hook = |name: &str, script: &str| {
        let path = format!(".git/hooks/{name}");
        project.write(&path, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(
            project.root.join(path),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    };
    hook("pre-commit", "git diff --cached | grep +new && exit 1");
    refuses(&project, "+new");
    hook("pre-commit", "echo tidy > a; git add a");
    refuses(&project, "rewrites a");
    hook(
        "pre-commit",
        "test -f a && test $(git symbolic-ref --short HEAD) = main",
    );
    hook("commit-msg", "grep -q Ticket $1");
    refuses(&project, "commit-msg hook");
    hook(
        "commit-msg",
        "grep -q Smallcode-Task $1 && echo Reviewed >> $1",
    );
    project.run(&["accept", "--squash"]).exits(0);
    assert!(project.git(&["log", "-1"]).contains("Reviewed"));
    assert_eq!(project.read("a"), "new\n");
    assert!(!project.git(&["worktree", "list"]).contains("accept"));
}

#[test]
fn work_that_was_squashed_and_reverted_stays_out() {
    let project = Project::new(
        "- {id: a, title: A, run: touch a}\n- {id: b, title: B, needs: a, run: touch b}",
    );
    project.run(&["up"]).exits(0);
    project.git(&["cherry-pick", "smallcode/work~"]);
    project.git(&["commit", "-q", "--amend", "--no-edit", "--date=2001-01-01"]);
    project.git(&["revert", "--no-edit", "HEAD"]);
    project.run(&["accept", "--squash"]).exits(0);
    assert!(project.root.join("b").exists() && !project.root.join("a").exists());
}

#[test]
fn nothing_is_accepted_while_a_run_is_at_work() {
    let project = Project::new(&format!(
        "- {{id: a, title: A, run: touch a}}\n{}",
        task("b", "needs: a")
    ));
    let server = Server::new(|_| Reply::Silence);
    let running = project.start(&["up", &server.flag]);
    wait_until(|| !server.requests().is_empty());
    project
        .run(&["accept"])
        .exits(2)
        .says("smallcode-orch stop");
    project.run(&["stop"]).exits(0);
    running.end().exits(130);
    project.run(&["accept"]).exits(0);
}
