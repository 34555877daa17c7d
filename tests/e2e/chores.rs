//! `each`, and tasks whose check is green already.

use crate::project::{Project, wait_until};
use crate::server::{Reply, Request, Server, write};

const RENEW: &str = "- {id: renew, each: src/*.txt, title: 'Renew {item}', files: '{item}', verify: 'grep -qx new {item}'}\n";

fn item_of(request: &Request) -> String {
    let text = request.text();
    let allowed = text
        .split_once("Change only: ")
        .and_then(|(_, rest)| rest.split_once(".txt"));
    format!("{}.txt", allowed.unwrap_or_default().0)
}

fn renewer() -> Server {
    Server::new(|request| request.follow(&[write(&item_of(request), "new\n")]))
}

#[test]
fn only_items_that_need_work_reach_a_model_and_a_second_night_does_what_is_new() {
    let project = Project::new(&format!(
        "{RENEW}- {{id: after, title: T, needs: renew, run: cat src/* > all}}"
    ));
    project.commit(&[
        ("src/a $(touch oops) [1].txt", "old\n"),
        ("src/b.txt", "new\n"),
    ]);
    let server = renewer();
    project
        .up(&server, &["--dry-run"])
        .exits(0)
        .prints("renew:src/b.txt");
    project
        .up(&server, &[])
        .exits(0)
        .prints("Chore renew, 2 items: 1 landed, 1 needed nothing");
    assert_eq!(project.on_branch("all"), "new\nnew\n");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| item_of(request).starts_with("src/a "))
    );

    project.commit(&[("src/c.txt", "old\n")]);
    let server = renewer();
    project
        .up(&server, &[])
        .exits(0)
        .prints("3 items: 2 landed, 1 needed nothing");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| item_of(request) == "src/c.txt")
    );
    let runs = project.events("run_started");
    assert_eq!(runs[0]["run"], runs[1]["run"]);
    assert!(
        !project
            .run(&["status"])
            .exits(0)
            .stdout
            .contains("renew:src")
    );
    project
        .run(&["status", "renew"])
        .exits(0)
        .prints("renew:src/b.txt");
    assert_eq!(project.status("renew")["items"]["skipped"], 1);
}

#[test]
fn a_killed_run_replays_its_items_and_a_finished_one_lists_them_anew() {
    let project = Project::new(&RENEW.replace("src/*.txt", "{run: grep -rl old src}"));
    project.commit(&[("src/a.txt", "old\n"), ("src/b.txt", "old\n")]);
    let server = Server::new(|request| match item_of(request).as_str() {
        "src/a.txt" => request.follow(&[write("src/a.txt", "new\n")]),
        _ => Reply::Silence,
    });
    let running = project.start(&["up", &server.flag]);
    wait_until(|| running.stderr().contains("landed as"));
    drop(running);
    let listings = || {
        project
            .events("checked")
            .iter()
            .filter(|check| check["task"] == "renew")
            .count()
    };
    project
        .up(&renewer(), &[])
        .exits(0)
        .prints("2 items: 2 landed");
    assert_eq!(listings(), 1);
    project
        .up(&renewer(), &[])
        .exits(0)
        .prints("2 items: 2 landed");
    assert_eq!((listings(), project.landed().len()), (2, 2));
}

#[test]
fn an_item_that_is_gone_is_cancelled_and_a_lister_that_fails_blocks_its_chore() {
    let project = Project::new(&RENEW.replace("id: renew", "id: renew, attempts: 1"));
    project.commit(&[("src/a.txt", "old\n"), ("src/b.txt", "new\n")]);
    let idle = Server::new(|request| request.follow(&[]));
    project.up(&idle, &[]).exits(1);
    project.git(&["mv", "src/a.txt", "a.txt"]);
    project.git(&["commit", "-qm", "Move it"]);
    project.up(&idle, &[]).exits(0);
    assert_eq!(project.status("renew:src/a.txt")["status"], "cancelled");
    project.write("tasks.yml", RENEW.replace("src/*.txt", "{run: ls nowhere}"));
    project
        .up(&idle, &[])
        .exits(1)
        .prints("its items cannot be listed: `ls nowhere` exited with 2");
}

#[test]
fn a_model_that_finds_nothing_to_do_is_asked_in_one_attempt_or_not_at_all() {
    let project = Project::new(
        "- {id: asked, title: T, verify: 'true'}\n- {id: skipped, title: T, verify: 'true', if_green: skip}",
    );
    let server = Server::new(|request| request.follow(&[]));
    project
        .up(&server, &["--until", "1h"])
        .exits(1)
        .prints("`if_green: skip`");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.task == "asked" && request.attempt == 1)
    );
    assert_eq!(project.status("skipped")["status"], "completed");
}
