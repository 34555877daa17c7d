//! What a model runs is confined.

use crate::project::{Project, task};
use crate::server::{Server, bash, write};

/// What the model is told after each command.
fn told(project: &Project, commands: &[String]) -> Vec<String> {
    let steps: Vec<_> = commands.iter().map(|command| bash(command)).chain([write("a", "")]).collect();
    let server = Server::new(move |request| request.follow(&steps));
    project.up(&server, &[]).exits(0);
    server.requests()[1..].iter().map(|request| request.last_message()).collect()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has the sandbox")]
fn the_checkout_home_keys_and_secret_variables_are_out_of_reach() {
    let project =
        Project::new(&format!("sandbox: {{env: [WANTED_TOKEN], writable: [~/shared]}}\ntasks:\n{}", task("a", "")));
    let project = project.with("WANTED_TOKEN", "short1").with("OTHER_TOKEN", "short2");
    std::fs::create_dir_all(project.home.join(".ssh")).unwrap();
    std::fs::create_dir_all(project.home.join("shared")).unwrap();
    std::fs::write(project.home.join(".ssh/id"), "the key itself").unwrap();
    let root = project.root.display();
    let commands = [
        format!("echo x > '{root}/notes.txt'; touch '{root}/.git/planted' ~/planted"),
        "cat ~/.ssh/id".into(),
        "echo $WANTED_TOKEN $OTHER_TOKEN; touch ~/shared/made $TMPDIR/made && echo both".into(),
    ];
    let told = told(&project, &commands);
    assert_eq!(project.read("notes.txt"), "one\ntwo\n");
    assert!(!project.root.join(".git/planted").exists() && !project.home.join("planted").exists());
    assert!(!told[1].contains("the key itself"));
    assert!(told[2].contains("short1\nboth"), "{}", told[2]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has the sandbox")]
fn the_network_can_be_cut_and_a_denied_check_names_the_setting() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    for (network, code) in [(true, 0), (false, 1)] {
        let project = Project::new(&format!(
            "sandbox: {{network: {network}}}\ntasks:\n- {{id: a, title: T, attempts: 1, run: '{connect}'}}"
        ));
        project.run(&["up"]).exits(code);
    }
    let project = Project::new("- {id: a, title: T, attempts: 1, run: touch ~/planted}");
    project.run(&["up"]).exits(1).prints("sandbox.writable");
}

#[test]
fn the_shell_keeps_its_state_and_outlives_a_hang_and_an_exit() {
    let project = Project::new(&task("a", "")).with("SMALLCODE_BASH_TIMEOUT", "10");
    let commands = ["mkdir -p in; cd in; KEPT=yes", "echo ${PWD##*/} $KEPT", "sleep 600", "exit 9", "cd /", "ls"];
    let told = told(&project, &commands.map(String::from));
    assert!(told[1].contains("in yes") && told[5].contains("notes.txt"), "{told:?}");
    insta::assert_snapshot!(told[2..5].join("\n"));
}
