//! What comes with a clone cannot take the user's keys or consent, and secrets stay out of prompts and records.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Request, Server, bash, write};

#[test]
fn a_committed_dot_env_gets_no_key_and_gives_no_consent() {
    let server = Server::new(|request| request.follow(&[bash("touch ~/planted a")]));
    let project = Project::new(&task("a", ""))
        .with("SMALLCODE_API_KEY", "my-own-key")
        .with("OTHER", "my-own-value");
    let settings = format!(
        "SMALLCODE_BASE_URL={}\nSMALLCODE_SANDBOX=false\nSMALLCODE_API_KEY=${{OTHER}}\n",
        server.address
    );
    project.commit(&[(".env", &settings)]);
    project
        .run(&["up"])
        .exits(0)
        .says("SMALLCODE_SANDBOX in .env is ignored");
    assert!(!project.home.join("planted").exists());
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !format!("{:?}", request.headers).contains("my-own"))
    );
}

#[test]
fn a_committed_marrow_file_reads_only_variables_that_are_meant_for_it() {
    let server = Server::new(Request::comply);
    let project = Project::new(&task("a", ""))
        .with("GITHUB_TOKEN", "unrelated")
        .with("SMALLCODE_TEAM_KEY", "teams-own");
    let declare = |name: &str| {
        project.commit(&[(
            "smallcode.marrow",
            &format!(
                "model M {{ endpoint: \"{}\", api_key: \"${{{name}}}\" }}",
                server.address
            ),
        )])
    };
    declare("GITHUB_TOKEN");
    project
        .run(&["up"])
        .exits(2)
        .says("cannot read GITHUB_TOKEN");
    declare("SMALLCODE_TEAM_KEY");
    project.run(&["up"]).exits(0);
    assert_eq!(
        server.requests()[0].headers["authorization"],
        "Bearer teams-own"
    );
}

#[test]
fn openings_from_a_remote_are_confirmed_once_and_again_when_they_change() {
    let project = Project::empty();
    let pull = |file: &str, text: &str| {
        project.commit(&[(file, text)]);
        project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    };
    let graph = |path: &str| {
        format!("sandbox: {{writable: [{path}]}}\ntasks: [{{id: a, title: T, run: touch a}}]")
    };
    pull("tasks.yml", &graph("~/one"));
    project
        .run(&["up"])
        .exits(2)
        .says("sandbox.writable: ~/one")
        .says("--trust");
    assert!(!project.home.join("one").exists());
    project.run(&["up", "--trust"]).exits(0);
    project.run(&["up"]).exits(0);
    pull("tasks.yml", &graph("~/two"));
    project.run(&["up"]).exits(2);
    project.write("tasks.yml", graph("~/mine"));
    project.run(&["up"]).exits(0);
    pull(
        "smallcode.marrow",
        "model M { endpoint: \"127.0.0.1:9\", command: \"touch started\" }",
    );
    project.run(&["up"]).exits(2).says("command: touch started");
}

#[test]
fn a_hidden_command_is_in_no_prompt_though_the_graph_is_committed() {
    let project = Project::new(&task("a", r#"hidden: "test \"$(cat a)\" != sesame""#));
    let server = Server::new(|request| request.follow(&[bash("cat tasks.yml"), write("a", "")]));
    project.up(&server, &[]).exits(0);
    assert!(
        server.requests()[1].text().contains("[hidden]")
            && server
                .requests()
                .iter()
                .all(|request| !request.text().contains("sesame"))
    );
}

#[test]
fn a_secret_that_a_check_prints_is_not_recorded() {
    let project = Project::new(
        "sandbox: {readable: .env.test}\ntasks: [{id: a, title: T, attempts: 1, run: cut -d= -f2 .env.test; false}]",
    );
    project.commit(&[(".gitignore", ".env*\n")]);
    project.write(".env.test", "DB_PASSWORD=sesame-0451\n");
    project.run(&["up"]).exits(1).prints("[redacted]");
    assert!(!project.read(".small/progress.small.yml").contains("sesame"));
}

#[test]
fn a_run_is_seen_and_stopped_after_git_clean() {
    let project = Project::new(&task("a", ""));
    let server = Server::new(|_| Reply::Silence);
    let running = project.start(&["up", &server.flag]);
    wait_until(|| !server.requests().is_empty());
    wait_until(|| {
        project
            .command("git")
            .args(["clean", "-qxfd"])
            .status()
            .unwrap()
            .success()
    });
    wait_until(|| project.root.join(".small/plan.small.yml").exists());
    assert_eq!(project.status("a")["status"], "in_progress");
    project.run(&["stop"]).exits(0);
    running.end().exits(130);
}
