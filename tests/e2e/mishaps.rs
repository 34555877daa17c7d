//! What a night brings: wrecked worktrees, a user at work, and tools that want more than a worktree.

use crate::project::{BRANCH, Project, task, wait_until};
use crate::server::{Reply, Request, Server, bash};

#[test]
fn a_wrecked_worktree_costs_one_attempt_and_leaves_the_users_git_working() {
    for wreck in [
        "chmod -R 644 .",
        "mkfifo .gitignore; touch new",
        "for n in $(seq 300); do mkdir a-folder-with-a-long-name; cd a-folder-with-a-long-name; done",
        "echo junk > $(git rev-parse --git-path index)",
    ] {
        let project = Project::new(&task("a", "attempts: 2"));
        project.commit(&[("src/app.py", "")]);
        let server = Server::new(move |request| match request.attempt {
            1 => request.follow(&[bash(wreck)]),
            _ => request.follow(&[bash("git status && touch src/app.py a")]),
        });
        project.up(&server, &[]).exits(0);
        assert_eq!(
            project.git(&["diff", "--name-only", "main", BRANCH]),
            "a\n",
            "{wreck}"
        );
        project.git(&["gc", "-q"]);
        project.run(&["clean"]).exits(0);
    }
}

#[test]
fn work_under_check_survives_pruning() {
    let project = Project::empty();
    let [checking, pruned] =
        ["notes/checking", "notes/pruned"].map(|name| project.beside(name).display().to_string());
    let verify =
        format!("test -f a; touch {checking}; until test -f {pruned}; do sleep 0.05; done");
    let writable = project.beside("notes").display().to_string();
    let graph = format!(
        "sandbox: {{writable: {writable}}}\ntasks: [{{id: a, title: T, run: touch a, verify: '{verify}'}}]"
    );
    project.commit(&[("tasks.yml", &graph)]);
    let running = project.start(&["up"]);
    wait_until(|| project.beside("notes/checking").exists());
    project.git(&["gc", "-q", "--prune=now"]);
    std::fs::write(pruned, "").unwrap();
    running.end().exits(0);
}

#[test]
fn a_closed_terminal_leaves_a_handoff() {
    let (project, server) = (
        Project::new(&task("a", "")),
        Server::new(|_| Reply::Silence),
    );
    let running = project.start(&["up", &server.flag]);
    wait_until(|| !server.requests().is_empty());
    running.signal("HUP");
    running.end().exits(130);
    assert_eq!(project.events("run_finished").len(), 1);
}

#[test]
fn what_was_amended_away_does_not_come_back() {
    let project = Project::new(&task("a", "run: touch a"));
    project.commit(&[("password", "oops"), ("other", "")]);
    project.run(&["up"]).exits(0);
    project.git(&["rm", "-q", "password"]);
    project.git(&["commit", "-q", "--amend", "--no-edit"]);
    project.run(&["accept"]).exits(2).says("amended or dropped");
    project.run(&["up"]).exits(0).says("rewritten");
    project.run(&["accept"]).exits(0);
    assert!(
        project.root.join("a").exists()
            && !project.git(&["log", "--name-only"]).contains("password")
    );
}

#[test]
fn merging_another_branch_in_is_said_and_a_rebase_is_not_disturbed() {
    let project = Project::new(&task("a", "run: touch a"));
    project.run(&["up"]).exits(0);
    project.git(&["checkout", "-qb", "feature"]);
    project.commit(&[("b", "")]);
    project
        .run(&["up"])
        .exits(0)
        .says("feature has been merged into smallcode/work");
    project.git(&[
        "-c",
        "sequence.editor=echo break >",
        "rebase",
        "-qi",
        "main",
        BRANCH,
    ]);
    project.write("tasks.yml", task("a", "run: touch a"));
    project.run(&["up"]).exits(2).says("is being rebased");
}

#[test]
fn a_subfolders_graph_is_not_passed_over() {
    let project = Project::new(&task("root", "run: touch root"));
    project.commit(&[("api/tasks.yml", &task("api", "run: touch api.txt"))]);
    project
        .run(&["-C", "api", "up"])
        .exits(2)
        .says("smallcode-orch up api/tasks.yml");
}

#[test]
fn commits_carry_gits_identity_and_failed_signing_is_said() {
    let project = Project::new(&task("a", "run: touch a"));
    let identity = project.beside("identity");
    std::fs::write(
        &identity,
        "[user]\nname = At Work\nemail = work@example.com\n",
    )
    .unwrap();
    project.git(&["remote", "add", "origin", "https://example.com/work.git"]);
    project.git(&[
        "config",
        "includeIf.hasconfig:remote.*.url:https://example.com/**.path",
        identity.to_str().unwrap(),
    ]);
    project.git(&["config", "commit.gpgsign", "true"]);
    project.git(&["config", "gpg.program", "false"]);
    project.run(&["up"]).exits(0).says("commits are unsigned");
    assert_eq!(
        project.git(&["log", "-1", "--format=%an", BRANCH]),
        "At Work\n"
    );
}

#[test]
fn setup_may_install_hooks_and_sockets_fit_in_the_temporary_folder() {
    let setup = "git config core.hooksPath .husky; echo true > .git/hooks/pre-commit";
    let verify = r#"python3 -c "import os, socket; socket.socket(socket.AF_UNIX).bind(os.environ['TMPDIR'] + '/' + os.urandom(30).hex())""#;
    let project = Project::new(&format!(
        "setup: {setup}\ntasks:\n- id: a\n  title: T\n  run: touch a\n  verify: {verify}"
    ));
    let elsewhere = project.beside("plain");
    let project = project.with("SMALLCODE_WORKTREES", elsewhere.to_str().unwrap());
    project.run(&["up"]).exits(0);
    assert!(elsewhere.exists() && !project.read(".git/config").contains("husky"));
    assert!(!project.root.join(".git/hooks/pre-commit").exists());
}

#[test]
fn a_withheld_variable_is_named() {
    let project = Project::new("- {id: a, title: T, attempts: 1, run: 'test -n \"$NPM_TOKEN\"'}");
    project
        .with("NPM_TOKEN", "x")
        .run(&["up"])
        .exits(1)
        .prints("sandbox.env: [NPM_TOKEN]");
}

#[test]
fn a_git_folder_may_lie_elsewhere_and_a_clone_may_be_partial() {
    let mut project = Project::new(&task("a", "").replace("test -f a", "test -f a -a -f far/away"));
    project.commit(&[("far/away", "never fetched\n")]);
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", project.root.display());
    project.git(&[
        "clone",
        "-q",
        "--filter=blob:none",
        "--sparse",
        "--separate-git-dir=../kept",
        &origin,
        "../clone",
    ]);
    project.root = project.beside("clone");
    project.up(&Server::new(Request::comply), &[]).exits(0);
    assert_eq!(project.git(&["diff", "--name-only", "HEAD", BRANCH]), "a\n");
}
