//! The work branch across runs, in repositories as people have them.

use crate::project::{BRANCH, Project, task};
use crate::server::{Request, Server, write};

fn after_one_run() -> (Project, Server) {
    let (project, server) = (Project::new(&task("a", "")), Server::new(Request::comply));
    project.git(&["config", "user.name", "Test"]);
    project.git(&["config", "user.email", "test@example.com"]);
    project.up(&server, &[]).exits(0);
    (project, server)
}

#[test]
fn accepted_work_is_not_done_again_and_the_branch_starts_at_head() {
    for how in [&["accept"][..], &["accept", "--squash"]] {
        let (project, server) = after_one_run();
        project.commit(&[("tasks.yml", &[task("a", ""), task("b", "")].concat())]);
        project.run(&["diff"]).exits(0).prints("+done");
        project.run(how).exits(0);
        project
            .run(&["diff"])
            .exits(0)
            .says("nothing that HEAD lacks");
        project.up(&server, &[]).exits(0);
        assert_eq!(
            project.git(&["rev-parse", "smallcode/work^"]),
            project.git(&["rev-parse", "HEAD"])
        );
        assert_eq!(project.status("a")["attempts"], 1);
        project.run(&["verify", "--history"]).exits(0);
    }
}

#[test]
fn accept_never_runs_over_uncommitted_changes() {
    let (project, _) = after_one_run();
    project.write("a", "mine\n");
    project.run(&["accept"]).exits(2);
    assert_eq!(project.read("a"), "mine\n");
}

#[test]
fn a_head_that_conflicts_with_the_branch_stops_the_run() {
    let (project, server) = after_one_run();
    let tip = project.git(&["rev-parse", BRANCH]);
    project.commit(&[("a", "mine\n")]);
    project.up(&server, &[]).exits(2).says("conflict");
    assert_eq!(project.git(&["rev-parse", BRANCH]), tip);
}

#[test]
fn lost_work_is_redone_or_assumed_only_when_asked() {
    let (project, server) = after_one_run();
    project.commit(&[("tasks.yml", &task("a", "recheck: false"))]);
    project.git(&["branch", "-D", BRANCH]);
    project.up(&server, &[]).exits(2).says("--redo a");
    project.up(&server, &["--assume-merged"]).exits(0);
    assert!(project.landed().is_empty());
    project.up(&server, &["--redo", "a"]).exits(0);
    assert_eq!(project.landed(), ["a"]);
}

#[test]
fn a_branch_with_no_work_of_its_own_follows_an_amended_commit() {
    let project = Project::new(&task("a", "run: 'false', attempts: 1"));
    project.run(&["up"]).exits(1);
    project.write("tasks.yml", task("a", "run: touch a"));
    project.git(&["commit", "-qa", "--amend", "--no-edit"]);
    project
        .run(&["accept"])
        .exits(0)
        .says("nothing that HEAD lacks");
    project.run(&["up"]).exits(0);
}

#[test]
fn a_redo_with_nothing_to_change_settles_the_matter() {
    let (project, _) = after_one_run();
    project.git(&["branch", "-D", BRANCH]);
    project.commit(&[("a", "by a person\n")]);
    let idle = Server::new(|request| request.follow(&[]));
    project.up(&idle, &["--redo", "a"]).exits(0);
    project.up(&idle, &[]).exits(0);
}

#[test]
fn a_branch_that_is_moved_mid_run_is_not_taken_for_done() {
    let project = Project::new(
        &[
            task("a", ""),
            task("b", "needs: a, files: []").replace("test -f b", "'true'"),
        ]
        .concat(),
    );
    let reference = project.root.join(".git/refs/heads").join(BRANCH);
    let server = Server::new(move |request| {
        if request.task == "a" {
            request.comply()
        } else {
            std::fs::remove_file(&reference)
                .map(|()| request.follow(&[]))
                .unwrap()
        }
    });
    project
        .up(&server, &[])
        .exits(2)
        .says("was deleted during the run; `git branch smallcode/work");
}

#[test]
fn only_runs_a_task_and_what_it_needs() {
    let project = Project::new(&[task("a", ""), task("b", "needs: a"), task("c", "")].concat());
    let server = Server::new(Request::comply);
    project
        .up(&server, &["--only", "bb"])
        .exits(2)
        .says("did you mean `b`");
    project.up(&server, &["--only", "b"]).exits(0);
    assert_eq!(project.landed(), ["a", "b"]);
}

#[test]
fn history_notices_an_entry_that_was_removed() {
    let (project, _) = after_one_run();
    project.git(&["add", ".small"]);
    project.commit(&[]);
    let progress = project.read(".small/progress.small.yml");
    project.write(
        ".small/progress.small.yml",
        progress
            .split_inclusive('\n')
            .filter(|line| !line.contains("model_call"))
            .collect::<String>(),
    );
    project.run(&["verify", "--strict"]).exits(0);
    project
        .run(&["verify", "--history"])
        .exits(1)
        .says("is not what commit");
}

#[test]
fn a_repository_without_a_commit_is_refused() {
    let project = Project::empty();
    project.write("tasks.yml", task("a", ""));
    project
        .up(&Server::new(Request::comply), &[])
        .exits(2)
        .says("commit");
}

#[test]
fn a_linked_worktree_with_a_submodule_works_from_a_subfolder() {
    let (library, mut project) = (
        Project::new(""),
        Project::new("- {id: a, title: T, verify: [test -f a, test -f deps/lib/notes.txt]}"),
    );
    project.git(&[
        "submodule",
        "add",
        "-q",
        library.root.to_str().unwrap(),
        "deps/lib",
    ]);
    project.commit(&[]);
    let linked = project.beside("linked");
    project.git(&[
        "worktree",
        "add",
        "-q",
        "--detach",
        linked.to_str().unwrap(),
    ]);
    project.root = linked;
    project.git(&["submodule", "update", "-q", "--init"]);
    project
        .up(&Server::new(Request::comply), &["-C", "deps"])
        .exits(0);
    assert_eq!(project.git(&["diff", "--name-only", "HEAD", BRANCH]), "a\n");
}

#[test]
fn files_pass_through_the_repositorys_filters_as_lfs_needs() {
    let project = Project::new(
        "- {id: a, title: T, verify: [grep -qx plain old.big, grep -qx fresh new.big]}",
    );
    for direction in ["clean", "smudge"] {
        project.git(&[
            "config",
            &format!("filter.turn.{direction}"),
            "tr a-z n-za-m",
        ]);
    }
    project.commit(&[
        (".gitattributes", "*.big filter=turn\n"),
        ("old.big", "plain\n"),
    ]);
    project
        .up(
            &Server::new(|request| request.follow(&[write("new.big", "fresh\n")])),
            &[],
        )
        .exits(0);
    assert_eq!(
        [project.on_branch("old.big"), project.on_branch("new.big")],
        ["cynva\n", "serfu\n"]
    );
}
